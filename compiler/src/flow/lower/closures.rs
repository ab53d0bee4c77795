//! Closures: what they capture, and the objects that they are.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Lowering;
use super::function::FunctionLowering;
use super::layout::{Layout, scalar_type};
use super::places::{Home, Val};
use crate::analysis::{Body, Def, Expr, ExprKind, Local, Naming, Ty};
use crate::flow::abi::HEADER_SIZE;
use crate::flow::{Base, Linkage, Name, Place, Storage, Type, Value};

/// What must be known of a body before it is lowered.
#[derive(Default)]
pub(super) struct Survey<'a> {
    pub has_error: bool,
    pub has_closures: bool,
    /// The variables that a closure captures, and that can change. The rest are captured by value.
    pub shared: FxHashSet<Local<'a>>,
    pub globals: Vec<Def<'a>>,
    pub callees: Vec<Def<'a>>,
}

/// The variables that a closure holds, with their offsets in its object.
pub(super) type Captures<'a> = Vec<(Local<'a>, u32)>;

/// Every expression in `code`, once each, though a macro's argument may stand in many places.
fn walk<'a>(code: Expr<'a>) -> impl Iterator<Item = Expr<'a>> {
    let mut pending = vec![code];
    let mut expansions = FxHashSet::default();
    std::iter::from_fn(move || {
        let expr = pending.pop()?;
        if !matches!(expr.kind, ExprKind::Labeled { .. }) || expansions.insert(std::ptr::from_ref(expr)) {
            pending.extend(expr.children().into_iter().rev());
        }
        Some(expr)
    })
}

fn free_variables<'a>(body: &Body<'a>) -> Vec<Local<'a>> {
    let mut declared: FxHashSet<Local<'a>> = body.parameters.iter().copied().collect();
    let mut used: IndexSet<Local<'a>, FxBuildHasher> = IndexSet::default();
    for expr in walk(body.code) {
        match expr.kind {
            ExprKind::Local(local) => _ = used.insert(local),
            ExprKind::Let(local, _) | ExprKind::Try { caught: local, .. } => _ = declared.insert(local),
            ExprKind::Closure(inner) => declared.extend(inner.parameters),
            _ => {}
        }
    }
    used.into_iter().filter(|local| !declared.contains(local)).collect()
}

impl<'a> Survey<'a> {
    pub fn of(body: &Body<'a>) -> Self {
        let mut survey = Self {
            has_error: body.result.has_error() || body.parameters.iter().any(|it| it.ty.has_error()),
            ..Self::default()
        };
        for expr in walk(body.code) {
            survey.has_error |= expr.ty.has_error() || expr.ty == Ty::OPEN;
            match expr.kind {
                ExprKind::Closure(inner) => {
                    survey.has_closures = true;
                    let can_change = |local: &Local<'a>| local.assignable || scalar_type(local.ty).is_none();
                    survey.shared.extend(free_variables(inner).into_iter().filter(can_change));
                }
                ExprKind::Global(global) => survey.globals.push(global),
                ExprKind::Call { function, .. } => survey.callees.push(function),
                _ => {}
            }
        }
        survey
    }
}

impl<'a> FunctionLowering<'_, '_, 'a> {
    /// A heap object that holds `value` for a function and its closures to share.
    pub fn new_cell(&mut self, ty: Ty<'a>, value: Val) -> Value {
        let layout = Layout::object_of([&*self.unit.layout(ty)]);
        let descriptor = self.unit.cell_descriptor(&layout);
        let cell = self.builder.allocate(descriptor, layout.size, None);
        self.store(Place::from(Base::Object(cell)).plus(HEADER_SIZE), ty, &value);
        cell
    }

    /// The type of what a closure's object holds for `local`.
    fn captured_type(&self, local: Local<'a>) -> Ty<'a> {
        if self.family.shared.contains(&local) { Ty::NULL } else { local.ty }
    }

    pub fn closure(&mut self, body: &'a Body<'a>, expr: Expr<'a>) -> Value {
        let free = free_variables(body);
        let parts: Vec<_> = free.iter().map(|&local| self.unit.layout(self.captured_type(local))).collect();
        let layout = Layout::object_of(parts.iter().map(|part| &**part));
        let captures: Captures<'a> = free.into_iter().zip(layout.offsets.iter().copied()).collect();

        self.family.closure_count += 1;
        let (owner, own_name) = (self.family.def, format!("closure{}", self.family.closure_count));
        let qualified = owner.qualified_name(Naming::Unique);
        let symbol_name = self.unit.analyzer.function_symbol(owner).replacen(
            &qualified,
            &format!("{qualified}.{own_name}"),
            1,
        );
        let symbol = self.unit.out.unit.symbol(&symbol_name);
        let Name { mut within, name } = Lowering::debug_name(owner);
        within.push(name);
        let header = (symbol, Name { within, name: own_name.clone() }, self.position(expr.site));
        let function = FunctionLowering::run(self.unit, self.family, body, header, Some(&captures));
        let linkage = if self.family.linkage == Linkage::Comdat { Linkage::Comdat } else { Linkage::Local };
        self.unit.out.unit.define_function(linkage, function);

        let type_name = format!("{}.{own_name}", owner.qualified_name(Naming::Reflected));
        let descriptor = self.unit.closure_descriptor(&type_name, symbol, linkage, expr.ty, &layout);
        let object = self.builder.allocate(descriptor, layout.size, None);
        for (local, offset) in captures {
            let from = match self.homes.get(&local) {
                Some(&Home::Cell(slot)) => slot.into(),
                _ => self.local_place(local),
            };
            let ty = self.captured_type(local);
            let value = self.load(from, ty);
            self.store(Place::from(Base::Object(object)).plus(offset), ty, &value);
        }
        object
    }

    /// Gives each captured variable a slot in the closure's own frame, where a debugger looks for it.
    pub fn open_captures(&mut self, object: Value, captures: &Captures<'a>) {
        for &(local, offset) in captures {
            let from = Place::from(Base::Object(object)).plus(offset);
            if self.family.shared.contains(&local) {
                let (cell, variable) = (
                    self.builder.load(Type::Ref, from),
                    self.variable(local, false, Storage::Behind(HEADER_SIZE)),
                );
                let slot = self.builder.declare(8, 8, &[0], variable);
                self.builder.store(slot, cell);
                self.homes.insert(local, Home::Cell(slot));
            } else {
                let value = self.load(from, local.ty);
                self.declare(local, value, false);
            }
        }
    }
}
