//! Runs a program of the suite. Everything in set 0 starts as zeros.
//!
//! | Binding | Descriptor |
//! |---|---|
//! | 0, 1 | two storage buffers of 4,096 words |
//! | 2 | the buffer of binding 0 again |
//! | 3, 4 | two `r32ui` storage images of 64x64 texels |
//! | 5 | the image of binding 3 again |
//! | 6 | the buffer of binding 0 as an `r32ui` storage texel buffer |
//! | 7 | that buffer as a uniform buffer |
//!
//! The push constants are that buffer's address, and the number of the command. Draws have an 8x8 colour attachment.
//! A program that has only a fragment shader gets triangles that each cover it.
//!
//! | Option | Default | Meaning |
//! |---|---|---|
//! | `// workgroups: X Y Z` | 1 1 1 | the size of a dispatch |
//! | `// vertices: N` | 3 | the vertices of a draw, for triangles or for patches of three |
//! | `// instances: N` | 1 | its instances |
//! | `// indices: A B ...` | | makes it indexed |
//! | `// commands: N` | 1 | how many times the command is recorded |
//! | `// fix: barrier` | | the corrected twin has a pipeline barrier after each dispatch |
//! | `// optimize: on` | | the shaders go through `spirv-opt` |
//! | `// write mask: N` | 15 | the attachment's `colorWriteMask` |
//! | `// blend: by alpha` | | colours are blended by the source's alpha |

use anyhow::Context;

use super::program::{Program, Twin};
use crate::harness::*;

const WORDS: usize = 4096;
const COVERING: &str =
    "void main() { gl_Position = vec4(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1, 0, 1); }";

/// Runs both twins of each program. The validation layer shows that the corrected ones are valid.
pub fn run_all(programs: &[Program]) -> Result<()> {
    for twin in [Twin::Planted, Twin::Fixed] {
        let gpu = options()
            .validation(validates() && twin == Twin::Fixed)
            .extension(ash::ext::fragment_shader_interlock::NAME)
            .features::<vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT>()
            .open()?;
        for program in programs.iter().filter(|program| twin == Twin::Fixed || !program.marks().is_empty()) {
            run(&gpu, program, twin).with_context(|| twin.name(&program.name))?;
        }
    }
    Ok(())
}

fn run(gpu: &Gpu, program: &Program, twin: Twin) -> Result<()> {
    let (first, second) = (gpu.buffer(&[0u32; WORDS])?, gpu.buffer(&[0u32; WORDS])?);
    let image = || gpu.texture(ImageInfo::new(Format::R32_UINT, 64, 64), &[0u32; WORDS]);
    let (picture, other_picture, texels) = (image()?, image()?, first.view(Format::R32_UINT)?);
    let set = gpu.descriptors(&[
        first.storage(),
        second.storage(),
        first.storage(),
        picture.storage(),
        other_picture.storage(),
        picture.storage(),
        Descriptor::texel_buffer(vk::DescriptorType::STORAGE_TEXEL_BUFFER, &texels),
        first.uniform(),
    ])?;
    let mut shaders = program.compile(twin)?;
    if program.option("optimize").is_some() {
        shaders = shaders.into_iter().map(Shader::optimized).collect::<Result<_>>()?;
    }
    let commands = (0..number(program, "commands", 1)).map(|command| [first.address(), command.into()]).collect();
    let job = Job { gpu, program, twin, set: &set, commands };
    if shaders[0].stage == Stage::Compute { job.dispatch(&shaders[0]) } else { job.draw(shaders) }
}

fn number(program: &Program, option: &str, default: u32) -> u32 {
    program.numbers(option).map_or(default, |numbers| numbers[0])
}

struct Job<'a> {
    gpu: &'a Gpu,
    program: &'a Program,
    twin: Twin,
    set: &'a DescriptorSet,
    /// The push constants of each command.
    commands: Vec<[u64; 2]>,
}

impl Job<'_> {
    fn dispatch(&self, shader: &Shader) -> Result<()> {
        let pipeline = self.gpu.compute(shader, &[self.set])?;
        let workgroups = self.program.numbers("workgroups").map_or([1; 3], |numbers| numbers.try_into().unwrap());
        let has_barriers = self.twin == Twin::Fixed && self.program.option("fix") == Some("barrier");
        self.gpu.run(|cmd| {
            cmd.bind(&pipeline).sets(&[self.set]).each(&self.commands, |cmd, constants| {
                cmd.push(constants).dispatch(workgroups);
                if has_barriers { cmd.barrier() } else { cmd }
            })
        })
    }

    fn draw(&self, mut shaders: Vec<Shader>) -> Result<()> {
        let (gpu, program) = (self.gpu, self.program);
        let stages: Vec<Stage> = shaders.iter().map(|shader| shader.stage).collect();
        if !stages.contains(&Stage::Vertex) {
            shaders.push(glsl(Stage::Vertex, COVERING)?);
        }
        let target = gpu.image(ImageInfo::new(Format::R8G8B8A8_UNORM, 8, 8))?;
        let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
        let mut graphics = Graphics::new(&pass, &shaders.iter().collect::<Vec<_>>()).sets(&[self.set]);
        if stages.contains(&Stage::TessellationControl) {
            graphics = graphics.patches(3);
        }
        graphics.rasterization.rasterizer_discard_enable = (!stages.contains(&Stage::Fragment)).into();
        if program.option("blend").is_some() {
            graphics = graphics.blend(blend(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA));
        }
        graphics.blends[0].color_write_mask = vk::ColorComponentFlags::from_raw(number(program, "write mask", 15));
        let pipeline = graphics.build()?;

        let indices = program.numbers("indices").map(|indices| gpu.buffer(&indices)).transpose()?;
        let (vertices, instances) = (number(program, "vertices", 3), number(program, "instances", 1));
        gpu.run(|cmd| {
            cmd.begin(&pass).bind(&pipeline).sets(&[self.set]);
            for constants in &self.commands {
                cmd.push(constants);
                match &indices {
                    Some(indices) => cmd.index_buffer(indices, vk::IndexType::UINT32).draw_indexed(
                        0..indices.size() as u32 / 4,
                        0,
                        0..instances,
                    ),
                    None => cmd.draw_instanced(0..vertices, 0..instances),
                };
            }
            cmd.end()
        })
    }
}
