//! Finds how to make a call's helper and register arguments uniform, where lanes may have different descriptors.
//!
//! Such a call cannot be pooled, and each load on the way to its arguments is a gather. Yet the lanes mostly agree. So
//! the call goes into a loop, which *pins* what varies to its value in the first lane that is left, repeats the loads for
//! that value alone, and lets the lanes that have the same one make the call and leave.

use crate::{Class, Function, Memory, Op, Type, Uniformity, Value, Values};

/// How far the search goes back from a helper's address.
const DEEPEST: usize = 8;

/// Values of the function that is being rewritten.
#[derive(Default)]
pub(super) struct Pinning {
    /// What the lanes of one round agree on. The call is uniform already if there are none.
    pub keys: Values,
    /// The instructions to repeat, each after those that it uses.
    pub steps: Values,
}

struct Search<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    found: Pinning,
}

/// `shared` is the helper's address and the register arguments.
pub(super) fn find(function: &Function, uniformity: &Uniformity, shared: &[Value]) -> Pinning {
    let mut search = Search { function, uniformity, found: Pinning::default() };
    // An argument is mostly loaded from an array of descriptors, and the helper is then looked up through it.
    shared[1..].iter().for_each(|&argument| search.trace(argument, 1));
    search.trace(shared[0], DEEPEST);
    search.found
}

impl Search<'_> {
    /// Makes a value uniform by repeating instructions that lie at most `depth` before it, and pinning what they use.
    fn trace(&mut self, value: Value, depth: usize) {
        let Pinning { keys, steps } = &self.found;
        if self.uniformity.class(value) == Class::Uniform || keys.contains(&value) || steps.contains(&value) {
            return;
        }
        if depth == 0 || !self.can_repeat(value) {
            return self.found.keys.push(value);
        }
        self.function.inst(value).args.iter().for_each(|&arg| self.trace(arg, depth - 1));
        self.found.steps.push(value);
    }

    /// Whether it gives the same later on, from integers in its own lane.
    fn can_repeat(&self, value: Value) -> bool {
        let inst = self.function.inst(value);
        let is_steady = match inst.op {
            Op::Load(access) => access.count == 1 && matches!(access.memory, Memory::Constant | Memory::ReadOnly),
            op => matches!(op, Op::Unary(_) | Op::Binary(_)),
        };
        is_steady && inst.args.iter().all(|&arg| matches!(self.function.ty(arg), Type::I32 | Type::I64))
    }
}
