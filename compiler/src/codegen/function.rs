//! Compiles one function, and works out all that its object file will say about it.

use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget};
use cranelift_entity::SecondaryMap;
use gimli::write::FrameDescriptionEntry;
use object::elf;

use super::imports::Imports;
use super::translate::{Translation, translate};
use super::{Error, Options, frames, stages, unwind};
use crate::flow::listing::Listing;
use crate::flow::{Base, Block, Function, Op, Position, Slot, Symbol, Terminator, Unit};

/// On more optimised instructions than this, the usual register allocator can take quadratic time.
const HUGE_FUNCTION: usize = 40_000;

/// What all functions of a unit share.
pub struct Target<'a> {
    pub unit: &'a Unit,
    pub imports: Imports,
    pub options: Options,
    pub isa: OwnedTargetIsa,
    /// For a function past [`HUGE_FUNCTION`].
    linear_isa: OwnedTargetIsa,
}

pub struct Compiled {
    /// Without its blocks.
    pub function: Function,
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Where the code of each position starts, in order.
    pub positions: Vec<(u32, Position)>,
    /// Where the parameters have all been stored.
    pub body_start: u32,
    /// From `rbp`. A slot that no instruction uses has none.
    pub slot_offsets: SecondaryMap<Slot, Option<i32>>,
    /// The calls across which a promoted variable is kept in the frame.
    pub saved: Vec<Saved>,
    pub unwind: FrameDescriptionEntry,
    pub frames_record: Vec<u8>,
    pub flow_record: Vec<u8>,
}

pub struct Relocation {
    pub offset: u32,
    pub kind: elf::RelocationType,
    pub target: Symbol,
    pub addend: i64,
}

pub struct Saved {
    pub slot: Slot,
    pub code: Range<u32>,
    /// From `rbp`.
    pub offset: i32,
}

/// Machine code, and the flow instructions that it came from. Those are numbered through the function.
pub struct Machine<'a> {
    pub code: &'a CompiledCode,
    pub translation: &'a Translation,
    /// Sorted ranges of code, each with the number of its instruction.
    pub ranges: Vec<(Range<u32>, usize)>,
}

impl Machine<'_> {
    /// The last range that starts at or before `offset`.
    pub fn range_at(&self, offset: u32) -> Option<&(Range<u32>, usize)> {
        self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= offset)].last()
    }

    pub fn frame_size(&self) -> u32 {
        self.code.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset)
    }

    /// From `rbp`.
    pub fn offset_of(&self, slot: cranelift_codegen::ir::StackSlot) -> i32 {
        let above_rsp = self.code.buffer.frame_layout().map_or(0, |layout| layout.stackslots[slot].offset);
        above_rsp as i32 - self.frame_size() as i32
    }
}

impl<'a> Target<'a> {
    pub fn new(unit: &'a Unit, imports: Imports, options: Options) -> Result<Self, Error> {
        let isa = |allocator| isa_for(options, allocator).map_err(|cause| Error::Target(cause.to_string()));
        Ok(Self { unit, imports, options, isa: isa("backtracking")?, linear_isa: isa("single_pass")? })
    }

    /// `stages` are the listings of the passes so far.
    pub fn compile(
        &self,
        context: &mut Context,
        mut function: Function,
        mut stages: Vec<Listing>,
    ) -> Result<Compiled, Error> {
        context.clear();
        let translation = translate(self, &mut function, &mut context.func);
        let fail = |cause: String| Error::in_function(self.unit, &function, cause);
        let (unmapped, listed) = (stages.len(), !self.options.strip);
        stages.extend(listed.then(|| function.listing(self.unit, "flow")));
        let list_clif = |name, context: &Context| {
            self.options.stages.then(|| stages::list_clif(name, self.unit, &context.func, &translation))
        };
        let ssa = list_clif("ssa", context);
        let is_huge = self.options.optimize && translation.positions.len() > HUGE_FUNCTION;
        let isa = if is_huge { &self.linear_isa } else { &self.isa };
        let outcome = context.compile(&**isa, &mut ControlPlane::default()).map(drop);
        outcome.map_err(|error| fail(format!("{:?}", error.inner)))?;
        let clif = [ssa, list_clif("optimized", context)].into_iter().flatten();
        let mut code = context.take_compiled_code().ok_or_else(|| fail("Cranelift gave no code".into()))?;
        unwind::define_frame_before_probes(&mut code);
        let code = &code;

        let located = code.buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default());
        let ranges = located.map(|it| (it.start..it.end, it.loc.bits() as usize)).collect();
        let machine = Machine { code, translation: &translation, ranges };
        let relocations = relocations(code, &context.func).map_err(fail)?;
        let mut slot_offsets = SecondaryMap::new();
        for (slot, stack_slot) in translation.slots.iter() {
            slot_offsets[slot] = stack_slot.map(|it| machine.offset_of(it));
        }
        let frames = frames::tabulate(self, &function, &machine, &slot_offsets).map_err(fail)?;
        let flow_record = if listed {
            let stages =
                stages::Stages { passes: &stages[..unmapped], flow: &stages[unmapped], clif: clif.collect() };
            stages.write(self.unit, &function, &machine, frames.code_hash, frames.root_names)
        } else {
            Ok(Vec::new())
        };
        let flow_record = flow_record.map_err(|cause| fail(cause.to_string()))?;
        let unwind =
            unwind::describe(&*self.isa, &machine, &returns(&function), function.symbol).map_err(fail)?;

        let first_of_body = parameter_stores(&function);
        let body = machine.ranges.iter().find(|&&(_, number)| number >= first_of_body);
        let position = |(range, number): &(Range<u32>, usize)| (range.start, translation.positions[*number]);
        let (frames_record, saved) = (frames.record, frames.saved);
        function.blocks = Default::default();
        Ok(Compiled {
            function,
            code: code.code_buffer().to_vec(),
            relocations,
            positions: machine.ranges.iter().map(position).collect(),
            body_start: body.map_or(0, |(range, _)| range.start),
            slot_offsets,
            saved,
            unwind,
            frames_record,
            flow_record,
        })
    }
}

fn isa_for(options: Options, register_allocator: &str) -> Result<OwnedTargetIsa, Box<dyn std::error::Error>> {
    let mut flags = settings::builder();
    flags.set("opt_level", if options.optimize { "speed" } else { "none" })?;
    flags.set("enable_verifier", if options.verify { "true" } else { "false" })?;
    flags.set("regalloc_algorithm", register_allocator)?;
    flags.set("probestack_strategy", "inline")?;
    for flag in ["is_pic", "preserve_frame_pointers", "enable_probestack"] {
        flags.enable(flag)?;
    }
    let mut isa = isa::lookup_by_name("x86_64-unknown-linux-gnu")?;
    if options.native_cpu {
        cranelift_native::infer_native_flags(&mut isa)?;
    }
    Ok(isa.finish(settings::Flags::new(flags))?)
}

fn relocations(
    code: &CompiledCode,
    clif: &cranelift_codegen::ir::Function,
) -> Result<Vec<Relocation>, String> {
    let convert = |relocation: &cranelift_codegen::FinalizedMachReloc| {
        let kind = match relocation.kind {
            Reloc::X86CallPCRel4 => elf::R_X86_64_PLT32,
            // The linker turns these loads into `lea` for every symbol of the program's own.
            Reloc::X86GOTPCRel4 => elf::R_X86_64_REX_GOTPCRELX,
            other => return Err(format!("unexpected relocation {other}")),
        };
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else {
            return Err(format!("unexpected reference to {:?}", relocation.target));
        };
        let target = Symbol::from_u32(clif.params.user_named_funcs()[name].index);
        Ok(Relocation { offset: relocation.offset, kind, target, addend: relocation.addend })
    };
    code.buffer.relocs().iter().map(convert).collect()
}

/// The numbers of the instructions that return.
fn returns(function: &Function) -> Vec<usize> {
    let mut next = 0;
    let terminators = function.blocks.values().map(|block| {
        next += block.instructions.len() + 1;
        (next - 1, &block.terminator)
    });
    terminators.filter(|(_, it)| matches!(it, Terminator::Return(_))).map(|(number, _)| number).collect()
}

/// How many instructions it takes to put every parameter into its slot.
fn parameter_stores(function: &Function) -> usize {
    let is_parameter = |slot: Slot| function.slots[slot].variable.as_ref().is_some_and(|it| it.is_parameter);
    let mut filled = Vec::new();
    let mut count = 0;
    for (index, instruction) in function.blocks[Block::ENTRY].instructions.iter().enumerate() {
        if let Op::Store { to, .. } | Op::Copy { to, .. } = instruction.op
            && matches!(to.base, Base::Slot(slot) if is_parameter(slot))
            && !filled.contains(&to)
        {
            filled.push(to);
            count = index + 1;
        }
    }
    count
}

/// The features that this machine's processor has beyond baseline x86-64, each after a `+`.
pub fn native_features() -> String {
    let flags = isa_for(Options { native_cpu: true, ..Options::default() }, "backtracking")
        .map(|isa| isa.isa_flags());
    let enabled = flags.unwrap_or_default().into_iter().filter(|flag| flag.as_bool() == Some(true));
    enabled.map(|flag| format!("+{}", flag.name.trim_start_matches("has_"))).collect()
}
