//! Draw-call overhead: a user interface, recorded anew for each frame, with state changes between its small draws.

use std::mem::offset_of;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use swrast_client::vk::{self, Format};
use swrast_client::{
    Buffer, Commands, DescriptorSet, Gpu, Graphics, Image, ImageInfo, Load, Pass, PassInfo, Pipeline, Stage, blend,
    sampler_info,
};

use crate::scenery::Random;
use crate::scenery::texture::Pattern;
use crate::{Job, Output, Variant};

/// The glyph atlas has this many glyphs across and down, each of this many texels across and down.
const GLYPHS: u32 = 16;
const LONGEST_LABEL: u16 = 6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: [f32; 2],
    uv: [f32; 2],
    color: [u8; 4],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Button,
    Icon,
    Label,
}

struct Widget {
    kind: Kind,
    /// An index into the descriptor sets: the icons, then the glyph atlas.
    texture: usize,
    origin: [f32; 2],
    clip: vk::Rect2D,
    first_vertex: i32,
    quads: u32,
}

struct Interface {
    gpu: Gpu,
    target: Image,
    pass: Pass,
    pipelines: Vec<Pipeline>,
    textures: Vec<DescriptorSet>,
    vertices: Buffer,
    indices: Buffer,
    widgets: Vec<Widget>,
    commands: Commands,
}

fn lay_out(variant: &Variant) -> (Vec<Widget>, Vec<Vertex>) {
    let [width, height] = variant.frame();
    let mut random = Random(3);
    let (mut widgets, mut vertices) = (Vec::new(), Vec::new());
    let mut clip = vk::Rect2D::default();
    for index in 0..variant.amount(5000, 300) {
        if index % 10 == 0 {
            let offset = vk::Offset2D { x: random.below(width - 160) as i32, y: random.below(height - 100) as i32 };
            clip = vk::Rect2D { offset, extent: vk::Extent2D { width: 160, height: 100 } };
        }
        let origin = [
            (clip.offset.x - 10 + random.below(150) as i32) as f32,
            (clip.offset.y - 5 + random.below(95) as i32) as f32,
        ];
        let (kind, texture, quads, size) = match random.below(3) {
            0 => (Kind::Button, 0, 1, [24 + random.below(32), 14 + random.below(10)]),
            1 => (Kind::Icon, random.below(4) as usize, 1, [20, 20]),
            _ => (Kind::Label, Pattern::ALL.len(), 1 + random.below(LONGEST_LABEL.into()), [9, 14]),
        };
        widgets.push(Widget { kind, texture, origin, clip, first_vertex: vertices.len() as i32, quads });
        let color = (random.bits() | 0xc040_4040).to_le_bytes();
        for quad in 0..quads {
            let glyph = [random.below(GLYPHS), random.below(GLYPHS)];
            for corner in [[0, 0], [1, 0], [0, 1], [1, 1]] {
                let uv = match kind {
                    Kind::Label => [0, 1].map(|axis| (glyph[axis] + corner[axis]) as f32 / GLYPHS as f32),
                    _ => corner.map(|side| side as f32),
                };
                vertices.push(Vertex {
                    position: [((quad + corner[0]) * size[0]) as f32, (corner[1] * size[1]) as f32],
                    uv,
                    color,
                });
            }
        }
    }
    (widgets, vertices)
}

fn textures(gpu: &Gpu, variant: &Variant) -> Result<Vec<DescriptorSet>> {
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE).max_lod(0.0))?;
    let icons = Pattern::ALL.map(|pattern| pattern.texture(32).upload(gpu, variant.texture_format));
    let size = GLYPHS * GLYPHS;
    let stroke =
        |x: u32, y: u32| x % GLYPHS >= 4 && y % GLYPHS >= 4 && Random(u64::from(y / 4 * size + x / 4)).below(3) > 0;
    let coverage: Vec<u8> =
        (0..size * size).map(|index| if stroke(index % size, index / size) { 255 } else { 0 }).collect();
    let atlas =
        gpu.texture(ImageInfo::new(Format::R8_UNORM, size, size).usage(vk::ImageUsageFlags::SAMPLED), &coverage);
    icons.into_iter().chain([atlas]).map(|image| gpu.descriptors(&[image?.sampled(&sampler)])).collect()
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.12, 0.12, 0.14, 1.0])))?;
    let textures = textures(gpu, variant)?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/widget.vert"), &[])?;
    let attributes = [
        (Format::R32G32_SFLOAT, offset_of!(Vertex, position) as u32),
        (Format::R32G32_SFLOAT, offset_of!(Vertex, uv) as u32),
        (Format::R8G8B8A8_UNORM, offset_of!(Vertex, color) as u32),
    ];
    let (source, destination) = variant.blend_factors;
    let mut pipelines = Vec::new();
    for kind in ["BUTTON", "ICON", "LABEL"] {
        let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/widget.frag"), &[(kind, &1)])?;
        let pipeline = Graphics::new(&pass, &[&vertex, &fragment]).vertices(size_of::<Vertex>() as u32, &attributes);
        pipelines.push(
            pipeline
                .sets(&[&textures[0]])
                .blend(blend(source, destination).src_alpha_blend_factor(vk::BlendFactor::ONE))
                .build()?,
        );
    }
    let (widgets, vertices) = lay_out(variant);
    let indices: Vec<u16> =
        (0..LONGEST_LABEL).flat_map(|quad| [0, 1, 2, 2, 1, 3].map(|corner| 4 * quad + corner)).collect();
    let (vertices, indices, commands) = (gpu.buffer(&vertices)?, gpu.buffer(&indices)?, gpu.record(|cmd| cmd)?);
    Ok(Box::new(Interface {
        gpu: gpu.clone(),
        target,
        pass,
        pipelines,
        textures,
        vertices,
        indices,
        widgets,
        commands,
    }))
}

impl Job for Interface {
    fn step(&mut self) -> Result<()> {
        let vk::Extent2D { width, height } = self.pass.area().extent;
        let scale = [2.0 / width as f32, 2.0 / height as f32];
        self.commands.record(|cmd| {
            cmd.begin(&self.pass).vertex_buffers(&[&self.vertices]).index_buffer(&self.indices, vk::IndexType::UINT16);
            let mut previous: Option<&Widget> = None;
            for widget in &self.widgets {
                if previous.is_none_or(|previous| previous.kind != widget.kind) {
                    cmd.bind(&self.pipelines[widget.kind as usize]);
                }
                if previous.is_none_or(|previous| previous.texture != widget.texture) {
                    cmd.sets(&[&self.textures[widget.texture]]);
                }
                if previous.is_none_or(|previous| previous.clip != widget.clip) {
                    cmd.scissors(&[widget.clip]);
                }
                cmd.push(&[scale, widget.origin]).draw_indexed(0..6 * widget.quads, widget.first_vertex, 0..1);
                previous = Some(widget);
            }
            cmd.end()
        })?;
        self.commands.run()
    }

    fn output(&mut self) -> Result<Output> {
        super::read_frame(&self.gpu, &self.target)
    }
}
