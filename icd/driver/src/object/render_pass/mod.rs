//! `VkRenderPass` and `VkFramebuffer`. Each subpass runs as a pass of its own, so dependencies need no record.

pub(crate) mod create;
pub(crate) mod discards;
pub(crate) mod framebuffer;
pub(crate) mod instance;

use swrast_format::Format;
use swrast_state::blend::MAX_COLOR_ATTACHMENTS;

use crate::abi::*;
use crate::device::Device;

/// What pipelines and secondary command buffers know about the attachments.
#[derive(Clone, Copy, Default)]
pub(crate) struct AttachmentFormats {
    pub colors: [Option<Format>; MAX_COLOR_ATTACHMENTS],
    pub depth: bool,
    pub stencil: bool,
}

impl AttachmentFormats {
    pub fn new(colors: &[vk::Format], depth: vk::Format, stencil: vk::Format) -> Self {
        Self {
            colors: std::array::from_fn(|index| format::from_vk(*colors.get(index)?)),
            depth: depth != vk::Format::UNDEFINED,
            stencil: stencil != vk::Format::UNDEFINED,
        }
    }
}

/// What happens to one aspect as a render pass begins and ends.
#[derive(Clone, Copy)]
struct Operations {
    load: vk::AttachmentLoadOp,
    store: vk::AttachmentStoreOp,
    /// Whether its initial layout is `UNDEFINED`.
    starts_undefined: bool,
}

struct AttachmentDescription {
    flags: vk::AttachmentDescriptionFlags,
    format: Option<Format>,
    /// Those of colour or depth.
    operations: Operations,
    stencil_operations: Operations,
}

/// An attachment of a subpass.
#[derive(Clone, Copy)]
struct Reference {
    attachment: usize,
    layout: vk::ImageLayout,
}

#[derive(Default)]
struct Subpass {
    inputs: Vec<Option<Reference>>,
    colors: Vec<Option<Reference>>,
    /// Empty, or one for each colour attachment.
    resolves: Vec<Option<Reference>>,
    depth_stencil: Option<Reference>,
    depth_stencil_resolve: Option<Reference>,
    depth_resolve_mode: vk::ResolveModeFlags,
    stencil_resolve_mode: vk::ResolveModeFlags,
    /// The fragment shading rate attachment, and the pixels that each of its texels stands for.
    rates: Option<(Reference, vk::Extent2D)>,
    view_mask: u32,
    /// The sample count for multisampled rendering to single-sampled attachments, or 0.
    samples: u32,
}

impl Subpass {
    fn uses(&self, attachment: usize) -> bool {
        let single = [&self.depth_stencil, &self.depth_stencil_resolve];
        let references = self.inputs.iter().chain(&self.colors).chain(&self.resolves).chain(single);
        references.flatten().chain(self.rates.as_ref().map(|(rates, _)| rates)).any(|it| it.attachment == attachment)
    }
}

pub(crate) struct RenderPass {
    attachments: Vec<AttachmentDescription>,
    subpasses: Vec<Subpass>,
}

object!(RenderPass, vk::RenderPass);

impl RenderPass {
    pub fn formats(&self, subpass: usize) -> AttachmentFormats {
        let subpass = &self.subpasses[subpass];
        let format = |reference: Option<Reference>| self.attachments[reference?.attachment].format;
        AttachmentFormats {
            colors: std::array::from_fn(|index| format(*subpass.colors.get(index)?)),
            depth: format(subpass.depth_stencil).is_some_and(Format::has_depth),
            stencil: format(subpass.depth_stencil).is_some_and(Format::has_stencil),
        }
    }

    /// The clear values up to the last that is used. The application need not provide any beyond it.
    ///
    /// # Safety
    /// `info` is valid for this render pass.
    pub unsafe fn used_clear_values<'a>(&self, info: &vk::RenderPassBeginInfo<'a>) -> &'a [vk::ClearValue] {
        let last = self.attachments.iter().rposition(|attachment| {
            let has_stencil = attachment.format.is_some_and(Format::has_stencil);
            attachment.operations.load == vk::AttachmentLoadOp::CLEAR
                || (has_stencil && attachment.stencil_operations.load == vk::AttachmentLoadOp::CLEAR)
        });
        // SAFETY: the values are valid if any attachment is cleared.
        unsafe { slice(info.p_clear_values, last.map_or(0, |last| last + 1).min(info.clear_value_count as usize)) }
    }

    pub fn view_mask(&self, subpass: usize) -> u32 {
        self.subpasses[subpass].view_mask
    }
}

pub(crate) fn vk_destroy_render_pass(_: &Device, _: Destroyed<RenderPass>) {}

const GRANULARITY: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

pub(crate) fn vk_get_render_area_granularity(_: &Device, _: &RenderPass, out: &mut vk::Extent2D) {
    *out = GRANULARITY;
}

pub(crate) fn vk_get_rendering_area_granularity(_: &Device, _: &vk::RenderingAreaInfoKHR, out: &mut vk::Extent2D) {
    *out = GRANULARITY;
}
