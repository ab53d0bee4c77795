//! The window beside gdb, its cost per frame, and its graph layout beside `dot`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use egui::{Event, Key, Modifiers, MouseWheelUnit, Pos2, pos2, vec2};
use tatin::gui::{Browser, Offscreen, Pane, Request, settle};
use tatin::inspect::{Access, Binary, Syntax};

use crate::measure::{PYTHON, best_of, milliseconds, output_of, vmlinux};

const FRAMES: usize = 300;
const IN_NAVIGATOR: Pos2 = pos2(150.0, 500.0);
const IN_PANE: Pos2 = pos2(900.0, 500.0);

pub fn run() -> Result<()> {
    layout()?;
    let kernel = vmlinux()?;
    opening(&kernel)?;
    frames(&kernel);
    reloading(&kernel);
    Ok(())
}

/// Every function of Python's with 400 to 600 blocks.
fn layout() -> Result<()> {
    let binary = Binary::open(PYTHON.as_ref(), Access::Read)?;
    let input = tempfile::NamedTempFile::new()?;
    println!("{:<28}{:>7}{:>10}{:>10}{:>8}{:>7}", "layout", "blocks", "ms", "dot ms", "faster", "area");
    for function in binary.distinct_functions().into_iter().filter(|function| function.size > 4000) {
        let cfg = binary.cfg(function);
        if !(400..=600).contains(&cfg.blocks.len()) {
            continue;
        }
        let diagram = binary.cfg_diagram(function, &cfg, Syntax::Intel);
        std::fs::write(&input, diagram.to_dot())?;
        let (mut size, mut plain) = (None, String::new());
        let ours = best_of(20, || {
            size = Some(diagram.layout().size);
            Ok(())
        })?;
        let theirs = best_of(3, || {
            output_of(Command::new("dot").arg("-Tplain").arg(input.path())).map(|text| plain = text)
        })?;
        // `graph SCALE WIDTH HEIGHT`, in inches.
        let area: f32 = plain
            .split_whitespace()
            .skip(2)
            .take(2)
            .map(|side| side.parse().unwrap_or(0.0) * 72.0f32)
            .product();
        let area = size.map(|size| size.width * size.height / area).context("no layout")?;
        let (name, ours, theirs) = (function.name(), milliseconds(ours), milliseconds(theirs));
        println!(
            "{name:<28}{:>7}{ours:>10.2}{theirs:>10.0}{:>7.0}x{area:>6.2}x",
            cfg.blocks.len(),
            theirs / ours
        );
    }
    Ok(())
}

struct Session {
    screen: Offscreen,
    browser: Browser,
}

impl Session {
    fn start(file: &Path, goto: Option<&str>, view: Option<Pane>) -> Self {
        let context = egui::Context::default();
        let request =
            Request { file: Some(file.into()), goto: goto.map(Into::into), view, ..Request::default() };
        Self {
            browser: Browser::new(&context, request),
            screen: Offscreen::new(context, vec2(1600.0, 960.0)),
        }
    }

    /// Our share of a frame: everything up to the triangles.
    fn frame(&mut self, events: Vec<Event>) -> Duration {
        let start = Instant::now();
        self.screen.run(events, |ui| self.browser.ui(ui));
        std::hint::black_box(self.screen.tessellate());
        start.elapsed()
    }

    fn press(&mut self, key: Key) {
        let modifiers = Modifiers::COMMAND;
        self.frame(vec![Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers }]);
        settle(&mut self.screen, &mut self.browser);
    }

    /// The time from `events` to the frame in which the navigator is up to date.
    fn until_listed(&mut self, events: Vec<Event>) -> Duration {
        let start = Instant::now();
        self.frame(events);
        while !self.browser.is_navigator_current() {
            std::thread::sleep(Duration::from_micros(500));
            self.frame(Vec::new());
        }
        start.elapsed()
    }

    /// Scrolls quickly one way and then back, and prints the cost of a frame.
    fn scroll(&mut self, name: &str, place: Pos2, step: egui::Vec2) {
        let start = thread_time();
        let mut times: Vec<f64> = (0..FRAMES)
            .map(|frame| {
                let delta = if frame < FRAMES / 2 { -step } else { step };
                let (unit, phase, source) =
                    (MouseWheelUnit::Point, egui::TouchPhase::Move, egui::MouseWheelSource::Unknown);
                let wheel = Event::MouseWheel { unit, delta, modifiers: Modifiers::NONE, phase, source };
                milliseconds(self.frame(vec![Event::PointerMoved(place), wheel]))
            })
            .collect();
        let cpu = milliseconds(thread_time() - start) / FRAMES as f64;
        times.sort_by(f64::total_cmp);
        println!("{name:<44}{cpu:>9.2}{:>8.2}{:>8.2}", times[FRAMES / 2], times[FRAMES * 95 / 100]);
    }
}

/// The CPU time that this thread has had.
fn thread_time() -> Duration {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    Duration::from_nanos(
        statistics.split(' ').next().and_then(|it| it.parse().ok()).expect("Linux's scheduler statistics"),
    )
}

fn opening(kernel: &Path) -> Result<()> {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "info address schedule"])
        .arg(kernel);
    let theirs = best_of(3, || output_of(&mut gdb).map(drop))?;
    let mut ours = Duration::MAX;
    let mut keystrokes = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        let mut session = Session::start(kernel, None, None);
        session.until_listed(Vec::new());
        ours = ours.min(start.elapsed());
        session.press(Key::K);
        keystrokes.extend(
            "schedule"
                .chars()
                .map(|letter| milliseconds(session.until_listed(vec![Event::Text(letter.into())]))),
        );
    }
    keystrokes.sort_by(f64::total_cmp);
    println!(
        "\nvmlinux: function list in {:.0} ms; gdb finds one function in {:.0} ms",
        milliseconds(ours),
        milliseconds(theirs)
    );
    println!(
        "a filter keystroke: median {:.1} ms, worst {:.1} ms",
        keystrokes[keystrokes.len() / 2],
        keystrokes[keystrokes.len() - 1]
    );
    Ok(())
}

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/json/Main.tart")
}

/// Until the usual four panes are all complete.
fn reloading(kernel: &Path) {
    println!("\n{:<44}{:>9}{:>8}", "ms until every pane is complete", "open", "reload");
    for (file, goto) in
        [(&*sample(), "Main.main"), (PYTHON.as_ref(), "list_sort_impl"), (kernel, "copy_process")]
    {
        let start = Instant::now();
        let mut session = Session::start(file, Some(goto), None);
        settle(&mut session.screen, &mut session.browser);
        let opened = start.elapsed();
        session.press(Key::R);
        println!("{goto:<44}{:>9.0}{:>8.0}", milliseconds(opened), milliseconds(start.elapsed() - opened));
    }
}

/// Each pane fills the window. Those that a kernel leaves empty are timed on a Tart sample.
fn frames(kernel: &Path) {
    let sample = sample();
    let cases = [
        (kernel, "copy_process", Pane::Code),
        (kernel, "copy_process", Pane::Cfg),
        (kernel, "copy_process", Pane::Dwarf),
        (kernel, "copy_process", Pane::Bytes),
        (kernel, "task_struct", Pane::Type),
        (kernel, "jiffies", Pane::Details),
        (&sample, "tart/core/String.tart:1", Pane::Source),
        (&sample, "json/Parser.tart:60", Pane::Ast),
        (&sample, "Main.main", Pane::Roots),
        (&sample, "Main.main", Pane::Sync),
        (PYTHON.as_ref(), "main", Pane::Findings),
        (PYTHON.as_ref(), "_PyEval_EvalFrameDefault", Pane::Cfg),
    ];
    println!("\n{:<44}{:>9}{:>8}{:>8}", "ms a frame while scrolling", "mean CPU", "median", "95%");
    for (index, (file, goto, pane)) in cases.into_iter().enumerate() {
        let mut session = Session::start(file, Some(goto), Some(pane));
        settle(&mut session.screen, &mut session.browser);
        if index == 0 {
            session.scroll("Navigator, with the usual four panes", IN_NAVIGATOR, vec2(0.0, 120.0));
        }
        session.press(Key::M);
        session.scroll(&format!("{}: {goto}", pane.title()), IN_PANE, vec2(0.0, 120.0));
        for (zoom, name) in [(0.25, "  at half size"), (0.1, "  at a sixth"), (1e-4, "  whole")]
            .into_iter()
            .filter(|_| pane == Pane::Cfg)
        {
            session.frame(vec![Event::Zoom(zoom)]);
            session.scroll(name, IN_PANE, vec2(40.0, 4.0));
        }
    }
}
