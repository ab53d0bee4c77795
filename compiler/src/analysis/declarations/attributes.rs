//! Attributes: those that the compiler acts on, and those that programs define.

use crate::analysis::expressions::Meaning;
use crate::analysis::{Analyzer, Constant, Def, DefKind, Expr, ExprKind};
use crate::syntax::kinds as ast;

#[derive(Clone, Copy)]
pub(in crate::analysis) struct Attribute<'a> {
    pub class: Def<'a>,
    /// The declaration that it was written on.
    on: Def<'a>,
    written: ast::Expr<'a>,
}

/// An attribute of the standard library that means something to the compiler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Attribute,
    EntryPoint,
    Extern,
    Flags,
    Intrinsic,
    LinkageName,
    NoInline,
    Reflect,
    TraceMethod,
}

impl Known {
    fn module(self) -> &'static str {
        match self {
            Self::Attribute => "tart.core.Attribute",
            Self::EntryPoint => "tart.core.EntryPoint",
            Self::Extern => "tart.core.Extern",
            Self::Flags => "tart.core.Flags",
            Self::Intrinsic => "tart.annex.Intrinsic",
            Self::LinkageName => "tart.core.LinkageName",
            Self::NoInline => "tart.core.NoInline",
            Self::Reflect => "tart.reflect.Reflect",
            Self::TraceMethod => "tart.gc.TraceMethod",
        }
    }
}

const RESERVED: [&str; 4] = ["TargetProperty", "CString", "CMallocString", "CArray"];

/// What `@Attribute(...)` says of a class.
#[derive(Clone, Copy, Default)]
struct Usage {
    targets: i128,
    retained: bool,
    propagation: i128,
}

impl<'a> Analyzer<'a> {
    fn attributes(&mut self, def: Def<'a>) -> &'a [Attribute<'a>] {
        let Some(written) = def.header.map(ast::Header::attributes).filter(|list| !list.is_empty()) else {
            return &[];
        };
        let resolve = |this: &mut Self| {
            let found: Vec<_> = written
                .filter_map(|it| this.within(def.owner(), |this| this.resolve_attribute(it, def)))
                .collect();
            this.slice(&found)
        };
        self.memoized(|this| &mut this.attributes, def, resolve).unwrap_or_default()
    }

    pub(in crate::analysis) fn resolve_attribute(
        &mut self,
        attribute: ast::Attribute<'a>,
        on: Def<'a>,
    ) -> Option<Attribute<'a>> {
        let written = attribute.value();
        let named = if let ast::Expr::Call(call) = written { call.callee() } else { written };
        let last_name = match named {
            ast::Expr::Name(name) => name.name(),
            ast::Expr::Select(select) => select.name(),
            _ => "",
        };
        let meaning = match named {
            // An enum that is itself called `Flags` must not hide the attribute.
            ast::Expr::Name(_) if last_name == "Flags" => {
                Meaning::Type(self.library_type(Known::Flags.module()))
            }
            _ => self.meaning(named, None),
        };
        self.at(named, |this| {
            let is_foreign =
                matches!(meaning, Meaning::Type(ty) if ty.def().is_some_and(|def| !def.module.is_standard));
            if RESERVED.contains(&last_name) && !is_foreign {
                this.error(format!("the attribute `@{last_name}` is not supported"));
                return None;
            }
            let ty = this.as_type(meaning);
            let class = ty.composite().filter(|def| def.is_class());
            if class.is_none() && !ty.has_error() {
                this.error(format!("`{ty}` is not an attribute class"));
            }
            Some(Attribute { class: class?, on, written })
        })
    }

    fn find_attribute(&mut self, def: Def<'a>, known: Known) -> Option<Attribute<'a>> {
        self.attributes(def).iter().copied().find(|it| it.class.library_name() == Some(known.module()))
    }

    pub fn has_attribute(&mut self, def: Def<'a>, known: Known) -> bool {
        self.find_attribute(def, known).is_some()
    }

    /// The symbol that `@Extern` or `@LinkageName` gives.
    pub fn attribute_symbol(&mut self, def: Def<'a>, known: Known) -> Option<&'a str> {
        let attribute = self.find_attribute(def, known)?;
        let name = match self.attribute_arguments(attribute)[..] {
            [Some(Constant::String(name))] => str::from_utf8(name).ok(),
            _ => return Some(def.name),
        };
        if name.is_none_or(|name| name.is_empty() || name.contains(['\0', '@'])) {
            self.error_in(def, "a symbol must be text, not empty, with no NUL or `@`");
        }
        name.or(Some(def.name))
    }

    /// The code that makes the attribute's object.
    pub(super) fn attribute_value(&mut self, attribute: Attribute<'a>) -> Expr<'a> {
        let scope = if attribute.on == attribute.class { attribute.on } else { attribute.on.owner() };
        self.within(scope, |this| {
            this.at(attribute.written, |this| {
                let arguments = match attribute.written {
                    ast::Expr::Call(call) => this.arguments(call.arguments()),
                    _ => &[],
                };
                let ty = this.type_of(attribute.class);
                this.construct(ty, arguments, Some(ty))
            })
        })
    }

    fn attribute_arguments(&mut self, attribute: Attribute<'a>) -> Vec<Option<Constant<'a>>> {
        match self.attribute_value(attribute).kind {
            ExprKind::Construct(_, arguments) => {
                arguments.iter().map(|argument| self.constant(argument)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn usage(&mut self, class: Def<'a>) -> Option<Usage> {
        let marker = self
            .class_chain(class)
            .into_iter()
            .find_map(|class| self.find_attribute(class, Known::Attribute))?;
        let arguments = self.attribute_arguments(marker);
        let number = |index: usize| match arguments.get(index) {
            Some(Some(Constant::Integer(number))) => *number,
            _ => 0,
        };
        let retained = number(1) != self.attribute_constant("Retention", "NONE");
        Some(Usage { targets: number(0), retained, propagation: number(2) })
    }

    fn attribute_constant(&mut self, nested_enum: &str, name: &str) -> i128 {
        let declared = self.library_functions(Known::Attribute.module(), nested_enum);
        let constants = declared.first().map(|&def| self.enum_constants(def)).unwrap_or_default();
        constants.iter().find(|(other, _)| *other == name).map_or(0, |&(_, value)| value)
    }

    pub(super) fn check_attributes(&mut self, def: Def<'a>) {
        for &attribute in self.attributes(def) {
            self.attribute_value(attribute);
            self.within(def.owner(), |this| {
                this.at(attribute.written, |this| this.check_attribute(attribute))
            });
        }
    }

    fn check_attribute(&mut self, Attribute { class, on, .. }: Attribute<'a>) {
        let Some(usage) = self.usage(class) else {
            if !class.module.is_standard {
                self.error_about(class, format!("`{class}` is not marked `@Attribute(...)`"));
            }
            return;
        };
        let targets: &[&str] = match on.kind {
            DefKind::Type(_) if on.is_class() => &["CLASS"],
            DefKind::Type(_) if on.is_struct() => &["STRUCT"],
            DefKind::Type(_) => &["INTERFACE"],
            DefKind::Enum(_) => &["ENUM"],
            DefKind::Alias(_) => &["TYPE"],
            DefKind::Module(_) | DefKind::Namespace(_) => &["NAMESPACE"],
            DefKind::Function(_) if on.is_macro() => &["MACRO"],
            DefKind::Function(_) if on.is_constructor() => &["CONSTRUCTOR", "FUNCTION"],
            DefKind::Function(_) | DefKind::Synthesized(_) => &["FUNCTION"],
            DefKind::Accessor(..) => &["FUNCTION", "PROPERTY"],
            DefKind::Property(_) => &["PROPERTY"],
            DefKind::Variable(..) | DefKind::EnumConstant(..) => &["VARIABLE"],
        };
        let is_enforced = !class.module.is_standard
            || [Known::EntryPoint, Known::Flags, Known::Attribute]
                .iter()
                .any(|it| class.library_name() == Some(it.module()));
        if is_enforced
            && !targets.iter().any(|target| usage.targets & self.attribute_constant("Target", target) != 0)
        {
            self.error_about(class, format!("`@{class}` cannot be put on {} `{on}`", on.noun()));
        }
        if usage.propagation & self.attribute_constant("Propagation", "CALLERS") != 0
            && !class.module.is_standard
        {
            self.error("propagation to `CALLERS` is not supported");
        }
    }

    /// The attributes of `def` that reflection returns: its own, then those that spread to it.
    pub(super) fn retained_attributes(&mut self, def: Def<'a>) -> Vec<Attribute<'a>> {
        let mut sources = vec![(def, "")];
        if def.is_type() {
            sources.extend(self.ancestors(def)[1..].iter().map(|&ancestor| (ancestor, "SUBTYPES")));
        }
        let mut retained: Vec<Attribute<'a>> = Vec::new();
        for (source, spread) in sources {
            let attributes = self.attributes(source).to_vec();
            self.retain_spread(attributes, spread, &mut retained);
        }
        if let Some(parent) = def.parent {
            let attributes = self.retained_attributes(parent);
            self.retain_spread(attributes, "MEMBERS", &mut retained);
        }
        retained
    }

    fn retain_spread(
        &mut self,
        attributes: Vec<Attribute<'a>>,
        spread: &str,
        retained: &mut Vec<Attribute<'a>>,
    ) {
        for attribute in attributes.into_iter().filter(|it| !it.class.module.is_standard) {
            let usage = self.usage(attribute.class).unwrap_or_default();
            let applies = spread.is_empty()
                || (usage.propagation & self.attribute_constant("Propagation", spread) != 0
                    && !retained.iter().any(|other| other.class == attribute.class));
            if usage.retained && applies {
                retained.push(attribute);
            }
        }
    }
}
