//! The lists on the left, and the box that goes to anything in them.

mod catalog;
mod go_to;

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Frame, Key, Margin, Modifiers, TextEdit, Ui};
use rayon::prelude::*;

use super::document::Build;
use super::history::Current;
use super::jobs::{Derived, Jobs, Same, aside};
use super::theme::Palette;
use super::widgets::{Keys, List, ListEvent, Row, counted, grouped, notice, titled};
use crate::inspect::Kind;
use crate::inspect::selection::Target;
use catalog::{Category, Item};
use go_to::GoTo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Order {
    #[default]
    Name,
    Address,
    Size,
}

#[derive(Default)]
pub struct Navigator {
    catalogs: Catalogs,
    view: View,
    shown: Derived<(Same<Vec<Item>>, View), Shown>,
    list: List,
    /// The selection that the list last scrolled to.
    seen: u64,
    /// Whether the coming selection was made here, so that the list is already in its place.
    has_chosen: bool,
    wants_filter: bool,
    go_to: Option<GoTo>,
}

/// Each category's items, listed when first wanted.
#[derive(Default)]
struct Catalogs([Derived<Build, Vec<Item>>; Category::ALL.len()]);

impl Catalogs {
    fn get(&mut self, jobs: &Jobs, build: &Build, category: Category) -> Option<Arc<Vec<Item>>> {
        let (own, catalog) = (build.clone(), &mut self.0[category as usize]);
        catalog.update(jobs, "Listing", build.clone(), || move || aside(|| category.items(&own)))
    }
}

#[derive(Clone, Default, PartialEq)]
struct View {
    category: Category,
    filter: String,
    order: Order,
    is_reversed: bool,
    /// The names of the items that are open, which outlast a reload.
    open: BTreeSet<String>,
}

/// The rows of a view: an index into `items`, or past its end into `children`.
struct Shown {
    category: Category,
    items: Arc<Vec<Item>>,
    children: Vec<Item>,
    rows: Vec<u32>,
    matches: usize,
}

impl Shown {
    fn new(build: &Build, items: Arc<Vec<Item>>, view: &View) -> Self {
        let mut rows: Vec<u32> = if view.filter.trim().is_empty() {
            (0..items.len() as u32).collect()
        } else {
            let mut found = catalog::search(&items, &view.filter);
            found.par_sort_unstable();
            found.into_iter().map(|(_, index)| index).collect()
        };
        let item = |index: &u32| &items[*index as usize];
        match view.order {
            Order::Name if !view.filter.trim().is_empty() => {}
            Order::Name => rows.par_sort_by_cached_key(|index| item(index).place_by_name()),
            Order::Address => rows.par_sort_by_key(|index| item(index).address),
            Order::Size => rows.par_sort_by_key(|index| std::cmp::Reverse(item(index).size)),
        }
        if view.is_reversed {
            rows.reverse();
        }
        let (matches, mut children) = (rows.len(), Vec::new());
        if !view.open.is_empty() {
            let with_children = rows.into_iter().flat_map(|index| {
                let first = (items.len() + children.len()) as u32;
                let contents = item(&index).contents.filter(|_| view.open.contains(&item(&index).name));
                children.extend(contents.into_iter().flat_map(|contents| contents.items(&build.binary)));
                std::iter::once(index).chain(first..(items.len() + children.len()) as u32)
            });
            rows = with_children.collect();
        }
        Self { category: view.category, items, children, rows, matches }
    }

    /// The item on a row, and whether it is inside another.
    fn item(&self, row: usize) -> (&Item, bool) {
        let index = self.rows[row] as usize;
        index
            .checked_sub(self.items.len())
            .map_or_else(|| (&self.items[index], false), |child| (&self.children[child], true))
    }
}

impl Navigator {
    pub fn focus_filter(&mut self) {
        self.wants_filter = true;
    }

    pub fn is_current(&self) -> bool {
        self.shown.is_current() && self.shown.value().is_some()
    }

    pub fn open_go_to(&mut self) {
        self.go_to = Some(GoTo::default());
    }

    pub fn is_going_to(&self) -> bool {
        self.go_to.is_some()
    }

    pub fn go_to_ui(&mut self, ui: &Ui, jobs: &Jobs, build: &Build) -> Option<Target> {
        let outcome = self.go_to.as_mut()?.ui(ui, jobs, build, &mut self.catalogs)?;
        self.go_to = None;
        outcome
    }

    /// Returns what the user chose.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        jobs: &Jobs,
        build: &Build,
        current: Option<&Current>,
        has_focus: bool,
    ) -> Option<Target> {
        let before = self.view.clone();
        let header = Frame::NONE.fill(Palette::of(ui).chrome).inner_margin(Margin::symmetric(8, 6));
        let is_typing = header.show(ui, |ui| self.header(ui, build, has_focus)).inner;
        ui.add_space(-ui.spacing().item_spacing.y);
        let category = self.view.category;
        let items = self
            .catalogs
            .get(jobs, build, category)
            .filter(|_| self.catalogs.0[category as usize].is_current() || self.shown.value().is_some());
        let shown = items.and_then(|items| {
            let (build, view) = (build.clone(), self.view.clone());
            self.shown.update(jobs, "Filtering", (Same(items.clone()), view.clone()), || {
                move || Shown::new(&build, items, &view)
            })
        });
        let Some(shown) = shown.filter(|shown| shown.category == category) else {
            self.catalogs.0[category as usize].explain(ui);
            return None;
        };
        self.sorter(ui, &shown);
        if (before.category, &before.filter, before.order, before.is_reversed)
            != (category, &self.view.filter, self.view.order, self.view.is_reversed)
        {
            self.list.rewind();
        }
        if shown.rows.is_empty() {
            let advice =
                if shown.items.is_empty() { category.why_empty() } else { "None matches the filter." };
            notice(ui, &format!("No {}s", category.noun()), advice);
            return None;
        }
        let selected =
            current.and_then(|it| it.selection.symbol.as_ref()).map(|symbol| Target::Address(symbol.address));
        if current.is_some_and(|current| std::mem::replace(&mut self.seen, current.serial) != current.serial)
            && !std::mem::take(&mut self.has_chosen)
        {
            self.list.reveal(
                (0..shown.rows.len()).find(|&row| Some(&shown.item(row).0.target) == selected.as_ref()),
            );
        }
        let keys = if is_typing && has_focus {
            Keys::Vertical
        } else if has_focus {
            Keys::All
        } else {
            Keys::None
        };
        let view = self.list.ui(ui, keys, shown.rows.len(), |row| {
            let (item, is_child) = shown.item(row);
            let open = item.contents.map(|_| self.view.open.contains(&item.name));
            let depth = usize::from(is_child);
            Row { is_related: Some(&item.target) == selected.as_ref(), depth, open, ..item.row() }
        });
        self.has_chosen |= matches!(view.event, Some(ListEvent::Pick { .. } | ListEvent::Activate { .. }));
        match view.event? {
            ListEvent::Pick { row, .. } | ListEvent::Activate { row, .. } => {
                Some(shown.item(row).0.target.clone())
            }
            ListEvent::Follow(target) => Some(target),
            ListEvent::Toggle(row) => {
                let name = &shown.item(row).0.name;
                if !self.view.open.remove(name) {
                    self.view.open.insert(name.clone());
                }
                ui.request_repaint();
                None
            }
        }
    }

    /// Returns whether the filter has the keyboard.
    fn header(&mut self, ui: &mut Ui, build: &Build, has_focus: bool) -> bool {
        let is_offered =
            |category: &Category| *category != Category::Members || build.binary.kind() == Kind::Archive;
        let offered: Vec<Category> = Category::ALL.into_iter().filter(is_offered).collect();
        let pressed =
            |key: Key| has_focus && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, key));
        let step = offered.len() + usize::from(pressed(Key::PageDown)) - usize::from(pressed(Key::PageUp));
        self.view.category = offered[(self.view.category as usize + step) % offered.len()];
        self.wants_filter |= pressed(Key::F);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(2.0, 2.0);
            for category in offered {
                if ui.selectable_value(&mut self.view.category, category, category.title()).changed() {
                    self.view.filter.clear();
                }
            }
        });
        ui.add_space(2.0);
        let field = TextEdit::singleline(&mut self.view.filter).hint_text("Filter (Ctrl+K)").return_key(None);
        let field = ui.add(field.desired_width(f32::INFINITY).margin(Margin::symmetric(6, 4)));
        if std::mem::take(&mut self.wants_filter) {
            field.request_focus();
        }
        field.has_focus()
    }

    fn sorter(&mut self, ui: &mut Ui, shown: &Shown) {
        let total = counted(shown.items.len(), &shown.category.noun());
        let count = if shown.matches < shown.items.len() {
            format!("{} of {}", grouped(shown.matches), grouped(shown.items.len()))
        } else {
            total
        };
        titled(ui, &count, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            ui.spacing_mut().button_padding.x = 4.0;
            for order in [Order::Size, Order::Address, Order::Name] {
                let is_used = order == self.view.order;
                let arrow = if !is_used {
                    ""
                } else if self.view.is_reversed {
                    " ↑"
                } else {
                    " ↓"
                };
                let label = egui::RichText::new(format!("{order:?}{arrow}")).size(12.0);
                if ui
                    .add(
                        egui::Button::new(if is_used { label } else { label.weak() })
                            .frame_when_inactive(false),
                    )
                    .clicked()
                {
                    (self.view.order, self.view.is_reversed) = (order, is_used && !self.view.is_reversed);
                    ui.request_repaint();
                }
            }
        });
    }
}
