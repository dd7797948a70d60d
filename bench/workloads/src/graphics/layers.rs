//! Fill rate: translucent gradients over the whole frame, as a compositor draws them.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, PassInfo, Stage, blend, vk};

use crate::scenery::Random;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.05, 0.05, 0.1, 1.0])))?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/layer.frag"), &[])?;
    let (source, destination) = variant.blend_factors;
    let pipeline = Graphics::full_screen(&pass, &fragment)?
        .blend(blend(source, destination).src_alpha_blend_factor(vk::BlendFactor::ONE))
        .build()?;
    let mut random = Random(1);
    let mut layer =
        || -> [f32; 12] { std::array::from_fn(|i| random.between(0.0, if i % 4 == 3 { 0.22 } else { 1.0 })) };
    super::frame(gpu, target, |cmd| {
        cmd.begin(&pass).bind(&pipeline).each(0..variant.amount(16, 4), |cmd, _| cmd.push(&layer()).draw(0..3)).end()
    })
}
