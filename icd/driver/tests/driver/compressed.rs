//! Compressed images: their size, their precision, and the ways in which their blocks can change.

use crate::harness::*;

const BC1: Format = Format::BC1_RGB_UNORM_BLOCK;
/// BC1 blocks of one colour: an RGB565 end point, and indices that all choose it.
const RED_BLOCK: [u32; 2] = [0xf800, 0];
const BLUE_BLOCK: [u32; 2] = [0x001f, 0];
const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

/// A shader that evaluates an expression in the image `t`.
struct Probe {
    gpu: Gpu,
    set: DescriptorSet,
    pipeline: Pipeline,
    result: Buffer,
}

impl Probe {
    fn new(gpu: &Gpu, kind: &str, descriptor: Descriptor, expression: &str) -> Result<Self> {
        let source = format!(
            "layout(binding = 0) uniform {kind} t; layout(binding = 1) buffer B {{ vec4 result; }};
             void main() {{ result = {expression}; }}"
        );
        let result = gpu.buffer(&[9f32; 4])?;
        let set = gpu.descriptors(&[descriptor, result.storage()])?;
        let pipeline = gpu.compute(&glsl(Stage::Compute, &source)?, &[&set])?;
        Ok(Self { gpu: gpu.clone(), set, pipeline, result })
    }

    /// One that filters in the middle of a 2D view.
    fn of_middle(gpu: &Gpu, view: &impl AsRef<View>) -> Result<Self> {
        Self::new(gpu, "sampler2D", Descriptor::combined(view, &linear(gpu)?), "textureLod(t, vec2(0.5), 0)")
    }

    fn run(&self) -> Result<[f32; 4]> {
        self.gpu.run(|cmd| cmd.bind(&self.pipeline).sets(&[&self.set]).dispatch([1; 3]))?;
        Ok(self.result.read()[0])
    }
}

fn linear(gpu: &Gpu) -> Result<Object<vk::Sampler>> {
    gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE))
}

/// An image with a decoded copy, and one without.
fn both_kinds(info: ImageInfo) -> [ImageInfo; 2] {
    [info, ImageInfo { flags: info.flags | vk::ImageCreateFlags::ALIAS, ..info }]
}

#[test]
fn a_huge_array_takes_the_memory_of_its_blocks_and_its_last_texel_can_be_read() -> Result<()> {
    let gpu = gpu()?;
    // The larger has offsets above 2^31, and more than 2^32 texels.
    for (side, layers) in [(2048, 256), (16384, 17)] {
        let image = gpu.image(ImageInfo::new(BC1, side, side).layers(layers))?;
        // SAFETY: the image is alive.
        let size = unsafe { gpu.device().get_image_memory_requirements(image.handle()) }.size;
        assert!(size <= u64::from(side * side / 2) * u64::from(layers) + 4096, "{size}");
        let last_two = vk::BufferImageCopy::default()
            .image_subresource(image.subresource(0).base_array_layer(layers - 1).layer_count(1))
            .image_offset(vk::Offset3D { x: side as i32 - 8, y: side as i32 - 4, z: 0 })
            .image_extent(vk::Extent3D { width: 8, height: 4, depth: 1 });
        let blocks = gpu.buffer(&[RED_BLOCK, BLUE_BLOCK])?;
        gpu.run(|cmd| cmd.upload(&blocks, &image, &[last_two]))?;
        for (expression, expected) in [
            (format!("texelFetch(t, ivec3({side} - 1, {side} - 1, {layers} - 1), 0)"), BLUE),
            (format!("textureLod(t, vec3(1.0 - 4.0 / {side}, 1, {layers}), 0)"), [0.5, 0.0, 0.5, 1.0]),
            (format!("textureGather(t, vec3(1.0 - 4.0 / {side}, 1, {layers}), 2)"), [0.0, 1.0, 1.0, 0.0]),
        ] {
            let probe = Probe::new(&gpu, "sampler2DArray", image.sampled(&linear(&gpu)?), &expression)?;
            assert_eq!(probe.run()?, expected, "{expression}");
        }
    }
    Ok(())
}

#[test]
fn the_decoded_texels_of_many_images_stay_within_the_budget() -> Result<()> {
    own_process(|| {
        let gpu = direct_options().open()?;
        let (blocks, before) = (vec![RED_BLOCK; 256 * 256], Resident::read().now);
        // They have 40 MiB of blocks, and 320 MiB of texels.
        let images =
            (0..80).map(|_| gpu.texture(ImageInfo::new(BC1, 1024, 1024), &blocks)).collect::<Result<Vec<_>>>()?;
        for image in [&images[0], &images[79]] {
            assert_eq!(Probe::of_middle(&gpu, image)?.run()?, RED);
        }
        let growth = (Resident::read().now - before) >> 10;
        assert!(growth < 40 + 128 + 48, "{growth} MiB");
        Ok(())
    })
    .run()?;
    Ok(())
}

#[test]
fn samplers_see_blocks_that_copies_have_replaced() -> Result<()> {
    let gpu = gpu()?;
    for info in both_kinds(ImageInfo::new(BC1, 4, 4)) {
        let (image, red) = (gpu.texture(info, &RED_BLOCK)?, gpu.texture(info, &RED_BLOCK)?);
        let probe = Probe::of_middle(&gpu, &image)?;
        assert_eq!(probe.run()?, RED);
        image.write(0, &BLUE_BLOCK)?;
        assert_eq!(probe.run()?, BLUE);
        let whole = vk::ImageCopy::default().src_subresource(red.subresource(0)).dst_subresource(image.subresource(0));
        gpu.run(|cmd| cmd.copy_image(&red, &image, &[whole.extent(info.level_extent(0))]))?;
        assert_eq!(probe.run()?, RED);
    }
    Ok(())
}

#[test]
fn samplers_see_blocks_that_were_written_through_an_alias() -> Result<()> {
    // Layouts are not tracked across aliases.
    let gpu = options().validation(false).open()?;
    let (device, general) = (gpu.device(), vk::ImageLayout::GENERAL);
    let (model, sampler) = (gpu.image(ImageInfo::new(BC1, 4, 4))?, linear(&gpu)?);
    let probe = Probe::of_middle(&gpu, &model)?;
    let info = vk::ImageCreateInfo::default()
        .flags(vk::ImageCreateFlags::ALIAS)
        .image_type(vk::ImageType::TYPE_2D)
        .format(BC1)
        .extent(model.info().level_extent(0))
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    // SAFETY: each object is new, and outlives the commands that use it.
    unsafe {
        let (written, read) = (gpu.own(device.create_image(&info, None)?), gpu.own(device.create_image(&info, None)?));
        let memory = gpu.allocate(device.get_image_memory_requirements(read.handle()))?;
        device.bind_image_memory(written.handle(), memory.handle(), 0)?;
        device.bind_image_memory(read.handle(), memory.handle(), 0)?;
        let view = vk::ImageViewCreateInfo::default().image(read.handle()).view_type(vk::ImageViewType::TYPE_2D);
        let view = gpu.own(device.create_image_view(&view.format(BC1).subresource_range(model.range()), None)?);
        let sampled =
            [vk::DescriptorImageInfo { sampler: sampler.handle(), image_view: view.handle(), image_layout: general }];
        let write = vk::WriteDescriptorSet::default().dst_set(probe.set.handle()).image_info(&sampled);
        device.update_descriptor_sets(&[write.descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)], &[]);
        for (block, color) in [(RED_BLOCK, RED), (BLUE_BLOCK, BLUE)] {
            let (block, regions) = (gpu.buffer(&block)?, [model.buffer_copy(0)]);
            gpu.run(|cmd| {
                cmd.raw(|device, cb| {
                    device.cmd_copy_buffer_to_image(cb, block.handle(), written.handle(), general, &regions)
                })
            })?;
            assert_eq!(probe.run()?, color);
        }
    }
    Ok(())
}

#[test]
fn each_view_of_a_mutable_image_decodes_as_its_own_format() -> Result<()> {
    let gpu = gpu()?;
    let red = |stored: Format, viewed: Format, block: &[u16]| -> Result<f32> {
        let info = ImageInfo { flags: vk::ImageCreateFlags::MUTABLE_FORMAT, ..ImageInfo::new(stored, 4, 4) };
        let view = gpu.texture(info, block)?.view_with(|view| view.format = viewed)?;
        Ok(Probe::of_middle(&gpu, &view)?.run()?[0])
    };
    let ramp = [0x8181, 0, 0, 0];
    assert_eq!(red(Format::BC4_UNORM_BLOCK, Format::BC4_SNORM_BLOCK, &ramp)?, -1.0);
    assert!((red(Format::BC4_SNORM_BLOCK, Format::BC4_UNORM_BLOCK, &ramp)? - 129.0 / 255.0).abs() < 1e-6);
    let (unorm, srgb) = (Format::ASTC_4X4_UNORM_BLOCK, Format::ASTC_4X4_SRGB_BLOCK);
    let grey = astc_block([0x8040; 4]);
    assert_eq!(red(srgb, unorm, &grey)?, 0.5 + 1.0 / 1024.0);
    assert!((red(unorm, srgb, &grey)? - 0.215_86).abs() < 1e-3);
    Ok(())
}

/// An ASTC block of one colour.
fn astc_block([red, green, blue, alpha]: [u16; 4]) -> [u16; 8] {
    [0xfdfc, 0xffff, 0xffff, 0xffff, red, green, blue, alpha]
}

#[test]
fn linear_astc_is_sampled_as_half_floats() -> Result<()> {
    let gpu = gpu()?;
    for format in [Format::ASTC_4X4_UNORM_BLOCK, Format::ASTC_12X10_UNORM_BLOCK] {
        for info in both_kinds(ImageInfo::new(format, 4, 4)) {
            let image = gpu.texture(info, &astc_block([112, 1, 0x7fff, 0xffff]))?;
            assert_eq!(
                Probe::of_middle(&gpu, &image)?.run()?,
                [112.0 / 65536.0, 1.0 / 65536.0, 0.5 - 1.0 / 4096.0, 1.0]
            );
        }
    }
    Ok(())
}
