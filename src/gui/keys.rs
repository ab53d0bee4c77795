//! The shortcuts that work anywhere, and the list that shows them all.

use egui::{Key, KeyboardShortcut, Modifiers, PointerButton, Ui};

use super::browser::Action;
use super::panes::Pane;
use super::prompt::Purpose;

const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = CTRL.plus(Modifiers::SHIFT);

/// A shortcut with Shift comes before the same one without, which would also answer to it.
fn commands() -> Vec<(Modifiers, Key, String, Action)> {
    let fixed = [
        (CTRL, Key::O, "Open…", Action::Choose(Purpose::Open)),
        (CTRL, Key::L, "Open by path…", Action::Prompt(Purpose::Open)),
        (CTRL, Key::R, "Reload", Action::Reload),
        (CTRL, Key::P, "Go to anything…", Action::GoToAnything),
        (Modifiers::ALT, Key::ArrowLeft, "Back", Action::Step(-1)),
        (Modifiers::ALT, Key::ArrowRight, "Forward", Action::Step(1)),
        (CTRL, Key::K, "Filter the navigator", Action::FocusNavigator),
        (CTRL, Key::B, "Show or hide the navigator", Action::ToggleNavigator),
        (Modifiers::SHIFT, Key::F6, "Previous pane", Action::CycleFocus(-1)),
        (Modifiers::NONE, Key::F6, "Next pane", Action::CycleFocus(1)),
        (CTRL, Key::M, "Maximise or restore the pane", Action::Maximise),
        (CTRL, Key::W, "Close the pane", Action::ClosePane),
        (CTRL_SHIFT, Key::T, "Light or dark theme", Action::ToggleTheme),
        (Modifiers::NONE, Key::F1, "Keyboard shortcuts", Action::ToggleShortcuts),
        (CTRL, Key::Q, "Quit", Action::Quit),
    ];
    let panes =
        Pane::ALL.map(|pane| (Modifiers::ALT, pane.key(), pane.title().to_owned(), Action::Show(pane)));
    fixed
        .into_iter()
        .map(|(modifiers, key, label, action)| (modifiers, key, label.to_owned(), action))
        .chain(panes)
        .collect()
}

const WITHIN_PANES: [(&str, &str); 12] = [
    ("↑ ↓ PgUp PgDn Home End", "Move the selection"),
    ("Enter", "Follow the link on the row"),
    ("← →", "Close or open a node; in the graph, take a branch"),
    ("Ctrl+F, F3", "Find in the pane, and find again"),
    ("Ctrl+C", "Copy the rows; Shift or Ctrl+A chooses more"),
    ("Ctrl+PgUp Ctrl+PgDn", "In the navigator, another list"),
    ("Double click", "In the source, go to the name's definition"),
    ("+ - 0, Ctrl+wheel", "Zoom the graph"),
    ("F", "Fit the graph in its pane"),
    ("Space", "Collapse or expand the block"),
    ("[ ]", "Previous or next compiler stage"),
    ("Ctrl++ Ctrl+-", "Larger or smaller text"),
];

pub fn pressed(ui: &Ui) -> Vec<Action> {
    ui.input_mut(|input| {
        let buttons = [(PointerButton::Extra1, -1), (PointerButton::Extra2, 1)];
        let mut actions: Vec<_> = buttons
            .into_iter()
            .filter(|(it, _)| input.pointer.button_pressed(*it))
            .map(|(_, step)| Action::Step(step))
            .collect();
        actions.extend(
            commands()
                .into_iter()
                .filter(|(modifiers, key, ..)| input.consume_key(*modifiers, *key))
                .map(|(.., action)| action),
        );
        actions
    })
}

/// A menu item for one of the commands, with its shortcut.
pub fn menu_item(ui: &mut Ui, wanted: Action, actions: &mut Vec<Action>) {
    for (modifiers, key, label, action) in commands().into_iter().filter(|(.., action)| *action == wanted) {
        let shortcut = ui.format_shortcut(&KeyboardShortcut::new(modifiers, key));
        actions.extend(ui.add(egui::Button::new(label).shortcut_text(shortcut)).clicked().then_some(action));
    }
}

pub fn list(ui: &mut Ui) {
    let spelled =
        |(modifiers, key, label, _)| (ui.format_shortcut(&KeyboardShortcut::new(modifiers, key)), label);
    let mut anywhere: Vec<(String, String)> = commands().into_iter().map(spelled).collect();
    let panes = anywhere.split_off(anywhere.len() - Pane::ALL.len());
    let within = WITHIN_PANES.map(|(keys, label)| (keys.to_owned(), label.to_owned())).to_vec();
    let columns = |ui: &mut Ui| {
        for (heading, rows) in [("Anywhere", anywhere), ("Show a pane", panes), ("In a pane", within)] {
            ui.vertical(|ui| {
                ui.heading(heading);
                egui::Grid::new(heading).spacing([14.0, 5.0]).show(ui, |ui| {
                    for (keys, label) in rows {
                        ui.label(
                            egui::RichText::new(keys).monospace().color(super::theme::Palette::of(ui).accent),
                        );
                        ui.label(label.trim_end_matches('…'));
                        ui.end_row();
                    }
                });
            });
            ui.add_space(18.0);
        }
    };
    let room = ui.content_rect().size() - egui::Vec2::splat(48.0);
    ui.set_max_size(room);
    egui::ScrollArea::both().show(ui, |ui| ui.horizontal_top(columns));
}
