//! The tessellation control routine. Small patches share a subgroup, and large ones take several.

use std::mem::offset_of;

use swrast_ir::{Builder, LANES, Memory, Pointer, Type, Value};
use swrast_spirv::{BuiltIn, EntryPoint, Error, InterfaceWord, Result, Slot, StageIo};
use swrast_state::pre_raster::{PatchLayout, PrimitiveRun, TessellationLevels};
use swrast_state::vertex::{MAX_PATCH_SIZE, VertexLayout};

use super::input::{load_from_primitive, word_type};
use super::output::{lay_out, locations, note_trimming, offset_in, to_bits};
use super::{StageInfo, StageKey, TessellationModes, invoke, observes_padding, run_record};
use crate::Components;
use crate::counted_loop::at_least_once;

/// The words of the interface that a shader's code loads.
#[derive(Default)]
struct Loads {
    inputs: Components,
    outputs: Components,
}

struct ControlIo<'a> {
    /// The outputs that are stored.
    kept: Components,
    loads: &'a mut Loads,
    layout: VertexLayout,
    patch_layout: PatchLayout,
    /// The vertex records that a patch has room for.
    capacity: u32,
    patch: Value,
    invocation: Value,
}

pub(super) fn build(b: &mut Builder, entry_point: &EntryPoint, key: &StageKey) -> Result<StageInfo> {
    let mut loads = Loads::default();
    let mut info = write(b, entry_point, key.wanted, &mut loads)?;
    // Invocations talk to each other through their outputs, and only translating the shader shows through which. If
    // one of those has been dropped, the routine is written anew with it.
    let kept = key.wanted.union(loads.outputs);
    if kept != key.wanted {
        *b = Builder::new();
        info = write(b, entry_point, kept, &mut loads)?;
    }
    note_trimming(entry_point.reflection(), kept);
    Ok(StageInfo { consumed: loads.inputs, ..info })
}

/// Writes a routine that stores the `kept` outputs.
fn write(b: &Builder, entry_point: &EntryPoint, kept: Components, loads: &mut Loads) -> Result<StageInfo> {
    let reflection = entry_point.reflection();
    let declared = reflection.modes.output_vertices;
    let capacity = declared.unwrap_or(MAX_PATCH_SIZE);
    if !(1..=MAX_PATCH_SIZE).contains(&capacity) {
        return Err(Error::unsupported(format!("a patch of {capacity} vertices")));
    }
    let kept_words = || reflection.outputs.iter().filter(|word| kept.contains(word));
    let layout = lay_out(reflection, kept_words().filter(|word| word.per_vertex));
    // The locations of the patch itself have fixed places, and its vertex records follow the last of them.
    let patch_locations = locations(kept_words().filter(|word| !word.per_vertex));
    let vertices = PatchLayout::location(u32::BITS - patch_locations.leading_zeros());
    let patch_layout = PatchLayout { stride: vertices + capacity * layout.stride, vertices };

    let field = |offset: usize| b.field(Type::I32, run_record(b), offset);
    let count = field(offset_of!(PrimitiveRun, count));
    let invocations = declared.map_or_else(|| field(offset_of!(PrimitiveRun, output_vertices)), |count| b.u32(count));
    let lanes_per_patch = capacity.next_power_of_two().min(LANES as u32);
    let patches_per_subgroup = LANES as u32 / lanes_per_patch;
    // A spare lane repeats the last invocation of its subgroup, in step with it, which is faster than masking it off.
    let masked = declared.is_none() || observes_padding(entry_point);
    at_least_once(b, count, patches_per_subgroup, |b, first| {
        b.subgroups(capacity.div_ceil(LANES as u32), |subgroup| {
            let lane = b.lane_index();
            let (patch, invocation) = if patches_per_subgroup == 1 {
                (first, b.iadd(b.imul(subgroup, LANES), lane))
            } else {
                (b.iadd(first, b.lshr(lane, lanes_per_patch.ilog2())), b.and(lane, lanes_per_patch - 1))
            };
            let wanted = masked.then(|| b.and(b.ult(patch, count), b.ult(invocation, invocations)));
            let (patch, invocation) = (b.umin(patch, b.isub(count, 1)), b.umin(invocation, b.isub(invocations, 1)));
            let mut io = ControlIo { kept, loads, layout, patch_layout, capacity, patch, invocation };
            invoke(b, entry_point, wanted, &mut io)
        })
    })?;
    let tessellation = TessellationModes::new(&reflection.modes);
    Ok(StageInfo { layout, patch: patch_layout, tessellation, ..Default::default() })
}

/// The byte offset of a per-patch word in a patch record.
pub(super) fn offset_in_patch(slot: Slot) -> Option<u32> {
    let (start, word) = match slot {
        Slot::Location { location, component } => (PatchLayout::location(location), component),
        Slot::BuiltIn { built_in: BuiltIn::TessLevelOuter, element } => {
            (offset_of!(TessellationLevels, outer) as u32, element)
        }
        Slot::BuiltIn { built_in: BuiltIn::TessLevelInner, element } => {
            (offset_of!(TessellationLevels, inner) as u32, element)
        }
        Slot::BuiltIn { .. } => return None,
    };
    Some(start + 4 * word)
}

impl ControlIo<'_> {
    /// Where an output lies, unless it is dropped.
    fn output(&self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Option<Pointer> {
        if !self.kept.contains(word) {
            return None;
        }
        let patch = b.imul(self.patch, self.patch_layout.stride);
        let (within, record) = match vertex {
            Some(vertex) => (
                self.patch_layout.vertices + offset_in(&self.layout, word.slot)?,
                b.iadd(patch, b.imul(b.umin(vertex, self.capacity - 1), self.layout.stride)),
            ),
            None => (offset_in_patch(word.slot)?, patch),
        };
        let patches = b.field(Type::I64, run_record(b), offset_of!(PrimitiveRun, output));
        Some(b.pointer(b.address(patches, within), record, Memory::Exclusive))
    }
}

impl StageIo for ControlIo<'_> {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value {
        self.loads.inputs.insert(word);
        load_from_primitive(b, self.patch, self.invocation, word, vertex)
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>, value: Value) {
        if let Some(pointer) = self.output(b, word, vertex) {
            b.store(pointer, to_bits(b, value));
        }
    }

    fn load_output(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Result<Value> {
        self.loads.outputs.insert(word);
        Ok(self.output(b, word, vertex).map_or(b.u32(0), |pointer| b.load(word_type(word), pointer)))
    }
}
