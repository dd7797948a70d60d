//! The routine of a shader in a ray-tracing pipeline: a loop over the subgroups of a [`Batch`].
//!
//! It takes the addresses of the `Resources` and of the batch.

use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use swrast_ir::{Builder, Function, LANES, Memory, Type, Value};
use swrast_spirv::{BuiltIn, EntryPoint, Environment, InterfaceWord, RayInvocation, Result, Slot, StageIo};
use swrast_state::ray_pipeline::{Batch, Invocation, MAX_BATCH};
use swrast_state::shader::Shader;

use crate::counted_loop::at_least_once;

/// Subgroups that wait for their rays each keep their own variables. With more words than this, one runs at a time.
const MAX_WAITING_WORDS: u64 = 4096;

/// The facts about such a routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RayInfo {
    /// The most invocations in its batch.
    pub batch: u32,
    /// The bytes that each needs in [`Batch::outgoing`], if it traces rays or calls shaders.
    pub payload_size: Option<u32>,
}

/// Builds the routine of a shader of any of the ray-tracing stages.
pub fn build(shader: &Shader) -> Result<(Function, RayInfo)> {
    let entry_point = EntryPoint::load(shader)?;
    let payload_size = entry_point.reflection().payload_size;
    let write = |batch: u32| {
        let b = Builder::new();
        let count = b.field(Type::I32, b.param(1), offset_of!(Batch, count));
        let subgroup = |subgroup| run_subgroup(&b, &entry_point, subgroup, count);
        match payload_size {
            Some(_) => b.subgroups(batch / LANES as u32, subgroup)?,
            None => at_least_once(&b, b.udiv(b.iadd(count, LANES - 1), LANES), 1, |_, index| subgroup(index))?,
        }
        Result::Ok((b.finish(), RayInfo { batch, payload_size }))
    };
    let (function, info) = write(MAX_BATCH)?;
    let is_too_large = payload_size.is_some() && function.local_words() > MAX_WAITING_WORDS;
    if is_too_large { write(LANES as u32) } else { Ok((function, info)) }
}

fn run_subgroup(b: &Builder, entry_point: &EntryPoint, subgroup: Value, count: Value) -> Result<()> {
    let (batch, position) = (b.param(1), b.iadd(b.imul(subgroup, LANES), b.lane_index()));
    let offset = b.field(Type::I32, batch, b.iadd(b.shl(position, 2), offset_of!(Batch, offsets)));
    let invocations = |field| b.field(Type::I64, batch, field);
    let size = b.field(Type::I32, batch, offset_of!(Batch, invocations.size));
    let record = b.pointer(invocations(offset_of!(Batch, invocations.address)), offset, Memory::Exclusive).within(size);
    let mut io = Io(RayInvocation { batch, subgroup, position, record });
    b.if_then(b.ult(position, count), || entry_point.translate(b, &Environment::new(b.param(0)), &mut io))
}

struct Io(RayInvocation);

impl StageIo for Io {
    /// The front end reads the built-ins itself. Only reports come here, for the invocation's name.
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>) -> Value {
        let Slot::BuiltIn { built_in: BuiltIn::GlobalInvocationId, element } = word.slot else { return b.u32(0) };
        b.load(Type::I32, b.advance(self.0.record, offset_of!(Invocation, launch_id) + 4 * element as usize))
    }

    fn store_output(&mut self, _: &Builder, _: &InterfaceWord, _: Option<Value>, _: Value) {}

    fn ray_invocation(&self) -> Result<RayInvocation> {
        Ok(self.0)
    }
}
