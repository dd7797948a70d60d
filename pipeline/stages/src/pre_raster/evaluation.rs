//! The tessellation evaluation routine. It runs over the points of one patch, so the patch's data is uniform.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{BuiltIn, EntryPoint, InterfaceWord, Result, Slot, StageIo};
use swrast_state::pre_raster::EvaluationRun;

use super::control::offset_in_patch;
use super::input::{load_from_record, word_type};
use super::output::Outputs;
use super::{StageInfo, StageKey, TessellationModes, batches, invoke, real_lanes, run_record};
use crate::Components;

struct EvaluationIo<'a> {
    point: Value,
    outputs: &'a Outputs,
    consumed: &'a mut Components,
}

pub(super) fn build(b: &Builder, entry_point: &EntryPoint, key: &StageKey) -> Result<StageInfo> {
    let reflection = entry_point.reflection();
    let outputs = Outputs::new(b, reflection, key.wanted);
    let mut consumed = Components::NONE;
    let stride = outputs.layout.stride;
    let count = b.field(Type::I32, run_record(b), offset_of!(EvaluationRun, count));
    let output = b.field(Type::I64, run_record(b), offset_of!(EvaluationRun, output));
    batches(b, count, |b, first| {
        let point = b.iadd(first, b.lane_index());
        outputs.clear(b);
        let lanes = real_lanes(b, entry_point, point, count);
        invoke(b, entry_point, lanes, &mut EvaluationIo { point, outputs: &outputs, consumed: &mut consumed })?;
        let records = b.address(output, b.imul(first, stride));
        outputs.write(b, b.pointer(records, b.imul(b.lane_index(), stride), Memory::Exclusive));
        Ok(())
    })?;
    Ok(StageInfo { consumed, tessellation: TessellationModes::new(&reflection.modes), ..outputs.info(reflection) })
}

impl StageIo for EvaluationIo<'_> {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value {
        self.consumed.insert(word);
        let field = |ty, offset: usize| b.field(ty, run_record(b), offset);
        let patch_vertices = field(Type::I32, offset_of!(EvaluationRun, patch_vertices));
        if let Some(vertex) = vertex {
            let records = field(Type::I64, offset_of!(EvaluationRun, vertices));
            let record = b.umin(vertex, b.isub(patch_vertices, 1));
            return load_from_record(b, records, offset_of!(EvaluationRun, layout), record, word);
        }
        if let Some(offset) = offset_in_patch(word.slot) {
            return b.field(word_type(word), field(Type::I64, offset_of!(EvaluationRun, patch)), offset);
        }
        let Slot::BuiltIn { built_in, element } = word.slot else { return b.u32(0) };
        match built_in {
            BuiltIn::TessCoord => {
                let list = offset_of!(EvaluationRun, coordinates) + element as usize * size_of::<*const f32>();
                b.load(Type::F32, b.pointer(field(Type::I64, list), b.shl(self.point, 2), Memory::Constant))
            }
            BuiltIn::PatchVertices => patch_vertices,
            BuiltIn::PrimitiveId => field(Type::I32, offset_of!(EvaluationRun, primitive_id)),
            BuiltIn::ViewIndex => field(Type::I32, offset_of!(EvaluationRun, view)),
            _ => b.u32(0),
        }
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>, value: Value) {
        self.outputs.set(b, word, value);
    }
}
