//! Ctrl+P: one search over functions, globals, types, modules, files and sections.

use egui::{Key, Margin, Modifiers, TextEdit, Ui};

use super::Catalogs;
use super::catalog::{Category, Item, search};
use crate::gui::document::Build;
use crate::gui::jobs::{Derived, Jobs, Same};
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, ListEvent, Row, search_box, set_box_width};
use crate::inspect::selection::{Target, split_place};
use crate::inspect::text::parse_address;

const SEARCHED: [Category; 6] = [
    Category::Functions,
    Category::Globals,
    Category::Types,
    Category::Modules,
    Category::Files,
    Category::Sections,
];
const MOST_SHOWN: usize = 200;
const WIDTH: f32 = 760.0;

type Lists = Vec<(Category, Same<Vec<Item>>)>;

#[derive(Default)]
pub(super) struct GoTo {
    query: String,
    results: Derived<(String, Lists), Vec<Row>>,
    list: List,
    /// Enter was pressed before the search had caught up with the typing.
    is_accepted: bool,
}

impl GoTo {
    /// Once it closes, returns where to go, if anywhere.
    pub(super) fn ui(
        &mut self,
        ui: &Ui,
        jobs: &Jobs,
        build: &Build,
        catalogs: &mut Catalogs,
    ) -> Option<Option<Target>> {
        // The slow lists join the search when they are ready.
        let lists: Lists =
            SEARCHED.into_iter().filter_map(|it| Some((it, Same(catalogs.get(jobs, build, it)?)))).collect();
        let modal = search_box("go to").show(ui, |ui| self.contents(ui, jobs, lists));
        let closes = modal.should_close();
        modal.inner.map(Some).or(closes.then_some(None))
    }

    fn contents(&mut self, ui: &mut Ui, jobs: &Jobs, lists: Lists) -> Option<Target> {
        set_box_width(ui, WIDTH);
        self.is_accepted |= ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
        let field =
            TextEdit::singleline(&mut self.query).hint_text("Name, 0xaddress or file:line").return_key(None);
        ui.add(field.desired_width(f32::INFINITY).margin(Margin::same(6))).request_focus();
        let is_complete = lists.len() == SEARCHED.len();
        let key = (self.query.trim().to_owned(), lists);
        let (query, lists) = key.clone();
        let rows = self
            .results
            .update(jobs, "Searching", key, || move || results(&query, &lists))
            .unwrap_or_default();
        if self.results.take_new() {
            self.list.reveal(Some(0));
        }
        let row = |index: usize| rows[index].clone();
        let view = self.list.suggestions(ui, rows.len(), row);
        if let Some(ListEvent::Pick { row, .. }) =
            view.event.filter(|_| ui.input(|input| input.pointer.any_click()))
        {
            return rows[row].target.clone();
        }
        let chosen = rows.get(self.list.cursor.unwrap_or(0));
        // Until every list is in, only an exact match is sure to stay the best.
        let is_sure = is_complete || self.list.cursor > Some(0) || chosen.is_some_and(|row| row.is_related);
        (self.is_accepted && self.results.is_current() && is_sure).then(|| {
            chosen.and_then(|row| row.target.clone()).unwrap_or_else(|| Target::Query(self.query.clone()))
        })
    }
}

fn results(query: &str, lists: &Lists) -> Vec<Row> {
    if split_place(query).is_some() || parse_address(query).is_some() {
        let line = Line::new(Tone::Dim, "Go to ").with(Tone::Plain, query);
        return vec![Row { target: Some(Target::Query(query.into())), is_related: true, ..line.into() }];
    }
    let ranked = |(list, (_, items)): (usize, &(_, Same<Vec<Item>>))| {
        search(&items.0, query).into_iter().map(move |(rank, index)| (rank, list, index as usize))
    };
    let mut found: Vec<_> = lists.iter().enumerate().filter(|_| !query.is_empty()).flat_map(ranked).collect();
    if found.len() > MOST_SHOWN {
        found.select_nth_unstable(MOST_SHOWN);
        found.truncate(MOST_SHOWN);
    }
    found.sort_unstable();
    let row = |(_, list, index): (u64, usize, usize)| {
        let (category, item) = (lists[list].0, &lists[list].1.0[index]);
        let trailer = Some(Line::new(Tone::Dim, category.noun()));
        Row { trailer, target: Some(item.target.clone()), is_related: item.name == query, ..item.row() }
    };
    found.into_iter().map(row).collect()
}
