//! Transfers and passes on sparse images. An ordinary image is the reference for one that is fully bound.

use super::*;

#[test]
fn blocks_have_the_standard_shapes() -> Result<()> {
    let gpu = sparse_gpu()?;
    let flat = |format, samples| ImageInfo::new(format, 512, 512).samples(samples);
    let cases = [
        (flat(Format::R8_UNORM, 1), [256, 256, 1]),
        (flat(Format::R16_SFLOAT, 1), [256, 128, 1]),
        (flat(Format::R32G32B32A32_UINT, 1), [64, 64, 1]),
        (flat(Format::BC1_RGBA_UNORM_BLOCK, 1), [512, 256, 1]),
        (flat(Format::R16G16B16A16_SFLOAT, 4), [64, 32, 1]),
        (flat(Format::R8G8B8A8_UNORM, 8), [32, 64, 1]),
        (flat(Format::R8_UNORM, 1).depth(64), [64, 32, 32]),
        (flat(Format::R32G32_SFLOAT, 1).depth(64), [32, 16, 16]),
    ];
    for (info, expected) in cases {
        let image = partial(&gpu, info)?;
        // SAFETY: the image is alive.
        let requirements = unsafe { gpu.device().get_image_sparse_memory_requirements(image.handle()) };
        let vk::Extent3D { width, height, depth } = requirements[0].format_properties.image_granularity;
        assert_eq!([width, height, depth], expected, "{info:?}");
    }
    Ok(())
}

#[test]
fn a_region_takes_its_blocks_row_by_row_and_holes_stay_zero() -> Result<()> {
    let gpu = sparse_gpu()?;
    let info = ImageInfo::new(Format::R32_UINT, 300, 256);
    let (image, alias, memory) = (partial(&gpu, info)?, partial(&gpu, info)?, memory(&gpu, 4)?);
    gpu.bind_texels(&image, [128, 0, 0], [172, 256, 1], Some((&memory, 0)))?;
    gpu.bind_texels(&alias, [0, 0, 0], [128, 128, 1], Some((&memory, 2 * BLOCK)))?;
    let texels = noise(300 * 256);
    image.write(0, &texels)?;
    assert_each(&image.read::<u32>()?, |index| if index % 300 < 128 { 0 } else { texels[index as usize] });
    let aliased = |index: u32| texels[(index + 128 * 300 + 128) as usize];
    assert_each(&alias.read::<u32>()?, |index| if index % 300 < 128 && index / 300 < 128 { aliased(index) } else { 0 });
    Ok(())
}

#[test]
fn blits_through_every_level_give_the_bits_of_an_ordinary_image() -> Result<()> {
    let gpu = sparse_gpu()?;
    let flat = ImageInfo::new(Format::R8G8B8A8_UNORM, 601, 515);
    let opaque = ImageInfo { flags: vk::ImageCreateFlags::SPARSE_BINDING, ..flat };
    for info in [flat, flat.layers(2), ImageInfo::new(Format::R8G8B8A8_SRGB, 70, 65).depth(35), opaque] {
        let info = info.mipmapped();
        let sparse = if info.flags.is_empty() { partial(&gpu, info)? } else { gpu.image(info)? };
        let (ordinary, _memory) =
            (gpu.image(ImageInfo { flags: Default::default(), ..info })?, bind_backwards(&gpu, &sparse)?);
        for image in [&ordinary, &sparse] {
            image.write(0, &noise(info.extent.iter().product::<u32>() * info.layers))?;
            // The last blit reads more than is staged at a time.
            gpu.run(|cmd| {
                cmd.generate_mipmaps(image).barrier().blit_level((image, 0), (image, 3), vk::Filter::LINEAR)
            })?;
        }
        for level in 0..info.levels {
            assert!(
                sparse.read_level::<u32>(level)? == ordinary.read_level::<u32>(level)?,
                "level {level} of {info:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn passes_load_store_and_resolve_across_blocks_that_are_smaller_than_a_tile() -> Result<()> {
    let gpu = sparse_gpu()?;
    let info = ImageInfo::new(Format::R32G32B32A32_SFLOAT, 100, 70);
    let (samples, resolved, copy) = (partial(&gpu, info.samples(4))?, partial(&gpu, info)?, gpu.image(info)?);
    // The blocks of the samples are 32 texels wide, and the second column of them is left out.
    let (first, rest, _memory) = (memory(&gpu, 3)?, memory(&gpu, 6)?, bind_backwards(&gpu, &resolved)?);
    gpu.bind_texels(&samples, [0, 0, 0], [32, 70, 1], Some((&first, 0)))?;
    gpu.bind_texels(&samples, [64, 0, 0], [36, 70, 1], Some((&rest, 0)))?;
    let source = "layout(location = 0) out vec4 c; void main() { c = vec4(floor(gl_FragCoord.xy), gl_SampleID, 1); }";
    let drawing = gpu.pass(PassInfo::new().color(&samples, Load::color([9.0; 4])))?;
    let pipeline = Graphics::full_screen(&drawing, &glsl(Stage::Fragment, source)?)?.build()?;
    let resolving = gpu.pass(PassInfo::new().color(&samples, Load::Keep).resolve(&resolved))?;
    gpu.run(|cmd| {
        cmd.begin(&drawing).bind(&pipeline).draw(0..3).end().barrier();
        cmd.begin(&resolving).end().barrier().resolve(&samples, &copy)
    })?;
    for image in [resolved, copy] {
        assert_each(&image.read::<[f32; 4]>()?, |index| match index % 100 {
            32..64 => [0.0; 4],
            x => [x as f32, (index / 100) as f32, 1.5, 1.0],
        });
    }
    Ok(())
}

#[test]
fn a_pass_never_sees_what_it_wrote_to_a_hole() -> Result<()> {
    let gpu = sparse_gpu()?;
    let (info, memory) = (|format| ImageInfo::new(format, 256, 64), memory(&gpu, 1)?);
    let (depth, color) = (partial(&gpu, info(Format::D32_SFLOAT))?, gpu.image(info(Format::R32_SFLOAT))?);
    gpu.bind_texels(&depth, [0; 3], [128, 64, 1], Some((&memory, 0)))?;
    let pass =
        gpu.pass(PassInfo::new().color(&color, Load::color([0.0; 4])).depth(&depth, Load::depth_stencil(0.5, 0)))?;
    let source = "layout(push_constant) uniform P { float z; }; layout(location = 0) out float c;
                  void main() { c = gl_FragDepth = z; }";
    let pipeline =
        Graphics::full_screen(&pass, &glsl(Stage::Fragment, source)?)?.depth(vk::CompareOp::GREATER).build()?;
    for depths in [&[0.25f32][..], &[0.75, 0.625]] {
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).each(depths, |cmd, z| cmd.push(z).draw(0..3)).end())?;
        let (bound, unbound) = if depths.len() == 1 { (0.0, 0.25) } else { (0.75, 0.625) };
        assert_each(&color.read::<f32>()?, |index| if index % 256 < 128 { bound } else { unbound });
    }

    let (samples, resolved) = (partial(&gpu, info(Format::R32_SFLOAT).samples(4))?, color);
    let pass = gpu.pass(PassInfo::new().color(&samples, Load::color([9.0; 4])).resolve(&resolved))?;
    gpu.run(|cmd| cmd.begin(&pass).end())?;
    assert_each(&resolved.read::<f32>()?, |_| 0.0);
    Ok(())
}
