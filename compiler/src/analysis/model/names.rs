//! The names of types and definitions, for messages, for reflection and for the linker.

use std::fmt;

use super::{Arity, Constant, Def, DefKind, Qualifier, Signature, Ty, TyKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// As a program would write it, with no package.
    Short,
    /// As reflection reports it: with the package, and with no template arguments.
    Reflected,
    /// Distinct within a program. A declaration that its module does not export goes by that module too.
    Unique,
}

fn joined(types: &[Ty<'_>], separator: &str, naming: Naming) -> String {
    types.iter().map(|ty| ty.name(naming)).collect::<Vec<_>>().join(separator)
}

fn comma(naming: Naming) -> &'static str {
    if naming == Naming::Short { ", " } else { "," }
}

impl Ty<'_> {
    pub fn name(self, naming: Naming) -> String {
        let function = |result: Ty<'_>, parameters: &[Ty<'_>]| {
            format!("fn ({}) -> {}", joined(parameters, comma(naming), naming), result.name(naming))
        };
        match self.kind() {
            TyKind::Error | TyKind::Open => "_".into(),
            TyKind::Never => "nothing".into(),
            TyKind::Unsized => "integer".into(),
            TyKind::Void => "void".into(),
            TyKind::Null => "Null".into(),
            TyKind::Bool => "bool".into(),
            TyKind::Char => "char".into(),
            TyKind::Integer(it) => format!("{}int{}", if it.signed { "" } else { "u" }, it.bits),
            TyKind::Float => "float".into(),
            TyKind::Double => "double".into(),
            TyKind::Composite(def) | TyKind::Enum(def, _) => match (def.library_name(), def.arguments()) {
                (Some("tart.core.Array"), [element]) if naming != Naming::Reflected => {
                    format!("{}[]", element.operand_name(naming))
                }
                (Some("tart.core.Function"), [result, parameters]) if naming == Naming::Short => {
                    function(*result, &parameters.parts())
                }
                _ => def.qualified_name(naming),
            },
            TyKind::Tuple(elements) => format!("({})", joined(elements, comma(naming), naming)),
            TyKind::Union(&[null, other]) if null == Ty::NULL && naming != Naming::Reflected => {
                format!("{}?", other.operand_name(naming))
            }
            TyKind::Union(members) => {
                let empty =
                    members.iter().take_while(|&&member| member == Ty::VOID || member == Ty::NULL).count();
                let in_order = members[empty..].iter().chain(&members[..empty]);
                in_order.map(|member| member.operand_name(naming)).collect::<Vec<_>>().join(" or ")
            }
            TyKind::Address(target) => format!("Address[{}]", target.name(naming)),
            TyKind::NativeArray(element, count) => {
                format!("NativeArray[{}]", joined(&[element, count], comma(naming), naming))
            }
            TyKind::FlexibleArray(element) => format!("FlexibleArray[{}]", element.name(naming)),
            TyKind::TypeLiteral(ty) => format!("TypeLiteral[{}]", ty.name(naming)),
            TyKind::StaticFn(result, parameters) => format!("static {}", function(result, parameters)),
            TyKind::Value(Constant::Integer(value)) => value.to_string(),
            TyKind::Value(Constant::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
            TyKind::Value(Constant::String(bytes)) => {
                format!("\"{}\"", bytes.escape_ascii().to_string().replace('@', "\\x40"))
            }
            TyKind::Variable(template, index) => template.parameter_name(index).unwrap_or("_").into(),
        }
    }

    /// The name, in parentheses where a suffix or an `or` would otherwise bind to a part of it.
    fn operand_name(self, naming: Naming) -> String {
        let name = self.name(naming);
        let is_loose = name.starts_with("fn ") || name.starts_with("static ");
        if is_loose || (self.union().is_some() && !name.ends_with('?')) { format!("({name})") } else { name }
    }
}

impl fmt::Display for Ty<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name(Naming::Short);
        match self.qualifier {
            Qualifier::Plain => out.write_str(&name),
            Qualifier::Readonly => write!(out, "readonly({name})"),
            Qualifier::Immutable => write!(out, "immutable({name})"),
            Qualifier::Mutable => write!(out, "mutable({name})"),
        }
    }
}

impl<'a> Def<'a> {
    /// The module's name, if this is a main definition of the standard library.
    pub fn library_name(self) -> Option<&'a str> {
        (self.is_main() && self.module.is_standard).then_some(&self.module.name)
    }

    /// Whether it is a top-level declaration that is named like its file.
    pub fn is_main(self) -> bool {
        self.parent.is_some_and(|parent| parent.parent.is_none() && parent.name == self.name)
    }

    /// The parts of its name, outermost first.
    pub fn path(self, naming: Naming) -> Vec<String> {
        let mut path = Vec::new();
        let mut top = self;
        for def in self.outward().filter(|def| def.parent.is_some()) {
            path.push(def.own_name(naming));
            top = def;
        }
        if top.parent.is_none() || (naming == Naming::Unique && !top.is_main()) {
            path.push(format!("{}{}", top.module.short_name(), if top.shadowed { "'" } else { "" }));
        }
        if naming != Naming::Short {
            path.extend(self.module.package().rsplit('.').filter(|part| !part.is_empty()).map(String::from));
        }
        path.reverse();
        path
    }

    pub fn qualified_name(self, naming: Naming) -> String {
        self.path(naming).join(".")
    }

    fn own_name(self, naming: Naming) -> String {
        let name = match (self.kind, self.name) {
            (DefKind::Function(_), "") => "call",
            (DefKind::Accessor(..), "[]") if naming == Naming::Unique => "element",
            (_, name) => name,
        };
        match self.kind {
            DefKind::Accessor(..) if naming == Naming::Unique => {
                format!("{}_{name}", if self.is_setter() { "set" } else { "get" })
            }
            _ if self.instance.is_none() || naming == Naming::Reflected => name.to_owned(),
            _ => format!("{name}[{}]", joined(self.arguments(), comma(naming), naming)),
        }
    }
}

impl fmt::Display for Def<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.qualified_name(Naming::Short))
    }
}

impl Signature<'_> {
    /// The types of the parameters, in parentheses.
    pub fn parameter_list(&self, naming: Naming) -> String {
        let types = self.parameters.iter().map(|parameter| {
            let dots = if matches!(parameter.arity, Arity::Variadic | Arity::Pack) { "..." } else { "" };
            format!("{}{dots}", parameter.ty.name(naming))
        });
        format!("({})", types.collect::<Vec<_>>().join(comma(naming)))
    }
}
