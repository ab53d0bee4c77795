//! The selection, and the way back and forward through earlier ones.

use std::sync::Arc;

use super::document::Build;
use super::jobs::{Jobs, Task};
use super::panes::Pane;
use crate::inspect::Syntax;
use crate::inspect::selection::{Bookmark, Selection, Target};

const MOST_REMEMBERED: usize = 200;

/// A selection, and the build that it belongs to.
#[derive(Clone)]
pub struct Current {
    pub build: Build,
    pub selection: Arc<Selection>,
    /// Differs from one selection to the next.
    pub serial: u64,
    /// The pane in which it was picked, which has no need to scroll.
    pub origin: Option<Pane>,
    /// Whether the user went there, rather than picking something in view or reloading.
    pub is_jump: bool,
}

#[derive(Clone)]
struct Visit {
    /// Good until the next reload. After that only the bookmark is.
    target: Option<Target>,
    bookmark: Bookmark,
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    /// Leaves a step to go back to.
    Jump,
    /// The same, unless it stays within the function.
    Pick(Pane),
    Revisit,
    Refresh,
}

struct Outcome {
    build: Build,
    selection: Selection,
    visit: Visit,
    how: Move,
    complaint: Option<String>,
}

#[derive(Default)]
pub struct History {
    pub current: Option<Current>,
    pub syntax: Syntax,
    visits: Vec<Visit>,
    /// The index of the current visit.
    place: usize,
    resolving: Option<Task<Result<Outcome, String>>>,
    serial: u64,
}

impl History {
    pub fn jump(&mut self, jobs: &Jobs, build: &Build, target: Target) {
        self.resolve(jobs, build, target, Move::Jump);
    }

    pub fn pick(&mut self, jobs: &Jobs, build: &Build, target: Target, pane: Pane) {
        self.resolve(jobs, build, target, Move::Pick(pane));
    }

    /// Whether the selection is being carried over from an older build to this one.
    pub fn is_moving_to(&self, build: &Build) -> bool {
        self.resolving.is_some() && self.current.as_ref().is_some_and(|current| current.build != *build)
    }

    pub fn can_step(&self, step: isize) -> bool {
        self.place.checked_add_signed(step).is_some_and(|place| place < self.visits.len())
    }

    pub fn step(&mut self, jobs: &Jobs, build: &Build, step: isize) {
        if self.can_step(step) {
            self.place = self.place.saturating_add_signed(step);
            self.revisit(jobs, build, Move::Revisit);
        }
    }

    /// Selects the same place again, after a reload or a change of syntax.
    pub fn refresh(&mut self, jobs: &Jobs, build: &Build) {
        if self.current.as_ref().is_none_or(|current| current.build != *build) {
            self.visits.iter_mut().for_each(|visit| visit.target = None);
        }
        self.revisit(jobs, build, Move::Refresh);
    }

    fn revisit(&mut self, jobs: &Jobs, build: &Build, how: Move) {
        let visit = self.visits.get(self.place).cloned();
        self.resolve(
            jobs,
            build,
            visit.map_or(Target::Start, |it| it.target.unwrap_or(Target::Bookmark(it.bookmark))),
            how,
        );
    }

    fn resolve(&mut self, jobs: &Jobs, build: &Build, target: Target, how: Move) {
        let previous =
            self.current.as_ref().filter(|current| current.build == *build).map(|it| it.selection.clone());
        let (build, syntax) = (build.clone(), self.syntax);
        self.resolving = Some(jobs.start("Following the selection", move || {
            let select = |target: &Target, previous: Option<&Selection>| {
                build.select(target, previous.unwrap_or(&Selection::default()), syntax)
            };
            let (selection, complaint) = match (select(&target, previous.as_deref()), previous) {
                (Ok(selection), None) if selection.listing.is_none() => {
                    (Selection { listing: select(&Target::Start, None)?.listing, ..selection }, None)
                }
                (Ok(selection), _) => (selection, None),
                (Err(complaint), Some(_)) => return Err(complaint),
                // A new build must show something.
                (Err(complaint), None) => (select(&Target::Start, None)?, Some(complaint)),
            };
            let visit = Visit {
                bookmark: Bookmark::of(&build, &selection),
                target: complaint.is_none().then_some(target),
            };
            Ok(Outcome { build, selection, visit, how, complaint })
        }));
    }

    /// Takes in a selection that has been worked out. Returns why a target led nowhere, if it did.
    pub fn poll(&mut self) -> Option<Result<(), String>> {
        let outcome = Task::finished(&mut self.resolving)?.map_err(|stopped| stopped.to_string()).flatten();
        Some(outcome.and_then(|Outcome { build, selection, visit, how, complaint }| {
            let function = |selection: &Selection| selection.symbol.as_ref().map(|symbol| symbol.address);
            let stays =
                self.current.as_ref().is_some_and(|it| function(&it.selection) == function(&selection));
            let origin = if let Move::Pick(pane) = how { Some(pane) } else { None };
            if self.visits.is_empty() || how == Move::Jump || origin.is_some() && !stays {
                self.visits.truncate(self.place + 1);
                self.visits.drain(..self.visits.len().saturating_sub(MOST_REMEMBERED));
                self.place = self.visits.len();
                self.visits.push(visit);
            } else {
                self.visits[self.place] = visit;
            }
            self.serial += 1;
            let is_jump = matches!(how, Move::Jump | Move::Revisit);
            self.current =
                Some(Current { build, selection: Arc::new(selection), serial: self.serial, origin, is_jump });
            complaint.map_or(Ok(()), Err)
        }))
    }
}
