//! The bytes of a section.

use std::ops::Range;

use egui::Ui;

use super::Scene;
use crate::gui::document::Build;
use crate::gui::jobs::Derived;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, ListEvent, Row, counted, notice, titled};
use crate::inspect::Section;
use crate::inspect::selection::{Selection, Target};

const PER_ROW: usize = 16;

#[derive(Default)]
pub struct BytesPane {
    section: Option<usize>,
    /// Reading a section for the first time may mean inflating it.
    loaded: Derived<(Build, usize), usize>,
    list: List,
    seen: u64,
}

impl BytesPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (binary, selection) = (&scene.build.binary, scene.selection);
        self.section = selection.section.or(self.section);
        let Some((index, section)) =
            self.section.and_then(|index| Some((index, binary.sections().nth(index)?)))
        else {
            return notice(
                ui,
                "No bytes are selected",
                "Pick a function, a global or a section in the navigator.",
            );
        };
        let (build, own) = (scene.build.clone(), section.clone());
        let load = || move || build.binary.section_data(&own).len();
        if self.loaded.update(scene.jobs, "Reading the section", (scene.build.clone(), index), load).is_none()
            || !self.loaded.is_current()
        {
            return self.loaded.explain(ui);
        }
        let bytes = binary.section_data(section);
        titled(
            ui,
            &format!(
                "{}   ·   {}   ·   {}",
                section.name,
                section.role(),
                counted(section.size as usize, "byte")
            ),
            |_| {},
        );
        if bytes.is_empty() {
            return notice(
                ui,
                "The file holds no bytes for this section",
                "It is filled with zeros when the program starts.",
            );
        }
        if scene.is_new(&mut self.seen) && !scene.is_own() {
            self.list.reveal(Some(
                selection.address.map_or(0, |address| address.saturating_sub(section.address)) as usize
                    / PER_ROW,
            ));
        }
        let digits = format!("{:x}", section.address.saturating_add(bytes.len() as u64)).len();
        let view = scene.list(ui, &mut self.list, bytes.len().div_ceil(PER_ROW), |index| {
            row(section, bytes, selection, digits, index)
        });
        if let Some(ListEvent::Pick { row, offset }) = view.event.filter(|_| section.is_loaded()) {
            let column = offset.map_or(0, |offset| offset.saturating_sub(digits + 2));
            let within = column.checked_sub(3 * PER_ROW + 1).unwrap_or(column / 3).min(PER_ROW - 1);
            scene.pick(Target::Address(
                section.address.wrapping_add((row * PER_ROW + within).min(bytes.len() - 1) as u64),
            ));
        }
    }
}

fn row(section: &Section, bytes: &[u8], selection: &Selection, digits: usize, index: usize) -> Row {
    let bytes = &bytes[index * PER_ROW..bytes.len().min((index + 1) * PER_ROW)];
    let start = section.address.wrapping_add((index * PER_ROW) as u64);
    let mut line = Line::new(Tone::Dim, format!("{start:0digits$x}  "));
    for byte in bytes {
        line.push(if *byte == 0 { Tone::Dim } else { Tone::Plain }, format!("{byte:02x} "));
    }
    let text: String =
        bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '·' }).collect();
    let mut chosen = (0..bytes.len())
        .filter(|&at| section.is_loaded() && is_selected(selection, start.wrapping_add(at as u64)));
    let first = chosen.next();
    let boxed: Option<Range<usize>> =
        first.map(|first| digits + 2 + 3 * first..digits + 4 + 3 * chosen.next_back().unwrap_or(first));
    Row {
        is_related: first.is_some(),
        boxed,
        ..line.tab(digits + 3 + 3 * PER_ROW).with(Tone::Text, text).into()
    }
}

fn is_selected(selection: &Selection, address: u64) -> bool {
    match &selection.symbol {
        _ if !selection.code.is_empty() => selection.touches(&(address..address.saturating_add(1))),
        Some(symbol) => symbol.range().contains(&address),
        None => selection.address == Some(address),
    }
}
