//! The lists of things that a binary has, and fuzzy search over them.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use rayon::prelude::*;

use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, Overflow, Row, grouped};
use crate::inspect::selection::{Program, Target};
use crate::inspect::text::printable;
use crate::inspect::{Binary, EntryId, Position, Section, Symbol};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Category {
    #[default]
    Functions,
    Globals,
    Types,
    Modules,
    Files,
    Units,
    Roots,
    Sections,
    Members,
}

#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub tone: Tone,
    pub address: u64,
    /// Bytes, or whatever else the category counts.
    pub size: Option<u64>,
    pub target: Target,
    pub contents: Option<Contents>,
}

/// What an item opens into.
#[derive(Clone, Copy)]
pub enum Contents {
    Module(usize),
    Unit(EntryId),
    Section(usize),
    Member(usize),
}

impl Category {
    pub const ALL: [Self; 9] = {
        use Category::*;
        [Functions, Globals, Types, Modules, Files, Units, Roots, Sections, Members]
    };

    pub fn title(self) -> String {
        format!("{self:?}")
    }

    pub fn noun(self) -> String {
        self.title().to_lowercase().trim_end_matches('s').to_owned()
    }

    /// Why a binary would have none, and what would change that.
    pub fn why_empty(self) -> &'static str {
        match self {
            Self::Functions | Self::Globals => "The symbol table names none. The file may be stripped.",
            Self::Types | Self::Files | Self::Units => "These come from DWARF. Build with -g.",
            Self::Modules => "tartc, `tatin cc` and `tatin embed` record modules.",
            Self::Roots => "Tart, Go, OCaml and LLVM statepoint code have root tables.",
            Self::Sections | Self::Members => "The file has none.",
        }
    }

    pub fn items(self, program: &Program) -> Vec<Item> {
        let binary = &program.binary;
        match self {
            Self::Functions => binary.functions().par_iter().map(Item::of_symbol).collect(),
            Self::Globals => binary.globals().par_iter().map(Item::of_symbol).collect(),
            Self::Types => {
                let types = binary.types().into_iter();
                types
                    .map(|it| Item {
                        size: it.size,
                        ..Item::new(it.name, Tone::Type, Target::Entry(it.entry))
                    })
                    .collect()
            }
            Self::Modules => {
                let modules = binary.modules().iter().enumerate().map(|(index, module)| Item {
                    contents: (!module.info.declarations.is_empty()).then_some(Contents::Module(index)),
                    ..Item::new(printable(module.info.name.as_bytes()), Tone::Plain, Target::Module(index))
                });
                modules.collect()
            }
            Self::Files => program.sources.files(binary).into_iter().map(Item::of_file).collect(),
            Self::Units => {
                let units = binary.units().into_iter().map(|unit| Item {
                    address: unit.offset,
                    size: Some(unit.code_size),
                    contents: Some(Contents::Unit(unit.root)),
                    ..Item::new(
                        unit.name.unwrap_or_else(|| format!("unit at {:#x}", unit.offset)),
                        Tone::Plain,
                        Target::Entry(unit.root),
                    )
                });
                units.collect()
            }
            Self::Roots => roots(binary),
            Self::Sections => {
                binary.sections().enumerate().map(|(index, it)| Item::of_section(binary, index, it)).collect()
            }
            Self::Members => {
                let members = binary.members().into_iter().enumerate().map(|(index, name)| {
                    let first = symbols_in(binary, |section| section.object == index)
                        .first()
                        .map(|it| it.target.clone());
                    Item {
                        contents: Some(Contents::Member(index)),
                        ..Item::new(name, Tone::Plain, first.unwrap_or(Target::Start))
                    }
                });
                members.collect()
            }
        }
    }
}

/// The globals that hold references, and the functions that have safepoints, each with its count.
fn roots(binary: &Binary) -> Vec<Item> {
    let statics = binary.static_roots().into_iter().map(|root| Item {
        address: root.address,
        size: Some(root.references.len() as u64),
        ..Item::new(
            root.name.unwrap_or_else(|| format!("{:#x}", root.address)),
            Tone::Register,
            Target::Address(root.address),
        )
    });
    binary.prepare_root_tables();
    let functions = binary.distinct_functions().into_par_iter().filter_map(|function| {
        let count = binary.recorded_safepoints(function.range()).len() as u64;
        (count > 0).then(|| Item { size: Some(count), ..Item::of_symbol(function) })
    });
    statics.chain(functions.collect::<Vec<_>>()).collect()
}

fn symbols_in(binary: &Binary, is_wanted: impl Fn(&Section) -> bool) -> Vec<Item> {
    let sections = binary.sections().filter(|section| section.is_loaded() && is_wanted(section));
    let runs = sections.flat_map(|section| {
        [binary.functions(), binary.globals()].map(|symbols| {
            let index = |address: u64| symbols.partition_point(|symbol| symbol.address < address);
            &symbols[index(section.address)..index(section.range().end)]
        })
    });
    runs.flatten().map(Item::of_symbol).collect()
}

impl Contents {
    pub fn items(self, binary: &Binary) -> Vec<Item> {
        match self {
            Self::Module(module) => {
                let declarations = binary.modules()[module].info.declarations.iter();
                declarations
                    .map(|it| {
                        Item::new(printable(it.name.as_bytes()), Tone::Name, Target::Node(module, it.node))
                    })
                    .collect()
            }
            Self::Unit(root) => {
                let named = binary.entry_children(root).into_par_iter().filter_map(|id| {
                    let entry = binary
                        .entry(id)
                        .filter(|it| !it.attributes.iter().any(|it| it.name.ends_with("declaration")))?;
                    let tone = if entry.tag.ends_with("subprogram") {
                        Tone::Name
                    } else if entry.tag.contains("type") {
                        Tone::Type
                    } else {
                        Tone::Plain
                    };
                    Some(Item::new(entry.name?, tone, Target::Entry(id)))
                });
                named.collect()
            }
            Self::Section(index) => {
                let own = binary.sections().nth(index);
                symbols_in(binary, |section| own.is_some_and(|own| std::ptr::eq(own, section)))
            }
            Self::Member(index) => symbols_in(binary, |section| section.object == index),
        }
    }
}

impl Item {
    fn new(name: impl Into<String>, tone: Tone, target: Target) -> Self {
        Self { name: name.into(), tone, address: 0, size: None, target, contents: None }
    }

    fn of_symbol(symbol: &Symbol) -> Self {
        let item = Self::new(symbol.name(), Tone::Plain, Target::Address(symbol.address));
        Self { address: symbol.address, size: Some(symbol.size), ..item }
    }

    /// The file's own name comes first, since a narrow list shows only the start.
    fn of_file(file: std::sync::Arc<str>) -> Self {
        let name =
            file.rsplit_once('/').map_or(file.to_string(), |(folder, name)| format!("{name}  {folder}/"));
        Self::new(name, Tone::Plain, Target::Place(Position { file, line: 0, column: 0 }, None))
    }

    fn of_section(binary: &Binary, index: usize, section: &Section) -> Self {
        let name = binary
            .member_of(section)
            .map_or(section.name.clone(), |member| format!("{}  {member}", section.name));
        let contents = section.is_loaded().then_some(Contents::Section(index));
        Self {
            address: section.address,
            size: Some(section.size),
            contents,
            ..Self::new(name, Tone::Plain, Target::Section(index))
        }
    }

    /// Reserved names and those of a C++ or Rust runtime come after a program's own.
    pub fn place_by_name(&self) -> (bool, bool, &str) {
        (!self.name.starts_with(char::is_alphabetic), self.name.contains("::"), &self.name)
    }

    pub fn row(&self) -> Row {
        let (name, remark) = self.name.split_at(
            self.name.find("  ").or(self.name.find('(').filter(|&at| at > 0)).unwrap_or(self.name.len()),
        );
        let trailer = Line::new(Tone::Dim, self.size.map_or(String::new(), |size| grouped(size as usize)));
        Row {
            trailer: Some(trailer),
            overflow: Overflow::CutMiddle(0..name.len()),
            ..Line::new(self.tone, name).with(Tone::Dim, remark).into()
        }
    }
}

/// The indices of the items that match, each with a rank that is least for the best.
pub fn search(items: &[Item], query: &str) -> Vec<(u64, u32)> {
    const CHUNK: usize = 4096;
    let pattern = Pattern::parse(query, CaseMatching::Smart, Normalization::Smart);
    let chunks = items.par_chunks(CHUNK).enumerate();
    let found = chunks.map_init(
        || (Matcher::new(Config::DEFAULT), Vec::new()),
        |(matcher, buffer), (chunk, items)| {
            let ranked = items.iter().enumerate().filter_map(|(index, item)| {
                let score = pattern.score(Utf32Str::new(&item.name, buffer), matcher)?;
                Some((u64::from(!score) << 32 | item.name.len() as u64, (chunk * CHUNK + index) as u32))
            });
            ranked.collect::<Vec<_>>()
        },
    );
    found.flatten_iter().collect()
}
