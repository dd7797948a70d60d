//! Random passes of overlapping indexed draws.

use fastrand::Rng;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

use super::memory::{Cell, Holder, Right};
use super::resources::{Arena, Poison, arena};
use super::statements::{Author, Ids, Style};
use super::writer::Writer;
use crate::harness::*;

/// The target has more than one tile, and ends in the middle of a quad.
const EXTENT: [u32; 2] = [71, 21];
const VERTICES: u32 = 40;
/// The locations that the stages choose from.
const LOCATIONS: u32 = 12;

pub struct Program {
    pub shaders: [Shader; 2],
    rng: Rng,
}

impl Program {
    pub fn new(mut rng: Rng) -> Self {
        // The fragment shader reads the first two of these locations. Any others lie around and between them, unread.
        let mut locations = Vec::from_iter(0..LOCATIONS);
        rng.shuffle(&mut locations);
        locations.truncate(rng.usize(2..6));
        // A vertex's result and a pixel's cells are different words, so both stages may write.
        Self { shaders: [vertex_shader(rng.fork(), &locations), fragment_shader(rng.fork(), &locations)], rng }
    }

    pub fn run(mut self, gpu: &Gpu, poison: &Poison) -> Result<Vec<u32>> {
        let rng = &mut self.rng;
        let arena = Arena::new(gpu, rng, 1)?;
        let sets = [&arena.set, &poison.0];
        let color = gpu.image(ImageInfo::new(Format::R8G8B8A8_UNORM, EXTENT[0], EXTENT[1]))?;
        let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, EXTENT[0], EXTENT[1]))?;
        let pass = PassInfo::new().color(&color, Load::color([0.5; 4])).depth(&depth, Load::depth_stencil(0.8, 0));
        let pass = gpu.pass(pass)?;

        // A vertex is the address of its position. Those that no draw uses are null.
        let mut any = |low: f32, high: f32| low + (high - low) * rng.f32();
        let positions: Vec<_> =
            (0..VERTICES).map(|_| [any(-2.0, 2.0), any(-2.0, 2.0), any(-0.1, 1.0), any(0.8, 1.2)]).collect();
        let positions = gpu.buffer(&positions)?;
        let (count, range) = (rng.u32(3..48), rng.u32(3..=VERTICES));
        let indices: Vec<u32> = (0..count).map(|_| rng.u32(0..range)).collect();
        let address = |vertex| if indices.contains(&vertex) { positions.address() + 16 * u64::from(vertex) } else { 0 };
        let vertices = gpu.buffer(&(0..VERTICES).map(address).collect::<Vec<_>>())?;
        let index_buffer = gpu.buffer(&indices)?;

        let mut draws = Vec::new();
        for _ in 0..rng.u32(1..4) {
            let pipeline =
                Graphics::new(&pass, &self.shaders.each_ref()).sets(&sets).vertices(8, &[(Format::R32G32_UINT, 0)]);
            let first = rng.u32(0..count / 3);
            draws.push((random_state(pipeline, rng).build()?, first..rng.u32(first + 3..=count.max(first + 3))));
        }
        gpu.run(|cmd| {
            cmd.begin(&pass).vertex_buffers(&[&vertices]).index_buffer(&index_buffer, vk::IndexType::UINT32);
            for (pipeline, range) in &draws {
                cmd.bind(pipeline).sets(&sets).push(&arena.pushed).draw_indexed(range.clone(), 0, 0..1);
            }
            cmd.end()
        })?;
        Ok([arena.contents(), color.read()?, depth.read()?].concat())
    }
}

fn random_state<'a>(mut pipeline: Graphics<'a>, rng: &mut Rng) -> Graphics<'a> {
    use vk::PrimitiveTopology as Topology;
    let topologies = [Topology::TRIANGLE_LIST, Topology::TRIANGLE_STRIP, Topology::TRIANGLE_FAN, Topology::LINE_STRIP];
    pipeline.input_assembly.topology = rng.choice(topologies).unwrap();
    pipeline.depth_stencil = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(rng.bool())
        .depth_write_enable(rng.bool())
        .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
    match rng.u8(0..6) {
        0 => pipeline.blends = vec![blend(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA)],
        1 => pipeline.blends[0].color_write_mask = vk::ColorComponentFlags::from_raw(rng.u32(0..16)),
        _ => {}
    }
    pipeline
}

fn ids(w: &mut Writer, number: Word) -> Ids {
    Ids { global: number, local: number, group: w.number(0), neighbour: number }
}

/// It may run any number of times for a vertex, so all that it writes is its result.
fn vertex_shader(mut rng: Rng, locations: &[u32]) -> Shader {
    let mut w = Writer::new();
    let (uint, float) = (w.uint, w.float);
    let (pair, vector) = (w.b.type_vector(uint, 2), w.b.type_vector(float, 4));
    let (index, address) =
        (w.built_in(StorageClass::Input, uint, BuiltIn::VertexIndex), w.located(StorageClass::Input, pair, 0));
    let (index, address) = (w.load(uint, index), w.load(pair, address));
    let (ids, halves) = (ids(&mut w, index), [0, 1].map(|half| w.component(uint, address, half)));
    let style = Style { newton: false, ..Style::new(&mut rng) };
    let mut author = Author::new(w, rng, style, ids);

    let position = [0, 1, 2, 3].map(|axis| {
        let axis = author.w.number(axis);
        let pointer = author.pointer_from(halves, axis);
        let bits = author.load_by_address(pointer);
        author.w.op(Op::Bitcast, float, &[bits])
    });
    for &location in &locations[2..] {
        let (unread, value) = (author.w.located(StorageClass::Output, uint, location), author.expression(2));
        author.w.store(unread, value);
    }
    author.statements(1);
    if author.rng.u8(0..4) == 0 {
        author.store_result();
    }
    let (result, w) = (author.result(), &mut author.w);
    let outputs = [
        (w.built_in(StorageClass::Output, vector, BuiltIn::Position), w.vector(float, &position)),
        (w.located(StorageClass::Output, uint, locations[0]), result),
        (w.located(StorageClass::Output, float, locations[1]), position[0]),
    ];
    outputs.into_iter().for_each(|(variable, value)| w.store(variable, value));
    author.w.finish(Stage::Vertex, [1; 3])
}

/// Fragments of one pixel run in no particular order, so all that it does to the pixel's cells is add to them.
fn fragment_shader(mut rng: Rng, locations: &[u32]) -> Shader {
    let mut w = Writer::new();
    let (uint, float, vector) = (w.uint, w.float, w.b.type_vector(w.float, 4));
    let position = w.built_in(StorageClass::Input, vector, BuiltIn::FragCoord);
    let position = w.load(vector, position);
    let [x, y] = [0, 1].map(|axis| {
        let coordinate = w.component(float, position, axis);
        w.op(Op::ConvertFToU, uint, &[coordinate])
    });
    // Helper invocations lie just beyond the target, and the arena has room for them.
    let pixel = w.flatten(y, EXTENT[0] + 1, x);
    let flat = w.located(StorageClass::Input, uint, locations[0]);
    let smooth = w.located(StorageClass::Input, float, locations[1]);
    w.decorate(flat, Decoration::Flat, None);
    let (ids, style) = (ids(&mut w, pixel), Style { atomics: rng.u8(0..5) == 0, ..Style::new(&mut rng) });
    let mut author = Author::new(w, rng, style, ids);
    let cell = |number| Cell { holder: Holder::Own, number, right: Right::Atomic(Op::AtomicIAdd) };
    author.cells.extend((0..arena::CELLS).map(cell));

    // Without the flat input, the vertex shader's result is dead, and its stores to memory are not.
    let flat = if author.rng.u8(0..4) == 0 { pixel } else { author.w.load(uint, flat) };
    let smooth = author.w.load(float, smooth);
    let slope = author.w.op(Op::DPdx, float, &[smooth]);
    let [smooth, slope] = [smooth, slope].map(|value| author.w.op(Op::Bitcast, uint, &[value]));
    // Either input may also be loaded in vain.
    let used = author.rng.choice([0..3, 0..3, 0..1, 1..3]).unwrap();
    [flat, smooth, slope][used].iter().for_each(|&value| author.mix_in(value));
    author.statements(2);
    author.newton();
    if author.rng.u8(0..4) == 0 {
        let condition = author.condition();
        let arms = author.w.begin_if(condition);
        author.w.b.kill().unwrap();
        author.w.end_if(arms);
    }
    let (result, w) = (author.result(), &mut author.w);
    let unpack = w.b.ext_inst_import("GLSL.std.450");
    let operation = rspirv::spirv::GlslStd450Op::UnpackUnorm4x8 as u32;
    let color = w.b.ext_inst(vector, None, unpack, operation, [rspirv::dr::Operand::IdRef(result)]).unwrap();
    let output = w.located(StorageClass::Output, vector, 0);
    w.store(output, color);
    author.w.finish(Stage::Fragment, [1; 3])
}
