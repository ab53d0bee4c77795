//! Terminators.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, types};

use super::{ClifValues, Translator, UNREACHABLE, block_arguments};
use crate::flow::{Edge, Terminator, Type, Value};

/// A block and its arguments.
type Destination = (ir::Block, ClifValues);

/// Fewer cases than this are compared one by one.
const SMALLEST_TABLE: usize = 4;
/// A jump table may have this many entries for each case.
const TABLE_SPARSENESS: u64 = 8;

impl Translator<'_> {
    pub(super) fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) => {
                let arguments = self.values(&edge.arguments);
                if self.takes_any_state(edge.block) {
                    self.jump(self.blocks[edge.block.as_u32() as usize], &arguments);
                } else if let Some(here) = self.cursor.current_block() {
                    self.arrive(here, edge, arguments);
                }
            }
            Terminator::Branch(condition, edges) => {
                let condition = self.value(*condition);
                let [then, otherwise] = edges.each_ref().map(|edge| self.destination(edge));
                // Cranelift places the second target next. That should be the first, unless it leaves a loop.
                if self.loop_depths[edges[0].block] < self.loop_depths[edges[1].block] {
                    self.branch(condition, &then, &otherwise);
                } else {
                    let opposite = self.opposite(condition);
                    self.branch(opposite, &otherwise, &then);
                }
            }
            Terminator::Switch { value, keys, edges } => self.switch(*value, keys, edges),
            Terminator::Return(values) => {
                let values = self.values(values);
                self.unlink_entry();
                self.cursor.ins().return_(&values);
            }
            Terminator::Throw(value) => self.throw(*value),
            Terminator::Unreachable => _ = self.cursor.ins().trap(UNREACHABLE),
        }
        let here = self.block;
        terminator
            .edges()
            .filter(|edge| edge.block <= here)
            .for_each(|edge| self.complete_arrivals(edge.block));
    }

    fn opposite(&mut self, condition: ir::Value) -> ir::Value {
        let dfg = &self.cursor.func.dfg;
        match dfg.value_def(condition).inst().map(|instruction| dfg.insts[instruction]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.cursor.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.cursor.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.cursor.ins().icmp_imm_s(IntCC::Equal, condition, 0),
        }
    }

    /// Where one of several edges leads: to its block, or to one that first moves references.
    fn destination(&mut self, edge: &Edge) -> Destination {
        let arguments = self.values(&edge.arguments);
        if self.takes_any_state(edge.block) {
            return (self.blocks[edge.block.as_u32() as usize], arguments);
        }
        let between = self.new_block(self.function.blocks[edge.block].cold);
        self.arrive(between, edge, arguments);
        (between, ClifValues::new())
    }

    pub(super) fn branch(&mut self, condition: ir::Value, then: &Destination, otherwise: &Destination) {
        let (first, second) = (block_arguments(&then.1), block_arguments(&otherwise.1));
        self.cursor.ins().brif(condition, then.0, &first, otherwise.0, &second);
    }

    fn switch(&mut self, value: Value, keys: &[u64], edges: &[Edge]) {
        let mut key = self.value(value);
        if self.function.values[value] != Type::I64 {
            key = self.cursor.ins().uextend(types::I64, key);
        }
        let mut destinations: Vec<_> = edges.iter().map(|edge| self.destination(edge)).collect();
        let Some(default) = destinations.pop() else { return };
        let mut cases: Vec<_> = keys.iter().copied().zip(destinations).collect();
        cases.sort_by_key(|&(key, _)| key);
        self.search(key, &cases, &default);
    }

    /// Halves the sorted cases until they are few or dense.
    fn search(&mut self, key: ir::Value, cases: &[(u64, Destination)], default: &Destination) {
        let (Some((low, first)), Some((high, _))) = (cases.first(), cases.last()) else {
            return self.jump(default.0, &default.1);
        };
        if cases.len() < SMALLEST_TABLE {
            let matches = self.cursor.ins().icmp_imm_s(IntCC::Equal, key, *low as i64);
            let next = self.new_block(false);
            self.branch(matches, first, &(next, ClifValues::new()));
            self.cursor.goto_bottom(next);
            self.search(key, &cases[1..], default);
        } else if high - low < cases.len() as u64 * TABLE_SPARSENESS {
            self.table(key, *low, high - low + 1, cases, default);
        } else {
            let (below, above) = cases.split_at(cases.len() / 2);
            let is_below = self.cursor.ins().icmp_imm_s(IntCC::UnsignedLessThan, key, above[0].0 as i64);
            let halves = [below, above].map(|half| (half, (self.new_block(false), ClifValues::new())));
            self.branch(is_below, &halves[0].1, &halves[1].1);
            for (half, (block, _)) in halves {
                self.cursor.goto_bottom(block);
                self.search(key, half, default);
            }
        }
    }

    fn table(
        &mut self,
        key: ir::Value,
        low: u64,
        length: u64,
        cases: &[(u64, Destination)],
        default: &Destination,
    ) {
        let index = self.cursor.ins().iadd_imm_s(key, low.wrapping_neg() as i64);
        // `br_table` checks a 32-bit index itself, which is enough if neither the key nor a case is wider.
        let dfg = &self.cursor.func.dfg;
        let is_narrow =
            dfg.value_def(key).inst().is_some_and(|it| dfg.insts[it].opcode() == ir::Opcode::Uextend);
        if !is_narrow || low + (length - 1) > u32::MAX.into() {
            let is_inside = self.cursor.ins().icmp_imm_s(IntCC::UnsignedLessThan, index, length as i64);
            let inside = self.new_block(false);
            self.branch(is_inside, &(inside, ClifValues::new()), default);
            self.cursor.goto_bottom(inside);
        }

        let mut entries = vec![default; length as usize];
        cases.iter().for_each(|(key, destination)| entries[(key - low) as usize] = destination);
        let dfg = &mut self.cursor.func.dfg;
        let mut call = |(block, arguments): &Destination| dfg.block_call(*block, &block_arguments(arguments));
        let entries: Vec<_> = entries.into_iter().map(&mut call).collect();
        let table = ir::JumpTableData::new(call(default), &entries);
        let table = self.cursor.func.create_jump_table(table);
        let index = self.cursor.ins().ireduce(types::I32, index);
        self.cursor.ins().br_table(index, table);
    }
}
