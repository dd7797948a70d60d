//! Compile time by shape: generated shaders that each grow in one way that a compiler can be quadratic in.

mod control;
mod data;
mod language;

use anyhow::{Result, ensure};
use swrast_client::{
    Buffer, Descriptor, DescriptorSet, Gpu, Graphics, Image, ImageInfo, Load, PassInfo, Shader, Stage, sampler_info, vk,
};

use self::language::{DATA_WORDS, Exit, Expression, Statement, Variables, datum, variable};
use crate::{Job, Output, Variant};

/// The invocations are a square of this side, as pixels or as one workgroup.
const SIDE: u32 = 8;
const INVOCATIONS: u32 = SIDE * SIDE;
/// The bindings that every shape has. The buffers that it asks for follow.
const COMMON_BINDINGS: u32 = 4;

/// A way for a shader to grow.
pub(crate) struct Shape {
    /// The name of its workload.
    pub name: &'static str,
    /// What there is much of.
    pub description: &'static str,
    /// How many of those the plain workload has.
    count: u32,
    write: fn(&Plan) -> Program,
}

/// Every shape.
pub(crate) static SHAPES: [Shape; 27] = {
    const fn shape(name: &'static str, description: &'static str, count: u32, write: fn(&Plan) -> Program) -> Shape {
        Shape { name, description, count, write }
    }
    [
        shape("breaks", "variables in a loop, each with a break", 1000, control::breaks),
        shape("continues", "variables in a loop, each with a continue", 1000, control::continues),
        shape("else-if", "arms of an else-if chain", 1000, control::else_if),
        shape("else-if-wide", "arms of an else-if chain, each with its own variable", 1000, control::else_if_wide),
        shape("fall-through", "cases that fall through", 1000, control::fall_through),
        shape("cases", "cases in a loop, each with its own variable", 1000, control::cases),
        shape("nested-ifs", "branches inside each other", 500, control::nested_branches),
        shape("nested-loops", "loops inside each other", 300, control::nested_loops),
        shape("branches", "branches in a row, each with its own variable", 1000, control::branches),
        shape("loops", "loops in a row, each with its own variable", 1000, control::loops),
        shape("returns", "early returns", 2000, control::returns),
        shape("discards", "discards among live values", 1000, control::discards),
        shape("barriers", "barriers among live values", 1000, control::barriers),
        shape("calls", "calls of a function with a loop and an early return", 1000, control::calls),
        shape("call-chain", "functions that each call the next", 1000, control::call_chain),
        shape("loads", "loads that are live at once", 1000, data::loads),
        shape("values", "results of arithmetic that are live at once", 5000, data::values),
        shape("delays", "variables in a loop that each take the value of the next", 2000, data::delays),
        shape("invariants", "loads in a loop that do not depend on it", 2000, data::invariants),
        shape("stores", "conditional stores", 1000, data::stores),
        shape("atomics", "atomics", 2000, data::atomics),
        shape("tables", "constant tables", 1000, data::tables),
        shape("lookups", "texture lookups that are live at once", 1000, data::lookups),
        shape("descriptors", "buffers, each at its own binding", 500, data::descriptors),
        shape("members", "members of a structure that is passed and returned", 1000, data::members),
        shape("elements", "elements of an array with constant indices", 1000, data::elements),
        shape("indexed", "elements of an array with computed indices", 1000, data::indexed),
    ]
};

/// What a shape is written for.
struct Plan {
    count: u32,
    stage: Stage,
    /// What conditions and addresses are made from: the same in all invocations, or not.
    seed: Expression,
}

/// The body of `uint run(uint id, uint seed)`, with what it needs.
struct Program {
    globals: String,
    /// The number of further buffers, each of which holds `data`.
    buffers: u32,
    body: Statement,
}

impl From<Statement> for Program {
    fn from(body: Statement) -> Self {
        Self { globals: String::new(), buffers: 0, body }
    }
}

/// The number of the invocation.
fn id() -> Expression {
    variable("id")
}

struct Compilation {
    gpu: Gpu,
    body: Statement,
    uniform: bool,
    shader: Shader,
    set: DescriptorSet,
    results: Buffer,
    target: Image,
}

fn source(program: &Program, variant: &Variant) -> String {
    let seed = if variant.uniform { "data[1]" } else { "data[id]" };
    let main = if variant.fragment {
        format!(
            "layout(location = 0) out uint result;
            void main() {{ uint id = uint(gl_FragCoord.y) * {SIDE}u + uint(gl_FragCoord.x); result = run(id, {seed}); }}"
        )
    } else {
        format!(
            "layout(local_size_x = {INVOCATIONS}) in;
            layout(binding = 3) buffer Results {{ uint results[]; }};
            void main() {{ uint id = gl_LocalInvocationIndex; results[id] = run(id, {seed}); }}"
        )
    };
    format!(
        "#version 450
        layout(binding = 0) readonly buffer Data {{ uint data[]; }};
        layout(binding = 1) uniform usampler2D image;
        layout(binding = 2) buffer Own {{ uint own[]; }};
        {}
        uint run(uint id, uint seed) {{\n{}}}
        {main}",
        program.globals, program.body.text
    )
}

impl Shape {
    pub(crate) fn set_up(&self, gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
        let stage = if variant.fragment { Stage::Fragment } else { Stage::Compute };
        let plan = Plan { count: variant.amount(self.count, 150), stage, seed: variable("seed") };
        let program = (self.write)(&plan);
        let shader = variant.shader(stage, &source(&program, variant), &[])?;

        let words: Vec<u32> = (0..DATA_WORDS).map(datum).collect();
        let data = gpu.buffer(&words)?;
        let image = gpu.texture(ImageInfo::new(vk::Format::R32_UINT, DATA_WORDS, 1), &words)?;
        let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT))?;
        let own = gpu.zeroed_buffer(4 * (INVOCATIONS as usize + 1))?;
        let results = gpu.zeroed_buffer(4 * INVOCATIONS as usize)?;
        let common: [Descriptor; COMMON_BINDINGS as usize] =
            [data.storage(), image.sampled(&sampler), own.storage(), results.storage()];
        let descriptors: Vec<_> = common.into_iter().chain((0..program.buffers).map(|_| data.storage())).collect();
        Ok(Box::new(Compilation {
            gpu: gpu.clone(),
            body: program.body,
            uniform: variant.uniform,
            shader,
            set: gpu.descriptors(&descriptors)?,
            results,
            target: gpu.image(ImageInfo::new(vk::Format::R32_UINT, SIDE, SIDE))?,
        }))
    }
}

impl Job for Compilation {
    fn step(&mut self) -> Result<()> {
        if self.shader.stage == Stage::Compute {
            let pipeline = self.gpu.compute(&self.shader, &[&self.set])?;
            return self.gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&self.set]).dispatch([1; 3]));
        }
        let pass = self.gpu.pass(PassInfo::new().color(&self.target, Load::color([0.0; 4])))?;
        let pipeline = Graphics::full_screen(&pass, &self.shader)?.sets(&[&self.set]).build()?;
        self.gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&self.set]).draw(0..3).end())
    }

    fn output(&mut self) -> Result<Output> {
        let results: Vec<u32> =
            if self.shader.stage == Stage::Compute { self.results.read() } else { self.target.read()? };
        for (id, &got) in (0..).zip(&results) {
            let seed = datum(if self.uniform { 1 } else { id });
            let mut variables = Variables::from([("id".to_owned(), id), ("seed".to_owned(), seed)]);
            let expected = if let Exit::Return(result) = self.body.run(&mut variables) { result } else { 0 };
            ensure!(got == expected, "invocation {id} gave {got}, not {expected}");
        }
        Ok(Output::checked(&results))
    }
}

/// The variables `v0`, `v1` and so on.
fn variables(count: u32) -> Vec<Expression> {
    (0..count).map(|index| variable(format!("v{index}"))).collect()
}

/// Returns a hash of all the variables, so that each is live until here.
fn give_hash(variables: &[Expression]) -> Statement {
    let hash = variable("hash");
    let steps = variables.iter().map(|each| language::set(&hash, &hash.mixed(0).plus(each)));
    let start = language::declare(&hash, &language::number(0));
    language::sequence([start].into_iter().chain(steps).chain([language::give(&hash)]))
}

/// Declares `count` variables that differ between invocations, runs what `body` makes of them, and returns their hash.
fn with_variables(count: u32, body: impl FnOnce(&[Expression]) -> Statement) -> Program {
    let variables = variables(count);
    let declarations = (0..).zip(&variables).map(|(index, each)| language::declare(each, &id().mixed(index)));
    language::sequence(declarations.chain([body(&variables), give_hash(&variables)])).into()
}

/// A word of the buffer `data`.
fn load(index: &Expression) -> Expression {
    let index = index.modulo(DATA_WORDS);
    index.through(format!("data[{}]", index.text), datum)
}
