//! A deferred frame: a shadow map, a G-buffer, lighting with nine shadow taps, and bloom.

use anyhow::Result;
use swrast_client::vk::{self, Format};
use swrast_client::{Descriptor, Gpu, Graphics, Image, ImageInfo, Load, PassInfo, Stage, sampler_info};

use super::props::{self, Props};
use crate::scenery::matrix::Matrix;
use crate::scenery::shape::with_attributes;
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let ([width, height], shadow_size) = (variant.frame(), variant.size(1024, 256));
    let color = |format, shrunk: u32| {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
        gpu.image(ImageInfo::new(format, width / shrunk, height / shrunk).usage(usage))
    };
    let half = |shrunk| color(Format::R16G16B16A16_SFLOAT, shrunk);
    let (albedos, normals, positions) =
        (color(Format::R8G8B8A8_UNORM, 1)?, color(Format::A2B10G10R10_UNORM_PACK32, 1)?, half(1)?);
    let (lit, bright, across, glow) = (half(1)?, half(2)?, half(2)?, half(2)?);
    let (target, depth) =
        (variant.attachment(gpu, variant.color_format, 1)?, variant.attachment(gpu, variant.depth_format, 1)?);
    let shadow_usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
    let shadow_map = gpu.image(ImageInfo::new(Format::D32_SFLOAT, shadow_size, shadow_size).usage(shadow_usage))?;
    let (far, black) = (Load::depth_stencil(1.0, 0), Load::color([0.0; 4]));
    let shadow_pass = gpu.pass(PassInfo::new().depth(&shadow_map, far))?;
    let surfaces = PassInfo::new().color(&albedos, black).color(&normals, black).color(&positions, black);
    let surface_pass = gpu.pass(surfaces.depth(&depth, far).discard())?;

    let sun_camera = Matrix::orthographic(21.0, 70.0) * Matrix::look_at([14.0, 24.0, 16.0], [0.0; 3]);
    let cameras = gpu.buffer(&[props::camera(variant), sun_camera])?;
    let clamped = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let (linear, comparing) =
        (gpu.sampler(clamped)?, gpu.sampler(clamped.compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL))?);
    let trilinear = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let mut materials = Vec::new();
    for pattern in Pattern::ALL {
        let albedo = pattern.texture(variant.size(256, 64)).upload(gpu, variant.texture_format)?;
        materials.push(gpu.descriptors(&[cameras.uniform(), albedo.sampled(&trilinear)])?);
    }

    let part = |name| variant.shader(Stage::Fragment, include_str!("../../shaders/deferred.frag"), &[(name, &1)]);
    let solid = |pass, shaders: &[_], attributes| {
        let pipeline = with_attributes(Graphics::new(pass, shaders), attributes).sets(&[&materials[0]]);
        pipeline.cull(vk::CullModeFlags::BACK).depth(vk::CompareOp::LESS).build()
    };
    let caster = variant.shader(Stage::Vertex, include_str!("../../shaders/shadow.vert"), &[])?;
    let (vertex, fragment) =
        (variant.shader(Stage::Vertex, include_str!("../../shaders/game.vert"), &[])?, part("SURFACE")?);
    let (shadow_pipeline, surface_pipeline) =
        (solid(&shadow_pass, &[&caster], 1)?, solid(&surface_pass, &[&vertex, &fragment], 4)?);
    let screen = |name, output: &Image, inputs: &[Descriptor]| {
        let (pass, set) = (gpu.pass(PassInfo::new().color(output, Load::DontCare))?, gpu.descriptors(inputs)?);
        let pipeline = Graphics::full_screen(&pass, &part(name)?)?.sets(&[&set]).build()?;
        anyhow::Ok((pass, set, pipeline))
    };
    let read = |image: &Image| image.sampled(&linear);
    let lighting =
        [read(&albedos), read(&normals), read(&positions), shadow_map.sampled(&comparing), cameras.uniform()];
    let screens = [
        screen("LIGHT", &lit, &lighting)?,
        screen("BRIGHT", &bright, &[read(&lit)])?,
        screen("ACROSS", &across, &[read(&bright)])?,
        screen("DOWN", &glow, &[read(&across)])?,
        screen("COMPOSE", &target, &[read(&lit), read(&glow)])?,
    ];

    let props = Props::scatter(gpu, variant.amount(100, 30))?;
    super::frame(gpu, target, |cmd| {
        props.draw(cmd.begin(&shadow_pass).bind(&shadow_pipeline).sets(&[&materials[0]]), |cmd, _| cmd).end();
        props
            .draw(cmd.begin(&surface_pass).bind(&surface_pipeline), |cmd, pattern| cmd.sets(&[&materials[pattern]]))
            .end();
        cmd.each(&screens, |cmd, (pass, set, pipeline)| {
            cmd.barrier().begin(pass).bind(pipeline).sets(&[set]).draw(0..3).end()
        })
    })
}
