//! Reads both versions of a render pass's create info.

use super::{AttachmentDescription, Operations, Reference, RenderPass, Subpass};
use crate::abi::*;
use crate::device::Device;

/// Reads what the two versions have in common, which they also name alike.
macro_rules! render_pass {
    ($info:expr, $reference:ty) => {{
        let references = slice($info.p_subpasses, $info.subpass_count)
            .iter()
            .map(|info| info.input_attachment_count as usize + 2 * info.color_attachment_count as usize);
        crate::host::ensure_room(
            $info.attachment_count as usize * size_of::<AttachmentDescription>()
                + $info.subpass_count as usize * size_of::<Subpass>()
                + references.sum::<usize>() * size_of::<Option<Reference>>(),
        )?;
        let attachments = slice($info.p_attachments, $info.attachment_count).iter().map(|info| AttachmentDescription {
            flags: info.flags,
            format: format::from_vk(info.format),
            operations: Operations {
                load: info.load_op,
                store: info.store_op,
                starts_undefined: is_undefined(info.initial_layout),
            },
            stencil_operations: Operations {
                load: info.stencil_load_op,
                store: info.stencil_store_op,
                starts_undefined: is_undefined(info.initial_layout),
            },
        });
        let subpasses = slice($info.p_subpasses, $info.subpass_count).iter().map(|info| {
            let references = |first: *const $reference, count: u32| -> Vec<_> {
                slice(first, count).iter().map(|found| reference(found.attachment, found.layout)).collect()
            };
            Subpass {
                inputs: references(info.p_input_attachments, info.input_attachment_count),
                colors: references(info.p_color_attachments, info.color_attachment_count),
                resolves: references(info.p_resolve_attachments, info.color_attachment_count),
                depth_stencil: references(info.p_depth_stencil_attachment, 1).pop().flatten(),
                ..Subpass::default()
            }
        });
        RenderPass { attachments: attachments.collect(), subpasses: subpasses.collect() }
    }};
}

fn is_undefined(layout: vk::ImageLayout) -> bool {
    layout == vk::ImageLayout::UNDEFINED
}

fn reference(attachment: u32, layout: vk::ImageLayout) -> Option<Reference> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(Reference { attachment: attachment as usize, layout })
}

pub(crate) unsafe fn vk_create_render_pass(
    _: &Device,
    info: &vk::RenderPassCreateInfo,
    out: &mut vk::RenderPass,
) -> Result<()> {
    // SAFETY: valid usage makes the chain well formed, and each array null or as long as its count. Only values are
    // kept.
    unsafe {
        let mut render_pass = render_pass!(info, vk::AttachmentReference);
        if let Some(multiview) = find::<vk::RenderPassMultiviewCreateInfo>(info.p_next) {
            let masks = slice(multiview.p_view_masks, multiview.subpass_count);
            render_pass.subpasses.iter_mut().zip(masks).for_each(|(subpass, &mask)| subpass.view_mask = mask);
        }
        *out = render_pass.into_handle();
    }
    Ok(())
}

pub(crate) unsafe fn vk_create_render_pass2(
    _: &Device,
    info: &vk::RenderPassCreateInfo2,
    out: &mut vk::RenderPass,
) -> Result<()> {
    // SAFETY: valid usage makes the chains well formed, and each array null or as long as its count. Only values are
    // kept.
    unsafe {
        let mut render_pass = render_pass!(info, vk::AttachmentReference2);
        for (attachment, info) in
            render_pass.attachments.iter_mut().zip(slice(info.p_attachments, info.attachment_count))
        {
            if let Some(stencil) = find::<vk::AttachmentDescriptionStencilLayout>(info.p_next) {
                attachment.stencil_operations.starts_undefined = is_undefined(stencil.stencil_initial_layout);
            }
        }
        for (subpass, info) in render_pass.subpasses.iter_mut().zip(slice(info.p_subpasses, info.subpass_count)) {
            subpass.view_mask = info.view_mask;
            subpass.samples = super::instance::render_to_single_sampled(info.p_next);
            subpass.rates = find::<vk::FragmentShadingRateAttachmentInfoKHR>(info.p_next).and_then(|info| {
                let rates = info.p_fragment_shading_rate_attachment.as_ref()?;
                Some((reference(rates.attachment, rates.layout)?, info.shading_rate_attachment_texel_size))
            });
            if let Some(resolve) = find::<vk::SubpassDescriptionDepthStencilResolve>(info.p_next) {
                let target = resolve.p_depth_stencil_resolve_attachment.as_ref();
                subpass.depth_stencil_resolve = target.and_then(|target| reference(target.attachment, target.layout));
                subpass.depth_resolve_mode = resolve.depth_resolve_mode;
                subpass.stencil_resolve_mode = resolve.stencil_resolve_mode;
            }
        }
        *out = render_pass.into_handle();
    }
    Ok(())
}
