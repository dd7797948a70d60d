//! A small Vulkan client for `swrast doctor`, the benchmark, the demo and the tests.
//!
//! It owns objects, keeps them alive for as long as commands refer to them, and fills in the create-info structs.
//! Valid usage is still the caller's business: [`Options::validation`] checks it. Every image stays in the `GENERAL`
//! layout, every buffer is mapped, and every pipeline has 128 bytes of push constants for all stages. Whatever is not
//! wrapped is within reach through [`Gpu::device`], [`Gpu::own`], [`Recorder::raw`] and each object's `handle()`.
//!
//! ```no_run
//! use swrast_client::{Driver, Graphics, ImageInfo, Load, Options, PassInfo, Stage, glsl, vk};
//!
//! let gpu = Options::new(Driver::Manifest("swrast_icd.json".into())).validation(true).open()?;
//!
//! let squares = gpu.buffer(&[0u32; 64])?;
//! let set = gpu.descriptors(&[squares.storage()])?;
//! let source = "layout(binding = 0) buffer B { uint b[]; };
//!               void main() { uint i = gl_GlobalInvocationID.x; b[i] = i * i; }";
//! let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
//! gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([64, 1, 1]))?;
//! assert_eq!(squares.read::<u32>()[7], 49);
//!
//! let target = gpu.image(ImageInfo::new(vk::Format::R8G8B8A8_UNORM, 8, 8))?;
//! let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
//! let red = glsl(Stage::Fragment, "layout(location = 0) out vec4 c; void main() { c = vec4(1, 0, 0, 1); }")?;
//! let pipeline = Graphics::full_screen(&pass, &red)?.build()?;
//! gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end())?;
//! assert_eq!(target.read::<[u8; 4]>()?, [[255, 0, 0, 255]; 64]);
//! # anyhow::Ok(())
//! ```

mod buffer;
mod commands;
mod descriptor;
mod driver;
mod format;
mod gpu;
mod image;
mod mesh;
mod object;
mod pass;
mod picture;
mod pipeline;
mod rays;
mod recorder;
mod shader;
mod sparse;
mod structure;
mod subgroups;
mod sync;
mod validation;

pub use anyhow::Result;
pub use ash::{self, vk};
pub use buffer::Buffer;
pub use commands::{Commands, Pending};
pub use descriptor::{Descriptor, DescriptorSet};
pub use driver::Driver;
pub use gpu::{Gpu, Options};
pub use image::{Image, ImageInfo, View, sampler_info};
pub use object::{Destroy, Object};
pub use pass::{Load, Pass, PassInfo, Subpass};
pub use picture::Picture;
pub use pipeline::{Graphics, Pipeline, blend};
pub use rays::RayPipeline;
pub use recorder::Recorder;
pub use shader::{Shader, Stage, assemble, find_program, glsl, glsl_for, glsl_with_lines};
pub use sparse::Source;
pub use structure::{Geometry, Instance, Structure};
pub use sync::QueryPool;
