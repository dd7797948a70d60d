//! The geometry routine. Each lane is one invocation for one primitive, with records of its own to emit into.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value, Var};
use swrast_spirv::{EntryPoint, Error, InterfaceWord, OutputPrimitive, Result, StageIo};
use swrast_state::pre_raster::{EmittedVertex, PrimitiveRun};
use swrast_state::vertex::{MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_OUTPUT_VERTICES, MAX_STREAMS, PrimitiveKind};

use super::input::load_from_primitive;
use super::output::Outputs;
use super::{GeometryModes, StageInfo, StageKey, batches, invoke, real_lanes, run_record};
use crate::Components;

struct GeometryIo<'a> {
    modes: &'a mut GeometryModes,
    outputs: &'a Outputs,
    consumed: &'a mut Components,
    primitive: Value,
    invocation: Value,
    /// The number of the invocation's first record.
    first_record: Value,
    emitted: Var,
    /// For each stream, the mark of its next vertex.
    marks: [Var; MAX_STREAMS],
}

pub(super) fn build(b: &Builder, entry_point: &EntryPoint, key: &StageKey) -> Result<StageInfo> {
    let reflection = entry_point.reflection();
    let invocations = reflection.modes.invocations.unwrap_or(1).max(1);
    let max_vertices = reflection.modes.output_vertices.unwrap_or(0);
    if invocations > MAX_GEOMETRY_INVOCATIONS || max_vertices > MAX_GEOMETRY_OUTPUT_VERTICES {
        let what = format!("a geometry shader with {invocations} invocations of {max_vertices} vertices");
        return Err(Error::unsupported(what));
    }
    let output = match reflection.modes.output_primitive {
        Some(OutputPrimitive::TriangleStrip) => PrimitiveKind::Triangle,
        Some(OutputPrimitive::LineStrip) => PrimitiveKind::Line,
        _ => PrimitiveKind::Point,
    };
    let mut modes = GeometryModes { invocations, max_vertices, output, stream_count: 1 };
    // The size of the records that go in and out decides how many primitives a call takes, and so which invocations
    // share a subgroup. If the shader could tell, both records stay whole.
    let (wanted, mut consumed) =
        if reflection.uses.subgroups { (Components::ALL, Components::ALL) } else { (key.wanted, Components::NONE) };
    let outputs = Outputs::new(b, reflection, wanted);

    let run = run_record(b);
    let count = b.imul(b.field(Type::I32, run, offset_of!(PrimitiveRun, count)), invocations);
    batches(b, count, |b, first| {
        let item = b.iadd(first, b.lane_index());
        // Padding lanes repeat the last invocation, and nobody reads what they emit.
        let source = b.umin(item, b.isub(count, 1));
        let emitted = b.var_with(b.u32(0));
        let mut io = GeometryIo {
            modes: &mut modes,
            outputs: &outputs,
            consumed: &mut consumed,
            primitive: b.udiv(source, invocations),
            invocation: b.urem(source, invocations),
            first_record: b.imul(item, max_vertices),
            emitted,
            marks: std::array::from_fn(|stream| b.var_with(b.u32(stream as u32))),
        };
        outputs.clear(b);
        let lanes = real_lanes(b, entry_point, item, count);
        invoke(b, entry_point, lanes, &mut io)?;
        let totals = b.field(Type::I64, run, offset_of!(PrimitiveRun, emitted));
        b.store(b.pointer(totals, b.shl(item, 2), Memory::Exclusive), b.umin(b.get(emitted), max_vertices));
        Ok(())
    })?;
    Ok(StageInfo { consumed, geometry: modes, ..outputs.info(reflection) })
}

impl StageIo for GeometryIo<'_> {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value {
        self.consumed.insert(word);
        load_from_primitive(b, self.primitive, self.invocation, word, vertex)
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>, value: Value) {
        self.outputs.set(b, word, value);
    }

    fn emit_vertex(&mut self, b: &Builder, stream: u32) -> Result<()> {
        self.modes.stream_count = self.modes.stream_count.max(stream + 1);
        let (emitted, mark) = (b.get(self.emitted), self.marks[stream as usize]);
        let entry = |list: usize, size: u32| {
            let offset = b.imul(b.iadd(self.first_record, emitted), size);
            b.pointer(b.field(Type::I64, run_record(b), list), offset, Memory::Exclusive)
        };
        b.if_then(b.ult(emitted, self.modes.max_vertices), || {
            self.outputs.write(b, entry(offset_of!(PrimitiveRun, output), self.outputs.layout.stride));
            b.store(entry(offset_of!(PrimitiveRun, marks), 4), b.get(mark));
            b.set(self.emitted, b.iadd(emitted, 1));
        });
        b.set(mark, stream | EmittedVertex::CONTINUES);
        self.outputs.clear(b);
        Ok(())
    }

    fn end_primitive(&mut self, b: &Builder, stream: u32) -> Result<()> {
        b.set(self.marks[stream as usize], stream);
        Ok(())
    }
}
