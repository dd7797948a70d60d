//! Arithmetic and divergent loops: a distance-field scene in one fragment shader.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, PassInfo, Stage};

use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::DontCare))?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/raymarch.frag"), &[])?;
    let pipeline = Graphics::full_screen(&pass, &fragment)?.build()?;
    let [width, height] = variant.frame().map(|size| size as f32);
    let time = 0.7;
    super::frame(gpu, target, |cmd| cmd.begin(&pass).bind(&pipeline).push(&[width, height, time]).draw(0..3).end())
}
