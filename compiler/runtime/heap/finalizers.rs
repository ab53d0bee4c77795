//! Finalizers. Each is a root, and the object that it watches is not.

use alloc::vec::Vec;

struct Registration {
    object: u64,
    finalizer: u64,
}

pub struct Finalizers {
    registered: Vec<Registration>,
    /// How many at the front have been through a collection, and so are of no concern to a minor one.
    old: usize,
    due: Vec<u64>,
}

impl Finalizers {
    pub const fn new() -> Self {
        Self { registered: Vec::new(), old: 0, due: Vec::new() }
    }

    pub fn add(&mut self, object: u64, finalizer: u64) {
        self.registered.push(Registration { object, finalizer });
    }

    pub fn remove(&mut self, object: u64, finalizer: u64) {
        if let Some(index) =
            self.registered.iter().rposition(|it| (it.object, it.finalizer) == (object, finalizer))
        {
            self.registered.remove(index);
            self.old -= usize::from(index < self.old);
        }
    }

    pub fn take_due(&mut self) -> Option<u64> {
        self.due.pop()
    }

    fn first_concerned(&self, major: bool) -> usize {
        if major { 0 } else { self.old }
    }

    /// Visits the address of each reference to a finalizer.
    pub fn for_each_root(&mut self, major: bool, visit: impl FnMut(u64)) {
        let first = self.first_concerned(major);
        let registered = self.registered[first..].iter_mut().map(|it| &mut it.finalizer);
        registered.chain(&mut self.due).map(|finalizer| &raw mut *finalizer as u64).for_each(visit);
    }

    /// Follows a collection. `survivor` tells where an object has gone, unless it died.
    pub fn update(&mut self, major: bool, survivor: impl Fn(u64) -> Option<u64>) {
        let first = self.first_concerned(major);
        let dead = self
            .registered
            .extract_if(first.., |it| survivor(it.object).map(|moved| it.object = moved).is_none());
        self.due.extend(dead.map(|it| it.finalizer));
        self.old = self.registered.len();
    }
}
