//! The pattern for undefined contents: where it must show, and what must survive.

use vk::{AttachmentLoadOp as LoadOp, AttachmentStoreOp as StoreOp, ImageAspectFlags as Aspect, ImageLayout as Layout};

use crate::harness::*;

const WORD: u32 = 0xffff_00ff;
const MAGENTA: [u8; 4] = [255, 0, 255, 255];
const GREY: [u8; 4] = [9; 4];
/// The middle two by two texels of an image of four by four.
const MIDDLE: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 1, y: 1 }, extent: vk::Extent2D { width: 2, height: 2 } };

/// Runs `body` under the check, and gives what the driver printed.
fn checked(body: impl FnOnce() -> Result<()>) -> Result<String> {
    Ok(own_process(body).env("SWRAST_CHECK_UNDEFINED", "on").run()?.stderr)
}

/// Three grey layers of four by four.
fn grey_layers(gpu: &Gpu) -> Result<Image> {
    gpu.texture(ImageInfo::new(Format::R8G8B8A8_UNORM, 4, 4).layers(3), &[GREY; 48])
}

/// Asserts that just the texels of [`grey_layers`] for which `is_filled(layer, is_in_middle)` holds have the pattern.
#[track_caller]
fn assert_filled(image: &Image, is_filled: impl Fn(u32, bool) -> bool) {
    assert_each(&image.read::<[u8; 4]>().unwrap(), |index| {
        let is_in_middle = [5, 6, 9, 10].contains(&(index % 16));
        if is_filled(index / 16, is_in_middle) { MAGENTA } else { GREY }
    });
}

/// The words at some offsets of a new allocation, which is then freed.
fn new_words<const N: usize>(gpu: &Gpu, info: vk::MemoryAllocateInfo, offsets: [usize; N]) -> Result<[u32; N]> {
    // SAFETY: the memory is new, and the offsets lie in it.
    unsafe {
        let memory = gpu.own(gpu.device().allocate_memory(&info, None)?);
        let start = gpu.device().map_memory(memory.handle(), 0, vk::WHOLE_SIZE, Default::default())?;
        Ok(offsets.map(|offset| start.byte_add(offset).cast::<u32>().read()))
    }
}

#[test]
fn new_memory_has_the_pattern_unless_it_is_zeroed_or_imported() -> Result<()> {
    #[repr(align(65536))]
    struct Page([u32; 16384]);
    let printed = checked(|| {
        let options = options().validation(false).extension(ash::ext::external_memory_host::NAME);
        let gpu = options.extension(c"VK_EXT_zero_initialize_device_memory").open()?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(65536);
        assert_eq!(new_words(&gpu, info, [0, 65532])?, [WORD; 2]);

        const ZERO_INITIALIZE: vk::MemoryAllocateFlags = vk::MemoryAllocateFlags::from_raw(8);
        let mut zeroed = vk::MemoryAllocateFlagsInfo::default().flags(ZERO_INITIALIZE);
        assert_eq!(new_words(&gpu, info.push_next(&mut zeroed), [0, 65532])?, [0; 2]);

        let mut page = Box::new(Page([5; _]));
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .host_pointer(page.0.as_mut_ptr().cast());
        assert_eq!(new_words(&gpu, info.push_next(&mut import), [0, 65532])?, [5; 2]);
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}

#[test]
fn a_huge_allocation_is_filled_up_to_the_limit_and_says_so() -> Result<()> {
    const LIMIT: usize = 256 << 20;
    let printed = checked(|| {
        let info = vk::MemoryAllocateInfo::default().allocation_size(LIMIT as u64 + 4096);
        assert_eq!(new_words(&gpu()?, info, [LIMIT - 4, LIMIT])?, [WORD, 0]);
        Ok(())
    })?;
    assert!(printed.starts_with("swrast: stopped checking undefined: the pattern fills at most 256 MiB"), "{printed}");
    Ok(())
}

fn transition(gpu: &Gpu, image: &Image, old: Layout, range: vk::ImageSubresourceRange) -> Result<()> {
    let barrier = vk::ImageMemoryBarrier::default().image(image.handle()).old_layout(old).new_layout(Layout::GENERAL);
    let (barriers, all) = ([barrier.subresource_range(range)], vk::PipelineStageFlags::ALL_COMMANDS);
    gpu.run(|cmd| {
        // SAFETY: the range is part of the image, which outlives the commands.
        cmd.raw(|device, cmd| unsafe {
            device.cmd_pipeline_barrier(cmd, all, all, Default::default(), &[], &[], &barriers)
        })
    })
}

#[test]
fn a_transition_from_undefined_fills_its_own_levels_layers_and_aspects() -> Result<()> {
    let printed = checked(|| {
        let gpu = options().validation(false).open()?;
        let image = grey_layers(&gpu)?;
        for old in [Layout::GENERAL, Layout::PREINITIALIZED] {
            transition(&gpu, &image, old, image.range())?;
        }
        transition(&gpu, &image, Layout::UNDEFINED, image.range().base_array_layer(1).layer_count(1))?;
        assert_filled(&image, |layer, _| layer == 1);

        let levels = gpu.texture(ImageInfo::new(Format::R32_UINT, 2, 2).mipmapped(), &[1u32; 4])?;
        levels.write(1, &[2u32])?;
        transition(
            &gpu,
            &levels,
            Layout::UNDEFINED,
            levels.range().base_mip_level(1).level_count(vk::REMAINING_MIP_LEVELS),
        )?;
        assert_eq!((levels.read::<u32>()?, levels.read_level::<u32>(1)?), (vec![1; 4], vec![WORD]));

        let both = gpu.image(ImageInfo::new(Format::D32_SFLOAT_S8_UINT, 1, 1))?;
        for (aspect, expected) in [(Aspect::DEPTH, (0.5, 3)), (Aspect::STENCIL, (1.0, 0xa5))] {
            gpu.run(|cmd| cmd.clear_depth_stencil(&both, 1.0, 3))?;
            transition(&gpu, &both, Layout::UNDEFINED, both.range().aspect_mask(aspect))?;
            assert_eq!((both.read::<f32>()?[0], both.read_stencil()?[0]), expected);
        }

        let blocks = gpu.texture(ImageInfo::new(Format::BC1_RGB_UNORM_BLOCK, 4, 8), &[0u32; 4])?;
        transition(&gpu, &blocks, Layout::UNDEFINED, blocks.range())?;
        let copy = gpu.buffer(&[0u32; 4])?;
        gpu.run(|cmd| cmd.download(&blocks, &copy, &[blocks.buffer_copy(0)]))?;
        assert_eq!(copy.read::<u32>(), [WORD; 4]);
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}

#[test]
fn loads_and_stores_that_do_not_care_fill_the_render_area_of_their_views() -> Result<()> {
    let printed = checked(|| {
        let gpu = gpu()?;
        for kind in [PassInfo::new(), PassInfo::new().dynamic()] {
            for (load, discards, view_mask) in [
                (Load::Keep, false, 0),
                (Load::DontCare, false, 0),
                (Load::DontCare, false, 0b101),
                (Load::Keep, true, 0b110),
            ] {
                let (image, is_filled) = (grey_layers(&gpu)?, discards || matches!(load, Load::DontCare));
                let info = kind.clone().view_mask(view_mask).color(&image, load);
                let pass = gpu.pass(if discards { info.discard() } else { info })?.with_area(MIDDLE);
                gpu.run(|cmd| cmd.begin(&pass).end())?;
                assert_filled(&image, |layer, is_in_middle| {
                    is_filled && is_in_middle && (view_mask == 0 || view_mask >> layer & 1 != 0)
                });
            }
        }
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}

#[test]
fn what_a_subpass_renders_lasts_for_the_next_and_for_the_resolve() -> Result<()> {
    let printed = checked(|| {
        let gpu = gpu()?;
        let info = ImageInfo::new(Format::R8G8B8A8_UNORM, 4, 4);
        let (samples, resolved) = (gpu.image(info.samples(4))?, gpu.image(info)?);
        let first = Subpass { colors: vec![0], ..Subpass::default() };
        let second = Subpass { resolves: vec![1], ..first.clone() };
        let pass = gpu.pass(
            PassInfo::new().color(&samples, Load::DontCare).discard().resolve(&resolved).subpass(first).subpass(second),
        )?;
        let green = glsl(Stage::Fragment, "layout(location = 0) out vec4 c; void main() { c = vec4(0, 1, 0, 1); }")?;
        let pipeline = Graphics::full_screen(&pass, &green)?.build()?;
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).scissors(&[MIDDLE]).draw(0..3).next_subpass().end())?;
        assert_each(&resolved.read::<[u8; 4]>()?, |index| {
            if [5, 6, 9, 10].contains(&index) { [0, 255, 0, 255] } else { MAGENTA }
        });
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}

#[test]
fn nothing_is_filled_between_suspended_instances_or_by_a_store_of_none() -> Result<()> {
    let printed = checked(|| {
        let gpu = gpu()?;
        let (image, none) = (grey_layers(&gpu)?, vk::RenderingFlags::empty());
        let render = |instances: &[(vk::RenderingFlags, LoadOp, StoreOp)]| {
            gpu.run(|cmd| {
                cmd.each(instances, |cmd, &(flags, load, store)| {
                    let attachment = vk::RenderingAttachmentInfo::default().image_view(image.as_ref().handle());
                    let colors = [attachment.image_layout(Layout::GENERAL).load_op(load).store_op(store)];
                    let info = vk::RenderingInfo::default().flags(flags).render_area(MIDDLE).layer_count(1);
                    // SAFETY: the image outlives the commands, and each suspended instance is resumed at once.
                    cmd.raw(|device, cmd| unsafe {
                        device.cmd_begin_rendering(cmd, &info.color_attachments(&colors));
                        device.cmd_end_rendering(cmd);
                    })
                })
            })
        };
        render(&[(none, LoadOp::LOAD, StoreOp::NONE)])?;
        let (suspending, resuming) = (vk::RenderingFlags::SUSPENDING, vk::RenderingFlags::RESUMING);
        render(&[(suspending, LoadOp::LOAD, StoreOp::DONT_CARE), (resuming, LoadOp::DONT_CARE, StoreOp::STORE)])?;
        assert_filled(&image, |_, _| false);
        render(&[(suspending, LoadOp::LOAD, StoreOp::DONT_CARE), (resuming, LoadOp::LOAD, StoreOp::DONT_CARE)])?;
        assert_filled(&image, |layer, is_in_middle| layer == 0 && is_in_middle);
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}

#[test]
fn an_undefined_initial_layout_fills_the_framebuffers_layers_beyond_the_render_area() -> Result<()> {
    let printed = checked(|| {
        let gpu = options().validation(false).open()?;
        let (image, device) = (grey_layers(&gpu)?, gpu.device());
        let attachments = [vk::AttachmentDescription::default()
            .format(Format::R8G8B8A8_UNORM)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(LoadOp::CLEAR)
            .initial_layout(Layout::UNDEFINED)
            .final_layout(Layout::GENERAL)];
        let (colors, views) =
            ([vk::AttachmentReference { attachment: 0, layout: Layout::GENERAL }], [image.as_ref().handle()]);
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let grey = [vk::ClearValue { color: vk::ClearColorValue { float32: [9.0 / 255.0; 4] } }];
        // SAFETY: the objects are new and valid, and outlive the commands.
        unsafe {
            let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
            let pass = gpu.own(device.create_render_pass(&info, None)?);
            let info = vk::FramebufferCreateInfo::default().render_pass(pass.handle()).attachments(&views);
            let framebuffer = gpu.own(device.create_framebuffer(&info.width(4).height(4).layers(2), None)?);
            let info = vk::RenderPassBeginInfo::default().render_pass(pass.handle()).framebuffer(framebuffer.handle());
            gpu.run(|cmd| {
                cmd.raw(|device, cmd| {
                    device.cmd_begin_render_pass(
                        cmd,
                        &info.render_area(MIDDLE).clear_values(&grey),
                        Default::default(),
                    );
                    device.cmd_end_render_pass(cmd);
                })
            })?;
        }
        assert_filled(&image, |layer, is_in_middle| layer < 2 && !is_in_middle);
        Ok(())
    })?;
    assert_eq!(printed, "");
    Ok(())
}
