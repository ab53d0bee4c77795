//! Which method a call reaches: overriding, method tables and interface tables.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::{Analyzer, Def, Modifiers, Ty};

/// The virtual methods of a class.
#[derive(Clone, Default)]
pub struct Vtable<'a> {
    /// The most derived method of each slot.
    pub methods: Vec<Def<'a>>,
    slots: FxHashMap<Def<'a>, usize>,
}

pub enum Dispatch<'a> {
    Direct(Def<'a>),
    /// Through that slot of the class's table.
    Virtual(usize),
    /// Through that slot of the table that the class has for the method's interface.
    Interface(usize),
}

impl<'a> Analyzer<'a> {
    /// The method or accessor of `owner` that has the name and the signature of `method`.
    pub(super) fn counterpart_in(&mut self, owner: Def<'a>, method: Def<'a>) -> Option<Def<'a>> {
        // In an instance, two methods may have come to share a signature. Each is still itself.
        if method.owner() == owner && method.instance.is_none() {
            return Some(method);
        }
        let members = self.members(owner);
        self.callables(members.named(method.name))
            .into_iter()
            .find(|&other| self.is_counterpart(other, method))
    }

    fn is_counterpart(&mut self, other: Def<'a>, method: Def<'a>) -> bool {
        let alike = other.needs_self() == method.needs_self()
            && other.is_function() == method.is_function()
            && other.is_setter() == method.is_setter();
        alike && {
            let (signature, wanted) = (self.signature(other), self.signature(method));
            signature.takes_the_same_as(wanted) && signature.result == wanted.result
        }
    }

    /// Every inherited method that `method` overrides or implements, nearest first.
    pub fn overridden(&mut self, method: Def<'a>) -> Vec<Def<'a>> {
        if !method.needs_self() || method.is_constructor() || method.instance.is_some() {
            return Vec::new();
        }
        let ancestors = &self.ancestors(method.owner())[1..];
        ancestors.iter().filter_map(|&ancestor| self.counterpart_in(ancestor, method)).collect()
    }

    /// The method that objects of `class` run for `method`, which it inherits or must implement.
    pub fn implementation(&mut self, class: Def<'a>, method: Def<'a>) -> Option<Def<'a>> {
        self.class_chain(class).into_iter().find_map(|class| self.counterpart_in(class, method))
    }

    /// The methods that an interface itself declares, in the order of their slots.
    pub fn interface_methods(&mut self, interface: Def<'a>) -> Vec<Def<'a>> {
        let declared = self.declared_in(interface);
        self.callables(&declared).into_iter().filter(|method| method.needs_self()).collect()
    }

    pub fn vtable(&mut self, class: Def<'a>) -> Rc<Vtable<'a>> {
        if let Some(known) = self.vtables.get(&class) {
            return known.clone();
        }
        let superclass = self.superclass(class);
        let mut table = superclass.map(|base| Vtable::clone(&self.vtable(base))).unwrap_or_default();
        for method in self.interface_methods(class).into_iter().filter(|method| !method.is_constructor()) {
            let inherited = superclass.and_then(|base| self.implementation(base, method));
            let slot = match inherited.and_then(|inherited| table.slots.get(&inherited)) {
                Some(&slot) => slot,
                None if is_final(method) => continue,
                None => {
                    table.methods.push(method);
                    table.methods.len() - 1
                }
            };
            table.methods[slot] = method;
            table.slots.insert(method, slot);
            for twin in inherited.map(|it| self.twins_of(it)).unwrap_or_default() {
                if let Some(&slot) = table.slots.get(&twin) {
                    table.methods[slot] = method;
                }
            }
        }
        self.vtables.entry(class).or_insert(Rc::new(table)).clone()
    }

    /// The other methods of an instance that have come to have the signature of `method`.
    fn twins_of(&mut self, method: Def<'a>) -> Vec<Def<'a>> {
        if !method.is_in_instance() {
            return Vec::new();
        }
        let members = self.members(method.owner());
        let mut twins = self.callables(members.named(method.name));
        twins.retain(|&other| other != method && self.is_counterpart(other, method));
        twins
    }

    /// How a call of `method` on a value of the static type `receiver` finds its code.
    pub fn dispatch(&mut self, method: Def<'a>, receiver: Ty<'a>) -> Dispatch<'a> {
        let owner = method.owner();
        let is_virtual = !method.is_constructor() && method.instance.is_none() && !is_final(method);
        if !(is_virtual && owner.is_class() || owner.is_interface()) {
            return Dispatch::Direct(method);
        }
        if let Some(class) = receiver.composite().filter(|it| it.is_class() && it.has(Modifiers::FINAL))
            && let Some(implementation) = self.implementation(class, method)
        {
            return Dispatch::Direct(implementation);
        }
        let slot = if owner.is_interface() {
            self.interface_methods(owner).iter().position(|&other| other == method).map(Dispatch::Interface)
        } else {
            self.vtable(owner).slots.get(&method).copied().map(Dispatch::Virtual)
        };
        slot.unwrap_or(Dispatch::Direct(method))
    }
}

fn is_final(method: Def<'_>) -> bool {
    method.has(Modifiers::FINAL) || method.owner().has(Modifiers::FINAL)
}
