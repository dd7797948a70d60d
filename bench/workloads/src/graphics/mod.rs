//! The workloads that render a frame.

pub(crate) mod crowd;
pub(crate) mod cube;
pub(crate) mod deferred;
pub(crate) mod draws;
pub(crate) mod game;
pub(crate) mod ground;
pub(crate) mod layers;
pub(crate) mod mesh;
pub(crate) mod meshlets;
pub(crate) mod msaa;
pub(crate) mod particles;
mod props;
pub(crate) mod raymarch;
pub(crate) mod sprites;
pub(crate) mod terrain;
pub(crate) mod texture;
pub(crate) mod ui;
pub(crate) mod upload;
pub(crate) mod volume;

use anyhow::Result;
use swrast_client::vk::{self, Format};
use swrast_client::{Commands, Gpu, Image, ImageInfo, Load, Pass, PassInfo, Picture, Recorder};

use crate::{Job, Output, Variant};

/// A frame whose commands are recorded once.
struct Frame {
    gpu: Gpu,
    commands: Commands,
    target: Image,
}

fn frame(gpu: &Gpu, target: Image, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<Box<dyn Job>> {
    Ok(Box::new(Frame { gpu: gpu.clone(), commands: gpu.record(record)?, target }))
}

impl Job for Frame {
    fn step(&mut self) -> Result<()> {
        self.commands.run()
    }

    fn output(&mut self) -> Result<Output> {
        read_frame(&self.gpu, &self.target)
    }
}

/// A frame, and a pass that draws to it with a depth buffer that is cleared and not kept.
fn with_depth(gpu: &Gpu, variant: &Variant, load: Load) -> Result<(Image, Pass)> {
    let (target, depth) =
        (variant.attachment(gpu, variant.color_format, 1)?, variant.attachment(gpu, variant.depth_format, 1)?);
    let pass = gpu.pass(PassInfo::new().color(&target, load).depth(&depth, Load::depth_stencil(1.0, 0)).discard())?;
    Ok((target, pass))
}

/// Reads back a colour image both as it is and as RGBA8.
pub(crate) fn read_frame(gpu: &Gpu, target: &Image) -> Result<Output> {
    let ImageInfo { format, extent: [width, height, _], .. } = *target.info();
    let bytes = target.read()?;
    let pixels = if matches!(format, Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB) {
        bytemuck::pod_collect_to_vec(&bytes)
    } else {
        let converted = gpu.image(ImageInfo::new(Format::R8G8B8A8_UNORM, width, height))?;
        gpu.run(|cmd| cmd.blit_level((target, 0), (&converted, 0), vk::Filter::NEAREST))?;
        converted.read()?
    };
    Ok(Output { bytes, picture: Some(Picture { width, height, pixels }) })
}
