//! One ELF file: its headers, and each section's bytes on demand, decompressed and relocated.

pub(crate) mod archive;
mod compression;
pub(crate) mod debug_link;
mod identify;
pub(crate) mod pointers;
pub(crate) mod relocate;
mod section;
pub(crate) mod storage;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::read::elf::NoteIterator;
use object::{LittleEndian as LE, Pod, elf};

pub use section::Section;
pub use storage::{Access, Bytes};

use super::error::DamageLog;
use super::{Unreadable, text};
use relocate::Placement;
use storage::Storage;

pub(crate) type Header = elf::FileHeader64<LE>;
pub(crate) type RawSymbol = elf::Sym64<LE>;

pub(crate) struct Elf {
    pub path: PathBuf,
    /// Its name inside an archive.
    pub member: Option<String>,
    pub file_type: elf::FileType,
    pub entry: u64,
    pub has_interpreter: bool,
    pub sections: Vec<Section>,
    /// Where the symbols of a relocatable object were put. Linked files have none.
    pub placement: Option<Placement>,
    pub damage: DamageLog,
    storage: Storage,
    contents: Vec<OnceLock<Bytes>>,
}

impl Elf {
    /// Opens a file that accompanies a binary, such as its debug file.
    pub fn open(path: &Path, access: Access, damage: &DamageLog) -> Result<Elf, Unreadable> {
        let mut elf = Elf::parse(Storage::open(path, access)?, path, None, damage)?;
        if elf.is_relocatable() {
            relocate::place(std::slice::from_mut(&mut elf));
        }
        Ok(elf)
    }

    pub fn parse(
        storage: Storage,
        path: &Path,
        member: Option<String>,
        damage: &DamageLog,
    ) -> Result<Elf, Unreadable> {
        identify::require_x86_64_elf(&storage.read(0, storage.length().min(64))?)?;
        let header: Header = read_one(&storage, 0)?;
        let count = u64::from(header.e_phnum.get(LE));
        let segments = read_array::<elf::ProgramHeader64<LE>>(&storage, header.e_phoff.get(LE), count)?;
        let sections = section::read_table(&storage, &header, &segments)?;
        Ok(Elf {
            path: path.to_owned(),
            member,
            file_type: header.e_type.get(LE),
            entry: header.e_entry.get(LE),
            has_interpreter: segments.iter().any(|segment| segment.p_type.get(LE) == elf::PT_INTERP),
            contents: sections.iter().map(|_| OnceLock::new()).collect(),
            sections,
            placement: None,
            damage: damage.clone(),
            storage,
        })
    }

    pub fn is_relocatable(&self) -> bool {
        self.file_type == elf::ET_REL
    }

    /// `lib.a(member.o)`, or the path.
    pub fn label(&self) -> String {
        let path = text::printable(self.path.as_os_str().as_encoded_bytes());
        self.member.as_ref().map_or_else(|| path.to_string(), |member| format!("{path}({member})"))
    }

    /// The sections with this name that have contents. Objects may have several.
    pub fn sections_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Section> {
        self.sections.iter().filter(move |section| section.has_contents() && section.is_named(name))
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections_named(name).next().is_some()
    }

    pub fn section_of_type(&self, kind: elf::SectionType) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// A section's contents. If they cannot be read, that is noted and they are empty.
    pub fn data(&self, section: &Section) -> &Bytes {
        self.contents[section.index].get_or_init(|| {
            self.load(section).unwrap_or_else(|cause| {
                self.damage.note(format!("{}: section {}: {cause}", self.label(), section.name));
                Bytes::default()
            })
        })
    }

    fn load(&self, section: &Section) -> Result<Bytes, Unreadable> {
        if !section.has_contents() {
            return Ok(Bytes::default());
        }
        let stored = self.storage.read(section.offset, section.size)?;
        let plain = compression::decompress(section, stored)?;
        Ok(relocate::apply(self, section, plain))
    }

    /// All sections of one name, joined as a linker would join them.
    pub fn joined(&self, name: &str) -> Bytes {
        let parts: Vec<&Bytes> = self.sections_named(name).map(|section| self.data(section)).collect();
        match parts[..] {
            [only] => only.clone(),
            _ => parts.iter().map(|part| &part[..]).collect::<Vec<_>>().concat().into(),
        }
    }

    /// A section that is a table of fixed-size entries.
    pub fn table<T: Pod>(&self, section: &Section) -> &[T] {
        let data = self.data(section);
        object::slice_from_bytes(data, data.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
    }

    /// The section that `section` refers to: the names of a symbol table, the symbols of relocations.
    pub fn linked(&self, section: &Section) -> Option<&Section> {
        self.sections.get(section.link as usize).filter(|linked| linked.index != 0)
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.sections.iter().filter(|section| section.kind == elf::SHT_NOTE).find_map(|section| {
            let notes = NoteIterator::<Header>::new(LE, section.alignment, self.data(section)).ok()?;
            let mut notes = notes.map_while(Result::ok);
            let found = notes.find(|note| note.name() == b"GNU" && note.n_type(LE) == elf::NT_GNU_BUILD_ID);
            found.map(|note| note.desc())
        })
    }

    pub fn dynamic_entries(&self) -> &[elf::Dyn64<LE>] {
        self.section_of_type(elf::SHT_DYNAMIC).map_or(&[], |section| self.table(section))
    }
}

fn read_array<T: Pod>(storage: &Storage, offset: u64, count: u64) -> Result<Vec<T>, Unreadable> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let bytes = storage.read(offset, count.saturating_mul(size_of::<T>() as u64))?;
    let entries = object::slice_from_all_bytes::<T>(&bytes);
    entries.map(<[T]>::to_vec).map_err(|()| Unreadable::Damaged("a table is misaligned".into()))
}

fn read_one<T: Pod>(storage: &Storage, offset: u64) -> Result<T, Unreadable> {
    Ok(read_array(storage, offset, 1)?[0])
}
