//! Sets one unloaded section of an ELF file. Everything else stays where it is: the contents and a new
//! section table go at the end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, ReadCache, U32, U64, bytes_of, bytes_of_slice, elf};
use tatin_formats::record::ALIGNMENT;

use crate::files::{self, shown};

type Header = elf::FileHeader64<LE>;
type Section = elf::SectionHeader64<LE>;

/// A file as the first `kept` bytes of the old one, with a new header, and then `tail`.
struct Edit {
    header: Header,
    kept: u64,
    tail: Vec<u8>,
}

/// The file keeps its modification time, which says when its code was built.
pub(super) fn set(path: &Path, name: &str, contents: &[u8]) -> Result<()> {
    let old = File::open(path)?;
    let metadata = old.metadata()?;
    let edit = plan(&old, metadata.len(), name, contents)
        .with_context(|| format!("cannot add to {}", shown(path)))?;
    files::replace_with(path, |new| {
        let copied = io::copy(&mut File::open(path)?.take(edit.kept), new)?;
        if copied != edit.kept || path.metadata()?.modified()? != metadata.modified()? {
            return Err(io::Error::other("it changed meanwhile"));
        }
        new.write_all(&edit.tail)?;
        new.write_all_at(bytes_of(&edit.header), 0)?;
        new.set_modified(metadata.modified()?)
    })
}

fn plan(file: &File, length: u64, name: &str, contents: &[u8]) -> Result<Edit> {
    let data = &ReadCache::new(file);
    let mut header = *Header::parse(data)?;
    let mut sections: Vec<Section> = header.section_headers(LE, data)?.to_vec();
    ensure!(!sections.is_empty(), "it has no section table");
    let names_index = header.shstrndx(LE, data)? as usize;
    let existing = header.sections(LE, data)?.section_by_name(LE, name.as_bytes()).map(|(index, _)| index.0);
    let mut names = sections.get(names_index).context("it has no section names")?.data(LE, data)?.to_vec();

    // What an earlier run put at the end is written over, so that the file does not grow with each run.
    let end_of =
        |index: usize| sections[index].file_range(LE).map_or(0, |(offset, size)| offset.saturating_add(size));
    let table_end = header.e_shoff.get(LE) + size_of_val(sections.as_slice()) as u64;
    let is_our_tail = |&index: &usize| {
        let mut others = (1..sections.len()).filter(|&other| other != index && other != names_index);
        table_end == length
            && others.all(|other| end_of(other) <= sections[index].sh_offset(LE))
            && end_of(index) <= length
    };
    let kept = existing.filter(is_our_tail).map_or(length, |index| sections[index].sh_offset(LE));

    let index = existing.unwrap_or_else(|| {
        sections.push(Section { sh_name: U32::new(LE, names.len() as u32), ..sections[0] });
        names.extend(name.bytes().chain([0]));
        sections.len() - 1
    });
    let mut tail = Vec::new();
    let mut append = |bytes: &[u8]| {
        let offset = (kept + tail.len() as u64).next_multiple_of(ALIGNMENT as u64);
        tail.resize((offset - kept) as usize, 0);
        tail.extend(bytes);
        (U64::new(LE, offset), U64::new(LE, bytes.len() as u64))
    };
    let own = &mut sections[index];
    own.sh_type.set(LE, elf::SHT_PROGBITS);
    own.sh_flags.set(LE, elf::SectionFlags(0));
    own.sh_addralign.set(LE, ALIGNMENT as u64);
    (own.sh_link, own.sh_info) = (U32::new(LE, 0), U32::new(LE, 0));
    (own.sh_offset, own.sh_size) = append(contents);
    (sections[names_index].sh_offset, sections[names_index].sh_size) = append(&names);

    // A count too large for the file header is kept in section 0.
    let count = sections.len();
    let short_count = u16::try_from(count).ok().filter(|&count| count < elf::SHN_LORESERVE);
    header.e_shnum.set(LE, short_count.unwrap_or(0));
    sections[0].sh_size.set(LE, if short_count.is_some() { 0 } else { count as u64 });
    (header.e_shoff, _) = append(bytes_of_slice(&sections));
    Ok(Edit { header, kept, tail })
}
