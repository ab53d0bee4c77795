//! A real window under Xvfb, driven by the keyboard through a rebuild.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Workshop;

/// Ends its process when the test does, however that is.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_real_window_follows_a_rebuild_and_remembers_its_layout() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("cc -g shapes.c -o shapes");
    let arguments = ["-displayfd", "1", "-screen", "0", "1600x960x24", "-nolisten", "tcp"];
    let mut server =
        Running(Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).spawn().expect("Xvfb"));
    let display =
        format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_tatin"));
    command.arg(workshop.path("shapes")).args(["--goto", "total"]).env_remove("WAYLAND_DISPLAY");
    // The window must not reach the desktop of whoever runs the tests.
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", workshop.path("no-bus").display()));
    let mut window = Running(
        command.env("DISPLAY", &display).env("XDG_CONFIG_HOME", workshop.path("config")).spawn().unwrap(),
    );

    let x = |script: &str| workshop.sh(&format!("export DISPLAY={display}; {script}"));
    x("timeout 60 xdotool search --sync --onlyvisible --name 'shapes - Tatin' windowfocus --sync");
    let copies = |wanted: &str| {
        let start = Instant::now();
        while !x("xdotool key alt+c sleep 0.2 key ctrl+a sleep 0.2 key ctrl+c sleep 0.2; timeout 5 xclip -o -selection clipboard || true").contains(wanted) {
            assert!(start.elapsed() < Duration::from_secs(60), "the disassembly never had `{wanted}`");
        }
    };
    copies("call   classify");
    workshop.sh("sed -i -e '1i int shift(void) { return 1; }' -e 's/long sum = 0/long sum = 0x7a71/' shapes.c; cc -g shapes.c -o shapes");
    copies("0x7a71");

    x("xdotool key ctrl+b sleep 0.5 key ctrl+q");
    assert!(window.0.wait().unwrap().success());
    let settings = String::from_utf8(workshop.read("config/tatin/window.json")).unwrap();
    assert!(settings.contains(r#""shows_navigator": false"#) && settings.contains("/shapes"), "{settings}");
}
