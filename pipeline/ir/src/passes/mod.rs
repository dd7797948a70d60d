//! The optimiser: which passes run, in which order.

mod dead_code;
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
}

/// Optimises a function as it comes from the builder. `observe` sees it after each step.
pub fn optimize(mut function: Function, mut observe: impl FnMut(Pass, &Function)) -> Function {
    scope::repair(&mut function);
    observe(Pass::Scope, &function);
    // Promotion shows the trip counts, and unrolling makes the indices of more slots constant.
    for pass in [Pass::Promote, Pass::Unroll, Pass::Promote] {
        let rebuilt = rebuild::rebuild(&function, pass == Pass::Unroll);
        function = rebuilt.function;
        dead_code::remove(&mut function);
        observe(pass, &function);
        if pass == Pass::Unroll && !rebuilt.unrolled {
            break;
        }
    }
    function
}
