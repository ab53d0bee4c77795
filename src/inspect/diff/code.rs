//! Compares and aligns the instructions of two functions.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use iced_x86::OpKind;
use similar::{Algorithm, DiffTag};
use smallvec::SmallVec;

use super::Change;
use super::meaning::{Meaning, hash};
use crate::inspect::code::Decoded;
use crate::inspect::code::flow::{Flow, direct_target, is_padding};
use crate::inspect::{Binary, Instruction, Symbol, SymbolKind, Syntax};

/// After this long, alignment settles for a coarser answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// An instruction without its addresses.
#[derive(PartialEq)]
struct Step {
    /// A hash of the operation, the registers and the constants.
    form: u64,
    refers_to: SmallVec<[Meaning; 1]>,
    /// The steps that it may jump to: one for a branch, and for a switch one for each case.
    jumps_to: SmallVec<[(i64, usize); 1]>,
}

/// One line of a side-by-side listing.
#[derive(Clone, Debug)]
pub struct AlignedRow {
    pub old: Option<Instruction>,
    pub new: Option<Instruction>,
    pub differs: bool,
}

impl AlignedRow {
    pub fn change(&self) -> Option<Change> {
        self.differs.then(|| Change::between(self.old.is_some(), self.new.is_some()))
    }
}

pub(super) fn summary(binary: &Binary, function: &Symbol) -> impl PartialEq + use<> {
    steps(binary, function).1
}

pub(super) fn fingerprint(binary: &Binary, function: &Symbol) -> u64 {
    hash(steps(binary, function).1.iter().map(|step| step.form).collect::<Vec<_>>())
}

/// The instructions of two functions side by side, without padding. Either may be absent.
pub fn align(builds: [(&Binary, Option<&Symbol>); 2], syntax: Syntax) -> Vec<AlignedRow> {
    let [(old_text, old), (new_text, new)] = builds.map(|(binary, function)| {
        let Some(function) = function else { return (Vec::new(), Vec::new()) };
        let (addresses, steps) = steps(binary, function);
        let mut text = binary.disassemble(function, syntax);
        text.retain(|instruction| addresses.binary_search(&instruction.address).is_ok());
        (text, steps)
    });
    let [old_forms, new_forms] =
        [&old, &new].map(|steps| steps.iter().map(|step| step.form).collect::<Vec<_>>());
    let operations = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        &old_forms,
        &new_forms,
        Some(Instant::now() + PATIENCE),
    );
    let mut pairs: Vec<(Option<usize>, Option<usize>)> = Vec::new();
    let (mut next_old, mut next_new) = (0.., 0..);
    // For each old step, the runs of new steps that a jump to it may now lead to.
    let mut became = Vec::with_capacity(old.len());
    for operation in operations {
        let (tag, removed, added) = operation.as_tag_tuple();
        let start = next_new.start;
        for offset in 0..removed.len().max(added.len()) {
            let take = |next: &mut std::ops::RangeFrom<usize>, count: usize| {
                if offset < count { next.next() } else { None }
            };
            let after_insertion =
                pairs.iter().rev().take_while(|pair| offset < removed.len() && pair.0.is_none()).count();
            let own = if tag == DiffTag::Equal { start + offset } else { start };
            became.extend(
                (offset < removed.len()).then(|| own - after_insertion.min(own)..=own.max(next_new.start)),
            );
            pairs.push((take(&mut next_old, removed.len()), take(&mut next_new, added.len())));
        }
    }
    let is_same = |(old, new): (&Step, &Step)| {
        let lands_alike = |(old, new): (&(i64, usize), &(i64, usize))| {
            old.0 == new.0 && became.get(old.1).is_some_and(|it| it.contains(&new.1))
        };
        (old.form, &old.refers_to, old.jumps_to.len()) == (new.form, &new.refers_to, new.jumps_to.len())
            && old.jumps_to.iter().zip(&new.jumps_to).all(lands_alike)
    };
    let row = |(left, right): (Option<usize>, Option<usize>)| AlignedRow {
        old: left.and_then(|index| old_text.get(index).cloned()),
        new: right.and_then(|index| new_text.get(index).cloned()),
        differs: !left.zip(right).map(|(left, right)| (&old[left], &new[right])).is_some_and(is_same),
    };
    pairs.into_iter().map(row).collect()
}

/// The addresses of a function's own instructions, and their steps.
fn steps(binary: &Binary, function: &Symbol) -> (Vec<u64>, Vec<Step>) {
    let instructions: Vec<Decoded> = binary.decode(function.range()).filter(|it| !is_padding(it)).collect();
    let addresses: Vec<u64> = instructions.iter().map(Decoded::ip).collect();
    let index_of = |target: u64| {
        function.range().contains(&target).then(|| addresses.partition_point(|&it| it < target))
    };
    let mentioned: BTreeSet<u64> =
        instructions.iter().flat_map(|it| binary.mentions(it)).map(|it| it.address).collect();
    let is_in_use = |global: &Symbol| mentioned.range(global.range()).next().is_some();
    let mut steps: Vec<Step> =
        instructions.iter().map(|instruction| step(binary, instruction, index_of, is_in_use)).collect();
    // A jump table is data, but which case goes where is part of the code.
    if instructions.iter().any(|instruction| binary.flow_of(instruction) == Flow::IndirectJump) {
        let cfg = binary.cfg(function);
        for edge in cfg.edges.iter().filter(|edge| !edge.cases.is_empty()) {
            let (jump, target) =
                (index_of(cfg.blocks[edge.from].range().end - 1), index_of(cfg.blocks[edge.to].address));
            if let Some((step, target)) =
                jump.and_then(|after| steps.get_mut(after.checked_sub(1)?)).zip(target)
            {
                step.jumps_to.extend(edge.cases.iter().map(|&case| (case, target)));
            }
        }
        steps.iter_mut().for_each(|step| step.jumps_to.sort_unstable());
    }
    (addresses, steps)
}

fn step(
    binary: &Binary,
    instruction: &Decoded,
    index_of: impl Fn(u64) -> Option<usize>,
    is_in_use: impl Fn(&Symbol) -> bool,
) -> Step {
    let mut step = Step { form: 0, refers_to: SmallVec::new(), jumps_to: SmallVec::new() };
    let mut refer = |address: u64, size: usize| match index_of(address) {
        Some(index) => step.jumps_to.push((0, index)),
        None => step.refers_to.push(Meaning::of(binary, address, size, &is_in_use)),
    };
    direct_target(instruction).into_iter().for_each(|target| refer(target, 0));
    let mut symbolic = [false; 5];
    for mention in binary.mentions(instruction) {
        let is_whole_operand = instruction.op_kind(mention.operand) == OpKind::Memory
            && instruction.memory_index() == iced_x86::Register::None;
        refer(mention.address, if is_whole_operand { instruction.memory_size().size() } else { 0 });
        symbolic[mention.operand as usize] = true;
    }
    // An object has no thread block yet, so there the variable's own address stands in for its offset.
    let is_thread_local = instruction.segment_prefix() == iced_x86::Register::FS
        && !binary.kind().is_linked()
        && binary
            .global_at(instruction.memory_displacement64())
            .is_some_and(|it| it.kind == SymbolKind::ThreadLocal);
    for operand in
        (0..instruction.op_count()).filter(|&it| is_thread_local && instruction.op_kind(it) == OpKind::Memory)
    {
        refer(instruction.memory_displacement64(), 0);
        symbolic[operand as usize] = true;
    }
    let operand = |index: u32| {
        let number = |number: u64| if symbolic[index as usize] { None } else { Some(number) };
        match instruction.op_kind(index) {
            OpKind::Register => (0, instruction.op_register(index) as u64, None),
            OpKind::Memory => {
                let registers =
                    (instruction.memory_segment(), instruction.memory_base(), instruction.memory_index());
                (
                    1,
                    hash((registers, instruction.memory_index_scale(), instruction.memory_size())),
                    number(instruction.memory_displacement64()),
                )
            }
            _ => (2, 0, instruction.try_immediate(index).ok().and_then(number)),
        }
    };
    let prefixes =
        (instruction.has_lock_prefix(), instruction.has_rep_prefix(), instruction.has_repne_prefix());
    let masking = (instruction.op_mask(), instruction.zeroing_masking(), instruction.rounding_control());
    step.form = (0..instruction.op_count())
        .fold(hash((instruction.mnemonic(), prefixes, masking)), |form, index| hash((form, operand(index))));
    step
}
