//! Finds loops that keep the CPU waiting: each iteration needs a long chain of the last one's results, or is a chain
//! too long for the CPU to see the next one beyond it.
//!
//! It reads a function as it comes from the builder. A wrong guess costs time and never changes a result.

use rustc_hash::FxHashMap;

use crate::{Binary, Function, Memory, Node, Op, Region, Slot, Unary, Value};

/// The most values in a function for which twice the code is worth its time in the compiler.
const LARGEST: usize = 12_000;
/// The deepest nesting that is looked at, which bounds the time that the search takes.
const DEEPEST: usize = 48;
/// How often a loop is guessed to run.
const ITERATIONS: u32 = 16;

/// The same for a loop whose iterations are independent, such as one over lights.
const INDEPENDENT_ITERATIONS: u32 = 4;

/// Quarters of a cycle.
type Time = u32;

/// About as much work as can wait in a CPU's scheduler.
const WINDOW: Time = 200;

/// The time until an operation's result is there, and the time for which it keeps other operations out.
fn cost(function: &Function, value: Value, has_barriers: bool) -> (Time, Time) {
    use Binary::*;
    let inst = function.inst(value);
    match inst.op {
        Op::Unary(Unary::Bitcast | Unary::NumberBits) | Op::LoadLocal(_) | Op::StoreLocal(_) | Op::Forget(_) => (0, 0),
        Op::Fence(_) => (0, 0),
        Op::Unary(Unary::Sqrt) | Op::Binary(FDiv) => (48, 8),
        Op::Binary(IMul | UMulHigh) | Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven) => {
            (32, 4)
        }
        Op::Unary(Unary::Not | Unary::FNeg | Unary::FAbs) | Op::Select => (4, 2),
        // Workgroup memory is in the nearest cache, and mostly read in whole vectors or as one word.
        Op::Load(access) if has_barriers && access.memory == Memory::Exclusive => (32, 2),
        Op::Store(access) if has_barriers && access.memory == Memory::Exclusive => (8, 4),
        // So its indices are mostly scalars, which other parts of the CPU work on.
        Op::Binary(IAdd | Shl | UMin | ULt | SLt) if has_barriers => (4, 0),
        Op::Load(_) => (40, 16),
        Op::Binary(UDiv) | Op::Store(_) => (60, 40),
        // A helper is long enough to fill the CPU's window by itself.
        Op::Call { .. } => (0, 600),
        _ if inst.ty.is_float() => (16, 2),
        _ => (4, 1),
    }
}

/// When results would be there on a CPU that could do any amount of work at once.
struct Schedule<'a> {
    function: &'a Function,
    has_barriers: bool,
    values: Vec<Time>,
    /// By slot, and by word if the index is constant.
    words: FxHashMap<(Slot, Option<u64>), Time>,
}

/// What one pass through a region took.
#[derive(Default)]
struct Iteration {
    /// The longest that some result came after the same one of the pass before.
    delay: Time,
    /// The time for issuing the operations that came later than in that pass. The others do not depend on the loop.
    work: Time,
}

impl Iteration {
    /// The time that the CPU idles, if that is a third of the whole or more.
    fn idle(&self) -> Time {
        if 2 * self.delay > 3 * self.work { self.delay - self.work } else { 0 }
    }
}

impl Schedule<'_> {
    fn run(&mut self, region: Region) -> Iteration {
        let (function, mut iteration) = (self.function, Iteration::default());
        function.walk(region, &mut |node| {
            let Node::Inst(value) = *node else { return };
            let (inst, (latency, work)) = (function.inst(value), cost(function, value, self.has_barriers));
            let mut time = inst.args.iter().map(|arg| self.values[arg.index()]).max().unwrap_or(0) + latency;
            match inst.op {
                Op::LoadLocal(slot) => time += self.words.get(&(slot, function.as_const(inst.args[0]))).unwrap_or(&0),
                Op::StoreLocal(slot) => _ = self.words.insert((slot, function.as_const(inst.args[0])), time),
                _ => {}
            }
            // The cap keeps sums in range.
            let time = time.min(Time::MAX / 4);
            if inst.op.results() == 0 || time > self.values[value.index()] {
                iteration.work += work;
            }
            if matches!(inst.op, Op::StoreLocal(_)) {
                iteration.delay = iteration.delay.max(time.saturating_sub(self.values[value.index()]));
            }
            self.values[value.index()..][..inst.op.results().max(1)].fill(time);
        });
        iteration
    }
}

impl Function {
    /// Whether the function would gain from [pairs](crate::InStep::Paired): most of its time goes to loops that
    /// leave the CPU idle for half of it or so, and it has no atomics, whose order pairing would change.
    pub fn waits_on_latency(&self) -> bool {
        if self.value_count() > LARGEST || self.depth() > DEEPEST {
            return false;
        }
        let (mut loops, mut straight, mut has_atomics, mut has_barriers) = (Vec::new(), 0, false, false);
        self.walk(Function::BODY, &mut |node| {
            has_barriers |= matches!(*node, Node::Inst(it) if self.inst(it).op == Op::Barrier)
        });
        self.walk(Function::BODY, &mut |node| match node {
            Node::Loop(inner) => loops.push(inner.body),
            Node::Inst(value) => {
                straight += cost(self, *value, has_barriers).1;
                has_atomics |= matches!(self.inst(*value).op, Op::Atomic(..));
            }
            _ => {}
        });
        let idle = |body: Region| {
            let mut schedule = Schedule {
                function: self,
                has_barriers,
                values: vec![0; self.value_count()],
                words: FxHashMap::default(),
            };
            let [first, .., later] = [(); 4].map(|()| schedule.run(body));
            let mut is_innermost = true;
            self.walk(body, &mut |node| is_innermost &= !matches!(node, Node::Loop(_)));
            // Several short iterations fit in the window, and overlap.
            let delay = u64::from(first.delay) * u64::from(first.work.min(WINDOW)) / u64::from(WINDOW);
            let alone = Iteration { delay: if is_innermost { delay as Time } else { 0 }, ..first };
            later.idle().saturating_mul(ITERATIONS).max(alone.idle().saturating_mul(INDEPENDENT_ITERATIONS))
        };
        // Barriers mostly stand in a loop over tiles, around the others.
        let repetitions = if has_barriers { ITERATIONS } else { 1 };
        !has_atomics
            && loops.into_iter().map(idle).fold(0, Time::saturating_add).saturating_mul(repetitions) >= straight.max(1)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Builder, Memory, Type, Value};

    /// Whether a loop waits that turns `x` into `step(x, sample)`, where the sample depends on the iteration alone.
    fn waits(step: impl Fn(&Builder, Value, Value) -> Value) -> bool {
        let b = Builder::new();
        let pointer = b.pointer(b.param(0), b.shl(b.lane_index(), 2), Memory::Shared);
        let x = b.var_with(b.load(Type::F32, pointer));
        b.for_range(0, b.low(b.param(1)), 1, |index| b.set(x, step(&b, b.get(x), b.signed_to_float(index, Type::F32))));
        b.store(pointer, b.get(x));
        b.finish().waits_on_latency()
    }

    fn polynomial(b: &Builder, x: Value) -> Value {
        (0..8).fold(x, |sum, _| b.fma(sum, x, b.f32(0.5)))
    }

    #[test]
    fn a_chain_through_every_iteration_waits() {
        assert!(waits(|b, x, _| polynomial(b, x)));
    }

    #[test]
    fn a_sum_of_short_independent_chains_does_not() {
        assert!(!waits(|b, x, sample| b.fadd(x, b.fmul(b.fadd(sample, 3.0), sample))));
    }

    #[test]
    fn a_sum_of_chains_that_outgrow_the_window_waits() {
        assert!(waits(|b, x, sample| b.fadd(x, (0..12).fold(sample, |y, _| polynomial(b, y)))));
    }
}
