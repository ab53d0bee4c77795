//! A function's record in `.tatin.frames`, and the names of its roots.

use std::borrow::Cow;

use cranelift_codegen::FinalizedMachExceptionHandler;
use cranelift_codegen::ir::TrapCode;
use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tatin_formats::flow::RootName;
use tatin_formats::roots::{Frames, Link, Place, Root, Site, SiteKind, short_hash};

use super::function::{Machine, Saved, Target};
use super::translate::{NULL_REFERENCE, UNREACHABLE};
use crate::flow::{DebugKind, Function, Name, Position, Scope, Slot, Storage, Unit, Value};

pub struct Table<'a> {
    pub record: Vec<u8>,
    pub code_hash: u32,
    pub root_names: Vec<RootName<'a>>,
    pub saved: Vec<Saved>,
}

/// A reference within a variable: its slot and its offset there.
type Holder = Option<(Slot, u32)>;

pub fn tabulate<'a>(
    target: &Target<'a>,
    function: &'a Function,
    machine: &Machine<'_>,
    slot_offsets: &SecondaryMap<Slot, Option<i32>>,
) -> Result<Table<'a>, String> {
    let names = FrameNames::new(function);
    let mut places = Places::new(target, function, &names);
    let mut roots = Roots::new(function, slot_offsets);
    // A value that stands for several variables is named after the first.
    let holders: FxHashMap<Value, _> =
        function.promoted.iter().rev().map(|it| (it.value, (it.slot, it.offset))).collect();
    let (buffer, translation) = (&machine.code.buffer, machine.translation);
    let (mut sites, mut saved) = (Vec::new(), Vec::new());

    for call in buffer.call_sites() {
        let (code, number) = machine.range_at(call.ret_addr - 1).ok_or("a call has no origin")?;
        let Some(kept) = translation.safepoint(*number) else { continue };
        let position = translation.positions[*number];
        let mut first = roots.by_scope[position.scope];
        for &(value, stack_slot) in kept {
            let (offset, holder) = (machine.offset_of(stack_slot), holders.get(&value).copied());
            first = roots.prepend(offset, holder, first);
            if let Some((slot, 0)) = holder {
                saved.push(Saved { slot, code: code.start..call.ret_addr, offset });
            }
        }
        let handler = call.exception_handlers.iter().find_map(|handler| match *handler {
            FinalizedMachExceptionHandler::Default(offset) => Some(offset),
            _ => None,
        });
        let place = places.at(position);
        sites.push(Site { offset: call.ret_addr, kind: SiteKind::Call, handler, roots: first, place });
    }
    for trap in buffer.traps() {
        let kind = match trap.code {
            NULL_REFERENCE => SiteKind::NullReference,
            TrapCode::INTEGER_DIVISION_BY_ZERO => SiteKind::DivisionByZero,
            UNREACHABLE => SiteKind::Unreachable,
            // Translation rules out the overflow of a division and of a conversion.
            _ => continue,
        };
        let position = machine.range_at(trap.offset).map(|&(_, number)| translation.positions[number]);
        let place = places.at(position.unwrap_or(function.position));
        sites.push(Site { offset: trap.offset, kind, handler: None, roots: None, place });
    }
    sites.sort_by_key(|site| site.offset);

    let code_hash = short_hash(buffer.data());
    let frames = Frames {
        code_size: buffer.total_size(),
        code_hash,
        frame_size: machine.frame_size(),
        sites,
        roots: roots.lists.iter().map(|&(root, _)| root).collect(),
        places: places.places.into_iter().collect(),
    };
    let name = |&(_, holder): &(Root, Holder)| holder.and_then(|it| root_name(target.unit, function, it));
    let root_names = roots.lists.iter().map(|root| name(root).unwrap_or_default()).collect();
    Ok(Table { record: frames.write(), code_hash, root_names, saved })
}

struct Roots {
    lists: IndexSet<(Root, Holder), FxBuildHasher>,
    /// The references in the slots of a scope and of those around it.
    by_scope: SecondaryMap<Scope, Link>,
}

impl Roots {
    fn new(function: &Function, slot_offsets: &SecondaryMap<Slot, Option<i32>>) -> Self {
        let mut roots = Self { lists: IndexSet::default(), by_scope: SecondaryMap::new() };
        let mut slots: Vec<_> =
            function.slots.iter().filter(|(_, data)| !data.references.is_empty()).collect();
        slots.sort_by_key(|(_, data)| data.scope);
        let mut slots = slots.into_iter().peekable();
        for (scope, data) in function.scopes.iter() {
            let mut first = roots.by_scope[data.parent];
            while let Some((slot, data)) = slots.next_if(|(_, data)| data.scope == scope) {
                let Some(start) = slot_offsets[slot] else { continue };
                for &offset in &data.references {
                    first = roots.prepend(start + offset as i32, Some((slot, offset)), first);
                }
            }
            roots.by_scope[scope] = first;
        }
        roots
    }

    fn prepend(&mut self, offset: i32, holder: Holder, next: Link) -> Link {
        Some(self.lists.insert_full((Root { offset, next }, holder)).0 as u32)
    }
}

/// The variable, or the member of one, that lies at an offset in a slot.
fn root_name<'a>(
    unit: &'a Unit,
    function: &'a Function,
    (slot, mut offset): (Slot, u32),
) -> Option<RootName<'a>> {
    let variable = function.slots[slot].variable.as_ref()?;
    let (mut path, mut ty) = (Cow::Borrowed(&*variable.name), &unit.types[variable.ty]);
    loop {
        match ty.kind {
            _ if variable.storage != Storage::Direct => break,
            DebugKind::Struct(ref members) => {
                let holds = |start: u32, size: u32| (start..start + size).contains(&offset);
                let Some(member) = members.iter().find(|it| holds(it.offset, unit.types[it.ty].size)) else {
                    break;
                };
                path = format!("{path}.{}", member.name).into();
                (ty, offset) = (&unit.types[member.ty], offset - member.offset);
            }
            DebugKind::Array { element, .. } => {
                ty = &unit.types[element];
                path = format!("{path}[{}]", offset.checked_div(ty.size)?).into();
                offset %= ty.size;
            }
            _ => break,
        }
    }
    Some(RootName { variable: path, type_name: ty.name.to_string().into() })
}

/// The qualified names of a function and of what is inlined in it.
struct FrameNames(FxHashMap<Scope, String>);

impl FrameNames {
    fn new(function: &Function) -> Self {
        let inlined =
            function.scopes.iter().filter_map(|(scope, data)| Some((scope, &data.inlined.as_ref()?.name)));
        let named = inlined.chain([(Scope::ROOT, &function.name)]);
        Self(named.map(|(scope, name): (Scope, &Name)| (scope, name.to_string())).collect())
    }
}

struct Places<'a> {
    /// `None` if files and lines are left out.
    unit: Option<&'a Unit>,
    function: &'a Function,
    names: &'a FrameNames,
    /// The innermost inlined scope around each scope, or the root.
    frames: SecondaryMap<Scope, Scope>,
    places: IndexSet<Place<'a>, FxBuildHasher>,
}

impl<'a> Places<'a> {
    fn new(target: &Target<'a>, function: &'a Function, names: &'a FrameNames) -> Self {
        let mut frames = SecondaryMap::with_default(Scope::ROOT);
        for (scope, data) in function.scopes.iter() {
            frames[scope] = if data.inlined.is_some() { scope } else { frames[data.parent] };
        }
        let unit = (!target.options.strip).then_some(target.unit);
        let mut places = Self { unit, function, names, frames, places: IndexSet::default() };
        places.at(function.position);
        places
    }

    /// Code with no source has no place, though what is inlined into it has.
    fn at(&mut self, position: Position) -> Link {
        let frame = self.frames[position.scope];
        let (declared, caller) = match &self.function.scopes[frame].inlined {
            Some(inlined) => (inlined.declared, self.at(inlined.call)),
            None => (self.function.position, None),
        };
        if declared.line == 0 {
            return caller;
        }
        let position = if position.line == 0 { declared } else { position };
        let (file, line) =
            self.unit.map_or(("", 0), |unit| (&*unit.files[position.file].path, position.line));
        Some(self.places.insert_full(Place { function: &self.names.0[&frame], file, line, caller }).0 as u32)
    }
}
