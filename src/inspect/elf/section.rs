//! The section table.

use std::ops::Range;

use object::{LittleEndian as LE, elf};

use super::storage::Storage;
use super::{Header, read_array, read_one};
use crate::inspect::{Unreadable, text};

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    /// Which of the binary's ELF files has it: the index of an archive's member, otherwise 0.
    pub object: usize,
    pub index: usize,
    /// In a relocatable object, the address that we gave it.
    pub address: u64,
    pub offset: u64,
    /// The size in the file, or in memory for a section with no contents.
    pub size: u64,
    pub alignment: u64,
    pub(crate) kind: elf::SectionType,
    pub(crate) flags: elf::SectionFlags,
    pub(crate) link: u32,
    pub(crate) info: u32,
}

impl Section {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    pub fn is_loaded(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub fn is_code(&self) -> bool {
        self.is_loaded() && self.has(elf::SHF_EXECINSTR)
    }

    pub fn is_writable(&self) -> bool {
        self.has(elf::SHF_WRITE)
    }

    pub fn is_thread_local(&self) -> bool {
        self.has(elf::SHF_TLS)
    }

    pub fn is_compressed(&self) -> bool {
        self.has(elf::SHF_COMPRESSED) || self.name.starts_with(".zdebug")
    }

    pub fn has_contents(&self) -> bool {
        self.kind != elf::SHT_NOBITS && self.kind != elf::SHT_NULL
    }

    /// What it holds, in a word.
    pub fn role(&self) -> &'static str {
        match self.kind {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => "symbols",
            elf::SHT_STRTAB => "strings",
            elf::SHT_RELA | elf::SHT_REL | elf::SHT_RELR => "relocations",
            elf::SHT_NOTE => "notes",
            elf::SHT_DYNAMIC => "dynamic",
            elf::SHT_GROUP => "group",
            _ if self.is_code() => "code",
            elf::SHT_NOBITS => "zeros",
            _ if self.is_loaded() && self.is_writable() => "data",
            _ if self.is_loaded() => "constants",
            _ if self.name.starts_with(".debug") || self.name.starts_with(".zdebug") => "debug",
            _ => "other",
        }
    }

    /// GNU-style compression renames `.debug_x` to `.zdebug_x`.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name == name || (self.name.starts_with(".zdebug") && name.get(1..) == Some(&self.name[2..]))
    }

    pub(crate) fn has(&self, flag: elf::SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

pub(super) fn read_table(
    storage: &Storage,
    header: &Header,
    segments: &[elf::ProgramHeader64<LE>],
) -> Result<Vec<Section>, Unreadable> {
    let offset = header.e_shoff.get(LE);
    if offset == 0 {
        return from_segments(storage, segments);
    }
    // Counts too large for the file header are kept in section 0.
    let first: elf::SectionHeader64<LE> = read_one(storage, offset)?;
    let count = match header.e_shnum.get(LE) {
        0 => first.sh_size.get(LE),
        count => count.into(),
    };
    let names_index = match header.e_shstrndx.get(LE) {
        elf::SHN_XINDEX => first.sh_link.get(LE),
        index => index.0.into(),
    };
    let headers = read_array::<elf::SectionHeader64<LE>>(storage, offset, count)?;
    let names = headers.get(names_index as usize);
    let names = names.ok_or_else(|| Unreadable::Damaged("the table of section names is missing".into()))?;
    let names = storage.read(names.sh_offset.get(LE), names.sh_size.get(LE))?;
    let sections = headers.iter().enumerate().map(|(index, header)| {
        let name = names.get(header.sh_name.get(LE) as usize..).unwrap_or_default();
        Section {
            name: text::printable(text::until_nul(name)).into_owned(),
            object: 0,
            index,
            address: header.sh_addr.get(LE),
            offset: header.sh_offset.get(LE),
            size: header.sh_size.get(LE),
            alignment: header.sh_addralign.get(LE),
            kind: header.sh_type.get(LE),
            flags: header.sh_flags.get(LE),
            link: header.sh_link.get(LE),
            info: header.sh_info.get(LE),
        }
    });
    Ok(sections.collect())
}

/// A file stripped of its section table still has its loaded segments.
fn from_segments(
    storage: &Storage,
    segments: &[elf::ProgramHeader64<LE>],
) -> Result<Vec<Section>, Unreadable> {
    let mut sections = Vec::new();
    for segment in segments {
        let name = match segment.p_type.get(LE) {
            elf::PT_LOAD => format!("segment.{}", sections.len()),
            elf::PT_GNU_EH_FRAME => ".eh_frame_hdr".to_owned(),
            _ => continue,
        };
        let (offset, size) = (segment.p_offset.get(LE), segment.p_filesz.get(LE));
        storage.check_range(offset, size)?;
        let flag = |permission: elf::ProgramFlags, flag: elf::SectionFlags| {
            if segment.p_flags.get(LE).0 & permission.0 != 0 { flag.0 } else { 0 }
        };
        let flags = elf::SHF_ALLOC.0 | flag(elf::PF_X, elf::SHF_EXECINSTR) | flag(elf::PF_W, elf::SHF_WRITE);
        sections.push(Section {
            name,
            object: 0,
            index: sections.len(),
            address: segment.p_vaddr.get(LE),
            offset,
            size,
            alignment: segment.p_align.get(LE),
            kind: elf::SHT_PROGBITS,
            flags: elf::SectionFlags(flags),
            link: 0,
            info: 0,
        });
    }
    Ok(sections)
}
