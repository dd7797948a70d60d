//! Reads the vertex records of the stage before, whose layout is data.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{BuiltIn, InterfaceWord, Slot, WordKind};
use swrast_state::pre_raster::PrimitiveRun;
use swrast_state::vertex::VertexLayout;

use super::run_record;
use crate::records::location_offset;

/// The type in which a word is loaded.
pub(super) fn word_type(word: &InterfaceWord) -> Type {
    if word.kind == WordKind::Float { Type::F32 } else { Type::I32 }
}

/// Loads an input from one of the `records`. `layout` is the offset of their [`VertexLayout`] in the stage's record.
pub(super) fn load_from_record(
    b: &Builder,
    records: Value,
    layout: usize,
    record: Value,
    word: &InterfaceWord,
) -> Value {
    let layout_field = |offset: usize| b.field(Type::I32, run_record(b), layout + offset);
    let start = b.imul(record, layout_field(offset_of!(VertexLayout, stride)));
    let (vector, component) = match word.slot {
        Slot::Location { location, component } => {
            (location_offset(b, run_record(b), layout + offset_of!(VertexLayout, locations), location), component)
        }
        Slot::BuiltIn { built_in: BuiltIn::Position, element } => (b.u32(0), element),
        Slot::BuiltIn { built_in, element } => {
            let field = match built_in {
                BuiltIn::ClipDistance => offset_of!(VertexLayout, clip.offset),
                BuiltIn::CullDistance => offset_of!(VertexLayout, cull.offset),
                BuiltIn::SetWords => offset_of!(VertexLayout, set_words),
                BuiltIn::Layer => offset_of!(VertexLayout, layer),
                BuiltIn::ViewportIndex => offset_of!(VertexLayout, viewport_index),
                _ => offset_of!(VertexLayout, point_size),
            };
            let base = b.address(records, b.iadd(layout_field(field), 4 * element));
            return b.load(word_type(word), b.pointer(base, start, Memory::ReadOnly));
        }
    };
    // The components of a vector share one load, which is cheaper than a gather for each.
    let pointer = b.pointer(b.address(records, vector), start, Memory::ReadOnly);
    b.bitcast(b.load_vector(Type::I32, swrast_ir::Width::W32, 4, pointer)[component as usize], word_type(word))
}

/// An input of a shader that runs over a [`PrimitiveRun`], for the primitive with some number in it.
pub(super) fn load_from_primitive(
    b: &Builder,
    primitive: Value,
    invocation: Value,
    word: &InterfaceWord,
    vertex: Option<Value>,
) -> Value {
    let field = |ty, offset: usize| b.field(ty, run_record(b), offset);
    let entry = |list, index| b.load(Type::I32, b.pointer(field(Type::I64, list), b.shl(index, 2), Memory::ReadOnly));
    let corner_count = field(Type::I32, offset_of!(PrimitiveRun, corner_count));
    if let Some(vertex) = vertex {
        let corner = b.iadd(b.imul(primitive, corner_count), b.umin(vertex, b.isub(corner_count, 1)));
        let record = entry(offset_of!(PrimitiveRun, corners), corner);
        let records = field(Type::I64, offset_of!(PrimitiveRun, vertices));
        return load_from_record(b, records, offset_of!(PrimitiveRun, layout), record, word);
    }
    match word.slot {
        Slot::BuiltIn { built_in: BuiltIn::InvocationId, .. } => invocation,
        Slot::BuiltIn { built_in: BuiltIn::PrimitiveId, .. } => entry(offset_of!(PrimitiveRun, ids), primitive),
        Slot::BuiltIn { built_in: BuiltIn::PatchVertices, .. } => corner_count,
        Slot::BuiltIn { built_in: BuiltIn::ViewIndex, .. } => field(Type::I32, offset_of!(PrimitiveRun, view)),
        _ => b.u32(0),
    }
}
