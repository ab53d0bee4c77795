//! Builds the symbol table from the best sources that a file has.

use object::{LittleEndian as LE, elf};

use super::{Symbol, SymbolKind, SymbolTable};
use crate::inspect::Binary;
use crate::inspect::elf::pointers::import_address;
use crate::inspect::elf::{Bytes, Elf, RawSymbol, Section};

#[derive(Default)]
struct Collector {
    functions: Vec<Symbol>,
    /// Symbols in code with no type, as assemblers leave them.
    labels: Vec<Symbol>,
    globals: Vec<Symbol>,
    imports: Vec<Symbol>,
}

pub(super) fn symbol_table(binary: &Binary) -> SymbolTable {
    let mut collector = Collector::default();
    let mut is_stripped = false;
    for object in &binary.objects {
        fn table_of(file: &Elf) -> Option<(&Elf, &Section)> {
            Some((file, file.section_of_type(elf::SHT_SYMTAB)?))
        }
        let full = table_of(object).or_else(|| table_of(binary.debug_file()?));
        if let Some((file, table)) = full {
            collector.add_table(binary, file, table, true);
        }
        if let Some(table) = object.section_of_type(elf::SHT_DYNSYM) {
            collector.add_table(binary, object, table, full.is_none());
        }
        is_stripped |= full.is_none();
    }
    let Collector { mut functions, labels, mut globals, mut imports } = collector;
    if is_stripped {
        functions.extend(go_functions(binary));
    }
    sort(&mut functions);
    add_uncovered(&mut functions, labels);
    // `strip --discard-all` leaves a symbol table with no local functions in it.
    if is_stripped || (binary.kind().is_linked() && !functions.iter().any(|function| function.is_local)) {
        let unwound = binary
            .unwind_ranges()
            .filter(|range| binary.section_at(range.start).is_some_and(holds_functions));
        add_uncovered(
            &mut functions,
            unwound.map(|range| function(range.start, range.end - range.start, None)).collect(),
        );
    }
    fill_sizes(binary, &mut functions);
    sort(&mut globals);
    sort(&mut imports);
    imports.dedup_by_key(|import| import.address);
    SymbolTable { functions, globals, imports }
}

fn holds_functions(section: &Section) -> bool {
    section.is_code() && !section.name.starts_with(".plt")
}

fn function(address: u64, size: u64, spelling: Option<Bytes>) -> Symbol {
    Symbol { address, size, kind: SymbolKind::Function, is_local: true, is_weak: false, spelling }
}

fn go_functions(binary: &Binary) -> impl Iterator<Item = Symbol> {
    let functions = binary.go_module().into_iter().flat_map(|module| module.functions(binary));
    functions.map(|found| function(found.range.start, found.size(), found.name()))
}

impl Collector {
    fn add_table(&mut self, binary: &Binary, file: &Elf, table: &Section, with_definitions: bool) {
        let Some(names) = file.linked(table).map(|names| file.data(names)) else { return };
        let thread_locals = file.sections.iter().find(|section| section.is_thread_local());
        for (index, raw) in file.table::<RawSymbol>(table).iter().enumerate() {
            let (name, section) = (raw.st_name.get(LE) as usize, raw.st_shndx.get(LE));
            if name == 0 || section == elf::SHN_ABS {
                continue;
            }
            let placed = file.placement.as_ref().and_then(|placement| placement.symbols.get(index).copied());
            let mut address = placed.unwrap_or(raw.st_value.get(LE));
            let home = file.sections.get(usize::from(section.0)).filter(|_| !section.is_reserved());
            let (list, kind) = match raw.st_type() {
                _ if section == elf::SHN_UNDEF => {
                    if table.kind == elf::SHT_DYNSYM {
                        address = import_address(index);
                    } else if placed.is_none() || binary.section_at(address).is_some() {
                        continue;
                    }
                    (&mut self.imports, SymbolKind::Import)
                }
                _ if !with_definitions || home.is_some_and(|home| !home.is_loaded()) => continue,
                // mold gives PLT stubs symbols of their own.
                elf::STT_FUNC if home.is_some_and(|home| home.name.starts_with(".plt")) => continue,
                elf::STT_FUNC | elf::STT_GNU_IFUNC => (&mut self.functions, SymbolKind::Function),
                elf::STT_OBJECT | elf::STT_COMMON => (&mut self.globals, SymbolKind::Global),
                elf::STT_TLS => {
                    let block =
                        thread_locals.filter(|_| placed.is_none()).map_or(0, |section| section.address);
                    address = address.wrapping_add(block);
                    (&mut self.globals, SymbolKind::ThreadLocal)
                }
                elf::STT_NOTYPE => match home.filter(|home| home.range().contains(&address)) {
                    _ if names.get(name..).is_none_or(|name| name.starts_with(b".L")) => continue,
                    Some(home) if holds_functions(home) => (&mut self.labels, SymbolKind::Function),
                    Some(home) if !home.is_code() && raw.st_bind() != elf::STB_LOCAL => {
                        (&mut self.globals, SymbolKind::Global)
                    }
                    _ => continue,
                },
                _ => continue,
            };
            list.push(Symbol {
                address,
                size: raw.st_size.get(LE),
                kind,
                is_local: raw.st_bind() == elf::STB_LOCAL,
                is_weak: raw.st_bind() == elf::STB_WEAK,
                spelling: Some(names.slice(name, usize::MAX)),
            });
        }
    }
}

fn sort(symbols: &mut Vec<Symbol>) {
    symbols.sort_unstable_by_key(|symbol| symbol.address);
    for aliases in symbols.chunk_by_mut(|a, b| a.address == b.address).filter(|aliases| aliases.len() > 1) {
        aliases.sort_by(|a, b| obscurity(a).cmp(&obscurity(b)));
    }
    symbols.dedup_by(|a, b| a.address == b.address && a.raw_name() == b.raw_name());
}

/// Orders aliases so that `malloc` comes before `__libc_malloc`.
fn obscurity(symbol: &Symbol) -> impl Ord {
    let name = symbol.raw_name();
    let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
    let is_thread_local = symbol.kind == SymbolKind::ThreadLocal;
    (symbol.size == 0, is_thread_local, symbol.is_local, underscores, symbol.is_weak, name.len(), name)
}

fn add_uncovered(functions: &mut Vec<Symbol>, mut candidates: Vec<Symbol>) {
    candidates.retain(|candidate| super::containing(functions, candidate.address, 1).is_none());
    if !candidates.is_empty() {
        functions.append(&mut candidates);
        sort(functions);
    }
}

/// A function with no recorded size runs to the next one, or to the end of its section.
fn fill_sizes(binary: &Binary, functions: &mut [Symbol]) {
    let mut next_start = u64::MAX;
    for aliases in functions.chunk_by_mut(|a, b| a.address == b.address).rev() {
        let address = aliases[0].address;
        let size = match aliases[0].size {
            0 => {
                binary.section_at(address).map_or(0, |section| section.range().end.min(next_start) - address)
            }
            size => size,
        };
        aliases.iter_mut().filter(|alias| alias.size == 0).for_each(|alias| alias.size = size);
        next_start = address;
    }
}
