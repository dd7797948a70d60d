//! Start-up: the first program of every tutorial.

use anyhow::{Result, ensure};
use swrast_client::{Gpu, Graphics, Image, ImageInfo, Load, PassInfo, Shader, Stage, vk};

use crate::{Job, Output, Variant};

const SIZE: u32 = 256;

struct Triangle {
    gpu: Gpu,
    target: Image,
    shaders: [Shader; 2],
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let shaders = [
        variant.shader(Stage::Vertex, include_str!("../../shaders/triangle.vert"), &[])?,
        variant.shader(Stage::Fragment, include_str!("../../shaders/triangle.frag"), &[])?,
    ];
    let target = gpu.image(ImageInfo::new(vk::Format::R8G8B8A8_UNORM, SIZE, SIZE))?;
    Ok(Box::new(Triangle { gpu: gpu.clone(), target, shaders }))
}

impl Job for Triangle {
    fn step(&mut self) -> Result<()> {
        let pass = self.gpu.pass(PassInfo::new().color(&self.target, Load::color([0.0; 4])))?;
        let pipeline = Graphics::new(&pass, &self.shaders.each_ref()).build()?;
        self.gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end())
    }

    fn output(&mut self) -> Result<Output> {
        let pixels = self.target.read::<[u8; 4]>()?;
        for (index, got) in (0..).zip(&pixels).step_by(31) {
            let [x, y] = [index % SIZE, index / SIZE].map(|pixel| (pixel as f32 + 0.5) / SIZE as f32);
            let weights = [1.0 - y, x - (1.0 - y) / 2.0, 1.0 - x - (1.0 - y) / 2.0, 1.0];
            let expected = if weights.iter().all(|&weight| weight > 0.0) {
                weights.map(|weight| 255.0 * weight)
            } else {
                [0.0; 4]
            };
            let close = got.iter().zip(expected).all(|(&got, expected)| (f32::from(got) - expected).abs() <= 1.0);
            ensure!(close, "pixel {index} is {got:?}, not {expected:?}");
        }
        Ok(Output::checked(&pixels))
    }
}
