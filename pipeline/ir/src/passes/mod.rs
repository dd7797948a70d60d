//! The optimiser: which passes run, in which order.

mod dead_code;
mod floats;
mod pairs;
mod pinning;
mod rare_calls;
mod rebuild;
pub(crate) mod scope;
mod split;
mod trip_count;
mod variables;

use strum::{EnumIter, EnumString};

use crate::{Function, InStep};

/// A rewriting of a function that changes none of its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, EnumIter)]
pub enum Pass {
    /// Values that are used outside their regions travel through slots. The other passes rely on it.
    Scope,
    /// Slots become values; constants fold; common values are shared and hoisted; short branches become selects; and
    /// dead code goes.
    Promote,
    /// The same, short counted loops are unrolled, a loop with rare calls gets a copy without them, and pooled calls get
    /// uniform arguments.
    Unroll,
    /// Subgroups run in step, as the function asks.
    Pair,
    /// What the rules for NaNs and denormals need beyond a CPU's own arithmetic is spelled out. The passes above would
    /// take that for needless, so none of them may follow.
    Floats,
    /// The same for a CPU whose flush mode judges a result before rounding it.
    Underflow,
    /// No value lives across a barrier. It is the last pass, since no other understands what it adds.
    Split,
}

impl Pass {
    /// Rewrites a function.
    pub fn run(self, function: &mut Function) {
        match self {
            Pass::Scope => scope::repair(function),
            Pass::Promote | Pass::Unroll => _ = rebuild(function, self == Pass::Unroll),
            Pass::Pair => {
                *function = pairs::pair(function);
                scope::repair(function);
                rebuild(function, false);
            }
            Pass::Floats => floats::spell_out(function),
            Pass::Underflow => floats::underflow::correct(function),
            Pass::Split => split::split(function),
        }
    }
}

/// Gives whether a loop was unrolled.
fn rebuild(function: &mut Function, unroll: bool) -> bool {
    let rebuilt = rebuild::rebuild(function, unroll);
    *function = rebuilt.function.with_subgroups(function.in_step);
    dead_code::remove(function);
    rebuilt.unrolled
}

/// Takes a function as it comes from the builder through the passes up to [`Pass::Floats`]. Those after it are for the
/// code generator to run. `observe` sees the function after each step.
pub fn optimize(mut function: Function, mut observe: impl FnMut(Pass, &Function)) -> Function {
    let in_step = function.in_step;
    let mut passes = Vec::new();
    for pass in [Pass::Scope, Pass::Promote] {
        pass.run(&mut function);
        observe(pass, &function);
    }
    // Promotion has shown the trip counts. Unrolling in turn makes the indices of more slots constant.
    if rebuild(&mut function, true) {
        passes.push(Pass::Promote);
    }
    observe(Pass::Unroll, &function);
    if in_step != InStep::Alone {
        passes.extend([Pass::Pair, Pass::Promote]);
    }
    for pass in passes.into_iter().chain([Pass::Floats]) {
        pass.run(&mut function);
        observe(pass, &function);
    }
    function
}
