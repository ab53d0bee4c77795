//! Whether each source file is the one that the binary was built from.

use egui::Ui;

use super::Scene;
use crate::files::shown;
use crate::gui::browser::Action;
use crate::gui::jobs::Same;
use crate::gui::prompt::Purpose;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, Row, notice, titled};
use crate::inspect::Position;
use crate::inspect::selection::Target;
use crate::inspect::sync::{Evidence, SourceStatus, State, is_anything_recorded, summary};

#[derive(Default)]
pub struct SyncPane {
    shown: Option<Same<Vec<SourceStatus>>>,
    rows: Vec<Row>,
    list: List,
}

/// A colour and a sign for a state.
pub fn look_of_state(state: State) -> (Tone, &'static str) {
    match state {
        State::Current => (Tone::Good, "●"),
        State::Changed => (Tone::Warning, "▲"),
        State::Missing => (Tone::Bad, "■"),
        State::Unrecorded | State::Packaged => (Tone::Dim, "○"),
    }
}

impl SyncPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(statuses) = scene.sync.clone() else { return notice(ui, "Checking the sources…", "") };
        if self.shown.replace(Same(statuses.clone())) != self.shown {
            self.rows = statuses.iter().flat_map(rows_of).collect();
        }
        let caveat = statuses.iter().any(|status| status.evidence == Some(Evidence::Md5));
        let caveat = if caveat { ". MD5 sums miss headers that hold only macros." } else { "" };
        titled(ui, &format!("{}{caveat}", summary(&statuses)), |ui| {
            scene
                .actions
                .extend(ui.button("Source folder…").clicked().then_some(Action::Choose(Purpose::SourceRoot)));
        });
        if !is_anything_recorded(&statuses) {
            return notice(
                ui,
                "Nothing here says what the sources were",
                "tartc, `tatin cc` and `tatin embed` record them, and so does clang -g.",
            );
        }
        scene.list(ui, &mut self.list, self.rows.len(), |row| self.rows[row].clone());
    }
}

fn rows_of(status: &SourceStatus) -> Vec<Row> {
    let (tone, sign) = look_of_state(status.state);
    let path = shown(&status.path);
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let line = Line::new(tone, format!("{sign} {}", status.state.name()))
        .tab(14)
        .with(Tone::Plain, name)
        .tab(36)
        .with(Tone::Dim, folder);
    let target = Some(Target::Place(Position { file: status.file.clone(), line: 0, column: 0 }, None));
    let changed = status
        .changed
        .iter()
        .map(|name| Line::default().tab(16).with_link(Tone::Name, name, Target::Query(name.clone())).into());
    let unreadable =
        status.unreadable.iter().map(|cause| Line::default().tab(16).with(Tone::Bad, cause).into());
    std::iter::once(Row { target, ..line.into() }).chain(changed).chain(unreadable).collect()
}
