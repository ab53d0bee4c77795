//! What one instruction does to registers and stack slots, in the terms that following a value needs.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, OpKind};
use smallvec::SmallVec;

use super::{Cell, Step};
use crate::inspect::code::flow::{is_read, is_write};
use crate::inspect::{Register, Slot};

#[derive(Default)]
pub(crate) struct Effect {
    /// Whole words moved unchanged, each as where to and where from.
    pub copies: SmallVec<[(Cell, Cell); 2]>,
    /// Cells that get a new value.
    pub writes: SmallVec<[Cell; 4]>,
    /// Cells whose value matters to the result, other than by being copied.
    pub reads: SmallVec<[Cell; 4]>,
    /// The register through which memory outside the frame is reached.
    pub dereferenced: Option<Register>,
    /// A stack slot whose address is taken, after which anything may write it.
    pub escapes: Option<i64>,
}

impl Effect {
    /// Where the value that is in `cell` afterwards was before. `None` if the instruction makes it.
    pub fn source_of(&self, cell: Cell) -> Option<Cell> {
        let copied = self.copies.iter().find(|(to, _)| *to == cell).map(|(_, from)| *from);
        copied.or((!self.writes.contains(&cell)).then_some(cell))
    }
}

pub(crate) struct Effects(InstructionInfoFactory);

impl Default for Effects {
    fn default() -> Self {
        Effects(InstructionInfoFactory::new())
    }
}

/// DWARF's number for `xmm0`. A vector register is followed as its low word, and its high word 16 further on.
const FIRST_VECTOR: u16 = 17;

fn cells_of(register: iced_x86::Register) -> SmallVec<[Cell; 2]> {
    let lanes = (register.is_vector_register() && register.number() < 16)
        .then(|| [0, 16].map(|lane| Register(FIRST_VECTOR + lane + register.number() as u16)));
    Register::containing(register)
        .into_iter()
        .chain(lanes.into_iter().flatten())
        .map(Cell::Register)
        .collect()
}

impl Effects {
    pub fn of(&mut self, step: &Step) -> Effect {
        let instruction = &step.instruction;
        let mut effect = Effect::default();
        let on_stack = Slot::of(instruction)
            .and_then(|slot| Some(step.frame_offset(slot.register)?.wrapping_add(slot.offset)));
        let top = step.frame_offset(Register::RSP);
        let word = |operand: u32| match instruction.op_kind(operand) {
            OpKind::Register if instruction.op_register(operand).size() >= 8 => {
                cells_of(instruction.op_register(operand))
            }
            OpKind::Memory if instruction.memory_size().size() >= 8 => {
                on_stack.into_iter().flat_map(|at| [at, at.wrapping_add(8)]).map(Cell::Stack).collect()
            }
            _ => SmallVec::new(),
        };
        let pairs = |to: u32, from: u32, lanes: usize| word(to).into_iter().zip(word(from)).take(lanes);
        match instruction.mnemonic() {
            Mnemonic::Nop => return effect,
            Mnemonic::Mov | Mnemonic::Movq => effect.copies.extend(pairs(0, 1, 1)),
            Mnemonic::Movaps | Mnemonic::Movups | Mnemonic::Movdqa | Mnemonic::Movdqu => {
                effect.copies.extend(pairs(0, 1, 2))
            }
            Mnemonic::Xchg => effect.copies.extend(pairs(0, 1, 1).chain(pairs(1, 0, 1))),
            Mnemonic::Push => {
                effect.copies.extend(top.map(|top| Cell::Stack(top - 8)).zip(word(0).first().copied()))
            }
            Mnemonic::Pop => effect.copies.extend(word(0).first().copied().zip(top.map(Cell::Stack))),
            Mnemonic::Lea => {
                effect.escapes = on_stack.filter(|_| instruction.op0_register() != iced_x86::Register::RSP)
            }
            _ => {}
        }
        let info = self.0.info(instruction);
        for used in info.used_registers() {
            // A part of a register cannot carry a reference, but writing one ruins it.
            let is_whole = used.register().size() >= 8;
            effect
                .reads
                .extend(cells_of(used.register()).into_iter().filter(|_| is_read(used.access()) && is_whole));
            effect.writes.extend(cells_of(used.register()).into_iter().filter(|_| is_write(used.access())));
        }
        for used in info.used_memory().iter().filter(|used| used.access() != OpAccess::NoMemAccess) {
            let base = Register::containing(used.base());
            let Some(start) = base
                .and_then(|base| step.frame_offset(base))
                .filter(|_| used.index() == iced_x86::Register::None)
            else {
                effect.dereferenced = effect.dereferenced.or(base.filter(|&base| base != Register::RSP));
                continue;
            };
            let (start, size) = (
                start.wrapping_add(used.displacement() as i64),
                used.memory_size().size().clamp(1, 64) as i64,
            );
            let words = (start.div_euclid(8)..=start.saturating_add(size - 1).div_euclid(8))
                .map(|index| Cell::Stack(index * 8));
            effect.reads.extend(words.clone().filter(|_| is_read(used.access()) && size >= 8));
            effect.writes.extend(words.filter(|_| is_write(used.access())));
        }
        if instruction.mnemonic() == Mnemonic::Call {
            let lost = (0..FIRST_VECTOR + 32).map(Register).filter(|register| !register.is_callee_saved());
            effect.writes.extend(lost.map(Cell::Register));
        }
        let Effect { copies, reads, writes, dereferenced, .. } = &mut effect;
        reads.retain(|cell| {
            !copies.iter().any(|(_, from)| from == cell) || dereferenced.map(Cell::Register) == Some(*cell)
        });
        writes.retain(|cell| !copies.iter().any(|(to, _)| to == cell));
        effect
    }
}
