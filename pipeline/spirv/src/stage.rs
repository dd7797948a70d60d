//! The contract between the front end and the routine that a stage builds around a shader.

use swrast_ir::{Builder, Memory, Pointer, Type, Value, Values, Width};

use crate::error::{Error, Result};
use crate::reflection::InterfaceWord;

/// Where the translated code finds its resources.
#[derive(Clone, Copy)]
pub struct Environment {
    /// The address of the [`Resources`](swrast_state::descriptor::Resources) record.
    pub resources: Value,
    /// The 64-byte-aligned address of the workgroup's memory, in a compute shader.
    pub workgroup_memory: Option<Value>,
    /// The address of a table with an `I64` for each of the [`summed_buffers`](crate::Reflection::summed_buffers): the
    /// address of as many bytes as the buffer has, which take the additions in its place, or 0.
    pub partial_sums: Option<Value>,
}

impl Environment {
    /// That of a stage with no workgroups.
    pub fn new(resources: Value) -> Self {
        Self { resources, workgroup_memory: None, partial_sums: None }
    }
}

/// Where an invocation of a ray-tracing pipeline stands.
#[derive(Clone, Copy)]
pub struct RayInvocation {
    /// The address of its [`Batch`](swrast_state::ray_pipeline::Batch).
    pub batch: Value,
    /// The number of its subgroup there.
    pub subgroup: Value,
    /// Its own number there.
    pub position: Value,
    /// Its [`Invocation`](swrast_state::ray_pipeline::Invocation).
    pub record: Pointer,
}

impl RayInvocation {
    /// Reads words of the record that do not change while the shader runs.
    pub(crate) fn read_words(self, b: &Builder, field: usize, count: usize) -> Values {
        let run = |first: usize| {
            let start = Pointer { memory: Memory::ReadOnly, ..b.advance(self.record, field + 4 * first) };
            b.load_vector(Type::I32, Width::W32, (count - first).min(4), start)
        };
        (0..count).step_by(4).flat_map(run).collect()
    }
}

/// Where an `InterpolateAt*` instruction evaluates an input.
#[derive(Clone, Copy, Debug)]
pub enum InterpolateAt {
    /// Within the covered part of the pixel.
    Centroid,
    /// At a sample. The `I32` index may be out of range.
    Sample(Value),
    /// At an `F32` offset from the pixel centre.
    Offset([Value; 2]),
}

/// The stage's side of inputs, outputs and invocation state.
///
/// The front end resolves dynamic indices into variables, so each call names one word of the
/// [`Reflection`](crate::Reflection). A `vertex` is an `I32` index that is present exactly for
/// [`per_vertex`](InterfaceWord::per_vertex) words; it may be out of range, and the stage keeps the access harmless.
/// Calls come at any depth of control flow, so a stage must not reuse a value made in one call in another.
pub trait StageIo {
    /// Reads an input. `F32`, `I32` and `Bool` results are all accepted and converted to the declared type.
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value;

    /// Writes an output.
    ///
    /// A tessellation control or mesh shader calls this for each store. Other shaders keep their outputs in locals and call it
    /// once for each word when they end or, in a geometry shader, for the stream's words before each `emit_vertex`.
    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>, value: Value);

    /// Writes the outputs that one store of a tessellation control or mesh shader covers.
    fn store_outputs(&mut self, b: &Builder, words: &[(InterfaceWord, Value)], vertex: Option<Value>) {
        words.iter().for_each(|(word, value)| self.store_output(b, word, vertex, *value));
    }

    /// Reads an output back in a tessellation control or mesh shader.
    fn load_output(&mut self, _b: &Builder, _word: &InterfaceWord, _vertex: Option<Value>) -> Result<Value> {
        Err(wrong_stage())
    }

    /// Evaluates a floating-point fragment input somewhere else. Flat inputs never come here.
    fn interpolate(&mut self, _b: &Builder, _word: &InterfaceWord, _at: InterpolateAt) -> Result<Value> {
        Err(wrong_stage())
    }

    /// Completes the vertex whose outputs were just stored. The stream is below 4.
    fn emit_vertex(&mut self, _b: &Builder, _stream: u32) -> Result<()> {
        Err(wrong_stage())
    }

    /// Ends the current strip. The stream is below 4.
    fn end_primitive(&mut self, _b: &Builder, _stream: u32) -> Result<()> {
        Err(wrong_stage())
    }

    /// The address of the [payload](crate::Reflection::task_payload_size) of a task or mesh shader.
    fn task_payload(&self, _b: &Builder) -> Result<Value> {
        Err(wrong_stage())
    }

    /// Takes the `I32` operands of `OpEmitMeshTasksEXT` or `OpSetMeshOutputsEXT`.
    fn set_mesh_counts(&mut self, _b: &Builder, _counts: &[Value]) -> Result<()> {
        Err(wrong_stage())
    }

    /// Where the invocation stands, in a stage of a ray-tracing pipeline.
    fn ray_invocation(&self) -> Result<RayInvocation> {
        Err(wrong_stage())
    }

    /// Makes the active invocations helpers and clears their coverage.
    ///
    /// For a kill or terminate instruction the front end then also jumps to the end of the shader.
    fn discard(&mut self, _b: &Builder) -> Result<()> {
        Err(wrong_stage())
    }

    /// Whether the invocation is a helper now, as a `Bool`; `None` in a stage that has no helpers.
    fn is_helper(&mut self, _b: &Builder) -> Option<Value> {
        None
    }

    /// The `I32` pixel column, row and attachment layer at which input attachments are read.
    fn input_attachment_position(&mut self, _b: &Builder) -> Result<[Value; 3]> {
        Err(wrong_stage())
    }
}

fn wrong_stage() -> Error {
    Error::malformed("the instruction is not allowed in this stage")
}
