//! The optimiser.
//!
//! Each pass takes a function whose blocks are sorted, leaves them sorted, and returns whether it
//! changed anything. From [`handlers::isolate`] on, a block with a handler holds one call and nothing else.

mod branches;
mod checks;
mod dead;
mod edit;
mod fold;
mod handlers;
mod inline;
mod leaves;
mod loads;
mod objects;
mod promote;
mod schedule;
mod scoped;
mod simplify;
mod thread;

use cranelift_entity::SecondaryMap;
use rayon::prelude::*;

use super::listing::Listing;
use super::{Data, Function, Linkage, Symbol, Unit, abi, graph, verify};

/// Each round inlines one level of the calls that the last one uncovered.
const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub optimize: bool,
    /// Lists the graph as it was lowered, and after each pass that changes it.
    pub list: bool,
    pub verify: bool,
}

/// A function that failed verification, and why.
pub type Fault = (Symbol, String);

/// Prepares the functions of `unit` for code generation, and gives each with its listings.
pub fn run(
    unit: &Unit,
    functions: Vec<Function>,
    settings: Settings,
) -> Result<Vec<(Function, Vec<Listing>)>, Fault> {
    let mut data = SecondaryMap::new();
    for item in unit.data.iter().filter(|it| !it.writable && unit.symbols[it.symbol].linkage != Linkage::Weak)
    {
        data[item.symbol] = Some(item);
    }
    let constants = Constants(data);
    let start = |function| {
        let mut work =
            Work { unit, constants: &constants, settings, function, listings: Vec::new(), fault: None };
        work.prepare();
        work
    };
    let mut all: Vec<Work<'_>> = functions.into_par_iter().map(start).collect();

    if settings.optimize && all.iter().all(|work| work.fault.is_none()) {
        let mut bodies = inline::Bodies::default();
        all.iter().for_each(|work| bodies.offer(unit, &work.function));
        let levels = schedule::levels(unit, &all.iter().map(|work| &work.function).collect::<Vec<_>>());
        let mut queue: Vec<_> = levels.into_iter().zip(&mut all).collect();
        queue.sort_by_key(|&(level, _)| level);
        for level in queue.chunk_by_mut(|a, b| a.0 == b.0) {
            level.par_iter_mut().for_each(|(_, work)| work.optimize(&bodies));
            level.iter().for_each(|(_, work)| bodies.offer(unit, &work.function));
        }
        all.par_iter_mut().for_each(|work| _ = work.pass("select", branches::make_selects));
    }
    let finish = |work: Work<'_>| match work.fault {
        Some(fault) => Err((work.function.symbol, fault)),
        None => Ok((work.function, work.listings)),
    };
    all.into_iter().map(finish).collect()
}

/// The data whose contents the optimiser may rely on.
struct Constants<'a>(SecondaryMap<Symbol, Option<&'a Data>>);

impl Constants<'_> {
    /// Whether objects with this descriptor may have a `@TraceMethod`, which the collector must find.
    fn may_hide_references(&self, descriptor: Symbol) -> bool {
        let trace = std::mem::offset_of!(abi::Descriptor, trace) as u32;
        self.0[descriptor].is_none_or(|data| data.contents.pointers.iter().any(|it| it.offset == trace))
    }
}

struct Work<'a> {
    unit: &'a Unit,
    constants: &'a Constants<'a>,
    settings: Settings,
    function: Function,
    listings: Vec<Listing>,
    fault: Option<String>,
}

impl Work<'_> {
    fn pass(&mut self, name: &str, pass: impl FnOnce(&mut Function) -> bool) -> bool {
        if self.fault.is_some() || !pass(&mut self.function) {
            return false;
        }
        if self.settings.verify {
            self.fault =
                verify(self.unit, &self.function).err().map(|faults| format!("after `{name}`: {faults}"));
        }
        if self.settings.list {
            let earlier = self.listings.iter().filter(|it| it.name.split('.').next() == Some(name)).count();
            let name = if earlier == 0 { name.to_owned() } else { format!("{name}.{}", earlier + 1) };
            self.listings.push(self.function.listing(self.unit, &name));
        }
        true
    }

    fn prepare(&mut self) {
        leaves::mark_leaf_calls(self.unit, &mut self.function);
        graph::sort(&mut self.function);
        self.pass("lowered", |_| true);
        if self.settings.optimize {
            self.pass("handlers", handlers::isolate);
            self.pass("promote", promote::promote_slots);
            self.tidy();
        }
    }

    /// Runs the local passes until they uncover nothing more for each other.
    fn tidy(&mut self) {
        let constants = self.constants;
        for _ in 0..MOST_ROUNDS {
            self.pass("branches", branches::straighten);
            let simplified = self.pass("simplify", |function| simplify::simplify(function, constants));
            self.pass("dead", dead::remove_dead_values);
            let straightened = simplified && self.pass("branches", branches::straighten);
            let threaded = self.pass("thread", thread::thread_jumps);
            let dissolved = self.pass("objects", |function| objects::dissolve_objects(function, constants));
            if !(self.pass("promote", promote::promote_slots) || straightened || threaded || dissolved) {
                break;
            }
        }
    }

    fn optimize(&mut self, bodies: &inline::Bodies) {
        for _ in 0..MOST_ROUNDS {
            if !self.pass("inline", |function| inline::inline_calls(function, bodies)) {
                break;
            }
            self.tidy();
        }
        if self.pass("checks", checks::remove_bounds_checks) {
            self.tidy();
        }
    }
}
