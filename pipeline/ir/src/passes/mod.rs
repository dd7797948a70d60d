//! The optimiser: which passes run, in which order.

mod dead_code;
mod floats;
mod pairs;
mod rebuild;
pub(crate) mod scope;
mod trip_count;
mod variables;

use crate::Function;

/// A step of [`optimize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Values that are used outside their regions travel through slots.
    Scope,
    /// Slots become values; constants fold; common values are shared and hoisted; short branches become selects.
    Promote,
    /// The same, and short counted loops are unrolled.
    Unroll,
    /// Subgroups run two at a time, if the function asks for it.
    Pair,
    /// What the rules for NaNs and denormals need beyond a CPU's own arithmetic is spelled out.
    Floats,
}

/// Optimises a function as it comes from the builder. `observe` sees it after each step.
pub fn optimize(mut function: Function, mut observe: impl FnMut(Pass, &Function)) -> Function {
    let pairs_subgroups = function.pairs_subgroups;
    scope::repair(&mut function);
    observe(Pass::Scope, &function);
    let mut step = |function: &mut Function, pass: Pass| {
        let rebuilt = rebuild::rebuild(function, pass == Pass::Unroll);
        *function = rebuilt.function;
        dead_code::remove(function);
        observe(pass, function);
        rebuilt.unrolled
    };
    // Promotion shows the trip counts, and unrolling makes the indices of more slots constant.
    step(&mut function, Pass::Promote);
    if step(&mut function, Pass::Unroll) {
        step(&mut function, Pass::Promote);
    }
    if pairs_subgroups {
        function = pairs::pair(&function);
        scope::repair(&mut function);
        step(&mut function, Pass::Pair);
        step(&mut function, Pass::Promote);
    }
    floats::spell_out(&mut function);
    observe(Pass::Floats, &function);
    function
}
