//! The window as a picture.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::{Browser, Offscreen, Request};

/// Draws the window into a PNG file, with the default layout and no display.
///
/// The outer error is that of opening the file or writing the picture; the inner is a `goto` that led nowhere.
pub fn screenshot(request: Request, size: [u16; 2], output: &Path) -> Result<Result<(), String>> {
    let context = egui::Context::default();
    let mut browser = Browser::new(&context, Request { dark: request.dark.or(Some(true)), ..request });
    let mut screen = Offscreen::new(context, egui::vec2(size[0].into(), size[1].into()));
    settle(&mut screen, &mut browser);
    if let Some(error) = browser.open_error() {
        return Err(anyhow!("{error}"));
    }
    crate::files::replace(output, &screen.png()?)?;
    Ok(browser.complaint().map_or(Ok(()), |complaint| Err(complaint.to_owned())))
}

/// Runs frames until no job is left and the layout has come to rest.
pub fn settle(screen: &mut Offscreen, browser: &mut Browser) {
    const QUIET_FRAMES: usize = 3;
    let mut quiet = 0;
    while quiet < QUIET_FRAMES {
        while browser.is_busy() {
            quiet = 0;
            std::thread::sleep(Duration::from_millis(1));
        }
        screen.run(Vec::new(), |ui| browser.ui(ui));
        quiet = if browser.take_activity() { 0 } else { quiet + 1 };
    }
}
