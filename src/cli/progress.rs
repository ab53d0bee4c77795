//! A progress bar on standard error, shown only on a terminal and only once the work has taken a while.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(500);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn start(file: &Path) {
    if !std::io::stderr().is_terminal() {
        return;
    }
    let bar = BAR.get_or_init(ProgressBar::hidden).clone();
    bar.set_style(ProgressStyle::default_spinner());
    bar.set_message(format!("reading {}", crate::files::shown(file)));
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if !bar.is_finished() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    });
}

pub fn advance(done: usize, total: usize) {
    if let Some(bar) = BAR.get().filter(|bar| !bar.is_finished()) {
        if bar.length().is_none() {
            bar.set_style(ProgressStyle::default_bar());
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}

pub fn finish() {
    if let Some(bar) = BAR.get().filter(|bar| !bar.is_finished()) {
        bar.finish_and_clear();
    }
}
