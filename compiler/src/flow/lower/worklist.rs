//! Deciding which functions a unit defines, and compiling them.
//!
//! A method of a template's instance must compile only if the program reaches it, but a method table needs
//! them all, and another module may be the one to call. So those that only a table refers to are tried
//! *speculatively*, last. One that fails leaves a stub and a fact, which the linking step checks.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use tatin_formats::tree::View;

use super::Lowering;
use crate::analysis::{Def, DefKind, Known, Synthesized, Ty};
use crate::flow::{Builder, Linkage, Name, Position, Symbol};

/// A body of at most this many nodes is copied into the modules that call it, for `-O` to inline.
const LARGEST_INLINED_BODY: usize = 60;
/// How often speculation may lead from an instance to a larger one of the same template.
const MOST_REGROWTHS: usize = 2;

/// The methods, from table to table, whose speculation led to some work.
type Trail<'a> = Rc<[Def<'a>]>;

#[derive(Default)]
pub(super) struct Worklist<'a> {
    needed: Vec<Job<'a>>,
    speculative: Vec<(Job<'a>, Trail<'a>)>,
    inlinable: Vec<Def<'a>>,
    offered: FxHashSet<Def<'a>>,
    done: FxHashSet<Job<'a>>,
    dispatched: FxHashSet<Def<'a>>,
    /// Set while speculating.
    trail: Option<Trail<'a>>,
    pub implicit_constructors: Vec<Def<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Job<'a> {
    Function(Def<'a>),
    Descriptor(Ty<'a>),
}

impl<'a> Worklist<'a> {
    pub fn request(&mut self, job: Job<'a>) {
        match &self.trail {
            _ if self.done.contains(&job) => {}
            Some(trail) => self.speculative.push((job, trail.clone())),
            None => self.needed.push(job),
        }
    }

    pub fn is_speculating(&self) -> bool {
        self.trail.is_some()
    }
}

/// Whether each unit that uses `function` compiles it.
pub(super) fn is_shared(function: Def<'_>) -> bool {
    // The standard library marks a function so to keep what it calls out of the programs that do not call it.
    let mut attributes = function.header.into_iter().flat_map(|header| header.attributes());
    function.is_in_instance()
        || matches!(function.kind, DefKind::Synthesized(Synthesized::EnumToString))
        || (function.module.is_standard
            && attributes.any(|it| it.value().node().text_field("name") == Some("Coalesce")))
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn symbol_of(&mut self, function: Def<'a>) -> Symbol {
        if let Some(&known) = self.functions.get(&function) {
            return known;
        }
        let name = self.analyzer.function_symbol(function);
        let symbol =
            if is_shared(function) { self.out.unit.symbol(&name) } else { self.symbol_from(function, &name) };
        self.functions.insert(function, symbol);
        symbol
    }

    /// The symbol of a function that some code calls.
    pub(super) fn function(&mut self, function: Def<'a>) -> Symbol {
        let is_implicit = matches!(function.kind, DefKind::Synthesized(Synthesized::Constructor));
        if is_shared(function) || (is_implicit && self.is_own(function.module)) {
            self.work.request(Job::Function(function));
        } else {
            self.offer_for_inlining(function);
        }
        self.symbol_of(function)
    }

    pub(super) fn offer_for_inlining(&mut self, function: Def<'a>) {
        let is_foreign = !is_shared(function) && !self.is_own(function.module);
        if self.optimize && is_foreign && self.work.offered.insert(function) {
            self.work.inlinable.push(function);
        }
    }

    /// Records that some code calls `method` virtually.
    pub(super) fn note_dispatch(&mut self, method: Def<'a>) {
        if self.work.is_speculating() || !self.work.dispatched.insert(method) {
            return;
        }
        if is_shared(method) && self.analyzer.has_body(method) {
            self.work.request(Job::Function(method));
        }
        if !self.root.module.is_standard {
            self.out.facts.dispatches.insert(self.analyzer.function_symbol(method));
        }
    }

    /// The symbol of a method for a table.
    pub(super) fn table_entry(&mut self, method: Def<'a>) -> Option<Symbol> {
        if let Some(name) = self.analyzer.attribute_symbol(method, Known::Extern) {
            return Some(self.forward_to_c(method, name));
        }
        if !self.analyzer.has_body(method) {
            return None;
        }
        if is_shared(method) && !self.work.done.contains(&Job::Function(method)) {
            let trail =
                self.work.trail.iter().flat_map(|trail| trail.iter().copied()).chain([method]).collect();
            self.work.speculative.push((Job::Function(method), trail));
        }
        Some(self.symbol_of(method))
    }

    pub(super) fn define_own(&mut self, function: Def<'a>) -> Symbol {
        self.run(Job::Function(function));
        self.symbol_of(function)
    }

    pub(super) fn drain(&mut self) {
        loop {
            if let Some(job) = self.work.needed.pop() {
                self.run(job);
            } else if self.analyzer.error_count() > 0 || self.analyzer.lacks_a_module {
                return;
            } else if let Some(constructor) = self.work.implicit_constructors.pop() {
                self.define_implicit_constructor(constructor);
            } else if let Some((job, trail)) = self.work.speculative.pop() {
                self.speculate(job, trail);
            } else if let Some(function) = self.work.inlinable.pop() {
                self.copy_for_inlining(function);
            } else {
                return;
            }
        }
    }

    fn run(&mut self, job: Job<'a>) {
        // One runaway instantiation is reported, rather than all its branches.
        if self.analyzer.has_run_away && !self.work.is_speculating() || !self.work.done.insert(job) {
            return;
        }
        match job {
            Job::Function(function) => {
                let symbol = self.symbol_of(function);
                self.define_function(
                    function,
                    symbol,
                    if is_shared(function) { Linkage::Comdat } else { Linkage::Exported },
                );
            }
            Job::Descriptor(ty) => self.define_descriptor(ty),
        }
    }

    /// A class that only `create` makes, and that nothing derives from, need not be able to construct its base.
    fn define_implicit_constructor(&mut self, constructor: Def<'a>) {
        let has_factory =
            self.analyzer.declared_in(constructor.owner()).iter().any(|member| member.name == "create");
        if has_factory {
            self.speculate(Job::Function(constructor), Rc::new([]));
        } else {
            self.run(Job::Function(constructor));
        }
    }

    fn speculate(&mut self, job: Job<'a>, trail: Trail<'a>) {
        if self.work.done.contains(&job) {
            return;
        }
        let before = self.analyzer.diagnostics.len();
        self.work.trail = Some(trail.clone());
        let is_runaway = matches!(job, Job::Function(_)) && self.keeps_growing(&trail);
        if !is_runaway {
            self.run(job);
        }
        self.work.trail = None;
        let fault = self.analyzer.diagnostics.drain(before..).find(|diagnostic| diagnostic.is_error());
        self.analyzer.has_run_away = false;
        let Job::Function(function) = job else { return };
        let symbol = self.symbol_of(function);
        if self.out.unit.symbols[symbol].linkage != Linkage::Imported {
            return;
        }
        self.work.done.insert(job);
        let reason = fault.as_ref().map_or("it needs ever larger instances", |fault| &fault.message);
        self.define_stub(symbol, &format!("`{function}` was called, but cannot be instantiated: {reason}"));
        if let (Some(fault), &[method]) = (fault, &*trail) {
            let rendered = fault.render(false);
            for selector in self.analyzer.overridden(method).into_iter().chain([method]) {
                self.out
                    .facts
                    .unimplemented
                    .push((self.analyzer.function_symbol(selector), rendered.clone()));
            }
        }
    }

    fn keeps_growing(&mut self, trail: &[Def<'a>]) -> bool {
        let Some((last, earlier)) = trail.split_last() else { return false };
        if self.analyzer.overridden(*last).iter().any(|method| self.work.dispatched.contains(method)) {
            return false;
        }
        let size = self.analyzer.type_of(last.owner()).size();
        let smaller = earlier.iter().filter(|it| {
            it.owner().node == last.owner().node && self.analyzer.type_of(it.owner()).size() < size
        });
        smaller.count() > MOST_REGROWTHS
    }

    fn define_stub(&mut self, symbol: Symbol, message: &str) {
        let Some(&fail) = self.analyzer.library_functions("tart.core.Builtins", "failUninstantiated").first()
        else {
            return;
        };
        let (fail, message) = (self.symbol_of(fail), self.string(message.as_bytes()));
        let mut builder = Builder::new(symbol, Name::plain(&self.name_of(symbol)), Position::NONE, &[], &[]);
        let message = builder.static_object(message);
        builder.call(fail, &[message], &[]);
        builder.unreachable();
        self.out.unit.define_function(Linkage::Weak, builder.finish());
    }

    fn copy_for_inlining(&mut self, function: Def<'a>) {
        let is_small = function
            .block()
            .is_some_and(|block| block.node().descendants().nth(LARGEST_INLINED_BODY).is_none());
        if !is_small || self.analyzer.has_attribute(function, Known::NoInline) {
            return;
        }
        let before = self.analyzer.diagnostics.len();
        let symbol = self.symbol_of(function);
        self.work.trail = Some(Rc::new([]));
        self.define_function(function, symbol, Linkage::InlineOnly);
        self.work.trail = None;
        // Its own module reports whatever is wrong with it.
        self.analyzer.diagnostics.truncate(before);
        self.out.inlined_from.insert(function.module.name.clone());
    }

    /// The C entry of the function that describes a module or a type to `tart.reflect`, if it has one.
    pub(super) fn description(&mut self, owner: Def<'a>) -> Option<Symbol> {
        let describe = self
            .analyzer
            .has_description(owner)
            .then(|| self.analyzer.synthesized(owner, Synthesized::Describe))?;
        if !is_shared(describe) && self.is_own(owner.module) {
            self.define_own(describe);
        }
        Some(self.c_address(describe))
    }
}
