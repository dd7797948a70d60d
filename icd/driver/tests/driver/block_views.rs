//! Blocks that are written through an uncompressed view, and then sampled through a compressed one.

use crate::harness::*;

/// BC1 blocks of one colour: an RGB565 end point, and indices that all choose it.
const RED_BLOCK: u32 = 0xf800;
const BLUE_BLOCK: u32 = 0x001f;
const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

/// An image of one block that starts out red, and a shader that samples it.
struct Scene {
    gpu: Gpu,
    blocks: View,
    sampled: Buffer,
    sample: Commands,
}

impl Scene {
    fn new() -> Result<Self> {
        type Flags = vk::ImageCreateFlags;
        type Usage = vk::ImageUsageFlags;
        // The validation layer wants each view to narrow the usage, which the client's views do not.
        let gpu = options().validation(false).open()?;
        let info = ImageInfo {
            flags: Flags::MUTABLE_FORMAT | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE | Flags::EXTENDED_USAGE,
            usage: Some(Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT),
            ..ImageInfo::new(Format::BC1_RGB_UNORM_BLOCK, 4, 4)
        };
        let image = gpu.texture(info, &[RED_BLOCK, 0])?;
        let blocks = image.view_with(|view| view.format = Format::R32G32_UINT)?;
        let source = "layout(binding = 0) uniform sampler2D image; layout(binding = 1) buffer B { vec4 sampled; };
                      void main() { sampled = texelFetch(image, ivec2(3, 2), 0); }";
        let sampled = gpu.zeroed_buffer(16)?;
        let set = gpu.descriptors(&[image.sampled(&gpu.sampler(Default::default())?), sampled.storage()])?;
        let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
        let sample = gpu.record_secondary(None, |cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
        let scene = Self { gpu, blocks, sampled, sample };
        assert_eq!(scene.sample_after(|cmd| cmd)?, RED);
        Ok(scene)
    }

    fn sample_after(&self, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<[f32; 4]> {
        self.gpu.run(|cmd| record(cmd).execute(&self.sample))?;
        Ok(self.sampled.read()[0])
    }

    /// Commands that make the block blue. `qualifier` may declare the view's format.
    fn store(&self, qualifier: &str) -> Result<Commands> {
        let source = format!(
            "layout(binding = 0{qualifier}) writeonly uniform uimage2D blocks;
             void main() {{ imageStore(blocks, ivec2(0), uvec4({BLUE_BLOCK}, 0, 0, 0)); }}"
        );
        let set = self.gpu.descriptors(&[Descriptor::image(vk::DescriptorType::STORAGE_IMAGE, &self.blocks)])?;
        let pipeline = self.gpu.compute(&glsl(Stage::Compute, &source)?, &[&set])?;
        self.gpu.record_secondary(None, |cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))
    }
}

#[test]
fn a_global_barrier_shows_stored_blocks_to_samplers() -> Result<()> {
    for qualifier in [", rg32ui", ""] {
        let scene = Scene::new()?;
        let store = scene.store(qualifier)?;
        assert_eq!(scene.sample_after(|cmd| cmd.execute(&store).barrier())?, BLUE);
    }
    Ok(())
}

#[test]
fn a_fence_shows_stored_blocks_to_samplers() -> Result<()> {
    let scene = Scene::new()?;
    run_batch(&scene.gpu, &[&scene.store(", rg32ui")?])?;
    assert_eq!(scene.sample_after(|cmd| cmd)?, BLUE);
    Ok(())
}

#[test]
fn a_global_barrier_shows_rendered_blocks_to_samplers() -> Result<()> {
    let scene = Scene::new()?;
    let pass = scene.gpu.pass(PassInfo::new().color(&scene.blocks, Load::integers([BLUE_BLOCK, 0, 0, 0])).dynamic())?;
    let pass = pass.with_area(vk::Extent2D { width: 1, height: 1 }.into());
    assert_eq!(scene.sample_after(|cmd| cmd.begin(&pass).end().barrier())?, BLUE);
    Ok(())
}

#[test]
fn blocks_that_start_as_zeros_read_as_opaque_black() -> Result<()> {
    const ZERO_INITIALIZED: vk::ImageLayout = vk::ImageLayout::from_raw(1_000_620_000);
    // The layout is newer than the validation layer.
    let gpu = direct_options().open()?;
    let image = gpu.image(ImageInfo::new(Format::BC1_RGBA_UNORM_BLOCK, 8, 8))?;
    gpu.run(|cmd| cmd.transition(&image, ZERO_INITIALIZED, vk::ImageLayout::GENERAL))?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT))?;
    let texel = gpu.buffer(&[9f32; 4])?;
    let source = "
        layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer B { vec4 texel; };
        void main() { texel = texelFetch(image, ivec2(5, 6), 0); }";
    dispatch(&gpu, source, &[image.sampled(&sampler), texel.storage()], [1; 3])?;
    assert_eq!(texel.read::<f32>(), [0.0, 0.0, 0.0, 1.0]);
    Ok(())
}
