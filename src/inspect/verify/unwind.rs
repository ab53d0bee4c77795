//! Follows the stack pointer through the code, and compares it with the unwind rules and with the frame
//! sizes in root tables.

use iced_x86::Mnemonic;
use rayon::prelude::*;

use super::{Check, Finding, Severity};
use crate::inspect::cancellation::is_wanted;
use crate::inspect::code::unwind::row_at;
use crate::inspect::roots::{RootFormat, Safepoint};
use crate::inspect::trace::{Step, Trace};
use crate::inspect::{Binary, Register, Slot, Symbol};

pub(super) fn check(binary: &Binary) -> Vec<Finding> {
    binary.prepare_root_tables();
    binary
        .whole_functions()
        .into_par_iter()
        .filter(|_| is_wanted())
        .flat_map_iter(|function| check_function(binary, function))
        .collect()
}

fn check_function(binary: &Binary, function: &Symbol) -> Vec<Finding> {
    let trace = Trace::of(binary, function);
    let safepoints = binary.recorded_safepoints(function.range());
    let sizes = safepoints.iter().filter_map(|safepoint| frame_size_fault(&trace, safepoint));
    let findings = rule_faults(binary, function, &trace).into_iter().chain(sizes);
    findings.map(|finding| excuse_crash(binary, function, &trace, finding).within(function)).collect()
}

/// Assembly that gives up calls a crash handler and then traps, and nobody keeps its tables right for that.
pub(super) fn excuse_crash(binary: &Binary, function: &Symbol, trace: &Trace, finding: Finding) -> Finding {
    let call = finding.address.and_then(|address| trace.step_containing(address));
    let after = call.map(|index| &trace.steps[index]).filter(|step| step.is_call());
    let next = after.and_then(|call| binary.decode(call.instruction.next_ip()..function.range().end).next());
    let traps =
        next.is_some_and(|next| matches!(next.mnemonic(), Mnemonic::Int | Mnemonic::Int3 | Mnemonic::Ud2));
    if traps && is_hand_written(binary, function) {
        Finding { severity: Severity::Warning, ..finding }
    } else {
        finding
    }
}

/// An instruction's rule for the caller's frame, and where the code has that frame.
#[derive(Clone, Copy)]
struct Comparison {
    step: usize,
    rule: Slot,
    actual: Slot,
}

impl Comparison {
    fn at(trace: &Trace, index: usize) -> Option<Self> {
        let step = Some(&trace.steps[index]).filter(|step| trace.is_followed(step.block))?;
        let rule =
            row_at(&trace.rows, step.instruction.ip()).filter(|row| !row.is_outermost)?.frame_address?;
        let actual = Slot { register: rule.register, offset: -step.frame_offset(rule.register)? };
        Some(Self { step: index, rule, actual })
    }

    fn error(self) -> i64 {
        self.rule.offset.wrapping_sub(self.actual.offset)
    }

    /// Whether a rule that starts here is what goes wrong. Otherwise the code moved the stack with no rule to say so.
    fn has_a_wrong_rule(self, trace: &Trace) -> bool {
        let mut earlier = trace.predecessors(self.step).filter_map(|index| Self::at(trace, index));
        !earlier.any(|before| before.rule == self.rule || before.error() != 0)
    }
}

fn rule_faults(binary: &Binary, function: &Symbol, trace: &Trace) -> Vec<Finding> {
    let comparisons =
        (trace.leading_padding()..trace.steps.len()).filter_map(|index| Comparison::at(trace, index));
    let mismatches: Vec<Comparison> = comparisons.filter(|it| it.error() != 0).collect();
    let step_of = |comparison: &Comparison| &trace.steps[comparison.step];
    // One wrong rule shows at every instruction until the next rule, so each size of error is told once,
    // and again at each run of instructions that has a call.
    let mut chosen: Vec<Comparison> = Vec::new();
    for run in mismatches.chunk_by(|a, b| step_of(a).instruction.next_ip() == step_of(b).instruction.ip()) {
        let call = run.iter().find(|mismatch| step_of(mismatch).is_call());
        if call.is_some() || !chosen.iter().any(|earlier| earlier.error() == run[0].error()) {
            chosen.push(*call.unwrap_or(&run[0]));
        }
    }
    let finding = |mismatch: Comparison| {
        let (step, Comparison { rule, actual, .. }) = (step_of(&mismatch), mismatch);
        let consequence = if step.is_call() {
            "an exception, a backtrace or a debugger will unwind wrongly through this call"
        } else {
            "a profiler or a debugger that stops here will unwind wrongly"
        };
        // A new thread pops more than its creator pushed.
        let has_left_stack =
            abandons_frame(trace, step) || (actual.register == Register::RSP && actual.offset <= 0);
        // Rules need only be right at calls, and compilers that settle for that leave some out.
        let is_defect = !has_left_stack
            && (step.is_call() || (mismatch.has_a_wrong_rule(trace) && !is_hand_written(binary, function)));
        let message = format!(
            "the unwind rule puts the caller's frame at {rule}, but the code has it at {actual}; {consequence}"
        );
        Check::Unwind.finding(Severity::error_if(is_defect), Some(step.instruction.ip()), message)
    };
    chosen.into_iter().map(finding).collect()
}

/// People who write assembly give rules for the places where they expect to be unwound, not for each instruction.
fn is_hand_written(binary: &Binary, function: &Symbol) -> bool {
    let units = binary.debug().units_covering(function.range());
    let in_go = binary.go_module().and_then(|module| module.function_at(binary, function.address));
    in_go.is_some_and(|function| function.is_assembly())
        || units.iter().any(|unit| unit.language() == Some(gimli::DW_LANG_Mips_Assembler))
}

/// Whether the code goes on to another stack, as a runtime does to raise an exception. It never returns to its caller.
fn abandons_frame(trace: &Trace, step: &Step) -> bool {
    let instructions = around(trace, step).1.iter().map(|other| other.instruction);
    let mut loads = instructions.filter(|instruction| instruction.mnemonic() == Mnemonic::Mov);
    loads.any(|load| {
        load.op0_register() == iced_x86::Register::RSP && load.op1_kind() == iced_x86::OpKind::Memory
    })
}

/// The steps of its block before `step`, and those from it on.
fn around<'a>(trace: &'a Trace, step: &Step) -> (&'a [Step], &'a [Step]) {
    let block = &trace.steps[trace.blocks[step.block].clone()];
    block.split_at(block.partition_point(|other| other.instruction.ip() < step.instruction.ip()))
}

fn frame_size_fault(trace: &Trace, safepoint: &Safepoint) -> Option<Finding> {
    let step = &trace.steps[trace.step_containing(safepoint.call_address())?];
    let (recorded, actual) = (safepoint.frame_size? as i64, -step.frame_offset(Register::RSP)?);
    // LLVM's size leaves out the arguments that a call pushes.
    let pushes_argument = |other: &Step| {
        other.instruction.mnemonic() == Mnemonic::Push
            && other.frame_offset(Register::RSP).is_some_and(|top| top <= -recorded)
    };
    let has_pushed = || {
        safepoint.format == RootFormat::Llvm
            && recorded < actual
            && around(trace, step).0.iter().any(pushes_argument)
    };
    let is_wrong = recorded != actual && !has_pushed() && step.is_call() && trace.is_followed(step.block);
    is_wrong.then(|| {
        let message = format!("the root table gives this call a frame of {recorded} bytes, but the code has made one of {actual}; the collector will look for the caller's frame in the wrong place");
        Check::Unwind.finding(Severity::Error, Some(step.instruction.ip()), message)
    })
}
