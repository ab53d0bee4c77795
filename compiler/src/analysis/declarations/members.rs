//! Collecting the declarations of a module, namespace, type or enum, before anything in them is analysed.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tatin_formats::tree::{List, Node, View};

use crate::analysis::{Analyzer, Constant, Def, DefData, DefKind, Modifiers, Synthesized, Ty, TyKind};
use crate::syntax::kinds as ast;

#[derive(Clone, Default)]
pub(in crate::analysis) struct Members<'a> {
    /// In source order.
    pub all: Vec<Def<'a>>,
    pub imports: Vec<ast::Import<'a>>,
    by_name: FxHashMap<&'a str, SmallVec<[Def<'a>; 1]>>,
}

impl<'a> Members<'a> {
    pub fn named(&self, name: &str) -> &[Def<'a>] {
        self.by_name.get(name).map_or(&[], |defs| defs)
    }

    fn add(&mut self, def: Def<'a>) {
        self.all.push(def);
        self.by_name.entry(def.name).or_default().push(def);
    }
}

type Conditional<'a> = (ast::StaticIf<'a>, Modifiers);

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn members(&mut self, owner: Def<'a>) -> Rc<Members<'a>> {
        if let Some(known) = self.members.get(&owner) {
            return known.clone();
        }
        let mut members = Members::default();
        let mut conditionals = Vec::new();
        let scope = match owner.kind {
            DefKind::Module(module) => Some((module.imports(), module.members())),
            DefKind::Namespace(namespace) => Some((namespace.imports(), namespace.members())),
            DefKind::Type(declaration) => Some((declaration.imports(), declaration.members())),
            DefKind::Enum(declaration) => {
                for (index, constant) in declaration.constants().enumerate() {
                    let kind = DefKind::EnumConstant(constant, index);
                    members.add(self.new_def(
                        owner,
                        kind,
                        constant.name(),
                        constant.node(),
                        Some(constant.header()),
                        Modifiers::default(),
                    ));
                }
                None
            }
            _ => None,
        };
        if let Some((imports, declared)) = scope {
            members.imports.extend(imports);
            members.all.reserve(declared.len());
            members.by_name.reserve(declared.len());
            self.collect(owner, declared, Modifiers::default(), &mut members, &mut conditionals);
        }
        // A condition sees the members that do not depend on it.
        while !conditionals.is_empty() {
            self.members.insert(owner, Rc::new(members.clone()));
            let (conditional, modifiers) = conditionals.remove(0);
            let holds = self.within(owner, |this| this.constant_of_type(conditional.condition(), Ty::BOOL));
            let kept = if holds == Some(Constant::Integer(0)) {
                conditional.otherwise()
            } else {
                conditional.then()
            };
            self.collect(owner, kept, modifiers, &mut members, &mut conditionals);
            members.all.sort_by_key(|def| def.node.id());
        }
        self.members.entry(owner).insert_entry(Rc::new(members)).get().clone()
    }

    fn collect(
        &mut self,
        owner: Def<'a>,
        declared: List<'a, ast::Member<'a>>,
        modifiers: Modifiers,
        members: &mut Members<'a>,
        conditionals: &mut Vec<Conditional<'a>>,
    ) {
        for member in declared {
            let declaration = match member {
                ast::Member::Declaration(declaration) => declaration,
                ast::Member::ModifierGroup(group) => {
                    self.collect(
                        owner,
                        group.members(),
                        modifiers.and(group.modifiers()),
                        members,
                        conditionals,
                    );
                    continue;
                }
                ast::Member::StaticIf(conditional) => {
                    conditionals.push((conditional, modifiers));
                    continue;
                }
            };
            let (name, header) = declaration.name_and_header();
            let kind = match declaration {
                ast::Declaration::Function(it) => DefKind::Function(it),
                ast::Declaration::Property(it) => DefKind::Property(it),
                ast::Declaration::TypeDeclaration(it) => DefKind::Type(it),
                ast::Declaration::Enum(it) => DefKind::Enum(it),
                ast::Declaration::Namespace(it) => DefKind::Namespace(it),
                ast::Declaration::Alias(it) => DefKind::Alias(it),
                ast::Declaration::Variable(variable) => {
                    for (index, binder) in variable.binders().enumerate() {
                        let kind = DefKind::Variable(variable, index);
                        members.add(self.new_def(
                            owner,
                            kind,
                            binder.name(),
                            binder.node(),
                            header,
                            modifiers,
                        ));
                    }
                    continue;
                }
            };
            members.add(self.new_def(owner, kind, name, declaration.node(), header, modifiers));
        }
    }

    fn new_def(
        &self,
        parent: Def<'a>,
        kind: DefKind<'a>,
        name: &'a str,
        node: Node<'a>,
        header: Option<ast::Header<'a>>,
        outer: Modifiers,
    ) -> Def<'a> {
        Def(self.alloc(DefData {
            kind,
            name,
            parent: Some(parent),
            module: parent.module,
            node,
            header,
            modifiers: header.map_or(outer, |header| outer.and(header.modifiers())),
            instance: None,
            shadowed: parent.parent.is_none() && parent.module.main_definition_declares(name),
        }))
    }

    /// The getter and the setter that a property itself declares.
    pub fn accessors(&mut self, property: Def<'a>) -> [Option<Def<'a>>; 2] {
        let DefKind::Property(declaration) = property.kind else { return [None; 2] };
        if let Some(&known) = self.accessors.get(&property) {
            return known;
        }
        let mut accessors = [None; 2];
        for accessor in declaration.accessors() {
            let kind = DefKind::Accessor(accessor, property);
            let header = Some(accessor.header());
            let def = self.new_def(
                property.owner(),
                kind,
                property.name,
                accessor.node(),
                header,
                property.modifiers,
            );
            if accessors[usize::from(def.is_setter())].replace(def).is_some() {
                self.error_in(def, format!("`{property}` has a second {}", def.noun()));
            }
        }
        self.accessors.insert(property, accessors);
        accessors
    }

    /// The members of `owner` in source order.
    pub fn declared_in(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        self.members(owner).all.clone()
    }

    /// The functions that some members have code for: each method, and each accessor of a property.
    pub fn callables(&mut self, members: &[Def<'a>]) -> Vec<Def<'a>> {
        let mut callables = Vec::new();
        for &member in members {
            if member.is_function() && !member.is_macro() && !member.is_template() {
                callables.push(member);
            }
            callables.extend(self.accessors(member).into_iter().flatten());
        }
        callables
    }

    /// The instance fields that a class or struct itself declares.
    pub fn fields(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        self.members(owner).all.iter().copied().filter(|def| def.is_variable() && def.needs_self()).collect()
    }

    pub fn synthesized(&mut self, parent: Def<'a>, kind: Synthesized) -> Def<'a> {
        if let Some(&known) = self.synthesized.get(&(parent, kind)) {
            return known;
        }
        let name = match kind {
            Synthesized::Constructor => "construct",
            Synthesized::EnumToString => "toString",
            Synthesized::Initializer => "__initialize",
            Synthesized::Main => "__start",
            // A module and its main definition have one name.
            Synthesized::Describe if parent.parent.is_none() => "__describeModule",
            Synthesized::Describe => "__describe",
        };
        let def = self.new_def(
            parent,
            DefKind::Synthesized(kind),
            name,
            parent.site().node,
            None,
            Modifiers::default(),
        );
        self.synthesized.insert((parent, kind), def);
        def
    }

    /// The type that a type declaration, an enum or an alias names.
    pub fn type_of(&mut self, def: Def<'a>) -> Ty<'a> {
        let compute = |this: &mut Self| match def.kind {
            DefKind::Alias(alias) => this.resolve_type(alias.ty()),
            DefKind::Enum(declaration) => this.enum_type(def, declaration),
            _ => Ty::ERROR,
        };
        if def.is_type() {
            return self.intern(TyKind::Composite(def));
        }
        self.memoized(|this| &mut this.declared_types, def, |this| this.within(def, compute)).unwrap_or_else(
            || {
                self.error_in(def, format!("`{def}` is defined in terms of itself"));
                Ty::ERROR
            },
        )
    }
}
