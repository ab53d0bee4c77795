//! Which functions never return.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::flow::{Flow, is_padding};
use crate::inspect::{Binary, Symbol, SymbolKind};

/// Functions whose code is in another file, or is too unusual to judge.
const NEVER_RETURN: &[&str] = &[
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "thrd_exit",
    "pthread_exit",
    "err",
    "errx",
    "verr",
    "verrx",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail",
    "__chk_fail",
    "__fortify_fail",
    "__libc_start_main",
    "__pthread_unwind_next",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_bad_cast",
    "__cxa_bad_typeid",
    "__cxa_call_unexpected",
    "__cxa_call_terminate",
    "__cxa_throw_bad_array_new_length",
    "__cxa_pure_virtual",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
    "_ZSt21__glibcxx_assert_failPKciS0_S0_",
    "caml_raise_exn",
    "caml_reraise_exn",
    "caml_raise",
    "tart_throw",
];

/// How many tail calls in a row are followed.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(crate) struct ReturnCache(Mutex<FxHashMap<u64, bool>>);

/// The kernel returns and jumps indirectly through these, so that the processor cannot speculate.
pub(crate) fn thunk_flow(target: &Symbol) -> Option<Flow> {
    let name = target.raw_name();
    if name.ends_with(b"return_thunk") {
        return Some(Flow::Return);
    }
    name.starts_with(b"__x86_indirect_thunk").then_some(Flow::IndirectJump)
}

impl Binary {
    /// Whether a call to `target` is known never to return.
    pub fn never_returns(&self, target: u64) -> bool {
        self.never_returns_within(target, MAX_DEPTH)
    }

    fn never_returns_within(&self, target: u64, depth: usize) -> bool {
        let cache = || self.returns.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = cache().get(&target) {
            return known;
        }
        let Some(callee) = self.symbol_at(target).filter(|callee| callee.address == target && depth > 0)
        else {
            return false;
        };
        let never = is_known_never_to_return(callee)
            || (callee.kind == SymbolKind::Function && self.has_no_way_back(callee, depth));
        cache().insert(target, never);
        never
    }

    /// A compiler that emits a `ret` thinks it reachable, so no graph is needed to find one.
    fn has_no_way_back(&self, function: &Symbol, depth: usize) -> bool {
        let (mut exits, mut last) = (Vec::new(), Flow::Next);
        for instruction in self.decode(function.range()) {
            let flow = self.flow_of(&instruction);
            match flow {
                _ if instruction.is_invalid() => return false,
                Flow::Return | Flow::IndirectJump => return false,
                Flow::Jump(target) | Flow::Branch(target) if !function.range().contains(&target) => {
                    exits.push(target)
                }
                _ => {}
            }
            if !is_padding(&instruction) {
                last = flow;
            }
        }
        let leads_nowhere =
            |&target: &u64| match self.function_at(target).filter(|part| part.split_from().is_some()) {
                Some(part) => self.decode(part.range()).all(|instruction| match self.flow_of(&instruction) {
                    Flow::Jump(back) | Flow::Branch(back) => {
                        function.range().contains(&back) || part.range().contains(&back)
                    }
                    flow => !matches!(flow, Flow::Return | Flow::IndirectJump),
                }),
                None => self.never_returns_within(self.stub_target(target).unwrap_or(target), depth - 1),
            };
        !matches!(last, Flow::Next | Flow::Branch(_)) && exits.iter().all(leads_nowhere)
    }
}

fn is_known_never_to_return(callee: &Symbol) -> bool {
    let Ok(name) = str::from_utf8(callee.unversioned()) else { return false };
    NEVER_RETURN.contains(&name) || (name.starts_with("_ZSt") && name.contains("__throw_"))
}
