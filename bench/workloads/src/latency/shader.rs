//! Compile time at scale: a generated compute shader with 20 operations for each of its divergent branches.

use std::array::from_fn;

use anyhow::{Result, ensure};
use swrast_client::{Buffer, DescriptorSet, Gpu, Shader, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

const INVOCATIONS: u32 = 64;
const VARIABLES: usize = 12;

/// Three operations: `v[target] = v[target] * factor + (v[source] >> shift)`.
struct Statement {
    target: usize,
    source: usize,
    factor: u32,
    shift: u32,
}

impl Statement {
    fn random(random: &mut Random) -> Self {
        let [target, source] = from_fn(|_| random.below(VARIABLES as u32) as usize);
        Self { target, source, factor: random.bits() | 1, shift: 1 + random.below(15) }
    }

    fn source(&self) -> String {
        let Self { target, source, factor, shift } = self;
        format!("v{target} = v{target} * {factor}u + (v{source} >> {shift});\n")
    }

    fn run(&self, variables: &mut [u32; VARIABLES]) {
        variables[self.target] =
            variables[self.target].wrapping_mul(self.factor).wrapping_add(variables[self.source] >> self.shift);
    }
}

/// Two statements, then a test of one bit in two operations, which picks one of two more pairs.
struct Block {
    tested: usize,
    pairs: [[Statement; 2]; 3],
}

impl Block {
    fn source(&self) -> String {
        let [before, then, otherwise] = self.pairs.each_ref().map(|[first, second]| first.source() + &second.source());
        format!("{before}if ((v{} & 64u) != 0u) {{\n{then}}} else {{\n{otherwise}}}\n", self.tested)
    }

    fn run(&self, variables: &mut [u32; VARIABLES]) {
        let [before, then, otherwise] = &self.pairs;
        before.iter().for_each(|statement| statement.run(variables));
        if variables[self.tested] & 64 != 0 { then } else { otherwise }
            .iter()
            .for_each(|statement| statement.run(variables));
    }
}

struct HugeShader {
    gpu: Gpu,
    blocks: Vec<Block>,
    shader: Shader,
    results: Buffer,
    set: DescriptorSet,
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let mut random = Random(11);
    let mut block = |_| Block {
        tested: random.below(VARIABLES as u32) as usize,
        pairs: from_fn(|_| from_fn(|_| Statement::random(&mut random))),
    };
    let blocks: Vec<_> = (0..variant.amount(1000, 50)).map(&mut block).collect();
    let declarations: String = (0..VARIABLES).map(|index| format!("uint v{index} = id + {index}u;\n")).collect();
    let body: String = blocks.iter().map(Block::source).collect();
    let result = (0..VARIABLES).map(|index| format!("v{index}")).collect::<Vec<_>>().join(" ^ ");
    let source = format!(
        "#version 450
        layout(local_size_x = {INVOCATIONS}) in;
        layout(binding = 0) buffer Results {{ uint results[]; }};
        void main() {{ uint id = gl_GlobalInvocationID.x; {declarations} {body} results[id] = {result}; }}"
    );
    let results = gpu.zeroed_buffer(4 * INVOCATIONS as usize)?;
    let (shader, set) = (variant.shader(Stage::Compute, &source, &[])?, gpu.descriptors(&[results.storage()])?);
    Ok(Box::new(HugeShader { gpu: gpu.clone(), blocks, shader, results, set }))
}

impl Job for HugeShader {
    fn step(&mut self) -> Result<()> {
        let pipeline = self.gpu.compute(&self.shader, &[&self.set])?;
        self.gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&self.set]).dispatch([1; 3]))
    }

    fn output(&mut self) -> Result<Output> {
        let results = self.results.read::<u32>();
        for (id, &got) in (0..).zip(&results) {
            let mut variables = from_fn(|index| id + index as u32);
            self.blocks.iter().for_each(|block| block.run(&mut variables));
            let expected = variables.iter().fold(0, |all, variable| all ^ variable);
            ensure!(got == expected, "invocation {id} gave {got}, not {expected}");
        }
        Ok(Output::checked(&results))
    }
}
