//! Turns subpasses and dynamic render pass instances into the rasteriser's passes.

use swrast_format::Aspect;
use swrast_image::Surface;
use swrast_render::{Attachment, ClearValue, LoadOp, PassInfo, RateAttachment, ResolveMode};
use swrast_state::raster::Rect;

use super::{Operations, Reference, RenderPass};
use crate::abi::*;
use crate::object::image_view::ImageView;
use crate::object::pipeline::convert;

/// A pass for the rasteriser.
#[derive(Clone, Copy, Default)]
pub(crate) struct PassPlan {
    pub info: PassInfo,
    /// Whether shaders may read an attachment that the pass clears. They read memory, so the clear has to be there.
    pub reads_cleared: bool,
    /// Whether it carries on a suspended instance.
    pub resumes: bool,
    /// Whether the pass goes on past the end of its instance, for the instance that resumes it.
    pub stays_open: bool,
}

impl PassPlan {
    /// Sets a colour attachment by its index, or the depth or stencil attachment.
    fn attach(&mut self, aspect: Aspect, index: usize, attachment: Attachment, readable: bool) {
        self.reads_cleared |= readable && attachment.load != LoadOp::Load;
        *match aspect {
            Aspect::Depth => &mut self.info.depth,
            Aspect::Stencil => &mut self.info.stencil,
            _ => &mut self.info.colors[index],
        } = Some(attachment);
    }
}

/// One aspect's part of a clear value.
///
/// # Safety
/// The union's member for that aspect has been filled in. The other may be shorter.
pub(crate) unsafe fn clear_value(value: &vk::ClearValue, aspect: Aspect) -> ClearValue {
    // SAFETY: only the member for the aspect is read, which is filled in and is plain numbers.
    unsafe {
        match aspect {
            Aspect::Depth => [value.depth_stencil.depth.to_bits(), 0, 0, 0],
            Aspect::Stencil => [value.depth_stencil.stencil & u32::from(u8::MAX), 0, 0, 0],
            _ => value.color.uint32,
        }
    }
}

/// The sample count that a chain asks single-sampled attachments to be rendered with, or 0.
///
/// # Safety
/// `next` is a valid chain.
pub(super) unsafe fn render_to_single_sampled(next: *const std::ffi::c_void) -> u32 {
    // SAFETY: the chain is valid, and only values are taken from it.
    unsafe { find::<vk::MultisampledRenderToSingleSampledInfoEXT>(next) }
        .filter(|info| info.multisampled_render_to_single_sampled_enable != vk::FALSE)
        .map_or(0, |info| info.rasterization_samples.as_raw())
}

fn resolve_mode(mode: vk::ResolveModeFlags, skip_transfer_function: bool) -> ResolveMode {
    match mode {
        vk::ResolveModeFlags::AVERAGE if skip_transfer_function => ResolveMode::AverageEncoded,
        vk::ResolveModeFlags::AVERAGE => ResolveMode::Average,
        vk::ResolveModeFlags::MIN => ResolveMode::Min,
        vk::ResolveModeFlags::MAX => ResolveMode::Max,
        _ => ResolveMode::SampleZero,
    }
}

/// An aspect of a view, if its format has it.
pub(super) fn surface(view: &ImageView, aspect: Aspect) -> Option<Surface> {
    let present = match aspect {
        Aspect::Depth => view.format.has_depth(),
        Aspect::Stencil => view.format.has_stencil(),
        _ => view.format.is_color(),
    };
    present.then(|| view.surface(aspect))
}

fn rate_attachment(view: &ImageView, texel: vk::Extent2D) -> Option<RateAttachment> {
    let shifts = [texel.width, texel.height].map(|size| size.max(1).ilog2());
    Some(RateAttachment { surface: surface(view, Aspect::Color)?, shifts })
}

/// Whether a shader may read a view while it is an attachment in this layout.
fn is_readable(view: &ImageView, layout: vk::ImageLayout) -> bool {
    use vk::ImageLayout as Layout;
    let usage = vk::ImageUsageFlags::INPUT_ATTACHMENT | vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
    let exclusive =
        [Layout::COLOR_ATTACHMENT_OPTIMAL, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, Layout::ATTACHMENT_OPTIMAL];
    view.image.usage.intersects(usage) && !exclusive.contains(&layout)
}

/// The attachments of a dynamic render pass instance, each with its aspect and its index among those of that aspect.
///
/// # Safety
/// `info` is valid.
pub(super) unsafe fn dynamic_attachments<'a>(
    info: &'a vk::RenderingInfo,
) -> impl Iterator<Item = (Aspect, usize, &'a vk::RenderingAttachmentInfo<'a>)> {
    // SAFETY: in a valid info, each pointer is null or leads to as many attachments as it should.
    unsafe {
        let colors = slice(info.p_color_attachments, info.color_attachment_count);
        let colors = colors.iter().enumerate().map(|(index, info)| (Aspect::Color, index, info));
        let depth = info.p_depth_attachment.as_ref().map(|info| (Aspect::Depth, 0, info));
        let stencil = info.p_stencil_attachment.as_ref().map(|info| (Aspect::Stencil, 0, info));
        colors.chain(depth).chain(stencil)
    }
}

/// The pass of a dynamic render pass instance. A suspended instance stores everything, and a resumed one loads it.
/// Single-sampled attachments cannot hold the samples that they are rendered with, so such a pass stays open instead.
///
/// # Safety
/// `info` is valid.
pub(crate) unsafe fn dynamic_pass(info: &vk::RenderingInfo) -> PassPlan {
    let resuming = info.flags.contains(vk::RenderingFlags::RESUMING);
    let mut plan = PassPlan { resumes: resuming, ..PassPlan::default() };
    plan.info.area = convert::rect(&info.render_area);
    plan.info.layers = info.layer_count;
    plan.info.view_mask = info.view_mask;
    // SAFETY: a valid info has well-formed chains, readable attachments, live views, and a clear value for each aspect
    // that is cleared. A resolve view is looked at only if there is a resolve mode.
    unsafe {
        plan.info.samples = render_to_single_sampled(info.p_next);
        plan.info.rates = find::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>(info.p_next).and_then(|info| {
            rate_attachment(ImageView::optional(info.image_view)?, info.shading_rate_attachment_texel_size)
        });
        plan.stays_open = info.flags.contains(vk::RenderingFlags::SUSPENDING) && plan.info.samples != 0;
        let suspending = info.flags.contains(vk::RenderingFlags::SUSPENDING) && !plan.stays_open;
        for (aspect, index, info) in dynamic_attachments(info) {
            let Some(view) = ImageView::optional(info.image_view) else { continue };
            let Some(rendered) = surface(view, aspect) else { continue };
            let resolves = info.resolve_mode != vk::ResolveModeFlags::NONE && !suspending;
            let skip = find::<vk::RenderingAttachmentFlagsInfoKHR>(info.p_next).is_some_and(|info| {
                info.flags.contains(vk::RenderingAttachmentFlagsKHR::RESOLVE_SKIP_TRANSFER_FUNCTION)
            });
            let attachment = Attachment {
                surface: rendered,
                load: match info.load_op {
                    vk::AttachmentLoadOp::CLEAR if !resuming => LoadOp::Clear(clear_value(&info.clear_value, aspect)),
                    _ => LoadOp::Load,
                },
                store: suspending || info.store_op != vk::AttachmentStoreOp::DONT_CARE,
                resolve: resolves.then(|| surface(ImageView::optional(info.resolve_image_view)?, aspect)).flatten(),
                resolve_mode: resolve_mode(info.resolve_mode, skip),
            };
            plan.attach(aspect, index, attachment, is_readable(view, info.image_layout));
        }
    }
    plan
}

/// The clear values of a render pass instance, by attachment.
#[derive(Clone, Copy)]
pub(crate) struct ClearValues<'a>(&'a [vk::ClearValue]);

impl<'a> ClearValues<'a> {
    /// # Safety
    /// In the instance that gets them, each value is filled in for the aspects of its attachment that are cleared.
    pub unsafe fn new(values: &'a [vk::ClearValue]) -> Self {
        Self(values)
    }
}

/// A render pass with its images, at one of its subpasses.
#[derive(Clone, Copy)]
pub(crate) struct Instance<'a> {
    pub render_pass: &'a RenderPass,
    pub views: &'a [&'a ImageView],
    pub clear_values: ClearValues<'a>,
    pub area: Rect,
    pub layers: u32,
    pub subpass: usize,
}

impl<'a> Instance<'a> {
    /// The pass of the current subpass.
    pub fn pass(&self) -> PassPlan {
        let subpass = &self.render_pass.subpasses[self.subpass];
        let mut plan = self.empty_pass(subpass.view_mask);
        plan.info.samples = subpass.samples;
        plan.info.rates = subpass.rates.and_then(|(rates, texel)| rate_attachment(self.views[rates.attachment], texel));
        let mut attach = |aspect, index, source: Reference, target: Option<Reference>, mode| {
            let Some(mut attachment) = self.attachment(source.attachment, aspect) else { return };
            // A load operation applies to each view's first use. Where that is not all of them, `clear_passes` does it.
            if self.first_used_views(source.attachment) != subpass.view_mask.max(1) {
                attachment.load = LoadOp::Load;
            }
            attachment.resolve = target.and_then(|target| surface(self.views[target.attachment], aspect));
            let flags = self.render_pass.attachments[target.unwrap_or(source).attachment].flags;
            let skip = flags.contains(vk::AttachmentDescriptionFlags::RESOLVE_SKIP_TRANSFER_FUNCTION_KHR);
            attachment.resolve_mode = resolve_mode(mode, skip);
            plan.attach(aspect, index, attachment, is_readable(self.views[source.attachment], source.layout));
        };
        for (index, color) in subpass.colors.iter().enumerate() {
            let Some(color) = *color else { continue };
            // A render pass resolves integer colours by taking one sample, and all others by averaging.
            let integer = self.render_pass.attachments[color.attachment].format.is_some_and(|f| f.is_integer());
            let mode = if integer { vk::ResolveModeFlags::SAMPLE_ZERO } else { vk::ResolveModeFlags::AVERAGE };
            attach(Aspect::Color, index, color, subpass.resolves.get(index).copied().flatten(), mode);
        }
        if let Some(source) = subpass.depth_stencil {
            let modes = [(Aspect::Depth, subpass.depth_resolve_mode), (Aspect::Stencil, subpass.stencil_resolve_mode)];
            for (aspect, mode) in modes {
                attach(aspect, 0, source, subpass.depth_stencil_resolve.filter(|_| !mode.is_empty()), mode);
            }
        }
        plan
    }

    /// Passes for the clears that are due at the current subpass but that its own pass cannot do: those of only some of
    /// its views, and those of attachments that it does not render to.
    pub fn clear_passes(&self) -> impl Iterator<Item = PassPlan> {
        let subpass = &self.render_pass.subpasses[self.subpass];
        (0..self.render_pass.attachments.len()).filter(|&index| subpass.uses(index)).filter_map(|index| {
            let views = self.first_used_views(index);
            let mut rendered = subpass.colors.iter().chain([&subpass.depth_stencil]).flatten();
            let is_rendered = rendered.any(|reference| reference.attachment == index);
            let mut resolves = subpass.colors.iter().zip(&subpass.resolves);
            // A resolve writes the whole render area, so a clear before it could not be seen.
            let is_overwritten = resolves
                .any(|(source, target)| source.is_some() && target.is_some_and(|target| target.attachment == index));
            if views == 0 || is_overwritten || (is_rendered && views == subpass.view_mask.max(1)) {
                return None;
            }
            let mut plan = None;
            for aspect in [Aspect::Color, Aspect::Depth, Aspect::Stencil] {
                if let Some(attachment) = self.attachment(index, aspect).filter(|found| found.load != LoadOp::Load) {
                    let plan = plan.get_or_insert_with(|| self.empty_pass(views & subpass.view_mask));
                    plan.attach(aspect, 0, Attachment { store: true, ..attachment }, false);
                }
            }
            plan
        })
    }

    fn empty_pass(&self, view_mask: u32) -> PassPlan {
        let info = PassInfo { area: self.area, layers: self.layers, view_mask, ..PassInfo::default() };
        PassPlan { info, ..PassPlan::default() }
    }

    /// The views of an attachment that no earlier subpass has used. Without multiview, bit 0 stands for all layers.
    pub(super) fn first_used_views(&self, attachment: usize) -> u32 {
        let subpasses = &self.render_pass.subpasses;
        let earlier = subpasses[..self.subpass].iter().filter(|subpass| subpass.uses(attachment));
        earlier.fold(subpasses[self.subpass].view_mask.max(1), |views, subpass| views & !subpass.view_mask.max(1))
    }

    /// One aspect of an attachment, as it would be on its first use.
    fn attachment(&self, index: usize, aspect: Aspect) -> Option<Attachment> {
        let description = &self.render_pass.attachments[index];
        let Operations { load, store, .. } =
            if aspect == Aspect::Stencil { description.stencil_operations } else { description.operations };
        let clear = self.clear_values.0.get(index).filter(|_| load == vk::AttachmentLoadOp::CLEAR);
        let mut later = self.render_pass.subpasses[self.subpass + 1..].iter();
        // Another attachment may be the same memory, and be used later.
        let aliased = description.flags.contains(vk::AttachmentDescriptionFlags::MAY_ALIAS);
        Some(Attachment {
            surface: surface(self.views[index], aspect)?,
            // SAFETY: the attachment has this aspect and clears it, so `ClearValues::new` was promised the value.
            load: clear.map_or(LoadOp::Load, |value| LoadOp::Clear(unsafe { clear_value(value, aspect) })),
            store: store != vk::AttachmentStoreOp::DONT_CARE || aliased || later.any(|subpass| subpass.uses(index)),
            resolve: None,
            resolve_mode: ResolveMode::SampleZero,
        })
    }
}
