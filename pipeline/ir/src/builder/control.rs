//! Structured control flow. Lanes that part inside a block meet again at its end.
//!
//! Code after a jump is dropped until its block or arm ends. No code ever runs with no lane active.

use super::{Builder, Operand};
use crate::{Label, Op, Type, Value};

impl Builder {
    /// Opens a block. A jump to its label goes to its end.
    pub fn begin_block(&self) -> Label {
        self.emitter.borrow_mut().begin_block()
    }

    /// Closes the innermost block.
    pub fn end_block(&self) {
        let mut emitter = self.emitter.borrow_mut();
        let label = emitter.innermost_label();
        emitter.jump(label, &[]);
        emitter.end_block(&[]);
    }

    /// Opens a loop. Reaching its end repeats it; only a jump to an outer block leaves it.
    pub fn begin_loop(&self) {
        self.emitter.borrow_mut().begin_loop(&[]);
    }

    /// Closes the innermost loop.
    pub fn end_loop(&self) {
        self.emitter.borrow_mut().end_loop(&[]);
    }

    /// Opens the arm for lanes in which `condition` holds.
    pub fn begin_if(&self, condition: Value) {
        let mut emitter = self.emitter.borrow_mut();
        emitter.begin_block();
        emitter.begin_if(condition);
    }

    /// Closes that arm and opens the one for the other lanes.
    pub fn begin_else(&self) {
        let mut emitter = self.emitter.borrow_mut();
        let label = emitter.innermost_label();
        emitter.jump(label, &[]);
        emitter.end_if();
    }

    /// Closes the last arm.
    pub fn end_if(&self) {
        if self.emitter.borrow().in_if() {
            self.begin_else();
        }
        self.end_block();
    }

    /// Opens an arm with no block of its own, for lanes in which `condition` holds. It must end with a jump.
    pub fn begin_arm(&self, condition: Value) {
        self.emitter.borrow_mut().begin_if(condition);
    }

    /// Closes that arm. What follows runs in the other lanes.
    pub fn end_arm(&self) {
        self.emitter.borrow_mut().end_if();
    }

    /// Goes to the end of an open block.
    pub fn jump(&self, label: Label) {
        self.emitter.borrow_mut().jump(label, &[]);
    }

    /// Goes to the end of an open block in the lanes where `condition` holds.
    pub fn jump_if(&self, condition: Value, label: Label) {
        let mut emitter = self.emitter.borrow_mut();
        emitter.begin_if(condition);
        emitter.jump(label, &[]);
        emitter.end_if();
    }

    /// Whether code written now can run.
    pub fn is_reachable(&self) -> bool {
        self.emitter.borrow().is_reachable()
    }

    /// Runs `body`, and drops any region that it leaves open, as one that gives up with an error may.
    fn contained<T>(&self, body: impl FnOnce() -> T) -> T {
        let depth = self.emitter.borrow().depth();
        let result = body();
        self.emitter.borrow_mut().abandon_below(depth);
        result
    }

    /// Writes `body` in a block.
    pub fn block<T>(&self, body: impl FnOnce(Label) -> T) -> T {
        let label = self.begin_block();
        let result = self.contained(|| body(label));
        self.end_block();
        result
    }

    /// Writes `body` in a loop. A jump to the label leaves it.
    pub fn repeat<T>(&self, body: impl FnOnce(Label) -> T) -> T {
        self.block(|exit| {
            self.begin_loop();
            let result = self.contained(|| body(exit));
            self.end_loop();
            result
        })
    }

    /// Writes `body` for the lanes where `condition` holds.
    pub fn if_then<T>(&self, condition: Value, body: impl FnOnce() -> T) -> T {
        self.begin_if(condition);
        let result = self.contained(body);
        self.end_if();
        result
    }

    /// Writes two arms that each give values, and merges them.
    pub fn if_else<const N: usize>(
        &self,
        condition: Value,
        then: impl FnOnce() -> [Value; N],
        otherwise: impl FnOnce() -> [Value; N],
    ) -> [Value; N] {
        self.begin_if(condition);
        let vars = then().map(|value| self.var_with(value));
        self.begin_else();
        for (var, value) in vars.into_iter().zip(otherwise()) {
            self.set(var, value);
        }
        self.end_if();
        vars.map(|var| self.get(var))
    }

    /// Writes `body` for each unsigned index from `start`, in steps of `step`, while it is below `end`.
    pub fn for_range<T>(
        &self,
        start: impl Operand,
        end: impl Operand,
        step: impl Operand,
        body: impl FnOnce(Value) -> T,
    ) -> T {
        let (start, end) = self.pair(start, end);
        let counter = self.var_with(start);
        // The test stands at the bottom, so that the body is certain to run and its loads can be hoisted.
        self.block(|exit| {
            self.jump_if(self.uge(start, end), exit);
            self.begin_loop();
            let index = self.get(counter);
            let result = self.contained(|| body(index));
            let next = self.iadd(index, step);
            self.set(counter, next);
            self.jump_if(self.uge(next, end), exit);
            self.end_loop();
            result
        })
    }

    /// Writes `body` for each of `count` subgroups, which take turns from barrier to barrier. It gets the
    /// subgroup's index. All lanes must be active; no jump may leave it; slots used inside are private to each
    /// invocation and must not be used outside. Subgroup loops do not nest.
    pub fn subgroups<T>(&self, count: u32, body: impl FnOnce(Value) -> T) -> T {
        let index = self.emitter.borrow_mut().begin_subgroups(count);
        let result = self.contained(|| body(index));
        self.emitter.borrow_mut().end_subgroups();
        result
    }

    /// Waits until every subgroup of the enclosing [`Builder::subgroups`] is at a barrier or has ended.
    /// Outside one it does nothing.
    pub fn barrier(&self) {
        self.emit(Op::Barrier, Type::Bool, &[]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_gives_up_inside_a_branch_passes_its_error_on() {
        let b = Builder::new();
        let result: Result<(), &str> = b.subgroups(2, |index| {
            b.if_then(b.ieq(index, 0), || {
                b.begin_loop();
                b.begin_if(b.ieq(b.lane_index(), 1));
                Err("unsupported")
            })
        });
        assert_eq!(result, Err("unsupported"));
        assert_eq!(crate::optimize(b.finish(), |_, _| {}).to_string().matches("loop").count(), 0);
    }
}
