//! Decides which values that outlive a safepoint unlisted are references. Machine code has no types, so
//! each verdict rests on evidence, and the finding says which.

use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{Flow, Source, StaleUse, UseKind};
use crate::inspect::code::flow::Flow as Transfer;
use crate::inspect::code::slot_names::SlotNames;
use crate::inspect::trace::{Cell, Trace};
use crate::inspect::verify::{Check, Finding, Severity};
use crate::inspect::{Binary, Register, Symbol};

/// A place where a value crosses between functions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Crossing {
    Parameter(u64, Cell),
    Result(u64),
}

/// What the functions of a program tell each other about types.
#[derive(Default)]
pub(super) struct Signatures {
    /// The parameters and results that some safepoint lists as roots, each with that safepoint.
    rooted: FxHashMap<Crossing, u64>,
    /// The parameters that their function uses. Whatever else a caller leaves in a register is no argument.
    taken: FxHashSet<Crossing>,
}

impl Signatures {
    pub fn extend(&mut self, other: &Signatures) {
        for (&crossing, &safepoint) in &other.rooted {
            self.rooted.entry(crossing).or_insert(safepoint);
        }
        self.taken.extend(&other.taken);
    }

    fn listing_of(&self, crossing: &Crossing) -> Option<u64> {
        self.rooted
            .get(crossing)
            .copied()
            .filter(|_| matches!(crossing, Crossing::Result(_)) || self.taken.contains(crossing))
    }
}

/// A stale use, which is a fault if the value is a reference.
pub(super) struct Suspect {
    function: Symbol,
    /// How the function itself shows the value to be a reference.
    evidence: Option<Evidence>,
    /// Where else its type could be learnt.
    crossings: Vec<Crossing>,
    held_in: String,
    call: u64,
    callee: Option<String>,
    variable: Option<String>,
    used_at: u64,
    use_kind: UseKind,
    /// The call is to an import and ends its block, so it may be one that never returns.
    may_not_return: bool,
}

#[derive(Clone)]
struct Evidence {
    address: u64,
    words: String,
    is_conclusive: bool,
}

/// Values of one type, by union and find.
#[derive(Default)]
struct Classes(FxHashMap<Source, Source>);

impl Classes {
    fn of(flow: &Flow) -> Classes {
        let (mut classes, mut seen) = (Classes::default(), flow.used.clone());
        let mut pending: Vec<Source> = flow.used.iter().copied().collect();
        while let Some(join) = pending.pop() {
            for &part in flow.joins.get(&join).into_iter().flatten() {
                let (a, b) = (classes.find(join), classes.find(part));
                if a != b {
                    classes.0.insert(b, a);
                }
                pending.extend(seen.insert(part).then_some(part));
            }
        }
        classes
    }

    fn find(&mut self, mut source: Source) -> Source {
        while let Some(&parent) = self.0.get(&source) {
            let grandparent = self.0.get(&parent).copied().unwrap_or(parent);
            self.0.insert(source, grandparent);
            source = grandparent;
        }
        source
    }
}

struct Inquiry<'a> {
    binary: &'a Binary,
    function: &'a Symbol,
    trace: &'a Trace,
    classes: Classes,
    /// By class: the safepoints that list it, and where.
    listings: FxHashMap<Source, Vec<(usize, String)>>,
    /// By class: the class that it points into.
    bases: FxHashMap<Source, Source>,
    crossings: FxHashMap<Source, Vec<Crossing>>,
    /// The slots that hold roots at some safepoint, with one such.
    root_slots: FxHashMap<Cell, u64>,
    is_ours: bool,
    /// Whether such slots hold nothing else.
    are_slots_dedicated: bool,
}

pub(super) fn suspects(
    binary: &Binary,
    function: &Symbol,
    trace: &Trace,
    flow: Flow,
) -> (Vec<Suspect>, Signatures) {
    let mut inquiry = Inquiry::new(binary, function, trace, &flow);
    let mut signatures = Signatures::default();
    for (class, crossings) in &inquiry.crossings {
        if let Some((step, _)) = inquiry.listings.get(class).and_then(|listings| listings.first()) {
            signatures
                .rooted
                .extend(crossings.iter().map(|&crossing| (crossing, trace.steps[*step].instruction.ip())));
        }
    }
    for (&cell, index) in flow.cells.iter().zip(0..) {
        let is_used = flow.used.contains(&Source::Entry(index))
            || inquiry.classes.find(Source::Entry(index)) != Source::Entry(index);
        signatures.taken.extend(is_used.then_some(Crossing::Parameter(function.address, cell)));
    }
    let names = std::cell::LazyCell::new(|| SlotNames::of(binary, function));
    let mut stale_uses: Vec<&StaleUse> = flow.stale_uses.iter().collect();
    // The plainest use of each missed place tells the story best.
    stale_uses.sort_by_key(|stale| {
        (stale.safepoint, stale.held_in, stale.kind != UseKind::Dereferenced, stale.step)
    });
    stale_uses.dedup_by_key(|stale| (stale.safepoint, stale.held_in));
    (stale_uses.into_iter().filter_map(|stale| inquiry.suspect(stale, &names)).collect(), signatures)
}

impl<'a> Inquiry<'a> {
    fn new(binary: &'a Binary, function: &'a Symbol, trace: &'a Trace, flow: &Flow) -> Inquiry<'a> {
        let mut classes = Classes::of(flow);
        let (mut listings, mut root_slots) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for &(source, index, place) in &flow.listed {
            let (step, known) = (&trace.steps[index], listings.entry(classes.find(source)).or_default());
            // One listing before a given call and one after it are enough to point at.
            const KEPT: usize = 8;
            known.extend((known.len() < KEPT).then(|| (index, place.to_string())));
            if let Some(cell @ Cell::Stack(_)) = step.cell_of(place) {
                root_slots.entry(cell).or_insert(step.instruction.ip());
            }
        }
        let mut crossings = FxHashMap::<_, Vec<_>>::default();
        let parameters = flow
            .cells
            .iter()
            .zip(0..)
            .map(|(&cell, index)| (Source::Entry(index), Crossing::Parameter(function.address, cell)));
        let results =
            trace.steps.iter().zip(0..).filter_map(|(step, index)| match binary.flow_of(&step.instruction) {
                Transfer::Call(callee) => {
                    Some((Source::Step(index, Register::RAX.0.into()), Crossing::Result(callee?)))
                }
                _ => None,
            });
        // What happens to be in `rax` or in an argument register says nothing of a function that has no
        // such result or parameter, but then no one asks about it.
        let passed =
            flow.passed.iter().map(|&(callee, cell, source)| (source, Crossing::Parameter(callee, cell)));
        let returned = flow.returned.iter().map(|&source| (source, Crossing::Result(function.address)));
        for (source, crossing) in parameters.chain(results).chain(passed).chain(returned) {
            crossings.entry(classes.find(source)).or_default().push(crossing);
        }
        let bases =
            flow.derived.iter().map(|&(derived, base)| (classes.find(derived), classes.find(base))).collect();
        let is_ours = binary.frame_records(function.range()).next().is_some();
        // LLVM spills other values only once the registers that survive calls have run out.
        let survivors: FxHashSet<_> = trace
            .steps
            .iter()
            .filter(|step| step.instruction.mnemonic() == iced_x86::Mnemonic::Push)
            .filter_map(|step| Register::containing(step.instruction.op0_register()))
            .filter(|register| register.is_callee_saved())
            .collect();
        let are_slots_dedicated = is_ours || survivors.len() < 6;
        Inquiry {
            binary,
            function,
            trace,
            classes,
            listings,
            bases,
            crossings,
            root_slots,
            is_ours,
            are_slots_dedicated,
        }
    }

    fn suspect(
        &mut self,
        stale: &StaleUse,
        names: &impl std::ops::Deref<Target = SlotNames>,
    ) -> Option<Suspect> {
        let (class, call) = (self.classes.find(stale.source), &self.trace.steps[stale.safepoint]);
        let is_ours = self.is_ours;
        let address = call.instruction.ip();
        let variable = names.variable_in_cell(call, stale.held_in).map(|(variable, _)| variable);
        let by_type = variable.filter(|_| is_ours).filter(|variable| {
            let kind = variable.type_entry.and_then(|entry| self.binary.debug().die(entry)?.unaliased());
            kind.is_some_and(|kind| {
                kind.is_pointer()
                    && kind.type_of().is_some_and(|target| target.tag() == gimli::DW_TAG_class_type)
            })
        });
        let by_type = by_type.map(|variable| Evidence {
            address,
            words: format!("DWARF says that it holds `{}`, a reference", variable.name),
            is_conclusive: true,
        });
        let evidence = self
            .by_listing(class, stale.safepoint)
            .or_else(|| self.by_base(class, stale))
            .or(by_type)
            .or_else(|| self.by_slot(stale.held_in));
        let own_sources = |crossing: &Crossing| {
            matches!(crossing, Crossing::Parameter(function, _) if *function == self.function.address)
                || matches!(crossing, Crossing::Result(function) if *function != self.function.address)
        };
        let mut crossings: Vec<Crossing> =
            self.crossings.get(&class).into_iter().flatten().copied().filter(own_sources).collect();
        let using = &self.trace.steps[stale.step];
        if let (UseKind::Passed(cell), Transfer::Call(Some(callee))) =
            (stale.kind, self.binary.flow_of(&using.instruction))
        {
            crossings.push(Crossing::Parameter(callee, cell));
        }
        let callee =
            if let Transfer::Call(callee) = self.binary.flow_of(&call.instruction) { callee } else { None };
        let ends_block = self.trace.blocks[call.block].end == stale.safepoint + 1
            && self.trace.successors[call.block].len() == 1;
        (evidence.is_some() || !crossings.is_empty()).then(|| Suspect {
            function: self.function.clone(),
            evidence,
            crossings,
            held_in: call.spell(stale.held_in, if is_ours { Register::RBP } else { Register::RSP }),
            call: address,
            callee: callee.and_then(|callee| self.binary.describe_address(callee)),
            variable: variable.map(|variable| variable.name.clone()),
            used_at: using.instruction.ip(),
            use_kind: stale.kind,
            may_not_return: !is_ours
                && ends_block
                && callee.is_some_and(|callee| self.binary.import_at(callee).is_some()),
        })
    }

    fn by_listing(&self, class: Source, missed_at: usize) -> Option<Evidence> {
        let listings = self.listings.get(&class)?;
        let (step, place) = listings.iter().rfind(|(step, _)| *step <= missed_at).or(listings.first())?;
        Some(Evidence {
            address: self.trace.steps[*step].instruction.ip(),
            words: format!("the value is a root at this call, in {place}"),
            is_conclusive: true,
        })
    }

    fn by_base(&self, class: Source, stale: &StaleUse) -> Option<Evidence> {
        let base = self.by_listing(
            *self.bases.get(&class).filter(|_| stale.kind == UseKind::Dereferenced)?,
            stale.safepoint,
        )?;
        Some(Evidence {
            words: base.words.replace("the value is", "the object that it points into is"),
            ..base
        })
    }

    fn by_slot(&self, cell: Cell) -> Option<Evidence> {
        let words = "the slot is one that holds roots, as at this call".to_owned();
        self.root_slots.get(&cell).map(|&address| Evidence {
            address,
            words,
            is_conclusive: self.are_slots_dedicated,
        })
    }
}

/// The findings for those of one function's suspects that anything shows to be references.
pub(super) fn convict(
    binary: &Binary,
    suspects: Vec<Suspect>,
    signatures: &Signatures,
) -> impl Iterator<Item = Finding> {
    suspects.into_iter().filter_map(|suspect| {
        let from_elsewhere = suspect.crossings.iter().find_map(|crossing| {
            let (what, function) = match *crossing {
                Crossing::Parameter(function, Cell::Stack(_)) => {
                    ("what is passed on the stack to".to_owned(), function)
                }
                Crossing::Parameter(function, Cell::Register(register)) => {
                    (format!("what is passed in {register} to"), function)
                }
                Crossing::Result(function) => ("the result of".to_owned(), function),
            };
            let address = signatures.listing_of(crossing)?;
            Some(Evidence {
                address,
                words: format!("{what} {} is a root at this call", binary.describe_address(function)?),
                is_conclusive: true,
            })
        });
        let conclusive = suspect.evidence.clone().filter(|evidence| evidence.is_conclusive);
        Some(finding(&suspect, conclusive.or(from_elsewhere).or(suspect.evidence.clone())?))
    })
}

fn finding(suspect: &Suspect, evidence: Evidence) -> Finding {
    let Suspect { held_in, call, used_at, .. } = suspect;
    let verb = match suspect.use_kind {
        UseKind::Dereferenced => "dereferenced",
        UseKind::Read => "used",
        UseKind::Passed(_) => "passed to a call",
        UseKind::Returned => "returned",
        UseKind::Listed => "listed as a root",
    };
    let what = suspect
        .variable
        .as_ref()
        .map_or_else(|| "a reference".to_owned(), |name| format!("the reference `{name}`"));
    let callee = suspect.callee.as_ref().map_or_else(|| format!("at {call:#x}"), |name| format!("to {name}"));
    let is_certain = evidence.is_conclusive && !suspect.may_not_return;
    let message = format!(
        "{held_in} {} {what} across the call {callee} but is not a root there, and it is {verb} at {used_at:#x}; if the collector moves or frees the object, that goes through a stale pointer",
        if is_certain { "holds" } else { "seems to hold" }
    );
    let path = vec![
        (evidence.address, evidence.words),
        (*call, format!("this call may collect, and does not list {held_in}")),
        (*used_at, format!("the old value is {verb}")),
    ];
    Finding { path, ..Check::Roots.finding(Severity::error_if(is_certain), Some(*call), message) }
        .within(&suspect.function)
}
