//! The tables that Go's runtime keeps about a program (Go 1.18 and later). `strip` leaves them all.

use std::ops::Range;

use memchr::memmem;

use super::Binary;
use super::elf::Bytes;

pub(crate) struct GoModule {
    /// From Go 1.20 a function's record has its first line too, and `moduledata` two more words.
    is_newer_layout: bool,
    function_count: u64,
    names: u64,
    value_tables: u64,
    function_table: u64,
    text: u64,
    /// The data and the zeroed data, each with the program that says which of its words are pointers.
    pub masks: [(Range<u64>, u64); 2],
    function_data: u64,
}

pub(crate) struct GoFunction<'a> {
    binary: &'a Binary,
    module: &'a GoModule,
    pub range: Range<u64>,
    record: u64,
}

/// The value of a table for each run of code, in address order.
pub(crate) struct PcValues(Vec<(u64, i32)>);

impl PcValues {
    pub fn at(&self, address: u64) -> Option<i32> {
        self.0.get(self.0.partition_point(|&(end, _)| end <= address)).map(|&(_, value)| value)
    }
}

impl Binary {
    pub(crate) fn go_module(&self) -> Option<&GoModule> {
        let find = || {
            let is_go = self.sections().any(|section| {
                section.name.contains(".go") && !section.name.contains(".got") || section.name == ".noptrdata"
            });
            if !self.kind().is_linked() || !(is_go || self.has_section("segment.0")) {
                return None;
            }
            let mut sections: Vec<_> = self.sections().filter(|section| section.is_loaded()).collect();
            sections.sort_by_key(|section| !section.name.ends_with(".gopclntab"));
            sections.into_iter().find_map(|section| {
                let mut marks = memmem::find_iter(self.section_data(section), b"\xff\xff\xff\0\0\x01\x08");
                marks.find_map(|at| {
                    GoModule::read(self, section.address.wrapping_add(at as u64).wrapping_sub(1))
                })
            })
        };
        self.go.get_or_init(find).as_ref()
    }
}

impl GoModule {
    fn read(binary: &Binary, header: u64) -> Option<GoModule> {
        let is_newer_layout = match binary.cursor(header).u8()? {
            0xf0 => false,
            0xf1 => true,
            _ => return None,
        };
        let field = |index: u64| binary.cursor(header.wrapping_add(8 + 8 * index)).u64();
        let table = |index| Some(header.wrapping_add(field(index)?));
        let (names, function_table) = (table(3)?, table(7)?);
        let module = find_module_data(binary, header, names)?;
        let word = |index: u64| binary.pointer_at(module.wrapping_add(8 * index));
        let later_word = |index: u64| word(index + if is_newer_layout { 2 } else { 0 });
        Some(GoModule {
            is_newer_layout,
            function_count: field(0)?.min(binary.bytes_from(function_table).len() as u64 / 8),
            names,
            value_tables: table(6)?,
            function_table,
            text: word(22)?,
            masks: [(word(26)?..word(27)?, later_word(33)?), (word(28)?..word(29)?, later_word(34)?)],
            function_data: later_word(38)?,
        })
    }

    fn function<'a>(&'a self, binary: &'a Binary, index: u64) -> Option<GoFunction<'a>> {
        let mut entry = binary.cursor(self.function_table.wrapping_add(8 * index));
        let (start, record, end) = (entry.u32()?, entry.u32()?, entry.u32()?);
        let range = self.text.wrapping_add(start.into())..self.text.wrapping_add(end.into());
        Some(GoFunction {
            binary,
            module: self,
            range,
            record: self.function_table.wrapping_add(record.into()),
        })
    }

    pub fn functions<'a>(&'a self, binary: &'a Binary) -> impl Iterator<Item = GoFunction<'a>> {
        (0..self.function_count).map_while(move |index| self.function(binary, index))
    }

    pub fn function_at<'a>(&'a self, binary: &'a Binary, address: u64) -> Option<GoFunction<'a>> {
        let entries =
            binary.bytes_from(self.function_table).as_chunks::<8>().0.get(..self.function_count as usize)?;
        let offset = address.checked_sub(self.text)?;
        let after = entries.partition_point(|entry| u64::from_le_bytes(*entry) & 0xffff_ffff <= offset);
        self.function(binary, after.checked_sub(1)? as u64)
            .filter(|function| function.range.contains(&address))
    }
}

/// `moduledata` starts with a pointer to the header and one to the names.
fn find_module_data(binary: &Binary, header: u64, names: u64) -> Option<u64> {
    let relocated =
        binary.relocated_pointers().iter().filter(|&&(_, to)| to == header).map(|&(place, _)| place);
    let needle = header.to_le_bytes();
    let stored = binary.sections().filter(|section| section.is_loaded() && section.is_writable()).flat_map(
        |section| {
            memmem::find_iter(binary.section_data(section), &needle)
                .map(|at| section.address.wrapping_add(at as u64))
        },
    );
    relocated.chain(stored).find(|&place| binary.pointer_at(place.wrapping_add(8)) == Some(names))
}

impl GoFunction<'_> {
    fn word(&self, index: u64) -> Option<u32> {
        self.binary.cursor(self.record.wrapping_add(4 * index)).u32()
    }

    /// How many words come before the lists of tables.
    fn fixed_words(&self) -> u64 {
        if self.module.is_newer_layout { 11 } else { 10 }
    }

    /// Starts at its name.
    pub fn name(&self) -> Option<Bytes> {
        let address = self.module.names.wrapping_add(self.word(1)?.into());
        let section = self.binary.section_at(address)?;
        Some(
            self.binary.objects[section.object]
                .data(section)
                .slice((address - section.address) as usize, usize::MAX),
        )
    }

    /// Its size without the padding after it, which the stack depths do not cover.
    pub fn size(&self) -> u64 {
        let covered =
            self.stack_depths().0.last().map_or(self.range.end, |&(end, _)| end.min(self.range.end));
        covered.saturating_sub(self.range.start)
    }

    /// How far `rsp` is below the return address.
    pub fn stack_depths(&self) -> PcValues {
        self.values(self.word(4))
    }

    /// Which of the function's stack maps holds.
    pub fn map_indices(&self) -> PcValues {
        const STACK_MAP_INDEX: u64 = 1;
        let has_table = self.word(7).is_some_and(|count| u64::from(count) > STACK_MAP_INDEX);
        self.values(self.word(self.fixed_words() + STACK_MAP_INDEX).filter(|_| has_table))
    }

    /// The bytes of its arguments and results. Assembly need not say.
    pub fn argument_size(&self) -> usize {
        self.word(2).and_then(|size| usize::try_from(size as i32).ok()).unwrap_or(0)
    }

    pub fn is_assembly(&self) -> bool {
        const ASSEMBLY_FLAG: u8 = 4;
        self.word(self.fixed_words() - 1).is_some_and(|word| word.to_le_bytes()[1] & ASSEMBLY_FLAG != 0)
    }

    /// The address of one of its `FUNCDATA` items.
    pub fn data(&self, index: u8) -> Option<u64> {
        let count = self.word(self.fixed_words() - 1)?.to_le_bytes()[3];
        let offset = self.word(self.fixed_words() + u64::from(self.word(7)?) + u64::from(index))?;
        (index < count && offset != u32::MAX).then(|| self.module.function_data.wrapping_add(offset.into()))
    }

    fn values(&self, table: Option<u32>) -> PcValues {
        let mut runs = Vec::new();
        let Some(table) = table.filter(|&offset| offset != 0) else { return PcValues(runs) };
        let mut input = self.binary.cursor(self.module.value_tables.wrapping_add(table.into()));
        let (mut address, mut value) = (self.range.start, -1i32);
        while let Some(zigzag) =
            input.varint().filter(|&change| (change != 0 || runs.is_empty()) && address < self.range.end)
        {
            let Some(length) = input.varint().filter(|&length| length > 0) else { break };
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            address = address.saturating_add(length);
            runs.push((address, value));
        }
        PcValues(runs)
    }
}
