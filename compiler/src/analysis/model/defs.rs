//! Definitions: whatever is declared outside a function body. A template's instance is a definition of
//! its own, with its own members, that shares the template's tree.

use std::sync::Arc;

use tatin_formats::tree::{Node, View};

use super::{Site, Ty, handle};
use crate::analysis::Arenas;
use crate::modules::Module;
use crate::syntax::kinds as ast;

handle!(
    /// A definition.
    Def,
    DefData
);

#[derive(Clone, Copy)]
pub struct DefData<'a> {
    pub kind: DefKind<'a>,
    pub name: &'a str,
    pub parent: Option<Def<'a>>,
    pub module: &'a Module,
    pub node: Node<'a>,
    pub header: Option<ast::Header<'a>>,
    pub modifiers: Modifiers,
    pub instance: Option<Instance<'a>>,
    /// Whether a top-level declaration shares its name with a member of its module's main definition.
    pub shadowed: bool,
}

#[derive(Clone, Copy)]
pub enum DefKind<'a> {
    Module(ast::Module<'a>),
    Namespace(ast::Namespace<'a>),
    Type(ast::TypeDeclaration<'a>),
    Enum(ast::Enum<'a>),
    /// With its position in the enum.
    EnumConstant(ast::Enumerator<'a>, usize),
    Alias(ast::Alias<'a>),
    Function(ast::Function<'a>),
    Property(ast::Property<'a>),
    /// Its parent is its property's.
    Accessor(ast::Accessor<'a>, Def<'a>),
    /// With its position among the binders.
    Variable(ast::Variable<'a>, usize),
    Synthesized(Synthesized),
}

/// A function that the compiler writes for its parent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Synthesized {
    Constructor,
    EnumToString,
    /// Sets the globals of a module, or the statics of an instance.
    Initializer,
    /// Calls its parent, the entry point, in the one form that start-up knows.
    Main,
    /// Tells `tart.reflect` the members of a module or a type.
    Describe,
}

#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub template: Def<'a>,
    /// One for each of the template's parameters. That of a variadic parameter is a tuple.
    pub arguments: &'a [Ty<'a>],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Modifiers(u16);

impl Modifiers {
    const KEYWORDS: [&'static str; 12] = [
        "public",
        "protected",
        "private",
        "internal",
        "static",
        "final",
        "abstract",
        "readonly",
        "mutable",
        "immutable",
        "override",
        "undef",
    ];
    pub const PROTECTED: Self = Self(1 << 1);
    pub const PRIVATE: Self = Self(1 << 2);
    pub const INTERNAL: Self = Self(1 << 3);
    pub const STATIC: Self = Self(1 << 4);
    pub const FINAL: Self = Self(1 << 5);
    pub const ABSTRACT: Self = Self(1 << 6);
    pub const READONLY: Self = Self(1 << 7);
    pub const MUTABLE: Self = Self(1 << 8);
    pub const IMMUTABLE: Self = Self(1 << 9);
    pub const OVERRIDE: Self = Self(1 << 10);
    pub const UNDEF: Self = Self(1 << 11);
    const VISIBILITIES: u16 = 0b1111;

    /// Whether it is public or protected.
    pub fn is_for_other_packages(self) -> bool {
        self.0 & (Self::PRIVATE.0 | Self::INTERNAL.0) == 0
    }

    /// These modifiers and the `written` ones, whose visibility replaces that of a group around them.
    #[must_use]
    pub fn and<'t>(self, written: impl Iterator<Item = ast::Modifier<'t>>) -> Self {
        written.fold(self, |all, modifier| {
            let bit =
                Self::KEYWORDS.iter().position(|&it| it == modifier.name()).map_or(0, |index| 1 << index);
            let replaced = if bit & Self::VISIBILITIES == 0 { 0 } else { Self::VISIBILITIES };
            Self(all.0 & !replaced | bit)
        })
    }
}

/// What a name in a module, namespace or type stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symbol<'a> {
    Def(Def<'a>),
    Builtin(Builtin),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Null,
    Address,
    NativeArray,
    FlexibleArray,
    TypeLiteral,
}

pub struct Signature<'a> {
    pub parameters: &'a [Parameter<'a>],
    pub result: Ty<'a>,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    /// Of each argument, if it takes several.
    pub ty: Ty<'a>,
    pub arity: Arity,
    pub default: Option<ast::Expr<'a>>,
    pub keyword_only: bool,
    pub node: Node<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    One,
    /// `xs:T...`
    Variadic,
    /// `xs:*Ts`, in a pattern.
    Pack,
    /// One of the parameters that `xs:*Ts` became.
    PackElement,
}

impl<'a> Parameter<'a> {
    /// One that takes exactly one argument, by position.
    pub fn plain(name: Option<&'a str>, ty: Ty<'a>, node: Node<'a>) -> Self {
        Self { name, ty, arity: Arity::One, default: None, keyword_only: false, node }
    }
}

impl<'a> Signature<'a> {
    /// Whether the parameters have the same types, which is what overriding and redefinition go by.
    pub fn takes_the_same_as(&self, other: &Self) -> bool {
        let key = |parameter: &Parameter<'a>| (parameter.ty, parameter.arity == Arity::Variadic);
        self.parameters.iter().map(key).eq(other.parameters.iter().map(key))
    }

    pub fn has_error(&self) -> bool {
        self.result.has_error() || self.parameters.iter().any(|parameter| parameter.ty.has_error())
    }
}

impl<'a> Def<'a> {
    pub(in crate::analysis) fn of_module(arenas: &'a Arenas, module: Arc<Module>) -> Self {
        let module: &'a Module = arenas.modules.alloc(module);
        Self(arenas.bump.alloc(DefData {
            kind: DefKind::Module(module.root()),
            name: module.short_name(),
            parent: None,
            module,
            node: module.tree.root(),
            header: None,
            modifiers: Modifiers::default(),
            instance: None,
            shadowed: false,
        }))
    }

    /// This definition and those around it, up to its module.
    pub fn outward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |def| def.parent)
    }

    /// What it is a member of. A module is its own.
    pub fn owner(self) -> Self {
        self.parent.unwrap_or(self)
    }

    /// Where its name stands.
    pub fn site(self) -> Site<'a> {
        let node = match (self.kind, self.header) {
            (DefKind::Variable(..), _) | (_, None) => self.node,
            (_, Some(header)) => header.node(),
        };
        Site { module: self.module, node }
    }

    pub fn has(self, modifier: Modifiers) -> bool {
        self.modifiers.0 & modifier.0 != 0
    }

    pub fn arguments(self) -> &'a [Ty<'a>] {
        self.instance.map_or(&[], |instance| instance.arguments)
    }

    pub fn template_parameters(self) -> impl ExactSizeIterator<Item = ast::TemplateParameter<'a>> + Clone {
        let list = match self.kind {
            DefKind::Type(declaration) => Some(declaration.template_parameters()),
            DefKind::Function(function) => Some(function.template_parameters()),
            _ => None,
        };
        let count = list.map_or(0, |list| list.len());
        (0..count).map(move |index| list.and_then(|list| list.get(index)).expect("the index is in range"))
    }

    /// Whether it still needs template arguments.
    pub fn is_template(self) -> bool {
        self.instance.is_none() && self.template_parameters().len() > 0
    }

    /// Whether it is, or lies in, a template's instance, and so is compiled by whoever uses it.
    pub fn is_in_instance(self) -> bool {
        self.outward().any(|def| def.instance.is_some())
    }

    pub fn is_type(self) -> bool {
        matches!(self.kind, DefKind::Type(_))
    }

    pub fn is_class(self) -> bool {
        matches!(self.kind, DefKind::Type(ast::TypeDeclaration::Class(_)))
    }

    pub fn is_struct(self) -> bool {
        matches!(self.kind, DefKind::Type(ast::TypeDeclaration::Struct(_)))
    }

    pub fn is_interface(self) -> bool {
        matches!(self.kind, DefKind::Type(ast::TypeDeclaration::Interface(_)))
    }

    pub fn is_protocol(self) -> bool {
        matches!(self.kind, DefKind::Type(ast::TypeDeclaration::Protocol(_)))
    }

    pub fn is_macro(self) -> bool {
        matches!(self.kind, DefKind::Function(ast::Function::Macro(_)))
    }

    /// A function or a macro.
    pub fn is_function(self) -> bool {
        matches!(self.kind, DefKind::Function(_))
    }

    pub fn is_property(self) -> bool {
        matches!(self.kind, DefKind::Property(_))
    }

    pub fn is_setter(self) -> bool {
        matches!(self.kind, DefKind::Accessor(ast::Accessor::Setter(_), _))
    }

    pub fn is_variable(self) -> bool {
        matches!(self.kind, DefKind::Variable(..))
    }

    pub fn is_let(self) -> bool {
        matches!(self.kind, DefKind::Variable(variable, _) if variable.is_let())
    }

    pub fn is_constructor(self) -> bool {
        match self.kind {
            DefKind::Function(_) => self.name == "construct" && self.needs_self(),
            DefKind::Synthesized(kind) => kind == Synthesized::Constructor,
            _ => false,
        }
    }

    /// Whether it is a field, method or property of each value of a type.
    pub fn needs_self(self) -> bool {
        match self.kind {
            DefKind::Function(_) | DefKind::Property(_) | DefKind::Accessor(..) | DefKind::Variable(..) => {
                self.owner().is_type() && !self.has(Modifiers::STATIC)
            }
            DefKind::Synthesized(kind) => kind == Synthesized::Constructor,
            DefKind::Module(_)
            | DefKind::Namespace(_)
            | DefKind::Type(_)
            | DefKind::Enum(_)
            | DefKind::EnumConstant(..)
            | DefKind::Alias(_) => false,
        }
    }

    /// The body as written.
    pub fn block(self) -> Option<ast::Block<'a>> {
        match self.kind {
            DefKind::Function(function) => function.body(),
            DefKind::Accessor(accessor, _) => accessor.body(),
            _ => None,
        }
    }

    /// Whether it is a method that some other type must implement.
    pub fn is_abstract(self) -> bool {
        let owner = self.owner();
        let required = self.needs_self() && (owner.is_interface() || owner.is_protocol());
        self.has(Modifiers::ABSTRACT) || (required && !self.has(Modifiers::UNDEF))
    }

    /// What a message calls it.
    pub fn noun(self) -> &'static str {
        match self.kind {
            DefKind::Module(_) => "module",
            DefKind::Namespace(_) => "namespace",
            DefKind::Type(ast::TypeDeclaration::Class(_)) => "class",
            DefKind::Type(ast::TypeDeclaration::Struct(_)) => "struct",
            DefKind::Type(ast::TypeDeclaration::Interface(_)) => "interface",
            DefKind::Type(ast::TypeDeclaration::Protocol(_)) => "protocol",
            DefKind::Enum(_) => "enum",
            DefKind::EnumConstant(..) => "enum constant",
            DefKind::Alias(_) => "type alias",
            DefKind::Function(ast::Function::Macro(_)) => "macro",
            DefKind::Function(_) | DefKind::Synthesized(_) if self.is_constructor() => "constructor",
            DefKind::Function(_) if self.owner().is_type() => "method",
            DefKind::Function(_) | DefKind::Synthesized(_) => "function",
            DefKind::Property(_) if self.name == "[]" => "indexer",
            DefKind::Property(_) => "property",
            DefKind::Accessor(ast::Accessor::Getter(_), _) => "getter",
            DefKind::Accessor(ast::Accessor::Setter(_), _) => "setter",
            DefKind::Variable(..) if self.needs_self() => "field",
            DefKind::Variable(..) => "variable",
        }
    }
}
