//! Volume rendering: each pixel's ray adds up trilinear lookups in a 3D image of floats.

use anyhow::Result;
use swrast_client::vk::{self, Format};
use swrast_client::{Gpu, Graphics, ImageInfo, Load, PassInfo, Stage, sampler_info};

use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let side = variant.size(128, 16);
    let waves: Vec<_> = (0..side).map(|at| libm::sincosf(at as f32 * 14.0 / side as f32)).collect();
    let density = |index: u32| {
        let [x, y, z] = [index % side, index / side % side, index / side / side].map(|at| waves[at as usize]);
        (x.0 * y.1 + y.0 * z.1 + z.0 * x.1) / 3.0 + 0.5
    };
    let info = ImageInfo::new(Format::R32_SFLOAT, side, side).depth(side).usage(vk::ImageUsageFlags::SAMPLED);
    let volume = gpu.texture(info, &(0..side.pow(3)).map(density).collect::<Vec<_>>())?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
    let set = gpu.descriptors(&[volume.sampled(&sampler)])?;
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::DontCare))?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/volume.frag"), &[])?;
    let pipeline = Graphics::full_screen(&pass, &fragment)?.sets(&[&set]).build()?;
    let step = 1.0 / variant.amount(48, 12) as f32;
    super::frame(gpu, target, |cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).push(&step).draw(0..3).end())
}
