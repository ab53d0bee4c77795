//! A file at a glance.

use object::{LittleEndian as LE, elf};
use rayon::prelude::*;

use super::roots::RootFormat;
use super::{Binary, Kind, text};

#[derive(Clone, Debug)]
pub struct Summary {
    pub kind: Kind,
    pub build_id: Option<String>,
    /// The compilers and linkers that left their names, those of the most units first.
    pub producers: Vec<String>,
    pub languages: Vec<String>,
    /// The shared libraries that it needs.
    pub libraries: Vec<String>,
    pub units: usize,
    pub dwarf_versions: Vec<u16>,
    /// Which kinds of table it has, such as `symbols` and `unwind`.
    pub tables: Vec<&'static str>,
    pub root_formats: Vec<RootFormat>,
}

/// Each kind of table, and the sections of which any one shows it.
const TABLES: &[(&str, &[&str])] = &[
    ("symbols", &[".symtab"]),
    ("dynamic symbols", &[".dynsym"]),
    ("dwarf", &[".debug_info", ".debug_info.dwo"]),
    ("lines", &[".debug_line"]),
    ("unwind", &[".eh_frame", ".eh_frame_hdr", ".debug_frame"]),
    ("exceptions", &[".gcc_except_table"]),
    ("trees", &[tatin_formats::AST_SECTION]),
    ("flow graphs", &[tatin_formats::flow::SECTION]),
];

impl Binary {
    pub fn summary(&self) -> Summary {
        let (units, root_formats) = rayon::join(|| self.units(), || self.root_formats());
        let comments =
            self.sections_named(".comment").into_iter().flat_map(|(_, data)| data.split(|&byte| byte == 0));
        let comments = comments
            .filter(|comment| !comment.is_empty())
            .map(|comment| text::printable(comment).into_owned());
        let recorded = units.iter().filter_map(|unit| unit.producer.as_deref()).map(without_flags);
        let mut producers = by_frequency(recorded.map(str::to_owned).collect());
        let is_news = |comment: &String| {
            producers.is_empty() || comment.starts_with("Linker") || comment.starts_with("mold")
        };
        producers.extend(by_frequency(comments.filter(is_news).collect()));
        let present =
            TABLES.iter().filter(|(_, sections)| sections.iter().any(|name| self.has_section(name)));
        let mut tables: Vec<&str> = present.map(|(table, _)| *table).collect();
        tables.extend((!root_formats.is_empty()).then_some("roots"));
        let linked = self.objects.first().filter(|_| self.kind().is_linked());
        Summary {
            kind: self.kind(),
            build_id: linked.and_then(|object| object.build_id()).map(text::hex),
            producers,
            languages: by_frequency(units.iter().filter_map(|unit| unit.language.clone()).collect()),
            libraries: self.needed_libraries(),
            units: units.len(),
            dwarf_versions: by_frequency(units.iter().map(|unit| unit.version).collect()),
            tables,
            root_formats,
        }
    }

    fn needed_libraries(&self) -> Vec<String> {
        let Some(object) = self.objects.first() else { return Vec::new() };
        let names = object.section_of_type(elf::SHT_DYNAMIC).and_then(|section| object.linked(section));
        let names: &[u8] = names.map_or(&[], |names| object.data(names));
        let needed = object.dynamic_entries().iter().filter(|entry| entry.d_tag.get(LE) == elf::DT_NEEDED);
        let names = needed.filter_map(|entry| names.get(entry.d_val.get(LE) as usize..));
        names.map(|name| text::printable(text::until_nul(name)).into_owned()).collect()
    }
}

fn without_flags(producer: &str) -> &str {
    producer.split(" -").next().unwrap_or(producer).trim_end_matches(';')
}

fn by_frequency<T: Ord + Clone + Send>(mut items: Vec<T>) -> Vec<T> {
    items.par_sort_unstable();
    let mut groups: Vec<&[T]> = items.chunk_by(|a, b| a == b).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.into_iter().map(|group| group[0].clone()).collect()
}
