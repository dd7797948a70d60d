//! What a shader does only in a reproducible run: it starts its variables at zero, and pauses in long loops.

use std::mem::offset_of;

use swrast_ir::{Effect, Slot, Type, Var};
use swrast_state::descriptor::Resources;
use swrast_state::shader::Stage;
use swrast_state::timing::Timing;

use super::Translator;

/// The iterations of one loop after which a workgroup lets the others run. It is a power of two.
const ITERATIONS_PER_TURN: u32 = 1 << 14;
/// A slot of up to this many words is cleared without a loop, so that it can still be kept in registers.
const UNROLLED_WORDS: u32 = 64;

impl Translator<'_> {
    /// A new variable would otherwise hold what the thread's last invocation left, and threads get work by chance.
    pub(super) fn clear_if_reproducible(&self, slot: Slot, words: u32) {
        let b = self.b;
        match words {
            _ if !self.shader.reproducible => {}
            ..=UNROLLED_WORDS => (0..words).for_each(|index| b.store_local(slot, index, b.u32(0))),
            _ => b.for_range(0, words, 1, |index| b.store_local(slot, index, b.u32(0))),
        }
    }

    /// Opens a loop. Workgroups that can see each other run one at a time, so one that may be waiting in the loop for
    /// a later one has to pause now and then.
    pub(super) fn begin_loop(&self) {
        let may_wait = self.shader.stage == Stage::Compute && self.analysis.usage.uses.communication;
        let iterations = (self.shader.reproducible && may_wait).then(|| self.b.var_with(self.b.u32(0)));
        self.b.begin_loop();
        if let Some(iterations) = iterations {
            self.count_iteration(iterations);
        }
    }

    fn count_iteration(&self, iterations: Var) {
        let b = self.b;
        let count = b.and(b.iadd(b.get(iterations), 1), ITERATIONS_PER_TURN - 1);
        b.set(iterations, count);
        b.if_then(b.ieq(count, 0), || {
            let timing = b.field(Type::I64, self.environment.resources, offset_of!(Resources, timing));
            b.call(b.field(Type::I64, timing, offset_of!(Timing, pause)), &[], &[], &[], Effect::Writes);
        });
    }
}
