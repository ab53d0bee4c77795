//! Where analysis stands: in which definition, among which locals, and on whose behalf.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tatin_formats::tree::View;

use super::expressions::Meaning;
use super::{Analyzer, Def, Expr, Label, Local, Site, Ty};
use crate::modules::Module;
use crate::syntax;

#[derive(Clone)]
pub(super) struct Context<'a> {
    /// The innermost definition, whose scope and access rights apply.
    pub def: Def<'a>,
    /// The node at hand. New expressions and errors are placed here.
    pub site: Site<'a>,
    pub scope: Option<Rc<Scope<'a>>>,
    pub receiver: Option<Expr<'a>>,
    pub returns: Option<(Label, Ty<'a>)>,
    pub innermost_loop: Option<LoopLabels>,
    /// What a bare `throw` throws again.
    pub caught: Option<Local<'a>>,
    /// An enum whose constants go by their bare names here.
    pub bare_enum: Option<Def<'a>>,
    /// Whether the constructor at hand has called one of its base's, or another of its own.
    pub construction: Construction,
    pub origin: Option<&'a Origin<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct LoopLabels {
    pub break_to: Label,
    pub continue_to: Label,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Construction {
    pub calls_base: bool,
    pub delegates: bool,
}

pub(super) struct Scope<'a> {
    pub parent: Option<Rc<Scope<'a>>>,
    pub names: RefCell<FxHashMap<&'a str, (Meaning<'a>, Site<'a>)>>,
}

/// Why a template is being instantiated or a macro expanded.
pub(super) struct Origin<'a> {
    pub def: Def<'a>,
    pub site: Site<'a>,
    pub outer: Option<&'a Origin<'a>>,
    pub depth: u32,
}

impl<'a> Context<'a> {
    pub fn of(def: Def<'a>, origin: Option<&'a Origin<'a>>) -> Self {
        Self {
            def,
            site: def.site(),
            scope: None,
            receiver: None,
            returns: None,
            innermost_loop: None,
            caught: None,
            bare_enum: None,
            construction: Construction::default(),
            origin,
        }
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn in_context<T>(&mut self, context: Context<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = work(self);
        self.context = outer;
        result
    }

    /// Does `work` as code written in `def` would be.
    pub(super) fn within<T>(&mut self, def: Def<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let origin = def.outward().find_map(|def| self.origins.get(&def).copied());
        self.in_context(Context::of(def, origin), work)
    }

    pub(super) fn at<T>(&mut self, node: impl View<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.at_site(Site { module: self.context.def.module, node: node.node() }, work)
    }

    pub(super) fn at_site<T>(&mut self, site: Site<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context.site, site);
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        self.context.site = outer;
        result
    }

    /// An error, if going deeper could overflow the stack. One tree's depth is limited, but not that of many together.
    pub(super) fn excess_nesting(&mut self) -> Option<Expr<'a>> {
        const DEEPEST: u32 = 100_000;
        (self.nesting > DEEPEST)
            .then(|| self.error("this is nested too deeply, with the macros and constants that lead here"))
    }

    pub(super) fn in_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.scope.clone();
        self.context.scope = Some(Rc::new(Scope { parent: outer.clone(), names: RefCell::default() }));
        let result = work(self);
        self.context.scope = outer;
        result
    }

    /// Gives `name` a meaning for the rest of the innermost scope.
    pub(super) fn bind(&mut self, name: &'a str, meaning: Meaning<'a>) {
        let Some(scope) = &self.context.scope else { return };
        let earlier = scope.names.borrow_mut().insert(name, (meaning, self.context.site));
        if let Some((_, earlier)) = earlier {
            let error = self.diagnostic(format!("`{name}` is declared twice in one block"));
            self.report(earlier.label(error, "first declared here"));
        }
    }

    pub(super) fn origin_here(&self, def: Def<'a>) -> &'a Origin<'a> {
        let outer = self.context.origin;
        self.alloc(Origin { def, site: self.context.site, outer, depth: outer.map_or(0, |it| it.depth) + 1 })
    }

    /// Remembers the current site as the first that needs `def`, if that belongs to an instance.
    pub(super) fn note_use(&mut self, def: Def<'a>) {
        if def.is_in_instance() && !self.origins.contains_key(&def) {
            self.origins.insert(def, self.origin_here(def));
        }
    }

    /// The module of the code that led here, looking out of any macros.
    pub(super) fn calling_module(&self) -> &'a Module {
        let expansions = std::iter::successors(self.context.origin, |origin| origin.outer);
        let outermost = expansions.take_while(|origin| origin.def.is_macro()).last();
        outermost.map_or(self.context.site.module, |origin| origin.site.module)
    }

    /// The `rewritten` form of a part of a `parsed` tree, as a view of the family `V`.
    pub(super) fn rewritten<V: View<'a>>(&mut self, view: V) -> Option<V> {
        let node = view.node();
        if let Some(known) = self.rewritten.get(&node) {
            return known.and_then(V::cast);
        }
        let root = match syntax::rewrite(node) {
            Ok(tree) => Some(self.arenas.trees.alloc(tree).root()),
            Err(cause) => {
                self.at(view, |this| this.error(cause.to_string()));
                None
            }
        };
        // A template's tree is rewritten once for all its instances; other trees are used only once.
        if self.context.def.is_in_instance() {
            self.rewritten.insert(node, root);
        }
        root.and_then(V::cast)
    }
}
