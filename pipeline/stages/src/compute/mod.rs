//! The compute routine: a loop over a run of workgroups.
//!
//! It takes the addresses of the `Resources`, of a [`WorkgroupRun`], of the workgroup memory and of the table of the
//! thread's partial sums.

pub(crate) mod ids;

use std::mem::offset_of;

use ids::Ids;
use serde::{Deserialize, Serialize};
use swrast_ir::{Builder, Function, InStep, LANES, Memory, Type, Value};
use swrast_settings::Optimization;
use swrast_spirv::{BuiltIn, EntryPoint, Environment, Error, InterfaceWord, Reflection, Result, Slot, StageIo};
use swrast_state::compute::{MAX_WORKGROUP_INVOCATIONS, SLICE_INVOCATIONS, WorkgroupRun};
use swrast_state::footprint::Footprint;
use swrast_state::layout::{DescriptorPlace, MemoryPath};
use swrast_state::shader::Shader;

use crate::counted_loop::at_least_once;

/// Workgroup memory comes in multiples of this size, and is aligned to it.
pub const WORKGROUP_MEMORY_UNIT: u32 = 128;

/// The facts about a compute routine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ComputeInfo {
    /// The invocations of a workgroup in each dimension.
    pub workgroup_size: [u32; 3],
    /// The bytes of workgroup memory that a call needs.
    pub workgroup_memory_size: u32,
    /// An estimate of the operations in one invocation.
    pub cost: u32,
    /// The fewest workgroups side by side that leave no lane idle, if workgroups share subgroups. Otherwise 1.
    pub packing: u32,
    /// Whether a run may be some slices of one workgroup.
    pub divisible: bool,
    /// Whether workgroups may run in any order, and are best run in square blocks.
    pub blocked: bool,
    /// The buffers that have parts which the shader only adds to.
    pub summed_buffers: Vec<DescriptorPlace>,
    /// The descriptors that could overlap those, their own included.
    pub memory_paths: Vec<MemoryPath>,
    /// For a reproducible shader, where it reads and writes, unless that cannot be said.
    pub footprint: Option<Footprint>,
}

impl ComputeInfo {
    /// The invocations of one workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }
}

/// Builds the routine of a compute shader.
pub fn build(shader: &Shader) -> Result<(Function, ComputeInfo)> {
    let entry_point = EntryPoint::load(shader)?;
    let reflection = entry_point.reflection();
    let size = reflection.modes.local_size;
    if !(1..=MAX_WORKGROUP_INVOCATIONS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
        return Err(Error::unsupported(format!("a workgroup of size {size:?}")));
    }
    let workgroup_memory_size = reflection.workgroup_memory_size.next_multiple_of(WORKGROUP_MEMORY_UNIT);
    let by_rows = runs_by_rows(reflection);
    if by_rows {
        Optimization::Packing.note();
    }
    let pools = may_use(Optimization::Pooling, reflection)
        && reflection.uses.sampling
        && !(reflection.uses.communication || reflection.uses.matrices || reflection.workgroup_memory_size > 0);
    let write = |subgroups_in_step: u32| {
        let b = Builder::new();
        if pools {
            b.allow_pooling();
        }
        for_each_row(&b, |b, first, length| {
            if by_rows {
                return invocation_rows(b, &entry_point, first, length, subgroups_in_step);
            }
            at_least_once(b, length, 1, |b, step| {
                clear_workgroup_memory(b, workgroup_memory_size);
                workgroup(b, &entry_point, [b.iadd(first[0], step), first[1], first[2]])
            })
        })?;
        Result::<Function>::Ok(b.finish())
    };
    let mut function = write(if pools { POOLED_SUBGROUPS } else { 1 })?;
    let cost = (function.value_count() as u32).saturating_mul(if reflection.uses.loops { LOOP_WEIGHT } else { 1 });
    // Of two subgroups in step, neither could wait for the other, nor have the stage for matrices to itself.
    let may_pair = may_use(Optimization::Pairing, reflection) && reflection.uses.loops && !may_wait(reflection);
    if reflection.joined_size.parts() > 1 {
        function = joined(function, reflection);
    } else if may_pair && !reflection.uses.matrices && function.waits_on_latency() {
        function = if by_rows { write(2)? } else { function }.with_subgroups(InStep::Paired);
    }
    let packing = if by_rows { (LANES as u32 >> size[0].trailing_zeros()).max(1) } else { 1 };
    let info = ComputeInfo {
        workgroup_size: size,
        workgroup_memory_size,
        cost,
        packing,
        divisible: is_divisible(reflection),
        blocked: is_blocked(reflection),
        summed_buffers: reflection.summed_buffers.clone(),
        memory_paths: reflection.memory_paths.clone(),
        footprint: reflection.footprint.clone(),
    };
    Ok((function, info))
}

/// How many subgroups of a row pool their sampling calls.
const POOLED_SUBGROUPS: u32 = 16;

/// How many times a shader with a loop is guessed to run through its code.
const LOOP_WEIGHT: u32 = 64;

/// The race detector follows one workgroup at a time, in order, with the subgroups that the program declares.
fn may_use(optimization: Optimization, reflection: &Reflection) -> bool {
    optimization.is_enabled() && !reflection.is_checked_for_races
}

/// Whether an invocation may wait in a loop for what an earlier one writes. Vulkan does not promise that the earlier one
/// ever runs, but scans and locks rely on it. Workgroups must then start in order, and have their subgroups to themselves.
fn may_wait(reflection: &Reflection) -> bool {
    reflection.uses.loops && reflection.uses.communication
}

/// Whether to run along rows of global invocations that cross workgroups, which only a shader that never looks at its
/// neighbours allows. That fills the lanes of small workgroups and makes the global x affine in the lane.
fn runs_by_rows(reflection: &Reflection) -> bool {
    let ([x, y, z], uses) = (reflection.modes.local_size, reflection.uses);
    let cooperates = uses.barriers
        || uses.subgroups
        || uses.subgroup_barriers
        || reflection.workgroup_memory_size > 0
        || reflection.modes.derivative_group.is_some();
    let lanes = LANES as u32;
    let gains = y * z == 1 || x * y * z < lanes || x >= lanes / 2;
    let keeps_workgroups_apart = y * z == 1 && x.is_multiple_of(lanes);
    may_use(Optimization::Packing, reflection)
        && gains
        && !cooperates
        && (keeps_workgroups_apart || !may_wait(reflection))
}

/// Whether threads may share a workgroup. Only one with a loop can be long enough for that to matter.
fn is_divisible(reflection: &Reflection) -> bool {
    let [x, y, z] = reflection.modes.local_size;
    runs_by_rows(reflection) && reflection.uses.loops && x > SLICE_INVOCATIONS && y * z == 1
}

/// A shader that loops over tiles in workgroup memory reads much the same as its neighbours in both directions.
fn is_blocked(reflection: &Reflection) -> bool {
    let uses = reflection.uses;
    let is_tiled = reflection.workgroup_memory_size > 0 && uses.barriers && uses.loops;
    may_use(Optimization::Blocking, reflection) && is_tiled && !may_wait(reflection)
}

fn run_field(b: &Builder, array: usize, dimension: usize) -> Value {
    b.field(Type::I32, b.param(1), array + dimension * size_of::<u32>())
}

/// Emits `body` for each stretch of the run that lies along x, with its first workgroup's identifier and its length.
fn for_each_row(b: &Builder, body: impl FnOnce(&Builder, [Value; 3], Value) -> Result<()>) -> Result<()> {
    let vector = |array| [0, 1, 2].map(|dimension| run_field(b, array, dimension));
    let (base, count) =
        (vector(offset_of!(WorkgroupRun, dispatch.base)), vector(offset_of!(WorkgroupRun, dispatch.count)));
    let next = vector(offset_of!(WorkgroupRun, first)).map(|first| b.var_with(first));
    let left = b.var_with(run_field(b, offset_of!(WorkgroupRun, length), 0));
    let exit = b.begin_block();
    b.begin_loop();
    let [x, y, z] = next.map(|var| b.get(var));
    let length = b.umin(b.get(left), b.isub(count[0], x));
    body(b, [b.iadd(base[0], x), b.iadd(base[1], y), b.iadd(base[2], z)], length)?;
    let wraps = b.ieq(b.iadd(y, 1), count[1]);
    b.set(next[0], 0);
    b.set(next[1], b.select(wraps, 0, b.iadd(y, 1)));
    b.set(next[2], b.select(wraps, b.iadd(z, 1), z));
    b.set(left, b.isub(b.get(left), length));
    b.jump_if(b.ieq(b.get(left), 0), exit);
    b.end_loop();
    b.end_block();
    Ok(())
}

/// Workgroup memory always starts as zero, so that no result depends on what the thread ran before.
fn clear_workgroup_memory(b: &Builder, size: u32) {
    b.for_range(0, size, WORKGROUP_MEMORY_UNIT, |unit| {
        for at in (0..WORKGROUP_MEMORY_UNIT).step_by(4 * LANES) {
            let offset = b.iadd(b.iadd(unit, at), b.shl(b.lane_index(), 2));
            b.store(b.pointer(b.param(2), offset, Memory::Exclusive), b.u32(0));
        }
    });
}

fn workgroup(b: &Builder, entry_point: &EntryPoint, id: [Value; 3]) -> Result<()> {
    for_each_subgroup(b, entry_point.reflection(), id, |wanted, ids| invoke(b, entry_point, wanted, ids))
}

/// Writes `body` for each eight invocations of a workgroup. It gets the lanes that exist, and their identifiers.
pub(crate) fn for_each_subgroup(
    b: &Builder,
    reflection: &Reflection,
    workgroup: [Value; 3],
    body: impl FnOnce(Value, Ids) -> Result<()>,
) -> Result<()> {
    let invocations: u32 = reflection.modes.local_size.iter().product();
    let room = invocations.next_multiple_of(reflection.joined_size.get());
    b.subgroups(room / LANES as u32, |subgroup| {
        let index = b.iadd(b.imul(subgroup, LANES), b.lane_index());
        let wanted = if room == invocations { b.bool(true) } else { b.ult(index, invocations) };
        body(wanted, Ids::in_subgroup(b, &reflection.modes, workgroup, subgroup))
    })
}

/// Asks for the subgroups that the shader expects, in a function that [`for_each_subgroup`] has written.
pub(crate) fn joined(function: Function, reflection: &Reflection) -> Function {
    match reflection.joined_size.parts() {
        1 => function,
        parts => function.with_subgroups(InStep::Joined(parts)),
    }
}

/// Runs `length` workgroups side by side, one row of invocations at a time, in steps of some subgroups.
fn invocation_rows(
    b: &Builder,
    entry_point: &EntryPoint,
    first: [Value; 3],
    length: Value,
    in_step: u32,
) -> Result<()> {
    let size = entry_point.reflection().modes.local_size;
    let (mut start, mut width, step) = (b.u32(0), b.imul(length, size[0]), in_step * LANES as u32);
    if is_divisible(entry_point.reflection()) {
        let invocations = |slices| b.imul(run_field(b, slices, 0), SLICE_INVOCATIONS);
        start = invocations(offset_of!(WorkgroupRun, first_slice));
        width = b.umin(b.isub(width, start), invocations(offset_of!(WorkgroupRun, slices)));
    }
    let subgroup = |row, column| {
        let whole = size[0].is_multiple_of(if in_step == 2 { step } else { LANES as u32 });
        let wanted = if whole { b.bool(true) } else { b.ult(b.iadd(column, b.lane_index()), width) };
        invoke(b, entry_point, wanted, Ids::in_row(b, size, first, row, b.iadd(start, column)))
    };
    at_least_once(b, b.u32(size[1] * size[2]), 1, |b, row| {
        at_least_once(b, width, step, |b, column| match in_step {
            1 => subgroup(row, column),
            _ => b.subgroups(in_step, |index| {
                let column = b.iadd(column, b.imul(index, LANES));
                // A pair shares its branches, so its second subgroup is left out by its lanes.
                b.if_then(if in_step == 2 { b.bool(true) } else { b.ult(column, width) }, || subgroup(row, column))
            }),
        })
    })
}

fn invoke(b: &Builder, entry_point: &EntryPoint, wanted: Value, mut ids: Ids) -> Result<()> {
    let environment =
        Environment { resources: b.param(0), workgroup_memory: Some(b.param(2)), partial_sums: Some(b.param(3)) };
    b.begin_if(wanted);
    entry_point.translate(b, &environment, &mut ids)?;
    b.end_if();
    Ok(())
}

impl StageIo for Ids {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>) -> Value {
        let Slot::BuiltIn { built_in, element } = word.slot else { return b.u32(0) };
        let dimension = element as usize;
        match built_in {
            BuiltIn::NumWorkgroups => run_field(b, offset_of!(WorkgroupRun, dispatch.count), dimension),
            BuiltIn::WorkgroupId => self.workgroup[dimension],
            BuiltIn::LocalInvocationId => self.local[dimension],
            BuiltIn::GlobalInvocationId => self.global[dimension],
            BuiltIn::LocalInvocationIndex => self.index,
            BuiltIn::SubgroupId => self.subgroup,
            _ => b.u32(0),
        }
    }

    fn store_output(&mut self, _: &Builder, _: &InterfaceWord, _: Option<Value>, _: Value) {}
}
