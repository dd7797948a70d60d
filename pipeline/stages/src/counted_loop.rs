//! A loop around a whole shader, whose translation can fail.

use swrast_ir::{Builder, Value};
use swrast_spirv::Result;

/// Emits `body` for index 0, and then for each further multiple of `step` below `end`.
pub(crate) fn at_least_once(
    b: &Builder,
    end: Value,
    step: u32,
    body: impl FnOnce(&Builder, Value) -> Result<()>,
) -> Result<()> {
    if b.as_const(end).is_some_and(|end| end <= step.into()) {
        return body(b, b.u32(0));
    }
    let counter = b.var_with(b.u32(0));
    let exit = b.begin_block();
    b.begin_loop();
    let index = b.get(counter);
    body(b, index)?;
    let next = b.iadd(index, step);
    b.set(counter, next);
    b.jump_if(b.uge(next, end), exit);
    b.end_loop();
    b.end_block();
    Ok(())
}
