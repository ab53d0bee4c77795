//! Reading modules out of an archive or an object. Opening one costs its index, and a module its record.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use object::read::archive::{ArchiveFile, ArchiveOffset};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{
    CompressionFormat, Endianness, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, ReadCache,
    ReadRef, StringTable, elf,
};
use rustc_hash::FxHashSet;
use tatin_formats::tree::View;
use tatin_formats::{AST_SECTION, module, record};

use super::paths;
use crate::syntax::kinds as ast;

const MARKER: &str = "$module";
/// Trees never compress by this much, and a small file must not ask for much memory.
const MOST_SHRINKAGE: u64 = 200;

/// The symbol that a module's object defines, by which an archive's index says where each module is.
pub fn marker_symbol(module: &str) -> String {
    format!("{module}{MARKER}")
}

/// An archive, or a single object. The file stays open, so a rebuild of it does not disturb this build.
pub struct Library {
    /// Absolute.
    pub path: PathBuf,
    pub is_archive: bool,
    file: Mutex<File>,
    /// Each module's offset and size in the file.
    members: BTreeMap<String, (u64, u64)>,
    /// Whether any two modules share an object.
    is_merged: bool,
    /// The folder that `tartc lib` was given. Any module's record tells.
    source_root: OnceLock<Option<PathBuf>>,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Library {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        if !path.metadata()?.is_file() {
            return Err("it is not a regular file".into());
        }
        let file = File::open(path)?;
        let (size, data) = (file.metadata()?.len(), ReadCache::new(&file));
        let module_of = |symbol: &[u8]| Some(str::from_utf8(symbol).ok()?.strip_suffix(MARKER)?.to_owned());
        let mut members = BTreeMap::new();
        let kind = object::FileKind::parse(&data);
        let is_archive = matches!(kind, Ok(object::FileKind::Archive));
        match kind {
            Ok(object::FileKind::Archive) => {
                let archive =
                    ArchiveFile::parse(&data).map_err(|cause| format!("the archive is damaged: {cause}"))?;
                for symbol in archive.symbols()?.into_iter().flatten() {
                    let symbol = symbol?;
                    let Some(name) = module_of(symbol.name()) else { continue };
                    if archive.is_thin() {
                        return Err("a thin archive does not hold its modules; make it without `ar T`".into());
                    }
                    let member =
                        archive.member(ArchiveOffset(symbol.offset().0)).map(|member| member.file_range());
                    let range = member.ok().filter(|&(offset, length)| offset.saturating_add(length) <= size);
                    let range = range.ok_or_else(|| format!("the archive is damaged: it is cut short, or its index is wrong, at module `{name}`"))?;
                    members.entry(name).or_insert(range);
                }
            }
            Ok(object::FileKind::Elf64) => {
                let object = ElfFile64::<Endianness, _>::parse(&data)
                    .map_err(|cause| format!("the object is damaged: {cause}"))?;
                let names = object.symbols().filter_map(|symbol| module_of(symbol.name_bytes().ok()?));
                members.extend(names.map(|name| (name, (0, size))));
            }
            _ => return Err("it is neither an archive nor an x86-64 ELF object".into()),
        }
        drop(data);
        let is_merged = members.values().collect::<FxHashSet<_>>().len() < members.len();
        Ok(Self {
            path: paths::absolute(path),
            is_archive,
            file: Mutex::new(file),
            members,
            is_merged,
            source_root: OnceLock::new(),
        })
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn has(&self, module: &str) -> bool {
        self.members.contains_key(module)
    }

    /// Identifies the object of a module that it has. After `ld -r`, several share one.
    pub fn member_of(&self, module: &str) -> (u64, u64) {
        self.members.get(module).copied().unwrap_or_default()
    }

    /// The other modules in the object of one that it has.
    pub fn merged_with<'l>(&'l self, module: &'l str) -> impl Iterator<Item = &'l str> {
        let member = self.member_of(module);
        self.members
            .iter()
            .take_while(|_| self.is_merged)
            .filter(move |&(name, other)| *other == member && name != module)
            .map(|it| &**it.0)
    }

    /// Where the source of one of its modules would be now.
    pub(super) fn locate_source(&self, info: &module::ModuleInfo) -> PathBuf {
        self.source_root.get_or_init(|| self.source_root_by(info));
        paths::absolute(&paths::folder_of(&self.path).join(&info.sources[0].path))
    }

    /// The source of a module that has joined the library's folder since the library was built.
    pub(super) fn added_source(&self, module: &str) -> Option<PathBuf> {
        let root = self.source_root.get_or_init(|| {
            let (smallest, _) = self.members.iter().min_by_key(|(_, (_, size))| size)?;
            self.source_root_by(&self.outline(smallest).or_else(|| self.record(smallest).ok())?.info)
        });
        let source_of = |name| Some(root.as_ref()?.join(paths::source_path(name))).filter(|it| it.is_file());
        // A copy of the library may lie beside some other folder of that name.
        let source = source_of(module).filter(|_| self.modules().any(|own| source_of(own).is_some()))?;
        Some(paths::absolute(&source))
    }

    /// `tartc compile` records an absolute path, and its objects need have no root in common.
    fn source_root_by(&self, info: &module::ModuleInfo) -> Option<PathBuf> {
        let recorded = Some(Path::new(&info.sources[0].path)).filter(|path| path.is_relative())?;
        Some(paths::folder_of(&self.path).join(recorded.ancestors().nth(info.name.split('.').count())?))
    }

    /// The object of a module that it has.
    pub fn object(&self, module: &str) -> io::Result<Vec<u8>> {
        self.bytes(self.member_of(module))
    }

    fn bytes(&self, (offset, size): (u64, u64)) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; size as usize];
        self.file.lock().unwrap_or_else(PoisonError::into_inner).read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    /// The outline of a module that it has, if the module is large enough to have one, and it can be read
    /// without the rest. The full record has the last word on any damage.
    pub fn outline(&self, module: &str) -> Option<module::Module<'static>> {
        let (offset, size) = self.member_of(module);
        let (start, length) = {
            let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            leading_tree_section(ReadCache::new(&*file).range(offset, size))?
        };
        let start = offset.checked_add(start)?;
        let header = self.bytes((start, record::HEADER_SIZE as u64)).ok()?;
        let wanted =
            record::length_of(module::OUTLINE, header.first_chunk()?).filter(|&it| it <= length.min(size))?;
        let bytes = self.bytes((start, wanted)).ok()?;
        let outline = module::Module::read(&record::records(&bytes).next()?.ok()?).ok()?;
        (outline.info.name == module && is_importable(&outline)).then(|| outline.into_owned())
    }

    /// The record of a module that it has.
    pub fn record(&self, module: &str) -> Result<module::Module<'static>, Cause> {
        let (offset, size) = self.member_of(module);
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let data = ReadCache::new(&*file);
        let section = tree_section(data.range(offset, size))?;
        record_in(&section, module)
    }
}

/// The record of `module` in an object.
pub(super) fn record_of(object: &[u8], module: &str) -> Result<module::Module<'static>, Cause> {
    record_in(&tree_section(object)?, module)
}

/// Where the tree section is, if it is among the first few, as `tartc` writes it.
fn leading_tree_section<'d>(object: impl ReadRef<'d>) -> Option<(u64, u64)> {
    const FEW: u64 = 4;
    let header = elf::FileHeader64::<LE>::parse(object).ok()?;
    let section = |index: u64| {
        let offset = index.checked_mul(size_of::<elf::SectionHeader64<LE>>() as u64)?;
        object.read_at::<elf::SectionHeader64<LE>>(header.e_shoff(LE).checked_add(offset)?).ok()
    };
    let (names, length) = section(header.shstrndx(LE, object).ok()?.into())?.file_range(LE)?;
    let names: StringTable<'d> = StringTable::new(object.read_bytes_at(names, length).ok()?);
    (1..FEW).map_while(section).find(|it| it.name(LE, names) == Ok(AST_SECTION.as_bytes()))?.file_range(LE)
}

fn tree_section<'d>(object: impl ReadRef<'d>) -> Result<std::borrow::Cow<'d, [u8]>, Cause> {
    let object = ElfFile64::<Endianness, _>::parse(object)
        .map_err(|cause| format!("its object is damaged: {cause}"))?;
    let stripped = || format!("it has been stripped of `{AST_SECTION}`, the section that importing reads");
    let stored = object.section_by_name(AST_SECTION).ok_or_else(stripped)?.compressed_data()?;
    if stored.uncompressed_size > (stored.data.len() as u64 * MOST_SHRINKAGE).min(i32::MAX as u64) {
        return Err(format!("`{AST_SECTION}` claims to decompress to more than the limit").into());
    }
    let decoder: Box<dyn Read> = match stored.format {
        CompressionFormat::None => return Ok(stored.data.into()),
        CompressionFormat::Zlib => Box::new(flate2::read::ZlibDecoder::new(stored.data)),
        _ => Box::new(ruzstd::decoding::StreamingDecoder::new(stored.data)?),
    };
    let mut bytes = Vec::new();
    decoder.take(stored.uncompressed_size).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

fn record_in(section: &[u8], name: &str) -> Result<module::Module<'static>, Cause> {
    let mut fault = None;
    for record in module::read_section(section) {
        match record {
            Ok(record) if record.info.name == name && record.info.language == super::LANGUAGE => {
                if !is_importable(&record) {
                    return Err("its tree is not one that this version of tartc knows".into());
                }
                return Ok(record.into_owned());
            }
            Ok(_) => {}
            Err(cause) => fault = fault.or(Some(cause)),
        }
    }
    Err(fault.map_or("its record is missing".into(), Cause::from))
}

fn is_importable(record: &module::Module<'_>) -> bool {
    let is_tart = record.tree.as_ref().is_some_and(|tree| ast::Module::cast(tree.root()).is_some());
    is_tart && record.info.build.is_some() && !record.info.sources.is_empty()
}
