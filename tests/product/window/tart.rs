//! The window on Tart source: building on save, roots, and stages.

use egui::{Key, Modifiers};

use super::Window;
use crate::support::Workshop;

const PROGRAM: &str = r#"import Greeter;

@EntryPoint
def main(args:String[]) -> int32 {
  let first = "a" + args.size.toString();
  {
    let second = Greeter.greet(first);
    Debug.writeLn(second);
  }
  Debug.writeLn(first);
  return 0;
}
"#;

pub(super) fn program() -> Workshop {
    let workshop = Workshop::with(&[]);
    workshop.write("Main.tart", PROGRAM);
    workshop.write(
        "Greeter.tart",
        "namespace Greeter {\n  def greet(name:String) -> String { return \"hello \" + name; }\n}\n",
    );
    workshop.sh("$TARTC build Main.tart --stages -o main");
    workshop
}

#[test]
fn a_call_shows_its_roots_in_the_frame_and_in_the_chart() {
    let workshop = program();
    let mut window = Window::open(&workshop, "main", "Main.tart:8");
    window.expect_marked("8 ◆");
    window.expect_marked("◆ call");
    assert!(window.labels().iter().any(|label| {
        label.starts_with('◆') && label.contains("second") && label.ends_with("at tart.core.Debug.writeLn")
    }));
    window.press(Modifiers::ALT, Key::R);
    for part in ["return address", "saved rbp", "◆ first", "◆ second", "] second"] {
        window.expect(part);
    }
    window.click("Debug.writeLn(first)");
    assert!(window.shows("◆ first") && !window.shows("◆ second"));
    let first_column = window.find("Chart of roots").rect().left_center() + egui::vec2(2.0, 0.0);
    window.click_at(first_column);
    assert_eq!(window.line(), 5);
}

#[test]
fn stages_keep_the_selection_and_mark_what_they_changed() {
    let workshop = program();
    let mut window = Window::open(&workshop, "main", "Main.tart:8");
    window.press(Modifiers::ALT, Key::A);
    window.expect_marked("Chain");
    window.key(Key::CloseBracket);
    window.expect_marked("Call + 8:5");
    window.click("Select writeLn");
    assert_eq!(window.selection().span.map(|span| (span.column, span.end_column)), Some((5, 18)));

    window.click("Debug.writeLn(second)");
    window.press(Modifiers::ALT, Key::G);
    window.key(Key::OpenBracket);
    window.expect("optimized");
    window.expect_marked("Block ");
    assert!(workshop.text("ast main Main --stage rewritten").contains("callee: Select writeLn"));
}

#[test]
fn the_standard_library_has_its_source() {
    let workshop = program();
    let window = Window::open(&workshop, "main", "tart/core/String.tart:1");
    window.expect("packaged");
    assert!(!window.shows("without its source"));
    workshop.text("sync main --strict");
    assert!(workshop.text("disasm main tart.core.Debug.writeLn(tart.core.String) --source").contains("| "));
}

#[test]
fn saving_a_source_rebuilds_it_and_errors_show_in_the_source_pane() {
    // The window compiles in this process, so the test starts itself again with a cache of its own.
    let cache = env!("CARGO_TARGET_TMPDIR");
    if std::env::var_os("XDG_CACHE_HOME").is_none_or(|folder| folder != cache) {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let run = again.arg("window::tart::saving_a_source").env("XDG_CACHE_HOME", cache).output().unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let workshop = program();
    let mut window = Window::open(&workshop, "Main.tart", "greet");
    workshop.sh("sed -i 's/+ name/+ nmae/' Greeter.tart");
    window.wait_for("1 error");
    window.expect_marked("nmae");
    window.expect("Showing the last good build");
    assert_eq!(workshop.tatin("functions Main.tart").code, Some(1));

    workshop.sh("sed -i 's/hello \" + nmae/howdy \" + name/' Greeter.tart");
    window.wait_for("howdy");
    window.click("Diff");
    window.expect("1 difference from the previous build");
    window.expect_marked("~ function Greeter.greet");
}
