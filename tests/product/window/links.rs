//! Each pane, and each link from one to the others.

use egui::{Key, Modifiers};

use super::{Window, shapes};
use crate::support::Workshop;

#[test]
fn a_source_line_selects_its_instructions_and_blocks_and_back() {
    let workshop = shapes("-O2");
    let mut window = Window::open(&workshop, "shapes", "classify");
    window.click("return weight / counter");
    window.expect_marked("idiv");
    window.expect_marked("Block 0x");
    window.click("imul eax");
    assert_eq!(window.line(), 49);
    window.expect_marked("return weight * counter");
}

#[test]
fn a_line_owns_the_code_of_a_call_inlined_there() {
    let workshop = shapes("-O2");
    let window = Window::open(&workshop, "shapes", "shapes.c:47");
    assert_eq!(window.symbol(), "classify");
    window.expect_marked("; counter");
    window.expect("inlined bump at shapes.c:47");
}

#[test]
fn a_block_selects_its_lines_and_the_keys_walk_the_graph() {
    let workshop = shapes("-O0");
    let mut window = Window::open(&workshop, "shapes", "total");
    let title = window.find("entry").rect().center_top() + egui::vec2(0.0, 8.0);
    window.click_at(title);
    assert_eq!(window.selection().lines, [57, 58, 59]);
    window.key(Key::ArrowRight);
    window.expect_marked("index < count");

    let height = |window: &Window| window.find("loop").rect().height();
    let before = height(&window);
    window.key(Key::Space);
    assert!(height(&window) < before / 2.0);
}

#[test]
fn a_variable_shows_where_it_lives_its_entry_and_its_type() {
    let workshop = shapes("-O2");
    let mut window = Window::open(&workshop, "shapes", "total");
    window.click_word("long total(const point *points", "points");
    window.expect("parameter points");
    window.expect("┃rdi");
    window.click("Type");
    window.expect("point · 8 bytes");
    window.click("DWARF");
    window.expect_marked("formal_parameter points");
}

#[test]
fn a_dwarf_entry_selects_its_code_and_its_references_are_links() {
    let workshop = shapes("-O0");
    let mut window = Window::open(&workshop, "shapes", "total");
    window.click("DWARF");
    window.click("lexical_block");
    window.expect_marked("call classify");
    window.click("variable sum");
    window.expect_marked("long sum = 0");
    window.key(Key::Enter);
    window.expect_marked("base_type long int");
}

#[test]
fn a_global_leads_to_its_type_and_its_writers() {
    let workshop = shapes("-O2");
    let mut window = Window::open(&workshop, "shapes", "unit");
    window.click_word("type struct shape", "shape");
    window.expect("hole of 7 bytes");
    window.expect("16:5 0:7 depth int");
    window.go_to("counter");
    window.click_word("write classify+", "classify");
    assert_eq!((window.symbol().as_str(), window.line()), ("classify", 35));
    window.click("Bytes");
    window.expect_marked("89 05");
}

#[test]
fn the_list_of_references_stays_while_they_are_visited() {
    let workshop = shapes("-O2");
    let mut window = Window::open(&workshop, "shapes", "counter");
    window.expect("references 1 write, 3 reads");
    window.click("write classify+");
    window.expect_marked("write classify+");
    window.key(Key::ArrowDown);
    window.expect_marked("read classify+");
    assert_eq!((window.symbol().as_str(), window.line()), ("classify", 49));
    window.click("return weight / counter");
    assert!(!window.shows("references"));
}

#[test]
fn a_tree_node_selects_its_source_and_code_and_back() {
    let workshop = Workshop::with(&[]);
    workshop.write("a.c", "int scale(int a, int b) {\n\treturn a / b +\n\t\ta * b;\n}\n");
    workshop.write(
        "a.json",
        r#"{"language": "c", "module": "a", "root": {"kind": "Unit", "span": [1, 1, 5, 1], "file": "a.c", "children": [
            {"kind": "Function", "name": "scale", "symbol": "scale", "span": [1, 1, 4, 2], "children": [
                {"kind": "Quotient", "span": [2, 9, 2, 14]}, {"kind": "Product", "span": [3, 3, 3, 8]}]}]}}"#,
    );
    workshop.sh("cc -g -c a.c && $TATIN embed a.o --ast a.json");
    let mut window = Window::open(&workshop, "a.o", "scale");
    window.click("Tree");
    window.expect_marked("Function scale");
    window.click("Product");
    window.expect_marked("imul");
    window.expect_marked("a * b;");
    window.click("idiv");
    window.expect_marked("Quotient");
    window.click_word("a * b;", "*");
    window.expect_marked("Product");
}

#[test]
fn an_archive_lists_its_members_which_open_into_their_symbols() {
    let workshop = shapes("-c");
    workshop.sh("mv shapes shapes.o && ar rc lib.a shapes.o");
    let mut window = Window::open(&workshop, "lib.a", "main");
    window.click("Members");
    window.click("shapes.o");
    window.key(Key::ArrowRight);
    window.click("greeting");
    window.expect("global greeting");
}

#[test]
fn a_finding_leads_to_its_instruction() {
    let workshop = Workshop::with(&[]);
    let wrong_rules = ".type leaky, @function\nleaky: .cfi_startproc\npush %rbx\ncall main\npop %rbx\nret\n.cfi_endproc\n.size leaky, .-leaky";
    workshop.write("a.c", format!("int main(void) {{ return 0; }}\n__asm__({wrong_rules:?});\n"));
    workshop.sh("cc a.c -o a");
    let mut window = Window::open(&workshop, "a", "main");
    window.click("Findings");
    window.click("unwind leaky");
    assert_eq!(window.symbol(), "leaky");
}

#[test]
fn an_empty_pane_says_why_and_what_would_fill_it() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("cc shapes.c -o shapes");
    let mut window = Window::open(&workshop, "shapes", "main");
    window.expect("built without -g");
    let panes = [
        (Key::A, "tatin cc --ast"),
        (Key::W, "No DWARF entry"),
        (Key::R, "no root tables"),
        (Key::Y, "tatin embed"),
        (Key::D, "Rebuild the file"),
    ];
    for (key, advice) in panes {
        window.press(Modifiers::ALT, key);
        window.expect(advice);
    }
}

#[test]
fn a_place_with_no_code_shows_its_function_and_a_column_picks_a_variable() {
    let workshop = shapes("-O2");
    let mut window = Window::open(&workshop, "shapes", "shapes.c:54");
    assert_eq!(window.symbol(), "classify");
    window.expect_marked("no code");
    window.go_to("shapes.c:60:9");
    window.expect("variable sum");
}
