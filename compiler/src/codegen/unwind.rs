//! `.eh_frame`, with rules that are right at every instruction.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::{UnwindInfo, UnwindInst};
use gimli::write::{Address, CallFrameInstruction, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{SectionId, X86_64};

use super::Error;
use super::elf::Relocatable;
use super::function::{Compiled, Machine};
use crate::flow::Symbol;

const POP_RBP: u8 = 0x5d;
const RET: u8 = 0xc3;
/// `ret` with a count of bytes to pop.
const RET_POPPING: u8 = 0xc2;

/// Where `push rbp; mov rbp, rsp` ends.
const FRAME_SET_UP: u32 = 4;

/// Cranelift goes by `rsp` until after the probes of a large frame, though they move it.
pub fn define_frame_before_probes(code: &mut CompiledCode) {
    for (offset, step) in &mut code.buffer.unwind_info {
        if matches!(step, UnwindInst::DefineNewFrame { .. }) {
            *offset = FRAME_SET_UP;
        }
    }
}

/// Adds the epilogues to the prologue, which is all that Cranelift describes. `returns` has the
/// sorted numbers of the instructions that return.
pub fn describe(
    isa: &dyn TargetIsa,
    machine: &Machine<'_>,
    returns: &[usize],
    symbol: Symbol,
) -> Result<FrameDescriptionEntry, String> {
    let Ok(Some(UnwindInfo::SystemV(prologue))) = machine.code.create_unwind_info(isa) else {
        return Err("Cranelift gave no unwind rules".into());
    };
    let mut entry = prologue.to_fde(Address::Symbol { symbol: symbol.as_u32() as usize, addend: 0 });
    let code = machine.code.code_buffer();
    for (range, _) in machine.ranges.iter().filter(|(_, number)| returns.binary_search(number).is_ok()) {
        let ret = match code[range.start as usize..range.end as usize] {
            [.., POP_RBP, RET] => range.end - 1,
            [.., POP_RBP, RET_POPPING, _, _] => range.end - 3,
            _ => continue,
        };
        entry.add_instruction(ret, CallFrameInstruction::Cfa(X86_64::RSP, 8));
        if (range.end as usize) < code.len() {
            entry.add_instruction(range.end, CallFrameInstruction::Cfa(X86_64::RBP, 16));
        }
    }
    Ok(entry)
}

pub fn write(isa: &dyn TargetIsa, functions: &[Compiled]) -> Result<(SectionId, Relocatable), Error> {
    let mut common = isa.create_systemv_cie().ok_or_else(|| Error::Target("no unwind rules".into()))?;
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    functions.iter().for_each(|function| table.add_fde(common, function.unwind.clone()));
    let mut section = EhFrame(Relocatable::default());
    table.write_eh_frame(&mut section)?;
    Ok((SectionId::EhFrame, section.0))
}
