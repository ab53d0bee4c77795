//! The handle on an open file. Opening costs the headers; each question loads what it needs, once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::{LittleEndian as LE, elf};

use super::code::returns::ReturnCache;
use super::code::thread_locals;
use super::code::unwind::UnwindIndex;
use super::dwarf::DebugInfo;
use super::elf::storage::Storage;
use super::elf::{Access, Elf, Section, archive, debug_link, relocate};
use super::error::DamageLog;
use super::go::GoModule;
use super::graph::stages::FlowIndex;
use super::names::SymbolTable;
use super::range_map::RangeMap;
use super::roots::RootTables;
use super::{OpenError, Unreadable};

/// An executable, a shared library, an object or an archive of objects.
///
/// Objects are laid out and relocated as if linked, an archive's members one after another, so an address
/// always names one place. Questions do not fail on a damaged file: they answer from what can be read,
/// and [`Binary::damage`] says what could not.
pub struct Binary {
    path: PathBuf,
    kind: Kind,
    size: u64,
    pub(super) access: Access,
    pub(super) objects: Vec<Arc<Elf>>,
    pub(super) damage: DamageLog,
    /// The loaded sections, as indices of an object and of a section in it.
    memory: RangeMap<(usize, usize)>,
    debug_file: OnceLock<Option<Arc<Elf>>>,
    pub(super) modules: OnceLock<super::tree::StoredModules>,
    pub(super) symbols: OnceLock<SymbolTable>,
    pub(super) pointers: OnceLock<Vec<(u64, u64)>>,
    pub(super) debug_info: OnceLock<DebugInfo>,
    pub(super) unwind: OnceLock<UnwindIndex>,
    pub(super) returns: ReturnCache,
    pub(super) thread_locals: OnceLock<Option<thread_locals::Layout>>,
    pub(super) go: OnceLock<Option<GoModule>>,
    pub(super) roots: RootTables,
    pub(super) flow: OnceLock<FlowIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Executable,
    PositionIndependentExecutable,
    SharedLibrary,
    Object,
    Archive,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Executable => "executable",
            Kind::PositionIndependentExecutable => "position-independent executable",
            Kind::SharedLibrary => "shared library",
            Kind::Object => "object",
            Kind::Archive => "archive",
        }
    }

    pub fn is_linked(self) -> bool {
        !matches!(self, Kind::Object | Kind::Archive)
    }
}

impl Binary {
    pub fn open(path: &Path, access: Access) -> Result<Binary, OpenError> {
        Binary::read(path, access).map_err(|cause| OpenError { path: path.to_owned(), cause })
    }

    fn read(path: &Path, access: Access) -> Result<Binary, Unreadable> {
        let damage = DamageLog::default();
        let storage = Storage::open(path, access)?;
        let size = storage.length();
        let (kind, mut objects) = if archive::is_archive(&storage) {
            (Kind::Archive, archive::read_members(&storage, path, access, &damage)?)
        } else {
            let object = Elf::parse(storage, path, None, &damage)?;
            (kind_of(&object)?, vec![object])
        };
        for (index, object) in objects.iter_mut().enumerate() {
            object.sections.iter_mut().for_each(|section| section.object = index);
        }
        if !kind.is_linked() {
            relocate::place(&mut objects);
        }
        // In a linked file, thread-local zeros take no room and overlap the section after them.
        let takes_room = |section: &&Section| {
            section.is_loaded() && (section.has_contents() || !section.is_thread_local() || !kind.is_linked())
        };
        let sections = objects.iter().flat_map(|object| &object.sections).filter(takes_room);
        let memory = sections.map(|section| (section.range(), (section.object, section.index))).collect();
        Ok(Binary {
            path: path.to_owned(),
            kind,
            size,
            access,
            objects: objects.into_iter().map(Arc::new).collect(),
            damage,
            memory,
            debug_file: OnceLock::new(),
            modules: OnceLock::new(),
            symbols: OnceLock::new(),
            pointers: OnceLock::new(),
            debug_info: OnceLock::new(),
            unwind: OnceLock::new(),
            returns: ReturnCache::default(),
            thread_locals: OnceLock::new(),
            go: OnceLock::new(),
            roots: RootTables::default(),
            flow: OnceLock::new(),
        })
    }

    /// Names the binary after the source that it was just compiled from.
    pub fn known_as(self, source: &Path) -> Binary {
        Binary { path: source.to_owned(), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn file_size(&self) -> u64 {
        self.size
    }

    pub fn entry_point(&self) -> Option<u64> {
        self.objects.first().map(|object| object.entry).filter(|&entry| self.kind.is_linked() && entry != 0)
    }

    /// What the questions so far could not read, a line each.
    pub fn damage(&self) -> Vec<String> {
        self.damage.entries().into_iter().map(|(message, _)| message).collect()
    }

    /// For a caller that has shown the damage so far in its own way.
    pub fn forget_damage(&self) {
        self.damage.clear();
    }

    /// The names of an archive's objects. [`Section::object`] indexes them.
    pub fn members(&self) -> Vec<&str> {
        self.objects.iter().filter_map(|object| object.member.as_deref()).collect()
    }

    pub fn member_of(&self, section: &Section) -> Option<&str> {
        self.objects.get(section.object)?.member.as_deref()
    }

    /// In an archive, the member that `address` is in.
    pub fn member_at(&self, address: u64) -> Option<&str> {
        self.member_of(self.section_at(Some(address).filter(|_| self.kind == Kind::Archive)?)?)
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.objects
            .iter()
            .flat_map(|object| &object.sections)
            .filter(|section| section.kind != elf::SHT_NULL)
    }

    /// The contents of one of [`Binary::sections`], decompressed and relocated.
    pub fn section_data(&self, section: &Section) -> &[u8] {
        self.objects[section.object].data(section)
    }

    /// Every section of this name with its contents, from the separate debug file if the binary has none.
    pub fn sections_named(&self, name: &str) -> Vec<(&Section, &[u8])> {
        fn within<'a>(object: &'a Elf, name: &str) -> impl Iterator<Item = (&'a Section, &'a [u8])> {
            object.sections_named(name).map(|section| (section, &object.data(section)[..]))
        }
        let own: Vec<_> = self.objects.iter().flat_map(|object| within(object, name)).collect();
        if own.is_empty() && name.starts_with(".debug") {
            return self.debug_file().into_iter().flat_map(|file| within(file, name)).collect();
        }
        own
    }

    /// Like [`Binary::sections_named`], without reading them.
    pub fn has_section(&self, name: &str) -> bool {
        self.objects.iter().any(|object| object.has_section(name))
            || (name.starts_with(".debug") && self.debug_file().is_some_and(|file| file.has_section(name)))
    }

    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let &(_, (object, index)) = self.memory.at(address).next()?;
        Some(&self.objects[object].sections[index])
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(Section::is_code)
    }

    /// The file's bytes from `address` to the end of its section. Empty where the file has none.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        let rest = |section: &Section| self.section_data(section).get((address - section.address) as usize..);
        self.section_at(address).and_then(rest).unwrap_or_default()
    }

    /// As much of `range` as the file has in one section.
    pub fn bytes_in(&self, range: std::ops::Range<u64>) -> &[u8] {
        let bytes = self.bytes_from(range.start);
        &bytes[..bytes.len().min(range.end.saturating_sub(range.start) as usize)]
    }

    pub(crate) fn read_array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.bytes_from(address).first_chunk().copied()
    }

    /// The separate file that holds the debug information, if the binary has none of its own.
    pub(super) fn debug_file(&self) -> Option<&Arc<Elf>> {
        let find = || match &self.objects[..] {
            [only] if !only.has_section(".debug_info") => {
                debug_link::find_debug_file(only, self.access).map(Arc::new)
            }
            _ => None,
        };
        self.debug_file.get_or_init(find).as_ref()
    }

    pub fn debug_file_path(&self) -> Option<&Path> {
        self.debug_file().map(|file| file.path.as_path())
    }
}

fn kind_of(object: &Elf) -> Result<Kind, Unreadable> {
    let value_of = |tag| {
        object.dynamic_entries().iter().find(|entry| entry.d_tag.get(LE) == tag).map(|e| e.d_val.get(LE))
    };
    match object.file_type {
        elf::ET_REL => Ok(Kind::Object),
        elf::ET_EXEC => Ok(Kind::Executable),
        elf::ET_DYN => {
            let is_flagged = value_of(elf::DT_FLAGS_1).is_some_and(|flags| flags & elf::DF_1_PIE.0 != 0);
            let is_program = is_flagged || (object.has_interpreter && value_of(elf::DT_SONAME).is_none());
            Ok(if is_program { Kind::PositionIndependentExecutable } else { Kind::SharedLibrary })
        }
        elf::ET_CORE => Err(Unreadable::Unsupported("a core dump, not a program".into())),
        other => Err(Unreadable::Damaged(format!("unknown ELF file type {}", other.0))),
    }
}
