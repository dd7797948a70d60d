//! A game's frame: a shadow pass, then normal-mapped objects under a sun and four lamps, with much overdraw.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use swrast_client::{Gpu, Graphics, ImageInfo, Load, PassInfo, Stage, sampler_info, vk};

use super::props::{self, Props};
use crate::scenery::matrix::{Matrix, normalize};
use crate::scenery::shape::with_attributes;
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scene {
    camera: Matrix,
    sun_camera: Matrix,
    eye: [f32; 4],
    to_sun: [f32; 4],
    /// The position and the colour of each.
    lamps: [[[f32; 4]; 2]; 4],
}

impl Scene {
    fn new(variant: &Variant) -> Self {
        let sun = [14.0, 24.0, 16.0];
        let pad = |[x, y, z]: [f32; 3]| [x, y, z, 0.0];
        Self {
            camera: props::camera(variant),
            sun_camera: Matrix::orthographic(21.0, 70.0) * Matrix::look_at(sun, [0.0; 3]),
            eye: pad(props::EYE),
            to_sun: pad(normalize(sun)),
            lamps: [
                [[-6.0, 2.0, 11.0], [6.0, 1.5, 0.5]],
                [[6.0, 2.0, 11.0], [0.5, 2.0, 6.0]],
                [[0.0, 1.0, 5.0], [1.0, 5.0, 1.0]],
                [[0.0, 7.0, -3.0], [6.0, 6.0, 3.0]],
            ]
            .map(|lamp| lamp.map(pad)),
        }
    }
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let depth = variant.attachment(gpu, variant.depth_format, 1)?;
    let shadow_size = variant.size(1024, 256);
    let shadow_usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
    let shadow_map = gpu.image(ImageInfo::new(vk::Format::D32_SFLOAT, shadow_size, shadow_size).usage(shadow_usage))?;
    let far = Load::depth_stencil(1.0, 0);
    let shadow_pass = gpu.pass(PassInfo::new().depth(&shadow_map, far))?;
    let main_pass =
        gpu.pass(PassInfo::new().color(&target, Load::color([0.55, 0.68, 0.85, 1.0])).depth(&depth, far).discard())?;

    let scene = gpu.buffer(&[Scene::new(variant)])?;
    let comparing = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let comparing = gpu.sampler(comparing.compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL))?;
    let shadow_set = gpu.descriptors(&[scene.uniform()])?;
    let scene_set = gpu.descriptors(&[scene.uniform(), shadow_map.sampled(&comparing)])?;
    let trilinear = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let mut materials = Vec::new();
    for pattern in Pattern::ALL {
        let texture = pattern.texture(variant.size(512, 64));
        let albedo = texture.upload(gpu, variant.texture_format)?;
        let normals = texture.normal_map().upload(gpu, vk::Format::R8G8B8A8_UNORM)?;
        materials.push(gpu.descriptors(&[albedo.sampled(&trilinear), normals.sampled(&trilinear)])?);
    }

    let caster = variant.shader(Stage::Vertex, include_str!("../../shaders/shadow.vert"), &[])?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/game.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/game.frag"), &[])?;
    let shadow_pipeline = with_attributes(Graphics::new(&shadow_pass, &[&caster]), 1)
        .sets(&[&shadow_set])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .with(|state| state.rasterization = state.rasterization.depth_bias_enable(true).depth_bias_slope_factor(3.0))
        .build()?;
    let main_pipeline = with_attributes(Graphics::new(&main_pass, &[&vertex, &fragment]), 4)
        .sets(&[&scene_set, &materials[0]])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;

    let props = Props::scatter(gpu, variant.amount(250, 60))?;
    super::frame(gpu, target, |cmd| {
        cmd.begin(&shadow_pass).bind(&shadow_pipeline).sets(&[&shadow_set]);
        props.draw(cmd, |cmd, _| cmd).end().barrier();
        cmd.begin(&main_pass).bind(&main_pipeline).sets(&[&scene_set]);
        props.draw(cmd, |cmd, pattern| cmd.set(1, &materials[pattern], &[])).end()
    })
}
