//! How much of each variable's scope has a location: what a debugger will be able to print.

use std::ops::Range;

use rayon::prelude::*;

use crate::inspect::{Binary, Symbol, Variable};

#[derive(Clone, Debug)]
pub struct Coverage {
    pub function: Symbol,
    pub variables: usize,
    /// How many have no location anywhere.
    pub optimised_out: usize,
    /// The bytes of code in each variable's scope, summed over the variables.
    pub scope_bytes: u64,
    /// How many of those have a location.
    pub covered_bytes: u64,
}

impl Binary {
    /// For each function that has variables, in address order.
    pub fn variable_coverage(&self) -> Vec<Coverage> {
        let of = |function: &Symbol| {
            let variables = self.variables(function);
            (!variables.is_empty()).then(|| Coverage {
                function: function.clone(),
                variables: variables.len(),
                optimised_out: variables.iter().filter(|variable| variable.locations.is_empty()).count(),
                scope_bytes: total(variables.iter().flat_map(|variable| &variable.scope).map(length)),
                covered_bytes: total(variables.iter().map(covered)),
            })
        };
        self.whole_functions().into_par_iter().filter_map(of).collect()
    }
}

fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

fn total(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

/// A variable may be in two places at once, and a location may run past its scope.
fn covered(variable: &Variable) -> u64 {
    let mut counted_to = 0;
    total(variable.locations.iter().map(|entry| {
        let fresh = entry.range.start.max(counted_to)..entry.range.end;
        counted_to = counted_to.max(fresh.end);
        total(
            variable
                .scope
                .iter()
                .map(|scope| length(&(fresh.start.max(scope.start)..fresh.end.min(scope.end)))),
        )
    }))
}
