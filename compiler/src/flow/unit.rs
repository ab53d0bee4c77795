//! A unit: everything that goes into one object file.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::{
    Builder, Convention, DebugType, DebugTypeData, File, Function, Name, Position, SourceFile, Type, entity,
};

/// One module's code and data.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The module's qualified name.
    pub module: String,
    /// The directory that relative paths in `files` start from. May be empty.
    pub directory: String,
    /// The first file is the module's own. Templates, macros and inlined bodies bring others.
    pub files: PrimaryMap<File, SourceFile>,
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    pub types: PrimaryMap<DebugType, DebugTypeData>,
    by_name: FxHashMap<String, Symbol>,
}

entity!(
    /// A link symbol, defined in this unit or elsewhere.
    Symbol,
    "symbol"
);

#[derive(Clone, Debug)]
pub struct SymbolData {
    /// Any text without NUL or `@`, such as `geo.Point.move(int64,int64)`.
    pub name: String,
    pub linkage: Linkage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Defined elsewhere, in Tart or in C. Every symbol starts so.
    Imported,
    Exported,
    Local,
    /// Defined alike by any number of units; the linker keeps one copy, with its root tables.
    Comdat,
    /// A stub, which a `Comdat` or `Exported` definition elsewhere overrides. Never inlined.
    Weak,
    /// Defined elsewhere. This unit has a copy for the optimiser to inline or read, and never emits it.
    InlineOnly,
}

/// The bytes of a global, a static object, a type descriptor or a table.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Eight bytes of [`Contents`] that the linker fills with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub offset: u32,
    pub target: Symbol,
    pub addend: i32,
}

impl Contents {
    /// Appends the address of `target`, or null.
    pub fn push_pointer(&mut self, target: impl Into<Option<Symbol>>) {
        if let Some(target) = target.into() {
            self.pointers.push(Pointer { offset: self.bytes.len() as u32, target, addend: 0 });
        }
        self.push_word(0);
    }

    pub fn push_word(&mut self, word: u64) {
        self.bytes.extend(word.to_le_bytes());
    }

    pub fn append(&mut self, other: Contents) {
        let start = self.bytes.len() as u32;
        self.bytes.extend(other.bytes);
        self.pointers
            .extend(other.pointers.into_iter().map(|it| Pointer { offset: start + it.offset, ..it }));
    }
}

/// The definition of a symbol that is not a function.
#[derive(Clone, Debug)]
pub struct Data {
    pub symbol: Symbol,
    pub contents: Contents,
    pub align: u32,
    /// The optimiser folds loads from data that is not writable. Tart runs on one thread, so a
    /// thread-local variable is plain writable data.
    pub writable: bool,
    /// Offsets of the words that may come to refer to the heap. They are static roots.
    pub references: Vec<u32>,
    pub global: Option<Global>,
}

impl Data {
    /// Read-only data, aligned to a word, that no debugger is told about.
    pub fn constant(symbol: Symbol, contents: Contents) -> Self {
        Self { symbol, contents, align: 8, writable: false, references: Vec::new(), global: None }
    }
}

/// What a debugger knows of a global variable.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: Name,
    pub ty: DebugType,
    pub position: Position,
}

impl Unit {
    pub fn new(module: impl Into<String>) -> Self {
        Self { module: module.into(), ..Self::default() }
    }

    /// The symbol of this name, which is imported until it is defined.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(symbol) = self.find_symbol(name) {
            return symbol;
        }
        let symbol = self.symbols.push(SymbolData { name: name.to_owned(), linkage: Linkage::Imported });
        self.by_name.insert(name.to_owned(), symbol);
        symbol
    }

    pub fn find_symbol(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn define_function(&mut self, linkage: Linkage, function: Function) {
        self.symbols[function.symbol].linkage = linkage;
        self.functions.push(function);
    }

    pub fn define_data(&mut self, linkage: Linkage, data: Data) {
        self.symbols[data.symbol].linkage = linkage;
        self.data.push(data);
    }

    /// Defines `entry` as a function that C can call, and that passes its arguments on to `target`.
    pub fn define_c_entry(
        &mut self,
        linkage: Linkage,
        entry: Symbol,
        target: Symbol,
        parameters: &[Type],
        results: &[Type],
    ) {
        let name = Name::plain(&self.symbols[entry].name);
        let mut builder = Builder::new(entry, name, Position::NONE, parameters, results);
        builder.function.convention = Convention::C;
        let values = builder.call(target, &builder.parameters(), results);
        builder.return_(&values);
        self.define_function(linkage, builder.finish());
    }
}
