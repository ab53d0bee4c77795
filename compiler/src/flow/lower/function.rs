//! Lowering one function: its parameters, its variables and its way out.

use rustc_hash::{FxHashMap, FxHashSet};
use tatin_formats::tree::{Span, View};

use super::Lowering;
use super::closures::{Captures, Survey};
use super::control::Region;
use super::places::{Home, Val};
use crate::analysis::{Body, Def, DefKind, Known, Local, Site, Synthesized, Ty};
use crate::flow::abi::HEADER_SIZE;
use crate::flow::{
    Base, Builder, Function, Linkage, Name, Place, Position, Storage, Symbol, Type, Value, Variable,
};

/// What a function shares with the closures in it.
pub(super) struct Family<'a> {
    pub def: Def<'a>,
    pub linkage: Linkage,
    /// The variables that live in heap cells, since a closure shares them.
    pub shared: FxHashSet<Local<'a>>,
    pub closure_count: u32,
    /// How many expressions have been lowered. A macro's argument and a `finally` count once for each copy.
    pub size: u32,
    /// The nodes of the `parsed` body, by span. Analysis saw the `rewritten` one, whose ids differ.
    nodes: FxHashMap<Span, u32>,
}

pub(super) struct FunctionLowering<'f, 'l, 'a> {
    pub unit: &'f mut Lowering<'l, 'a>,
    pub family: &'f mut Family<'a>,
    pub builder: Builder,
    pub body: &'a Body<'a>,
    pub homes: FxHashMap<Local<'a>, Home>,
    pub regions: Vec<Region<'a>>,
    /// Where a result that is copied in memory goes.
    result_address: Option<Value>,
    /// Where a struct's `self` came from, if it was moved to a cell for a closure to share.
    original_receiver: Option<Home>,
}

impl<'l, 'a> Lowering<'l, 'a> {
    /// Analyses `def`, and defines `symbol` unless it has errors.
    pub(super) fn define_function(&mut self, def: Def<'a>, symbol: Symbol, linkage: Linkage) {
        let errors = self.analyzer.diagnostics.len();
        let body = self.analyzer.body(def);
        let survey = Survey::of(body);
        let is_faulty = self.analyzer.diagnostics[errors..].iter().any(|diagnostic| diagnostic.is_error());
        if is_faulty || survey.has_error || (linkage == Linkage::InlineOnly && survey.has_closures) {
            // The instances that it uses may have faults of their own to report.
            for callee in survey.callees.into_iter().filter(|callee| is_faulty && callee.is_in_instance()) {
                if self.analyzer.has_body(callee) && !self.analyzer.signature(callee).has_error() {
                    self.function(callee);
                }
            }
            if !is_faulty
                && survey.has_error
                && self.analyzer.error_count() == 0
                && !self.analyzer.lacks_a_module
            {
                self.analyzer.error_in(def, format!("`{def}` depends on a declaration that has errors"));
            }
            return;
        }
        let mut nodes = FxHashMap::default();
        if self.is_own(def.module) && linkage != Linkage::InlineOnly {
            nodes.extend(
                def.block()
                    .iter()
                    .flat_map(|block| block.node().descendants())
                    .map(|node| (node.span(), node.id().0)),
            );
            self.out.bodies.push((def, body));
        }
        if matches!(def.kind, DefKind::Synthesized(Synthesized::Initializer)) {
            self.out
                .facts
                .initialized_from
                .extend(survey.globals.iter().map(|global| global.module.name.clone()));
        }
        let mut family = Family { def, linkage, shared: survey.shared, closure_count: 0, size: 0, nodes };
        let is_hidden = matches!(def.kind, DefKind::Synthesized(Synthesized::Main));
        let position = if is_hidden { Position::NONE } else { self.position(def.site()) };
        let mut function =
            FunctionLowering::run(self, &mut family, body, (symbol, Self::debug_name(def), position), None);
        // People look for the entry point by name, so it must outlast `-O`.
        function.never_inline =
            [Known::NoInline, Known::EntryPoint].iter().any(|&it| self.analyzer.has_attribute(def, it));
        if self.analyzer.diagnostics[errors..].iter().all(|diagnostic| !diagnostic.is_error()) {
            self.out.unit.define_function(linkage, function);
        }
    }
}

impl<'f, 'l, 'a> FunctionLowering<'f, 'l, 'a> {
    /// A closure has `captures`, and gets its own object as a receiver.
    pub fn run(
        unit: &'f mut Lowering<'l, 'a>,
        family: &'f mut Family<'a>,
        body: &'a Body<'a>,
        (symbol, name, position): (Symbol, Name, Position),
        captures: Option<&Captures<'a>>,
    ) -> Function {
        let receiver = body.receiver.map(|receiver| receiver.ty).or(captures.map(|_| Ty::NULL));
        let types: Vec<_> = body.parameters.iter().map(|parameter| parameter.ty).collect();
        let (parameters, results) = unit.scalars_of_call(receiver, &types, body.result);
        let mut builder = Builder::new(symbol, name, position, &parameters, &results);
        builder.function.result_type = (body.result != Ty::VOID).then(|| unit.debug_type(body.result));
        let mut this = Self {
            unit,
            family,
            builder,
            body,
            homes: FxHashMap::default(),
            regions: Vec::new(),
            result_address: None,
            original_receiver: None,
        };
        this.receive(captures);
        let unwinding = this.original_receiver.map(|_| this.builder.handler_block());
        this.builder.set_handler(unwinding.map(|(handler, _)| handler));
        this.discard(body.code);
        if body.code.ty == Ty::NEVER {
            this.builder.unreachable();
        } else {
            let end = body.code.site.node.span();
            if position.line != 0 && std::ptr::eq(body.code.site.module, this.family.def.module) {
                this.builder.set_position(Position {
                    line: end.end_line,
                    column: end.end_column.saturating_sub(1).max(1),
                    ..position
                });
            }
            this.return_(Val::none());
        }
        if let Some((handler, thrown)) = unwinding {
            this.builder.set_handler(None);
            this.builder.switch_to(handler);
            this.write_back_receiver();
            this.builder.throw(thrown);
        }
        this.builder.finish()
    }

    fn receive(&mut self, captures: Option<&Captures<'a>>) {
        let incoming = self.builder.parameters();
        let mut rest = incoming.as_slice();
        let mut take = |count: usize| rest.split_off(..count).unwrap_or_default();
        self.result_address = self.unit.layout(self.body.result).scalars.is_none().then(|| take(1)[0]);
        if let Some(captures) = captures {
            self.open_captures(take(1)[0], captures);
        }
        match self.body.receiver {
            Some(receiver) if receiver.ty.is_struct() => self.receive_struct(receiver, take(2)),
            Some(receiver) => self.declare(receiver, Val::Scalars(take(1).into()), true),
            None => {}
        }
        for &parameter in self.body.parameters {
            let value = match &self.unit.layout(parameter.ty).scalars {
                Some(scalars) => Val::Scalars(take(scalars.len()).into()),
                None => Val::Memory(Base::Raw(take(1)[0]).into()),
            };
            self.declare(parameter, value, true);
        }
    }

    fn receive_struct(&mut self, receiver: Local<'a>, pair: &[Value]) {
        let is_shared = self.family.shared.contains(&receiver);
        let variable = self.variable(receiver, true, Storage::Interior).filter(|_| !is_shared);
        let slot = self.builder.declare(16, 8, &[0], variable);
        self.builder.store(slot, pair[0]);
        self.builder.store(Place::from(slot).plus(8), pair[1]);
        self.homes.insert(receiver, Home::Interior(slot));
        if is_shared {
            // The closure may outlive the struct, so it shares a copy, which is written back on the way out.
            self.original_receiver = Some(Home::Interior(slot));
            let value = self.load(Base::Interior(pair[0], pair[1]).into(), receiver.ty);
            self.declare(receiver, value, true);
        }
    }

    pub fn variable(&mut self, local: Local<'a>, is_parameter: bool, storage: Storage) -> Option<Variable> {
        (!local.name.is_empty()).then(|| Variable {
            name: local.name.to_owned(),
            ty: self.unit.debug_type(local.ty),
            position: if Some(local) == self.body.receiver {
                self.builder.position()
            } else {
                self.position(local.site)
            },
            is_parameter,
            storage,
        })
    }

    /// Gives `local` its home, which lasts until an outer scope is set, and its first value.
    pub fn declare(&mut self, local: Local<'a>, value: Val, is_parameter: bool) {
        let home = if self.family.shared.contains(&local) {
            let cell = self.new_cell(local.ty, value);
            let variable = self.variable(local, is_parameter, Storage::Behind(HEADER_SIZE));
            let slot = self.builder.declare(8, 8, &[0], variable);
            self.builder.store(slot, cell);
            Home::Cell(slot)
        } else {
            let (layout, variable) =
                (self.unit.layout(local.ty), self.variable(local, is_parameter, Storage::Direct));
            let slot = self.builder.declare(layout.size, layout.align, &layout.references, variable);
            self.store(slot.into(), local.ty, &value);
            Home::Slot(slot)
        };
        self.homes.insert(local, home);
    }

    fn write_back_receiver(&mut self) {
        if let (Some(original), Some(receiver)) = (self.original_receiver, self.body.receiver) {
            let shared = self.local_place(receiver);
            let (current, original) = (self.load(shared, receiver.ty), self.home_place(original));
            self.store(original, receiver.ty, &current);
        }
    }

    pub fn return_(&mut self, value: Val) {
        self.write_back_receiver();
        match self.result_address {
            Some(address) => {
                self.store(Base::Raw(address).into(), self.body.result, &value);
                self.builder.return_(&[]);
            }
            None => self.builder.return_(value.scalars()),
        }
    }

    pub fn position(&mut self, site: Site<'a>) -> Position {
        let mut position = self.unit.position(site);
        if position.node == Position::NO_NODE && self.unit.is_own(site.module) {
            position.node =
                self.family.nodes.get(&site.node.span()).copied().unwrap_or(self.builder.position().node);
        }
        position
    }

    /// Does `work` at `site`. Code with no source stays so.
    pub fn at<T>(&mut self, site: Site<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.builder.position();
        if self.builder.function.position.line != 0 {
            let position = self.position(site);
            self.builder.set_position(position);
        }
        let result = work(self);
        self.builder.set_position(outer);
        result
    }

    /// Does `work`, and then ends the slots that it declared.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.builder.scope();
        let result = work(self);
        self.builder.set_scope(outer);
        result
    }

    pub fn types_of(&mut self, ty: Ty<'a>) -> smallvec::SmallVec<[Type; 8]> {
        match super::layout::scalar_type(ty) {
            Some(scalar) => smallvec::smallvec![scalar],
            None => self.unit.layout(ty).types().collect(),
        }
    }
}
