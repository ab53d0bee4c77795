//! From the `typed` tree to the flow graph.
//!
//! Lowering drives analysis. It starts from what a module declares, and asks for the body of a template's
//! instance only once some code refers to it, which is what makes instantiation lazy.

mod calls;
mod closures;
mod control;
mod debug_types;
mod descriptors;
mod expressions;
mod foreign;
mod function;
mod globals;
mod layout;
mod places;
mod start;
mod unions;
mod worklist;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
pub use start::{LinkedModule, start_unit};
use tatin_formats::tree::View;

use super::{DebugType, File, Linkage, Position, SourceFile, Symbol, Unit};
use crate::analysis::{Analyzer, Body, Def, DefKind, Known, Site, Synthesized, Ty};
use crate::modules::Module;
use crate::syntax::kinds as ast;
use layout::Layout;
use worklist::Worklist;

/// What the rest of a program must know of a module, beside its code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The start-up function of each `@EntryPoint`.
    pub entry_points: Vec<String>,
    /// The functions that set its globals, and the statics of the instances that it uses, in order.
    pub initializers: Vec<String>,
    /// The function that describes it to `tart.reflect`.
    pub description: Option<String>,
    /// The modules whose symbols it refers to.
    pub uses: BTreeSet<String>,
    /// Those of them whose globals its initialisers read.
    pub initialized_from: BTreeSet<String>,
    /// The methods that it calls virtually.
    pub dispatches: BTreeSet<String>,
    /// Methods that must never be called virtually, since an instance cannot implement them, and why.
    pub unimplemented: Vec<(String, String)>,
}

pub struct Lowered<'a> {
    pub unit: Unit,
    pub facts: Facts,
    /// The modules whose ordinary bodies were copied for the optimiser.
    pub inlined_from: BTreeSet<String>,
    /// The module's own declarations, with the symbols of those that have one.
    pub declarations: Vec<(Def<'a>, Option<String>)>,
    /// The bodies of its own functions.
    pub bodies: Vec<(Def<'a>, &'a Body<'a>)>,
}

/// Analyses and lowers the module `root`. Faults are left in the analyzer's diagnostics.
pub fn lower<'a>(analyzer: &mut Analyzer<'a>, root: Def<'a>, optimize: bool) -> Lowered<'a> {
    let mut lowering = Lowering::new(analyzer, root, optimize);
    lowering.scope(root);
    lowering.module_functions();
    lowering.drain();
    lowering.out
}

struct Lowering<'l, 'a> {
    analyzer: &'l mut Analyzer<'a>,
    root: Def<'a>,
    optimize: bool,
    out: Lowered<'a>,
    work: Worklist<'a>,
    functions: FxHashMap<Def<'a>, Symbol>,
    globals: FxHashMap<Def<'a>, Symbol>,
    descriptors: FxHashMap<Ty<'a>, Symbol>,
    strings: FxHashMap<Vec<u8>, Symbol>,
    /// The symbols that are defined on first use.
    defined: FxHashSet<Symbol>,
    linkage_names: FxHashSet<&'a str>,
    /// `None` while one is being worked out.
    layouts: FxHashMap<Ty<'a>, Option<Rc<Layout>>>,
    object_layouts: FxHashMap<Def<'a>, Rc<Layout>>,
    field_offsets: FxHashMap<Def<'a>, u32>,
    debug_types: FxHashMap<(Ty<'a>, bool), DebugType>,
    debug_depth: Vec<Def<'a>>,
    files: FxHashMap<*const Module, File>,
}

impl<'l, 'a> Lowering<'l, 'a> {
    fn new(analyzer: &'l mut Analyzer<'a>, root: Def<'a>, optimize: bool) -> Self {
        let out = Lowered {
            unit: Unit::new(&root.module.name),
            facts: Facts::default(),
            inlined_from: BTreeSet::new(),
            declarations: Vec::new(),
            bodies: Vec::new(),
        };
        let mut lowering = Self {
            analyzer,
            root,
            optimize,
            out,
            work: Worklist::default(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            descriptors: FxHashMap::default(),
            strings: FxHashMap::default(),
            defined: FxHashSet::default(),
            linkage_names: FxHashSet::default(),
            layouts: FxHashMap::default(),
            object_layouts: FxHashMap::default(),
            field_offsets: FxHashMap::default(),
            debug_types: FxHashMap::default(),
            debug_depth: Vec::new(),
            files: FxHashMap::default(),
        };
        lowering.file(root.module);
        lowering
    }

    /// Checks and defines what a module, namespace, type or enum declares.
    fn scope(&mut self, owner: Def<'a>) {
        self.analyzer.check_members(owner);
        for member in self.analyzer.declared_in(owner) {
            let index = self.out.declarations.len();
            self.out.declarations.push((member, None));
            let symbol = match member.kind {
                _ if member.is_template() || member.is_macro() => None,
                DefKind::Namespace(_) | DefKind::Enum(_) => {
                    self.scope(member);
                    None
                }
                DefKind::Type(_) => {
                    self.scope(member);
                    self.analyzer.check_inheritance(member);
                    let ty = self.analyzer.type_of(member);
                    self.layout(ty);
                    Some(self.descriptor(ty))
                }
                DefKind::Function(_) => self.own_function(member),
                DefKind::Property(_) => {
                    for accessor in self.analyzer.callables(&[member]) {
                        let symbol = self.own_function(accessor).map(|symbol| self.name_of(symbol));
                        self.out.declarations.push((accessor, symbol));
                    }
                    None
                }
                DefKind::Variable(..) if !member.needs_self() => self.define_global(member),
                _ => None,
            };
            self.out.declarations[index].1 = symbol.map(|symbol| self.name_of(symbol));
        }
        let constructors = self.analyzer.constructors(owner);
        self.work.implicit_constructors.extend(constructors.into_iter().filter(|it| !it.is_function()));
    }

    fn own_function(&mut self, function: Def<'a>) -> Option<Symbol> {
        if self.analyzer.has_attribute(function, Known::EntryPoint) {
            let main = self.analyzer.synthesized(function, Synthesized::Main);
            let symbol = self.define_own(main);
            self.out.facts.entry_points.push(self.name_of(symbol));
        }
        let has_code = self.analyzer.has_body(function)
            && !function.owner().is_protocol()
            && !worklist::is_shared(function);
        let linkage_name = self.analyzer.attribute_symbol(function, Known::LinkageName);
        if let Some(name) = linkage_name.filter(|name| has_code && !self.linkage_names.insert(name)) {
            self.analyzer.error_in(function, format!("another function already has the symbol `{name}`"));
            return None;
        }
        let symbol = has_code.then(|| self.define_own(function))?;
        if let Some(name) = linkage_name
            && self.analyzer.type_unknown_to_c(function).is_none()
        {
            self.define_c_entry(function, name, Linkage::Exported);
        }
        Some(symbol)
    }

    fn module_functions(&mut self) {
        let root = self.root;
        if self.needs_initializer(root) {
            let initializer = self.analyzer.synthesized(root, Synthesized::Initializer);
            let symbol = self.define_own(initializer);
            self.out.facts.initializers.insert(0, self.name_of(symbol));
        }
        self.define_common_arrays();
        let description = self.description(root);
        self.out.facts.description = description.map(|symbol| self.name_of(symbol));
    }

    fn name_of(&self, symbol: Symbol) -> String {
        self.out.unit.symbols[symbol].name.clone()
    }

    fn is_own(&self, module: &Module) -> bool {
        std::ptr::eq(module, self.root.module)
    }

    /// The symbol of something that `def`'s module defines.
    fn symbol_from(&mut self, def: Def<'a>, name: &str) -> Symbol {
        if !self.is_own(def.module) && !self.out.facts.uses.contains(&def.module.name) {
            self.out.facts.uses.insert(def.module.name.clone());
        }
        self.out.unit.symbol(name)
    }

    fn file(&mut self, module: &'a Module) -> File {
        let files = &mut self.out.unit.files;
        *(self.files.entry(module)).or_insert_with(|| {
            files.push(SourceFile { path: module.source.path.clone(), module: module.name.clone() })
        })
    }

    fn position(&mut self, site: Site<'a>) -> Position {
        // A method call belongs to the line of the method's name, which matters in a chain of several lines.
        let callee = ast::Call::cast(site.node).map_or(site.node, |call| call.callee().node());
        let (line, column) = match ast::Select::cast(callee) {
            Some(select) => (
                select.span().end_line,
                select.span().end_column.saturating_sub(select.name().len() as u32).max(1),
            ),
            None => (site.node.span().line, site.node.span().column),
        };
        let is_parsed = self.is_own(site.module) && std::ptr::eq(site.node.tree(), &site.module.tree);
        let node = if is_parsed { site.node.id().0 } else { Position::NO_NODE };
        Position::new(self.file(site.module), line, column, node)
    }
}
