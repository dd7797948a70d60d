//! The task and mesh routines. A call runs one workgroup, whose [`MeshRun`] says where its outputs go.
//!
//! A mesh's vertices are written straight into their records. What belongs to its primitives goes to columns, so that
//! eight neighbouring invocations store a word with one instruction.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Pointer, Type, Value, Width};
use swrast_spirv::{
    BuiltIn, EntryPoint, Environment, Error, InterfaceWord, OutputPrimitive, Reflection, Result, Slot, StageIo,
};
use swrast_state::mesh::{MAX_INVOCATIONS, MAX_PAYLOAD_SIZE, MAX_PRIMITIVES, MAX_VERTICES, MeshCounts, MeshRun};
use swrast_state::vertex::{PrimitiveKind, VertexLayout};

use super::input::word_type;
use super::output::{lay_out, note_trimming, offset_in, to_bits};
use super::{MeshInfo, StageInfo, StageKey, run_record};
use crate::Components;
use crate::compute::for_each_subgroup;
use crate::compute::ids::Ids;

/// Where the outputs go.
struct Places {
    kept: Components,
    layout: VertexLayout,
    info: MeshInfo,
    /// What each column holds.
    columns: Vec<Slot>,
}

struct MeshIo<'a> {
    ids: Ids,
    places: &'a Places,
    /// The outputs that the code loads.
    read_back: &'a mut Components,
}

pub(super) fn build(b: &mut Builder, entry_point: &EntryPoint, key: &StageKey) -> Result<StageInfo> {
    let (reflection, mut read_back) = (entry_point.reflection(), Components::NONE);
    let mut places = Places::new(reflection, key.wanted)?;
    write(b, entry_point, &places, &mut read_back)?;
    // Only translating the shader shows whether it reads an output that has been dropped.
    if key.wanted.union(read_back) != key.wanted {
        (*b, places) = (Builder::new(), Places::new(reflection, key.wanted.union(read_back))?);
        write(b, entry_point, &places, &mut read_back)?;
    }
    note_trimming(reflection, places.kept);
    Ok(StageInfo { layout: places.layout, mesh: Some(places.info), ..StageInfo::default() })
}

fn write(b: &Builder, entry_point: &EntryPoint, places: &Places, read_back: &mut Components) -> Result<()> {
    let workgroup = [0, 1, 2].map(|axis| word(b, offset_of!(MeshRun, workgroup) + 4 * axis));
    let workgroup_memory = Some(address(b, offset_of!(MeshRun, memory)));
    let environment = Environment { workgroup_memory, ..Environment::new(b.param(0)) };
    for_each_subgroup(b, entry_point.reflection(), workgroup, |wanted, ids| {
        b.if_then(wanted, || entry_point.translate(b, &environment, &mut MeshIo { ids, places, read_back }))
    })
}

fn word(b: &Builder, offset: usize) -> Value {
    b.field(Type::I32, run_record(b), offset)
}

fn address(b: &Builder, offset: usize) -> Value {
    b.field(Type::I64, run_record(b), offset)
}

const fn built_in(built_in: BuiltIn, element: u32) -> Slot {
    Slot::BuiltIn { built_in, element }
}

impl Places {
    fn new(reflection: &Reflection, kept: Components) -> Result<Self> {
        let modes = &reflection.modes;
        let mut info = MeshInfo {
            invocations: modes.local_size.into_iter().fold(1, u32::saturating_mul),
            memory_size: reflection.workgroup_memory_size,
            payload_size: reflection.task_payload_size,
            max_vertices: modes.output_vertices.unwrap_or(0),
            max_primitives: modes.output_primitives.unwrap_or(0),
            output: match modes.output_primitive {
                Some(OutputPrimitive::Triangles) => PrimitiveKind::Triangle,
                Some(OutputPrimitive::Lines) => PrimitiveKind::Line,
                _ => PrimitiveKind::Point,
            },
            ..MeshInfo::default()
        };
        for (amount, most, unit) in [
            (info.invocations, MAX_INVOCATIONS, "invocations"),
            (info.payload_size, MAX_PAYLOAD_SIZE, "bytes of payload"),
            (info.max_vertices, MAX_VERTICES, "vertices"),
            (info.max_primitives, MAX_PRIMITIVES, "primitives"),
        ] {
            if amount > most {
                return Err(Error::unsupported(format!("a task or mesh workgroup with {amount} {unit}")));
            }
        }

        // The identifier reaches the rasteriser in a list, and needs no place in a record.
        let id = built_in(BuiltIn::PrimitiveId, 0);
        let outputs =
            reflection.outputs.iter().filter(|word| kept.contains(word) && word.slot != id).copied().collect();
        let recorded = Reflection { outputs, ..Reflection::default() };
        let layout = lay_out(&recorded, recorded.outputs.iter());

        let corners = 0..info.output.vertices() as u32;
        let mut columns: Vec<Slot> = corners.map(|corner| built_in(BuiltIn::PrimitiveIndices, corner)).collect();
        for word in reflection.outputs.iter().filter(|word| word.per_primitive && kept.contains(word)) {
            if !columns.contains(&word.slot) {
                info.attributes.extend(offset_in(&layout, word.slot).map(|offset| (columns.len() as u32, offset)));
                columns.push(word.slot);
            }
        }
        let column = |slot| columns.iter().position(|&found| found == slot).map(|index| index as u32);
        (info.cull, info.id) = (column(built_in(BuiltIn::CullPrimitive, 0)), column(id));
        info.columns = columns.len() as u32;
        Ok(Self { kept, layout, info, columns })
    }

    /// The offset of a vertex's output in its record, unless it is dropped.
    fn offset(&self, word: &InterfaceWord) -> Option<u32> {
        offset_in(&self.layout, word.slot).filter(|_| !word.per_primitive && self.kept.contains(word))
    }

    /// Where an output of the vertex or primitive at `index` lies, unless it is dropped.
    fn pointer(&self, b: &Builder, word: &InterfaceWord, index: Option<Value>) -> Option<Pointer> {
        if word.per_primitive {
            let (column, size) =
                (self.columns.iter().position(|&slot| slot == word.slot)?, 4 * self.info.column_length());
            let start = b.address(address(b, offset_of!(MeshRun, columns)), column as u32 * size);
            return Some(b.pointer(start, b.shl(index?, 2), Memory::Exclusive).within(b.u32(size)));
        }
        let record = b.imul(b.umin(index?, self.info.max_vertices.saturating_sub(1)), self.layout.stride);
        let start = b.address(address(b, offset_of!(MeshRun, vertices)), self.offset(word)?);
        Some(b.pointer(start, record, Memory::Exclusive))
    }
}

impl StageIo for MeshIo<'_> {
    fn load_input(&mut self, b: &Builder, input: &InterfaceWord, vertex: Option<Value>) -> Value {
        match input.slot {
            Slot::BuiltIn { built_in: BuiltIn::NumWorkgroups, element } => {
                word(b, offset_of!(MeshRun, grid) + 4 * element as usize)
            }
            Slot::BuiltIn { built_in: BuiltIn::DrawIndex, .. } => word(b, offset_of!(MeshRun, draw_index)),
            Slot::BuiltIn { built_in: BuiltIn::ViewIndex, .. } => word(b, offset_of!(MeshRun, view)),
            _ => self.ids.load_input(b, input, vertex),
        }
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, index: Option<Value>, value: Value) {
        self.store_outputs(b, &[(*word, value)], index);
    }

    /// Neighbours in a record are stored up to four at a time.
    fn store_outputs(&mut self, b: &Builder, words: &[(InterfaceWord, Value)], index: Option<Value>) {
        let places = self.places;
        let are_neighbours = |(first, _): &(InterfaceWord, Value), (second, _): &(InterfaceWord, Value)| {
            places.offset(first).is_some_and(|offset| places.offset(second) == Some(offset + 4))
        };
        for vector in words.chunk_by(are_neighbours).flat_map(|run| run.chunks(4)) {
            if let Some(pointer) = places.pointer(b, &vector[0].0, index) {
                let values: Vec<Value> = vector.iter().map(|&(_, value)| to_bits(b, value)).collect();
                b.store_vector(Width::W32, pointer, &values);
            }
        }
    }

    fn load_output(&mut self, b: &Builder, word: &InterfaceWord, index: Option<Value>) -> Result<Value> {
        self.read_back.insert(word);
        Ok(self.places.pointer(b, word, index).map_or(b.u32(0), |pointer| b.load(word_type(word), pointer)))
    }

    fn task_payload(&self, b: &Builder) -> Result<Value> {
        Ok(address(b, offset_of!(MeshRun, payload)))
    }

    /// The specification takes the counts from the first invocation, and that is the first to come here.
    fn set_mesh_counts(&mut self, b: &Builder, counts: &[Value]) -> Result<()> {
        let field = |offset: usize| b.pointer(address(b, offset_of!(MeshRun, counts)), offset, Memory::Exclusive);
        b.if_then(b.ieq(b.load(Type::I32, field(offset_of!(MeshCounts, is_set))), 0), || {
            b.store(field(offset_of!(MeshCounts, is_set)), b.u32(1));
            for (index, &count) in counts.iter().enumerate() {
                let count = b.first_active(b.resize_unsigned(count, Type::I32));
                b.store(field(offset_of!(MeshCounts, values) + 4 * index), count);
            }
        });
        Ok(())
    }
}
