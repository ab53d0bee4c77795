//! From the `rewritten` tree to the `typed` one.
//!
//! An [`Analyzer`] serves the compilation of one module. It is lazy: a declaration of any module, parsed
//! or from a library, is worked out when something first asks about it, and the modules that were asked
//! about are exactly what the result depends on.

mod calls;
mod context;
mod declarations;
mod expressions;
mod library;
mod model;
mod report;
mod statements;

use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use bumpalo::Bump;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tatin_formats::tree::{Node, Tree};

use calls::{Call, Choice};
use context::{Context, Origin};
use declarations::{Attribute, Members, Variable};
pub use declarations::{Dispatch, Known, Vtable};
pub use expressions::operator_symbol;
pub use model::*;

use crate::diagnostic::Diagnostic;
use crate::modules::{Catalog, Module};

/// The memory that an [`Analyzer`] and its results live in.
#[derive(Default)]
pub struct Arenas {
    bump: Bump,
    trees: typed_arena::Arena<Tree<'static>>,
    modules: typed_arena::Arena<Arc<Module>>,
}

/// Answers by definition. `None` marks one that is being worked out, so that cycles are seen.
type Table<K, V> = FxHashMap<K, Option<V>>;

pub struct Analyzer<'a> {
    arenas: &'a Arenas,
    catalog: &'a Catalog,
    /// Every module that was looked for, found or not.
    modules: IndexMap<String, Option<Def<'a>>, FxBuildHasher>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether a consulted module could not be read, which hides the errors that follow from it.
    pub lacks_a_module: bool,
    /// Whether some chain of instantiations has been found not to end.
    pub has_run_away: bool,
    context: Context<'a>,
    /// The contexts of closures that wait for their expected type.
    suspended: Vec<Context<'a>>,
    next_id: u32,
    /// How many macros have been expanded since the last call that the code at hand wrote itself.
    nested_expansions: u32,
    /// How many sites the code at hand is within, through macros and constants too.
    nesting: u32,
    used_labels: FxHashSet<Label>,
    types: FxHashMap<TyKind<'a>, Ty<'a>>,
    instances: FxHashMap<(Def<'a>, &'a [Ty<'a>]), Def<'a>>,
    origins: FxHashMap<Def<'a>, &'a Origin<'a>>,
    members: FxHashMap<Def<'a>, Rc<Members<'a>>>,
    synthesized: FxHashMap<(Def<'a>, Synthesized), Def<'a>>,
    accessors: FxHashMap<Def<'a>, [Option<Def<'a>>; 2]>,
    ancestors: FxHashMap<Def<'a>, &'a [Def<'a>]>,
    /// How many types are having their bases resolved. Until none is, a list of ancestors may be short.
    unfinished_bases: usize,
    /// The instances whose bounds are being checked. A bound may name its own instance: `N[%T <: N[T]]`.
    checking_bounds: Vec<Def<'a>>,
    vtables: FxHashMap<Def<'a>, Rc<Vtable<'a>>>,
    receivers: FxHashMap<Def<'a>, Local<'a>>,
    rewritten: FxHashMap<Node<'a>, Option<Node<'a>>>,
    open_calls: FxHashMap<(*const Call<'a>, Option<Ty<'a>>), Option<Rc<Choice<'a>>>>,
    coercions: FxHashMap<(Ty<'a>, Ty<'a>), bool>,
    imports: Table<Node<'a>, &'a [Symbol<'a>]>,
    bases: Table<Def<'a>, &'a [Def<'a>]>,
    declared_types: Table<Def<'a>, Ty<'a>>,
    signatures: Table<Def<'a>, &'a Signature<'a>>,
    /// The errors in the signatures of instances, which count only once one is reached.
    signature_faults: FxHashMap<Def<'a>, Vec<Diagnostic>>,
    variables: Table<Def<'a>, Variable<'a>>,
    constants: Table<Def<'a>, Option<Constant<'a>>>,
    enum_values: Table<Def<'a>, i128>,
    attributes: Table<Def<'a>, &'a [Attribute<'a>]>,
}

impl<'a> Analyzer<'a> {
    /// An analyzer for `module`, and that module's definition.
    pub fn new(arenas: &'a Arenas, catalog: &'a Catalog, module: Arc<Module>) -> (Self, Def<'a>) {
        let root = Def::of_module(arenas, module);
        let analyzer = Self {
            arenas,
            catalog,
            modules: IndexMap::from_iter([(root.module.name.clone(), Some(root))]),
            diagnostics: Vec::new(),
            lacks_a_module: false,
            has_run_away: false,
            context: Context::of(root, None),
            suspended: Vec::new(),
            next_id: 0,
            nested_expansions: 0,
            nesting: 0,
            used_labels: FxHashSet::default(),
            types: FxHashMap::default(),
            instances: FxHashMap::default(),
            origins: FxHashMap::default(),
            members: FxHashMap::default(),
            synthesized: FxHashMap::default(),
            accessors: FxHashMap::default(),
            ancestors: FxHashMap::default(),
            unfinished_bases: 0,
            checking_bounds: Vec::new(),
            vtables: FxHashMap::default(),
            receivers: FxHashMap::default(),
            rewritten: FxHashMap::default(),
            open_calls: FxHashMap::default(),
            coercions: FxHashMap::default(),
            imports: Table::default(),
            bases: Table::default(),
            declared_types: Table::default(),
            signatures: Table::default(),
            signature_faults: FxHashMap::default(),
            variables: Table::default(),
            constants: Table::default(),
            enum_values: Table::default(),
            attributes: Table::default(),
        };
        (analyzer, root)
    }

    /// The modules that were looked for so far, in order, with `None` for those that do not exist.
    pub fn consulted(&self) -> impl Iterator<Item = (&str, Option<&'a Module>)> {
        self.modules.iter().map(|(name, def)| (name.as_str(), def.map(|def| def.module)))
    }

    /// The module of that qualified name.
    fn module(&mut self, name: &str) -> Option<Def<'a>> {
        if let Some(&known) = self.modules.get(name) {
            return known;
        }
        let found = self.catalog.find(name).unwrap_or_else(|_| {
            self.lacks_a_module = true;
            None
        });
        let def = match found {
            Some(module) if module.name != name => self.module(&module.name),
            found => found.map(|module| Def::of_module(self.arenas, module)),
        };
        self.modules.insert(name.to_owned(), def);
        def
    }

    fn alloc<T>(&self, value: T) -> &'a T {
        const { assert!(!std::mem::needs_drop::<T>(), "the arena runs no destructors") };
        self.arenas.bump.alloc(value)
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arenas.bump.alloc_slice_copy(items)
    }

    fn text(&self, text: &str) -> &'a str {
        self.arenas.bump.alloc_str(text)
    }

    /// Looks `key` up in a table, computing it on first use. Gives `None` while it is being computed.
    fn memoized<K: Copy + Eq + Hash, V: Copy>(
        &mut self,
        table: fn(&mut Self) -> &mut Table<K, V>,
        key: K,
        compute: impl FnOnce(&mut Self) -> V,
    ) -> Option<V> {
        if let Some(&known) = table(self).get(&key) {
            return known;
        }
        table(self).insert(key, None);
        let value = compute(self);
        table(self).insert(key, Some(value));
        Some(value)
    }
}
