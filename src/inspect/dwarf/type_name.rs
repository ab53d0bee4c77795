//! Types and signatures as their language spells them.

use super::die::{Die, MAX_HOPS, is_aggregate};

/// Parameters in all, however they nest. Shared function types can describe an exponentially long name.
const PARAMETER_BUDGET: usize = 256;

pub(crate) fn of(kind: Die<'_>) -> String {
    declaration(Some(kind), String::new(), &mut { PARAMETER_BUDGET }, 0)
}

pub(super) fn signature(function: Die<'_>) -> String {
    let name = function.qualified_name().unwrap_or_default();
    // An out-of-line copy may list its parameters in another order, or only some of them.
    let original = function.reference(gimli::DW_AT_abstract_origin).unwrap_or(function);
    let is_c_family = !function.unit.is_tart()
        && !matches!(function.unit.language(), Some(gimli::DW_LANG_Rust | gimli::DW_LANG_Go));
    if is_c_family {
        let budget = &mut { PARAMETER_BUDGET };
        let declarator = format!("{name}({})", parameters(original, budget, 0));
        return declaration(function.type_of(), declarator, budget, 0);
    }
    // Go lists results as parameters with a flag.
    let listed = original.children().filter(|child| child.tag() == gimli::DW_TAG_formal_parameter);
    let (results, inputs): (Vec<_>, Vec<_>) =
        listed.partition(|child| child.flag(gimli::DW_AT_variable_parameter));
    let type_name = |die: Die<'_>| die.type_of().map_or_else(|| "?".to_owned(), of);
    let input = |die: Die<'_>| format!("{}: {}", die.name().as_deref().unwrap_or("_"), type_name(die));
    let inputs: Vec<_> = inputs.into_iter().map(input).collect();
    let results: Vec<_> =
        function.type_of().map(of).into_iter().chain(results.into_iter().map(type_name)).collect();
    let arrow = if results.is_empty() { "" } else { " -> " };
    format!("{name}({}){arrow}{}", inputs.join(", "), results.join(", "))
}

/// Wraps `declarator` in C's way: `*p` and an array of `int` give `int (*p)[4]`.
fn declaration(
    mut kind: Option<Die<'_>>,
    mut declarator: String,
    budget: &mut usize,
    depth: usize,
) -> String {
    let mut qualifiers = String::new();
    let mut base = "?".to_owned();
    for _ in 0..MAX_HOPS {
        let Some(die) = kind else {
            base = "void".to_owned();
            break;
        };
        let (tag, target) = (die.tag(), die.type_of());
        if let Some(name) = base_name(die) {
            base = name;
            break;
        }
        match tag {
            // A class is a reference in Tart, and is written with no star.
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type if die.unit.is_tart() => {
                if target.is_none() {
                    base = "void^".to_owned();
                    break;
                }
            }
            gimli::DW_TAG_array_type | gimli::DW_TAG_subroutine_type => {
                if declarator.starts_with(['*', '&']) || declarator.contains("::*") {
                    declarator = format!("({declarator})");
                }
                if tag == gimli::DW_TAG_subroutine_type {
                    declarator += &format!("({})", parameters(die, budget, depth + 1));
                }
                for count in die.dimensions() {
                    declarator += &count.map_or_else(|| "[]".to_owned(), |count| format!("[{count}]"));
                }
            }
            _ => match (qualifier(tag), pointer_sign(die)) {
                (Some(word), _) if !qualifiers.contains(word) => qualifiers += word,
                (_, Some(sign)) => {
                    declarator = format!("{sign}{}{declarator}", std::mem::take(&mut qualifiers))
                }
                _ => {}
            },
        }
        kind = target;
    }
    let gap = if declarator.starts_with('[') { "" } else { " " };
    format!("{qualifiers}{base}{gap}{declarator}").trim_end().to_owned()
}

/// The name of a type that is not spelled by wrapping another.
fn base_name(die: Die<'_>) -> Option<String> {
    let keyword = match die.tag() {
        gimli::DW_TAG_structure_type => "struct",
        gimli::DW_TAG_class_type => "class",
        gimli::DW_TAG_union_type => "union",
        gimli::DW_TAG_enumeration_type => "enum",
        gimli::DW_TAG_base_type | gimli::DW_TAG_pointer_type => return die.name().map(Into::into),
        _ => return die.qualified_name(),
    };
    Some(match die.qualified_name() {
        Some(name) if die.unit.is_c() => format!("{keyword} {name}"),
        Some(name) => name,
        None => format!("{keyword} {{...}}"),
    })
}

fn qualifier(tag: gimli::DwTag) -> Option<&'static str> {
    match tag {
        gimli::DW_TAG_const_type => Some("const "),
        gimli::DW_TAG_volatile_type => Some("volatile "),
        gimli::DW_TAG_restrict_type => Some("restrict "),
        gimli::DW_TAG_atomic_type => Some("_Atomic "),
        _ => None,
    }
}

fn pointer_sign(die: Die<'_>) -> Option<String> {
    Some(match die.tag() {
        gimli::DW_TAG_pointer_type => "*".into(),
        gimli::DW_TAG_reference_type => "&".into(),
        gimli::DW_TAG_rvalue_reference_type => "&&".into(),
        gimli::DW_TAG_ptr_to_member_type => {
            format!("{}::*", die.reference(gimli::DW_AT_containing_type)?.qualified_name()?)
        }
        _ => return None,
    })
}

fn parameters(function: Die<'_>, budget: &mut usize, depth: usize) -> String {
    let mut list = Vec::new();
    for child in function.children() {
        let is_parameter = child.tag() == gimli::DW_TAG_formal_parameter;
        if child.tag() == gimli::DW_TAG_unspecified_parameters
            || (is_parameter && (*budget == 0 || depth > MAX_HOPS))
        {
            list.push("...".to_owned());
            break;
        }
        if is_parameter {
            *budget -= 1;
            list.push(declaration(child.type_of(), child.name().unwrap_or_default().into(), budget, depth));
        }
    }
    if list.is_empty() && function.unit.is_c() { "void".into() } else { list.join(", ") }
}

impl<'a> Die<'a> {
    /// The type behind aliases and qualifiers.
    pub fn unaliased(self) -> Option<Die<'a>> {
        let is_alias = |die: &Die<'_>| die.tag() == gimli::DW_TAG_typedef || qualifier(die.tag()).is_some();
        std::iter::successors(Some(self), |die| die.type_of()).take(MAX_HOPS).find(|die| !is_alias(die))
    }

    pub fn is_pointer(self) -> bool {
        matches!(
            self.tag(),
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type
        )
    }

    /// The length of each dimension of an array, where it is fixed.
    pub fn dimensions(self) -> impl Iterator<Item = Option<u64>> {
        self.children().filter(|child| child.tag() == gimli::DW_TAG_subrange_type).map(|range| {
            let from_bounds = || {
                let lower = range.number(gimli::DW_AT_lower_bound).unwrap_or(0);
                Some(range.number(gimli::DW_AT_upper_bound)?.wrapping_add(1).wrapping_sub(lower))
            };
            range.number(gimli::DW_AT_count).or_else(from_bounds).filter(|&count| count <= i64::MAX as u64)
        })
    }

    pub fn byte_size(self) -> Option<u64> {
        let (mut die, mut elements) = (self, 1u64);
        for _ in 0..MAX_HOPS {
            if let Some(size) = die.number(gimli::DW_AT_byte_size) {
                return size.checked_mul(elements);
            }
            match die.tag() {
                _ if die.is_pointer() => return elements.checked_mul(8),
                gimli::DW_TAG_unspecified_type => return elements.checked_mul(8),
                gimli::DW_TAG_ptr_to_member_type => {
                    let is_method = die.type_of()?.tag() == gimli::DW_TAG_subroutine_type;
                    return elements.checked_mul(if is_method { 16 } else { 8 });
                }
                gimli::DW_TAG_array_type => {
                    elements = die
                        .dimensions()
                        .try_fold(elements, |all, count| all.checked_mul(count.unwrap_or(0)))?;
                }
                tag if is_aggregate(tag) || tag == gimli::DW_TAG_subroutine_type => return None,
                _ => {}
            }
            die = die.type_of()?;
        }
        None
    }
}
