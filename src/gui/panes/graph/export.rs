//! Saves the graph that is on show.

use std::path::Path;

use anyhow::Result;
use egui::emath::TSTransform;

use super::drawing::Drawing;
use super::paint::Painting;
use crate::files;
use crate::gui::jobs::Same;
use crate::gui::raster::Offscreen;
use crate::gui::theme::{self, Palette};
use crate::inspect::selection::Selection;

/// A larger graph is scaled down, since few viewers open a larger picture.
const MOST_PIXELS: f32 = 32e6;
const LONGEST_SIDE: f32 = 16_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Svg,
    Png,
    Dot,
}

#[derive(Clone, PartialEq)]
pub struct Export {
    pub(super) drawing: Same<Drawing>,
    pub(super) format: Format,
    pub(super) theme: egui::Theme,
}

impl Export {
    pub fn file_name(&self) -> String {
        let name = self.drawing.diagram.title.split('(').next().unwrap_or_default().chars().take(80);
        let name: String = name.map(|it| if it.is_alphanumeric() || it == '.' { it } else { '_' }).collect();
        format!("{name}.{}", format!("{:?}", self.format).to_lowercase())
    }

    /// Returns what to tell the user.
    pub fn save(&self, path: &Path) -> Result<String> {
        let bytes = match self.format {
            Format::Svg => self.drawing.diagram.to_svg().into_bytes(),
            Format::Dot => self.drawing.diagram.to_dot().into_bytes(),
            Format::Png => self.picture()?,
        };
        files::replace(path, &bytes)?;
        Ok(format!("Saved {}", files::shown(path)))
    }

    fn picture(&self) -> Result<Vec<u8>> {
        let size = self.drawing.size().max(egui::Vec2::splat(1.0));
        let zoom = (MOST_PIXELS / (size.x * size.y)).sqrt().min(LONGEST_SIDE / size.max_elem()).min(1.5);
        let context = egui::Context::default();
        theme::install(&context);
        context.set_theme(self.theme);
        let mut screen = Offscreen::new(context, (size * zoom).ceil());
        screen.run(Vec::new(), |ui| {
            let painter = ui.painter().clone();
            painter.rect_filled(painter.clip_rect(), 0.0, Palette::of(ui).paper);
            let (selection, transform) = (&Selection::default(), TSTransform::from_scaling(zoom));
            Painting {
                ui,
                painter,
                drawing: &self.drawing,
                selection,
                is_selected: &[],
                transform,
                hovered_edge: None,
            }
            .paint();
        });
        Ok(screen.png()?)
    }
}
