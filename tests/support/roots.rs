//! For the tests that take a root away.

use tatin::inspect::roots::{Place, Safepoint};
use tatin::inspect::verify::{Check, Severity};
use tatin::inspect::{Binary, Register, Syntax};

/// The start of each function in whose roots `verify` finds an error.
pub fn functions_with_errors(binary: &Binary) -> Vec<u64> {
    let errors =
        binary.verify(&[Check::Roots]).into_iter().filter(|finding| finding.severity == Severity::Error);
    errors.filter_map(|error| Some(binary.function_at(error.address?)?.address)).collect()
}

/// Compilers list more than they need. A root is needed if, before anything overwrites it, the code
/// mentions it again or another safepoint lists it. This reads the text of the listing, so as to share
/// nothing with the analysis under test.
pub fn is_needed(binary: &Binary, safepoint: &Safepoint, place: Place) -> bool {
    let function = binary.function_at(safepoint.owner()).expect("a sound program");
    let (cfg, code, safepoints) =
        (binary.cfg(function), binary.disassemble(function, Syntax::Intel), binary.safepoints(function));
    // How far `rsp` is below the frame's top: by the unwind rule, or else by the table's fixed size.
    let depth = |address: u64| {
        let rule =
            binary.unwind_row_at(address).expect("a sound program").frame_address.expect("a sound program");
        if rule.register == Register::RSP {
            rule.offset
        } else {
            safepoint.frame_size.expect("a sound program") as i64
        }
    };
    let fixed = |place: Place, address: u64| match place {
        Place::Memory(slot) => {
            Ok(slot.offset - if slot.register == Register::RBP { 16 } else { depth(address) })
        }
        Place::Register(register) => Err(register),
    };
    let wanted = fixed(place, safepoint.call_address());
    let index_at = |address: u64| {
        code.iter().position(|instruction| instruction.range().contains(&address)).expect("a sound program")
    };
    let (mut pending, mut seen) = (vec![index_at(safepoint.call_address())], Vec::new());
    while let Some(index) = pending.pop() {
        let block = cfg.block_at(code[index].address).expect("a sound program");
        let heads = cfg.edges_from(block).iter().map(|edge| index_at(cfg.blocks[edge.to].address));
        let is_last = code[index].range().end == cfg.blocks[block].range().end;
        for next in if is_last { heads.collect() } else { vec![index + 1] } {
            let (text, address) = (code[next].text.replace("qword ptr ", ""), code[next].address);
            let spelled = match wanted.map(|offset| offset + depth(address)) {
                Err(register) => register.to_string(),
                Ok(0) => "[rsp]".into(),
                Ok(offset @ 1..10) => format!("[rsp+{offset}]"),
                Ok(offset) => format!("[rsp+{offset:#x}]"),
            };
            let mut here = safepoints.iter().filter(|later| later.return_address == code[next].range().end);
            let is_listed =
                here.any(|later| later.roots.iter().any(|root| fixed(root.place, address) == wanted));
            let starts_with = |operation: &&str| text.starts_with(&format!("{operation} {spelled}"));
            let is_overwritten =
                ["mov", "pop", "lea"].iter().any(starts_with) && text.matches(&spelled).count() == 1;
            if is_listed || (text.contains(&spelled) && !is_overwritten) {
                return true;
            }
            if !is_overwritten && !seen.contains(&next) {
                seen.push(next);
                pending.push(next);
            }
        }
    }
    false
}
