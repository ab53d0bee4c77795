//! The window while its file and sources change.

use super::{Window, shapes};

#[test]
fn an_edit_is_marked_and_a_rebuild_keeps_the_place_and_shows_its_diff() {
    let workshop = shapes("-O0");
    let mut window = Window::open(&workshop, "shapes", "shapes.c:60");
    window.expect("In sync");
    workshop.sh("sed -i -e '1i int added(void) { return 1; }' -e 's/long sum = 0/long sum = 77/' shapes.c");
    window.wait_for("Out of sync");
    window.wait_for("59 ~ long sum = 77");
    window.expect_marked("61 · sum += classify");
    window.click("Sync");
    window.expect("changed shapes.c");
    window.expect("total");

    workshop.sh("head -c 5000 shapes > half && mv half shapes");
    window.wait_for("Showing the last good build");
    window.expect_marked("call classify");

    workshop.sh("$TATIN cc cc -g shapes.c -o shapes");
    window.wait_for("In sync");
    assert_eq!((window.symbol().as_str(), window.line()), ("total", 61));
    window.click("Diff");
    window.expect("2 differences from the previous build");
    window.expect("+ function added");
    window.expect("~ mov qword ptr [rbp-8], 0x4d");
}
