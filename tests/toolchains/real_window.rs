//! A real window under Xvfb.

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

/// An X server of our own, and the name of its display.
fn start_display() -> (Running, String) {
    let arguments = ["-displayfd", "1", "-screen", "0", "1600x960x24", "-nolisten", "tcp"];
    let mut server =
        Running(Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).spawn().expect("Xvfb"));
    let number = BufReader::new(server.0.stdout.take().expect("a pipe")).lines().next();
    (server, format!(":{}", number.expect("a display").expect("its number")))
}

/// `tatin shapes`, cut off from the desktop of whoever runs the tests.
fn window_command(workshop: &Workshop, display: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tatin"));
    command.arg(workshop.path("shapes")).env_remove("WAYLAND_DISPLAY").env("DISPLAY", display);
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", workshop.path("no-bus").display()));
    command.env("XDG_CONFIG_HOME", workshop.path("config"));
    command
}

#[test]
fn a_missing_library_is_named_by_its_package() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("cc shapes.c -o shapes");
    let (_server, display) = start_display();
    for (libraries, package) in [
        ("libXcursor.so.1", "libxcursor1"),
        ("libX11-xcb.so.1", "libx11-xcb1"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
        ("libGL.so.1 libEGL.so.1", "libgl1"),
    ] {
        // The loader gives up at an empty file that has the library's name.
        workshop.sh(&format!(
            "mkdir {package}; cd {package}; for it in {libraries}; do touch $it ${{it%.*}}; done"
        ));
        let run = window_command(&workshop, &display)
            .env("LD_LIBRARY_PATH", workshop.path(package))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&run.stderr);
        assert!(message.contains(package) && message.lines().count() == 1, "{message}");
    }
}

#[test]
fn a_real_window_follows_a_rebuild_and_remembers_its_layout() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("cc -g shapes.c -o shapes");
    let (_server, display) = start_display();
    let mut window = Running(window_command(&workshop, &display).args(["--goto", "total"]).spawn().unwrap());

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

    x("xdotool key ctrl+b key ctrl+minus sleep 0.5 key ctrl+q");
    assert!(window.0.wait().unwrap().success());
    let settings = String::from_utf8(workshop.read("config/tatin/window.json")).unwrap();
    assert!(settings.contains(r#""shows_navigator": false"#) && settings.contains("/shapes"), "{settings}");
    assert!(settings.contains(r#""zoom": 0.9"#), "{settings}");
}
