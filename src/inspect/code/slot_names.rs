//! Which variable a stack slot or a register holds at an instruction.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::unwind::row_at;
use super::{Register, Slot, UnwindRow};
use crate::inspect::range_map::RangeMap;
use crate::inspect::trace::{Cell, Step};
use crate::inspect::{Binary, Location, Symbol, Variable};

pub(crate) struct SlotNames {
    pub variables: Vec<Variable>,
    rows: Vec<UnwindRow>,
    /// `rbp - rsp` in the body of one of our own functions, whose code and DWARF count from different ones.
    frame_size: Option<i64>,
    /// By what the offsets count from; `None` is the canonical frame address.
    stays: FxHashMap<Option<Register>, RangeMap<Stay>>,
    /// By register, and then by code: a variable, and the offset in it of the piece that is there.
    in_registers: FxHashMap<Register, RangeMap<(usize, u64)>>,
}

/// A time that a variable, or a piece of one, spends in a run of stack bytes.
struct Stay {
    code: Range<u64>,
    variable: usize,
    offset_in_variable: u64,
}

/// Keeps the order of signed offsets in a map of unsigned ranges.
fn biased(offset: i64) -> u64 {
    offset as u64 ^ (1 << 63)
}

impl SlotNames {
    pub fn of(binary: &Binary, function: &Symbol) -> SlotNames {
        let variables = binary.variables(function);
        let mut stays: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut in_registers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, variable) in variables.iter().enumerate() {
            for entry in &variable.locations {
                for (part, offset_in_variable, size) in entry.location.parts() {
                    let (base, start) = match part {
                        Location::Memory(slot) => (Some(slot.register), biased(slot.offset)),
                        Location::Frame(offset) => (None, biased(*offset)),
                        Location::Register(register) => {
                            in_registers
                                .entry(*register)
                                .or_default()
                                .push((entry.range.clone(), (index, offset_in_variable)));
                            continue;
                        }
                        _ => continue,
                    };
                    let bytes = start..start.saturating_add(size.or(variable.size).unwrap_or(1));
                    stays.entry(base).or_default().push((
                        bytes,
                        Stay { code: entry.range.clone(), variable: index, offset_in_variable },
                    ));
                }
            }
        }
        let parts = if stays.contains_key(&None) { binary.function_ranges(function) } else { Vec::new() };
        let mut rows: Vec<_> = parts.into_iter().flat_map(|range| binary.unwind_rows(range)).collect();
        rows.sort_by_key(|row| row.range.start);
        let frame_size =
            binary.frame_records(function.range()).next().map(|(_, frames)| frames.frame_size.into());
        SlotNames { variables, rows, frame_size, stays: indexed(stays), in_registers: indexed(in_registers) }
    }

    pub fn variable_in_register(&self, register: Register, address: u64) -> Option<(&Variable, u64)> {
        let (variable, offset) = self.in_registers.get(&register)?.at(address).map(|entry| entry.1).min()?;
        Some((&self.variables[variable], offset))
    }

    /// The variable in `slot` when the instruction at `address` starts, and the slot's offset in it.
    pub fn variable_in(&self, slot: Slot, address: u64) -> Option<(&Variable, u64)> {
        let slot = match self.frame_size {
            Some(size) if slot.register == Register::RSP => {
                Slot { register: Register::RBP, ..slot.plus(-size) }
            }
            _ => slot,
        };
        let frame = row_at(&self.rows, address)
            .and_then(|row| row.frame_address)
            .filter(|frame| frame.register == slot.register);
        let from_frame =
            frame.and_then(|frame| self.find(None, slot.offset.wrapping_sub(frame.offset), address));
        from_frame.or_else(|| self.find(Some(slot.register), slot.offset, address))
    }

    /// Like [`SlotNames::variable_in`], before a step of a trace.
    pub fn variable_in_cell(&self, step: &Step, cell: Cell) -> Option<(&Variable, u64)> {
        let address = step.instruction.ip();
        match cell {
            Cell::Register(register) => self.variable_in_register(register, address),
            Cell::Stack(offset) => {
                let from =
                    |base| self.find(Some(base), offset.wrapping_sub(step.frame_offset(base)?), address);
                self.find(None, offset, address)
                    .or_else(|| from(Register::RSP))
                    .or_else(|| from(Register::RBP))
            }
        }
    }

    /// Like [`SlotNames::variable_in`], for an offset from `base` or from the canonical frame address.
    fn find(&self, base: Option<Register>, offset: i64, address: u64) -> Option<(&Variable, u64)> {
        let here = self.stays.get(&base)?.at(biased(offset)).filter(|(_, stay)| stay.code.contains(&address));
        // An inlined function's parameter may share the slot of the caller's variable; the caller's comes first.
        let (bytes, stay) = here.min_by_key(|(_, stay)| stay.variable)?;
        Some((
            &self.variables[stay.variable],
            stay.offset_in_variable.wrapping_add(biased(offset) - bytes.start),
        ))
    }
}

fn indexed<K: Eq + std::hash::Hash, T>(
    lists: FxHashMap<K, Vec<(Range<u64>, T)>>,
) -> FxHashMap<K, RangeMap<T>> {
    lists.into_iter().map(|(key, list)| (key, list.into_iter().collect())).collect()
}
