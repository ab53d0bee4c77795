//! Opens the real window, or says what keeps it from opening.

use super::settings::Settings;
use super::{Browser, Request};

const NO_DISPLAY: &str =
    "there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set (--screenshot needs none)";

/// Why no window could be opened, and what to install.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoWindow(String);

impl eframe::App for Browser {
    fn logic(&mut self, _: &egui::Context, _: &mut eframe::Frame) {
        self.poll();
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        Browser::ui(self, ui);
    }
}

/// Opens the window, and returns when it is closed.
pub fn run(request: Request) -> Result<(), NoWindow> {
    if ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"]
        .iter()
        .all(|name| std::env::var_os(name).is_none_or(|it| it.is_empty()))
    {
        return Err(NoWindow(NO_DISPLAY.into()));
    }
    let path = Settings::usual_path();
    let settings = path.as_deref().map(Settings::load).unwrap_or_default();
    let viewport = egui::ViewportBuilder::default()
        .with_inner_size(settings.window_size)
        .with_min_inner_size([640.0, 400.0]);
    let options = eframe::NativeOptions { viewport: viewport.with_app_id("tatin"), ..Default::default() };
    // A missing keyboard library is a panic inside winit, which would otherwise be printed as a crash.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("xkbcommon")) {
            hook(panic);
        }
    }));
    let mut started = false;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let create = |creation: &eframe::CreationContext<'_>| {
            started = true;
            Ok(Box::new(Browser::with_settings(&creation.egui_ctx, request, settings, path))
                as Box<dyn eframe::App>)
        };
        eframe::run_native("Tatin", options, Box::new(create))
    }));
    match outcome {
        Ok(result) => result.map_err(|error| NoWindow(explain(&error.to_string()))),
        Err(panic) if started => std::panic::resume_unwind(panic),
        Err(_) => Err(NoWindow("a keyboard library is missing: install libxkbcommon-x11-0".into())),
    }
}

fn explain(error: &str) -> String {
    let known = [
        ("connection to X server", "the display that DISPLAY names does not answer"),
        ("shared libraries", "an X11 library is missing: install libxcursor1, libxi6 and libx11-xcb1"),
        ("wayland library", "a Wayland library is missing: install libwayland-client0"),
        ("glutin", "OpenGL is not available: install libgl1 and libgl1-mesa-dri"),
        ("compositor", "the display that WAYLAND_DISPLAY names does not answer"),
    ];
    let advice = known.iter().find(|(sign, _)| error.contains(sign));
    advice.map_or_else(|| format!("the window cannot open: {error}"), |(_, advice)| (*advice).to_owned())
}
