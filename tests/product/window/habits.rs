//! Opening, searching, going back, copying and arranging panes.

use egui::{Key, Modifiers};
use tatin::gui::Request;

use super::{Window, shapes};
use crate::support::Workshop;

#[test]
fn the_path_box_opens_a_file_and_a_bad_one_is_explained() {
    let workshop = shapes("");
    let mut window = Window::of(Request::default());
    for (name, expected) in [("shapes.c", "not an ELF file"), ("shapes", "function int main")] {
        window.click("Type a path…");
        window.press(Modifiers::COMMAND, Key::A);
        window.type_text(&workshop.path(name).to_string_lossy());
        window.key(Key::Enter);
        window.expect(expected);
    }
    window.click("File");
    window.click("Recent");
    window.expect(&workshop.path("shapes").to_string_lossy());
}

#[test]
fn a_slip_in_the_path_box_leaves_the_file_open() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "total");
    window.press(Modifiers::COMMAND, Key::L);
    window.key(Key::Enter);
    window.expect("That is a folder");
    window.type_text("shpaes");
    window.key(Key::Enter);
    window.expect("There is no such file");
    assert_eq!(window.symbol(), "total");
}

#[test]
fn a_dropped_file_opens() {
    #[derive(Debug)]
    struct Dropped(std::path::PathBuf);

    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &std::path::Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }

    let workshop = shapes("");
    let mut window = Window::of(Request::default());
    window.0.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(workshop.path("shapes"))));
    window.settle();
    assert_eq!(window.symbol(), "main");
}

#[test]
fn the_smallest_window_has_room_for_its_controls() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    window.0.set_size(egui::vec2(640.0, 400.0));
    window.settle();
    assert!(window.find("Go to a name").rect().right() < window.find("In sync").rect().left());
    window.press(Modifiers::COMMAND, Key::P);
    window.type_text("shapes.c:60");
    let suggestion = window.find("Go to shapes.c:60").rect();
    assert!(suggestion.left() > 0.0 && suggestion.right() < 640.0, "{suggestion:?}");
}

#[test]
fn a_link_that_runs_past_its_pane_is_not_taken_to_be_hovered() {
    let workshop = Workshop::with(&[]);
    let name = "far".repeat(40);
    workshop.write("a.c", format!("void {name}(void) {{}}\nint main(void) {{ {name}(); }}\n"));
    workshop.sh("cc -g a.c -o a");
    let window = Window::open(&workshop, "a", "main");
    window.expect(&format!("call {name}"));
    assert_eq!(window.0.output().platform_output.cursor_icon, egui::CursorIcon::Default);
}

#[test]
fn the_filter_is_fuzzy_and_lists_sort() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    window.press(Modifiers::COMMAND, Key::K);
    window.type_text("clsfy");
    window.expect("1 of ");
    window.key(Key::Enter);
    assert_eq!(window.symbol(), "classify");

    window.click("Globals");
    window.click("Size");
    window.key(Key::ArrowDown);
    assert_eq!(window.symbol(), "unit");
}

#[test]
fn go_to_takes_anything_and_history_goes_both_ways() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    let entry = window.selection().address.unwrap();
    window.go_to("shapes.c:60");
    assert_eq!(window.symbol(), "total");
    window.go_to(&format!("{:#x}", entry + 1));
    window.expect_marked("mov rbp, rsp");
    window.go_to("colour");
    window.expect("5 GREEN");
    window.go_to("no_such_name");
    window.expect("no function or global matches");

    window.press(Modifiers::ALT, Key::ArrowLeft);
    window.click("Back");
    assert_eq!(window.line(), 60);
    window.click("Forward");
    assert_eq!(window.symbol(), "main");
}

#[test]
fn find_selects_a_row_which_can_be_copied_and_followed() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    window.press(Modifiers::ALT, Key::C);
    window.press(Modifiers::COMMAND, Key::F);
    window.type_text("total");
    window.key(Key::Escape);
    window.0.event(egui::Event::Copy);
    window.0.step();
    let commands = &window.0.output().platform_output.commands;
    assert!(
        matches!(&commands[..], [egui::OutputCommand::CopyText(text)] if text.contains("call   total")),
        "{commands:?}"
    );
    window.key(Key::Enter);
    assert_eq!(window.symbol(), "total");
}

#[test]
fn a_dragged_tab_splits_a_group() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    let (tab, source) = (window.find("Bytes").rect().center(), window.find("Source").rect().center());
    let left_of_source = source + egui::vec2(0.0, 200.0);
    window.0.hover_at(tab);
    window.0.drag_at(tab);
    window.0.hover_at(left_of_source + egui::vec2(9.0, 9.0));
    window.0.hover_at(left_of_source);
    window.0.drop_at(left_of_source);
    window.settle();
    assert!(window.find("Bytes").rect().right() < window.find("Source").rect().left());
    window.expect(".text · code");

    window.press(Modifiers::ALT, Key::G);
    window.press(Modifiers::COMMAND, Key::M);
    assert!(!window.shows("Disassembly"));
    window.key(Key::F1);
    window.expect("Maximise or restore the pane");
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let workshop = shapes("");
    let mut window = Window::open(&workshop, "shapes", "main");
    window.press(Modifiers::COMMAND, Key::K);
    window.0.run();
    assert!(
        window.0.output().viewport_output.values().all(|viewport| viewport.repaint_delay.as_secs() > 3600)
    );
}

#[test]
fn a_screenshot_needs_no_display_and_bad_requests_have_their_status() {
    let workshop = shapes("");
    workshop.text("shapes --goto total --view cfg --size 640x400 --screenshot a.png");
    let picture = workshop.read("a.png");
    assert_eq!((&picture[1..4], &picture[16..24]), (&b"PNG"[..], &[0, 0, 2, 128, 0, 0, 1, 144][..]));
    assert!(picture.len() > 20_000, "the picture is nearly blank");
    assert_eq!(workshop.tatin("shapes --goto nowhere --size 320x320 --screenshot b.png").code, Some(1));
    let run = workshop.tatin("shapes.c --screenshot c.png");
    assert_eq!((run.code, run.stderr.lines().count(), workshop.path("c.png").exists()), (Some(2), 1, false));
    let run = workshop.tatin("shapes --size 320x320 --screenshot nowhere/a.png");
    assert_eq!(run.stderr, "tatin: cannot write nowhere/a.png: its folder does not exist\n");
    let fallback = workshop.sh("env -u DISPLAY -u WAYLAND_DISPLAY $TATIN shapes 2>&1");
    assert!(fallback.contains("there is no display") && fallback.contains("executable"), "{fallback}");
}

#[test]
fn text_from_a_file_is_drawn_whatever_it_holds() {
    let workshop = Workshop::with(&[]);
    workshop.write(
        "a.c",
        [
            &b"\xef\xbb\xbfint main(void) {\r\n\treturn 3; /* \xff \x1b[2J "[..],
            &[b'x'; 100_000],
            b" */\r\n}\r\n",
        ]
        .concat(),
    );
    workshop.sh("$TATIN cc cc -g a.c -o a");
    let window = Window::open(&workshop, "a", "a.c:2");
    window.expect_marked(r"return 3; /* \xff \u{1b}[2J xxx");
    window.expect("In sync");
}
