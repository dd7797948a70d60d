//! The ways in which a workload can be varied.

use std::fmt::{self, Write};

use anyhow::Result;
use swrast_client::vk::{self, BlendFactor, Format, SamplerAddressMode};
use swrast_client::{Gpu, Image, ImageInfo, Shader, Stage, glsl_for};

/// The settings of a workload. Each workload looks at those that apply to it.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// Whether the device has `robustBufferAccess` on.
    pub robust: bool,
    /// Whether native code does the work, and no driver.
    pub native: bool,
    pub(crate) small: bool,
    pub(crate) square: bool,
    pub(crate) scale: f64,
    pub(crate) optimized: bool,
    pub(crate) uniform: bool,
    pub(crate) fragment: bool,
    pub(crate) color_format: Format,
    pub(crate) depth_format: Format,
    pub(crate) texture_format: Format,
    pub(crate) address_mode: SamplerAddressMode,
    pub(crate) blend_factors: (BlendFactor, BlendFactor),
    pub(crate) workgroup_size: u32,
}

impl Default for Variant {
    fn default() -> Self {
        Self {
            robust: false,
            native: false,
            small: false,
            square: false,
            scale: 1.0,
            optimized: false,
            uniform: false,
            fragment: false,
            color_format: Format::R8G8B8A8_UNORM,
            depth_format: Format::D32_SFLOAT,
            texture_format: Format::R8G8B8A8_UNORM,
            address_mode: SamplerAddressMode::REPEAT,
            blend_factors: (BlendFactor::SRC_ALPHA, BlendFactor::ONE_MINUS_SRC_ALPHA),
            workgroup_size: 256,
        }
    }
}

/// A modifier's name, its description and its effect.
type Modifier = (&'static str, &'static str, fn(&mut Variant));

/// Every modifier.
pub const MODIFIERS: &[Modifier] = &[
    ("robust", "robustBufferAccess on", |v| v.robust = true),
    ("native", "tuned native code in place of the driver", |v| v.native = true),
    ("opt", "shaders through spirv-opt -O", |v| v.optimized = true),
    ("uniform", "all invocations of a shape take the same path", |v| v.uniform = true),
    ("fragment", "a shape as a fragment shader", |v| v.fragment = true),
    ("bgra8", "BGRA8 target and textures", |v| v.set_formats(Format::B8G8R8A8_UNORM)),
    ("srgb", "sRGB target and textures", |v| v.set_formats(Format::R8G8B8A8_SRGB)),
    ("rgba16f", "RGBA16F target and textures", |v| v.set_formats(Format::R16G16B16A16_SFLOAT)),
    ("bc1", "BC1 textures", |v| v.texture_format = Format::BC1_RGB_UNORM_BLOCK),
    ("d16", "D16 depth", |v| v.depth_format = Format::D16_UNORM),
    ("d24s8", "D24S8 depth", |v| v.depth_format = Format::D24_UNORM_S8_UINT),
    ("clamp", "textures clamp to the edge", |v| v.address_mode = SamplerAddressMode::CLAMP_TO_EDGE),
    ("mirror", "textures repeat mirrored", |v| v.address_mode = SamplerAddressMode::MIRRORED_REPEAT),
    ("add", "additive blending", |v| v.blend_factors = (BlendFactor::SRC_ALPHA, BlendFactor::ONE)),
    ("screen", "screen blending", |v| v.blend_factors = (BlendFactor::SRC_ALPHA, BlendFactor::ONE_MINUS_SRC_COLOR)),
    ("wg64", "64 invocations in a workgroup", |v| v.workgroup_size = 64),
    ("wg1024", "1024 invocations in a workgroup", |v| v.workgroup_size = 1024),
    ("x10", "ten times the triangles, draws, samples or operations", |v| v.scale *= 10.0),
    ("tenth", "a tenth of the triangles, draws or operations", |v| v.scale *= 0.1),
    ("third", "a third of the triangles, draws or operations", |v| v.scale /= 3.0),
    ("square", "a frame of 256x256 pixels", |v| v.square = true),
    ("small", "a small version, for tests", |v| v.small = true),
];

/// The error of a case that needs something that the device lacks.
#[derive(Debug)]
pub struct Unsupported(pub String);

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the device lacks {}", self.0)
    }
}

impl std::error::Error for Unsupported {}

impl Variant {
    fn set_formats(&mut self, format: Format) {
        (self.color_format, self.texture_format) = (format, format);
    }

    /// One of two sizes.
    pub(crate) fn size(&self, full: u32, small: u32) -> u32 {
        if self.small { small } else { full }
    }

    /// One of two amounts of work, scaled.
    pub(crate) fn amount(&self, full: u32, small: u32) -> u32 {
        (f64::from(self.size(full, small)) * self.scale).round() as u32
    }

    /// The size of a frame. The small one still has several tiles, and partial ones.
    pub(crate) fn frame(&self) -> [u32; 2] {
        if self.square { [256; 2] } else { [self.size(1280, 272), self.size(720, 153)] }
    }

    /// A frame-sized attachment.
    pub(crate) fn attachment(&self, gpu: &Gpu, format: Format, samples: u32) -> Result<Image> {
        let features = gpu.format_features(format);
        let usage = if features.contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT) {
            vk::ImageUsageFlags::COLOR_ATTACHMENT
        } else if features.contains(vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT) {
            vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
        } else {
            return Err(Unsupported(format!("{format:?}")).into());
        };
        let [width, height] = self.frame();
        gpu.image(ImageInfo::new(format, width, height).samples(samples).usage(usage))
    }

    /// Compiles GLSL that starts with a `#version` line, with some macros defined.
    pub(crate) fn shader(&self, stage: Stage, source: &str, macros: &[(&str, &dyn fmt::Display)]) -> Result<Shader> {
        self.shader_for("vulkan1.1", stage, source, macros)
    }

    /// The same for a later version of Vulkan.
    pub(crate) fn shader_for(
        &self,
        target: &str,
        stage: Stage,
        source: &str,
        macros: &[(&str, &dyn fmt::Display)],
    ) -> Result<Shader> {
        let (version, body) = source.split_once('\n').unwrap_or((source, ""));
        let mut text = format!("{version}\n");
        for (name, value) in macros {
            writeln!(text, "#define {name} {value}")?;
        }
        let shader = glsl_for(target, stage, &(text + body))?;
        if self.optimized { shader.optimized() } else { Ok(shader) }
    }

    /// The vertex and the fragment shader of a source that tells them apart by the macro `VERTEX`.
    pub(crate) fn program(&self, source: &str) -> Result<[Shader; 2]> {
        Ok([self.shader(Stage::Vertex, source, &[("VERTEX", &1)])?, self.shader(Stage::Fragment, source, &[])?])
    }

    /// The number of invocations in a workgroup, if the device allows that many.
    pub(crate) fn workgroup(&self, gpu: &Gpu) -> Result<u32> {
        let limits = &gpu.properties().limits;
        if self.workgroup_size > limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]) {
            return Err(Unsupported(format!("workgroups of {}", self.workgroup_size)).into());
        }
        Ok(self.workgroup_size)
    }
}
