//! The vertex routine: a loop over instances around a loop over batches of vertices.
//!
//! The instance is the same in all lanes, so whatever is indexed by it is read once and hoisted out of the inner loop.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{BuiltIn, EntryPoint, InterfaceWord, Result, Slot, StageIo, WordKind};
use swrast_state::pre_raster::VertexRun;
use swrast_state::vertex::{MAX_VERTEX_INPUTS, VertexAttribute};

use super::input::word_type;
use super::output::Outputs;
use super::{StageInfo, StageKey, batches, fetch, invoke, real_lanes, run_record};
use crate::counted_loop::at_least_once;

struct VertexIo<'a> {
    vertex: Value,
    /// Counted from the base instance.
    instance: Value,
    /// The attributes that the shader reads, with their words.
    attributes: Vec<(&'a VertexAttribute, Vec<Value>)>,
    outputs: &'a Outputs,
}

pub(super) fn build(b: &Builder, entry_point: &EntryPoint, key: &StageKey) -> Result<StageInfo> {
    let reflection = entry_point.reflection();
    let is_read = |attribute: &&VertexAttribute| {
        let locations = fetch::locations(attribute);
        let reads = |word: &InterfaceWord| matches!(word.slot, Slot::Location { location, .. } if locations.contains(&location));
        (attribute.binding as usize) < MAX_VERTEX_INPUTS && reflection.inputs.iter().any(reads)
    };
    let attributes: Vec<_> = key.attributes.iter().filter(is_read).collect();
    let outputs = Outputs::new(b, reflection, key.wanted);
    let stride = outputs.layout.stride;

    let run = run_record(b);
    let [count, first_instance, instance_count] =
        [offset_of!(VertexRun, count), offset_of!(VertexRun, first_instance), offset_of!(VertexRun, instance_count)]
            .map(|offset| b.field(Type::I32, run, offset));
    let [indices, output] =
        [offset_of!(VertexRun, indices), offset_of!(VertexRun, output)].map(|offset| b.field(Type::I64, run, offset));
    at_least_once(b, instance_count, 1, |b, number| {
        let instance = b.iadd(first_instance, number);
        // The next instance overwrites what the padding lanes of this one wrote.
        let first_record = b.imul(number, count);
        batches(b, count, |b, first| {
            let item = b.iadd(first, b.lane_index());
            let vertex = b.load(Type::I32, b.pointer(indices, b.shl(item, 2), Memory::ReadOnly));
            for attribute in attributes.iter().filter(|_| entry_point.shader().checks.bounds) {
                fetch::check(b, entry_point.shader(), attribute, [vertex, instance], b.ult(item, count));
            }
            let attributes = attributes.iter().map(|&at| (at, fetch::fetch(b, at, vertex, instance))).collect();
            outputs.clear(b);
            let lanes = real_lanes(b, entry_point, item, count);
            invoke(b, entry_point, lanes, &mut VertexIo { vertex, instance, attributes, outputs: &outputs })?;
            let records = b.address(output, b.imul(b.iadd(first_record, first), stride));
            outputs.write(b, b.pointer(records, b.imul(b.lane_index(), stride), Memory::Exclusive));
            Ok(())
        })
    })?;
    let binding_count = attributes.iter().map(|attribute| attribute.binding + 1).max().unwrap_or(0);
    Ok(StageInfo { binding_count, ..outputs.info(reflection) })
}

impl VertexIo<'_> {
    fn attribute(&self, b: &Builder, word: &InterfaceWord, location: u32, component: u32) -> Value {
        let found = self.attributes.iter().find(|(attribute, _)| fetch::locations(attribute).contains(&location));
        match found {
            // A legacy attribute may have another numeric type than the input, and then keeps its bits.
            Some((attribute, words)) => {
                b.bitcast(words[(4 * (location - attribute.location) + component) as usize], word_type(word))
            }
            None if component < 3 || word.bits == 64 => b.constant(word_type(word), 0),
            None if word.kind == WordKind::Float => b.f32(1.0),
            None => b.u32(1),
        }
    }
}

impl StageIo for VertexIo<'_> {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>) -> Value {
        let field = |offset: usize| b.field(Type::I32, run_record(b), offset);
        match word.slot {
            Slot::Location { location, component } => self.attribute(b, word, location, component),
            Slot::BuiltIn { built_in, .. } => match built_in {
                BuiltIn::VertexIndex => self.vertex,
                BuiltIn::InstanceIndex => b.iadd(self.instance, field(offset_of!(VertexRun, base_instance))),
                BuiltIn::BaseVertex => field(offset_of!(VertexRun, base_vertex)),
                BuiltIn::BaseInstance => field(offset_of!(VertexRun, base_instance)),
                BuiltIn::DrawIndex => field(offset_of!(VertexRun, draw_index)),
                BuiltIn::ViewIndex => field(offset_of!(VertexRun, view)),
                _ => b.u32(0),
            },
        }
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>, value: Value) {
        self.outputs.set(b, word, value);
    }
}
