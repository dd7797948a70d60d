//! The commands that begin, advance and end render pass instances, and that clear their attachments.

use swrast_format::{Aspect, Format};
use swrast_render::{Clear, Slot};
use swrast_state::blend::MAX_COLOR_ATTACHMENTS;

use crate::abi::*;
use crate::object::image_view::ImageView;
use crate::object::pattern::{self, Discard};
use crate::object::pipeline::convert;
use crate::object::render_pass::discards::dynamic_discards;
use crate::object::render_pass::framebuffer::Framebuffer;
use crate::object::render_pass::instance::{ClearValues, Instance, PassPlan, clear_value, dynamic_pass};
use crate::object::render_pass::{AttachmentFormats, RenderPass};
use crate::recording::attachment::ColorAttachment;
use crate::recording::recorder::Recorder;

impl<'a> Recorder<'a> {
    /// Makes the draws that follow target these attachments, each fed by the location of its index.
    fn enter_pass(&mut self, formats: [Option<Format>; MAX_COLOR_ATTACHMENTS], view_mask: u32) {
        self.recording.view_mask = Some(view_mask);
        *self.recording.graphics.colors_mut() =
            std::array::from_fn(|index| Some(ColorAttachment { format: formats[index]?, location: Some(index as u8) }));
    }

    /// # Safety
    /// `info` is valid for a command buffer that continues a render pass.
    pub(in crate::recording) unsafe fn inherit_pass(&mut self, info: &vk::CommandBufferInheritanceInfo) {
        // SAFETY: a valid info has a null or live render pass and a well-formed chain, whose arrays are as long as
        // their counts.
        unsafe {
            if let Some(render_pass) = RenderPass::optional(info.render_pass) {
                let subpass = info.subpass as usize;
                return self.enter_pass(render_pass.formats(subpass).colors, render_pass.view_mask(subpass));
            }
            let rendering = find::<vk::CommandBufferInheritanceRenderingInfo>(info.p_next).copied().unwrap_or_default();
            let colors = slice(rendering.p_color_attachment_formats, rendering.color_attachment_count);
            let formats =
                AttachmentFormats::new(colors, rendering.depth_attachment_format, rendering.stencil_attachment_format);
            self.enter_pass(formats.colors, rendering.view_mask);
            if let Some(locations) = find(info.p_next) {
                vk_cmd_set_rendering_attachment_locations(self, locations);
            }
        }
    }

    fn begin_pass(&mut self, plan: PassPlan) {
        self.enter_pass(plan.info.colors.map(|color| Some(color?.surface.format)), plan.info.view_mask);
        self.recording.pass_stays_open = plan.stays_open;
        // SAFETY: when commands run, their attachments are bound, and the application's barriers keep others away.
        self.record(move |executor| unsafe { executor.begin_pass(&plan) });
    }

    fn end_pass(&mut self) {
        self.recording.view_mask = None;
        if !self.recording.pass_stays_open {
            self.record(|executor| executor.end_pass());
        }
        let discards = std::mem::take(&mut self.recording.discards);
        self.discard(discards);
    }

    /// Fills texels with the pattern for undefined contents. No pass may be open.
    fn discard(&mut self, discards: &[Discard]) {
        for &discard in discards {
            // SAFETY: the texels are an attachment's, which is bound and which the application keeps others away from.
            self.run(move || unsafe { discard.fill() });
        }
    }

    /// The barrier here and that after the last subpass stand for all subpass dependencies.
    fn begin_subpass(&mut self, instance: Instance<'a>) {
        self.barrier();
        if pattern::enabled() {
            self.discard(&instance.discards_before());
        }
        for plan in instance.clear_passes() {
            self.begin_pass(plan);
            self.end_pass();
        }
        self.begin_pass(instance.pass());
        self.recording.instance = Some(instance);
    }
}

pub(crate) unsafe fn vk_cmd_begin_render_pass(
    cb: &mut Recorder,
    info: &vk::RenderPassBeginInfo,
    _: vk::SubpassContents,
) {
    // SAFETY: valid usage makes the arrays readable, fills each clear value for the aspects that it clears, and makes
    // the framebuffer, the render pass and the views alive. Destroying one makes the command buffer invalid.
    let instance = unsafe {
        let framebuffer = Framebuffer::get(info.framebuffer);
        let views = framebuffer.attachments.as_deref().unwrap_or_else(|| {
            let views = find::<vk::RenderPassAttachmentBeginInfo>(info.p_next);
            views.map_or(&[], |views| slice(views.p_attachments, views.attachment_count))
        });
        Instance {
            render_pass: RenderPass::get(info.render_pass),
            views: cb.arena.slice(views.iter().map(|&view| ImageView::get(view))),
            clear_values: ClearValues::new(cb.keep(RenderPass::get(info.render_pass).used_clear_values(info))),
            area: convert::rect(&info.render_area),
            layers: framebuffer.layers,
            subpass: 0,
        }
    };
    cb.begin_subpass(instance);
}

pub(crate) unsafe fn vk_cmd_begin_render_pass2(
    cb: &mut Recorder,
    info: &vk::RenderPassBeginInfo,
    begin: &vk::SubpassBeginInfo,
) {
    // SAFETY: this command's valid usage is the same as the other's.
    unsafe { vk_cmd_begin_render_pass(cb, info, begin.contents) }
}

pub(crate) fn vk_cmd_next_subpass(cb: &mut Recorder, _: vk::SubpassContents) {
    cb.end_pass();
    if let Some(instance) = cb.recording.instance {
        cb.begin_subpass(Instance { subpass: instance.subpass + 1, ..instance });
    }
}

pub(crate) fn vk_cmd_next_subpass2(cb: &mut Recorder, begin: &vk::SubpassBeginInfo, _: &vk::SubpassEndInfo) {
    vk_cmd_next_subpass(cb, begin.contents);
}

pub(crate) fn vk_cmd_end_render_pass(cb: &mut Recorder) {
    cb.end_pass();
    cb.barrier();
    if let Some(instance) = cb.recording.instance.as_ref().filter(|_| pattern::enabled()) {
        cb.discard(&instance.discards_after());
    }
    cb.recording.instance = None;
}

pub(crate) fn vk_cmd_end_render_pass2(cb: &mut Recorder, _: &vk::SubpassEndInfo) {
    vk_cmd_end_render_pass(cb);
}

pub(crate) unsafe fn vk_cmd_begin_rendering(cb: &mut Recorder, info: &vk::RenderingInfo) {
    if pattern::enabled() {
        // SAFETY: valid usage makes the info and its views valid.
        let [before, after] = unsafe { dynamic_discards(info) };
        cb.discard(&before);
        cb.recording.discards = cb.keep(&after);
    }
    // SAFETY: valid usage makes the info valid. Only values and addresses are kept.
    cb.begin_pass(unsafe { dynamic_pass(info) });
}

pub(crate) fn vk_cmd_end_rendering(cb: &mut Recorder) {
    cb.end_pass();
}

pub(crate) fn vk_cmd_end_rendering2_khr(cb: &mut Recorder, _: Option<&vk::RenderingEndInfoKHR>) {
    cb.end_pass();
}

pub(crate) unsafe fn vk_cmd_set_rendering_attachment_locations(
    cb: &mut Recorder,
    info: &vk::RenderingAttachmentLocationInfoKHR,
) {
    // SAFETY: valid usage makes the locations null or an array of their count.
    let locations = unsafe { slice(info.p_color_attachment_locations, info.color_attachment_count) };
    for (index, attachment) in cb.recording.graphics.colors_mut().iter_mut().enumerate() {
        let Some(attachment) = attachment else { continue };
        let location = locations.get(index).map_or(index, |&location| location as usize);
        attachment.location = (location < MAX_COLOR_ATTACHMENTS).then_some(location as u8);
    }
}

/// Shaders read input attachments through their descriptors, so the indices play no part.
pub(crate) fn vk_cmd_set_rendering_input_attachment_indices(
    _: &mut Recorder,
    _: &vk::RenderingInputAttachmentIndexInfoKHR,
) {
}

pub(crate) unsafe fn vk_cmd_clear_attachments(
    cb: &mut Recorder,
    attachments: &[vk::ClearAttachment],
    rects: &[vk::ClearRect],
) {
    let (attachments, rects) = (cb.keep(attachments), cb.keep(rects));
    cb.record(move |executor| {
        // Each aspect of each attachment is cleared in every rectangle.
        // SAFETY: valid usage fills each value in for the aspects in its mask.
        let aspects = attachments.iter().flat_map(|attachment| unsafe { cleared_aspects(attachment) });
        executor.clear(aspects.flat_map(|(slot, value)| {
            rects.iter().map(move |&vk::ClearRect { rect, base_array_layer, layer_count }| Clear {
                slot,
                value,
                rect: convert::rect(&rect),
                base_layer: base_array_layer,
                layer_count,
            })
        }));
        Ok(())
    });
}

/// # Safety
/// The clear value is filled in for the aspects in the mask.
unsafe fn cleared_aspects(attachment: &vk::ClearAttachment) -> impl Iterator<Item = (Slot, swrast_render::ClearValue)> {
    let index = attachment.color_attachment;
    let color = (index < MAX_COLOR_ATTACHMENTS as u32).then_some(Slot::Color(index as u8));
    let aspects = [
        (vk::ImageAspectFlags::COLOR, Aspect::Color, color),
        (vk::ImageAspectFlags::DEPTH, Aspect::Depth, Some(Slot::Depth)),
        (vk::ImageAspectFlags::STENCIL, Aspect::Stencil, Some(Slot::Stencil)),
    ];
    let cleared = aspects.into_iter().filter(|&(flag, ..)| attachment.aspect_mask.contains(flag));
    // SAFETY: only aspects in the mask are left.
    cleared.filter_map(|(_, aspect, slot)| Some((slot?, unsafe { clear_value(&attachment.clear_value, aspect) })))
}
