//! A render pass together with its framebuffer and clear values.

use anyhow::{Context, Result};
use ash::vk;

use crate::{Gpu, Object, View, format};

/// What an attachment holds when a pass begins.
#[derive(Clone, Copy)]
pub enum Load {
    /// What it held before.
    Keep,
    /// Anything.
    DontCare,
    /// A clear value.
    Clear(vk::ClearValue),
}

impl Load {
    /// Clears to a floating-point colour.
    pub fn color(float32: [f32; 4]) -> Self {
        Self::Clear(vk::ClearValue { color: vk::ClearColorValue { float32 } })
    }

    /// Clears to an integer colour.
    pub fn integers(uint32: [u32; 4]) -> Self {
        Self::Clear(vk::ClearValue { color: vk::ClearColorValue { uint32 } })
    }

    /// Clears depth and stencil.
    pub fn depth_stencil(depth: f32, stencil: u32) -> Self {
        Self::Clear(vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } })
    }
}

#[derive(Clone)]
pub(crate) struct Attachment {
    pub(crate) view: View,
    load: Load,
    store: vk::AttachmentStoreOp,
}

impl Attachment {
    fn load_op(&self) -> vk::AttachmentLoadOp {
        match self.load {
            Load::Keep => vk::AttachmentLoadOp::LOAD,
            Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
            Load::Clear(_) => vk::AttachmentLoadOp::CLEAR,
        }
    }

    pub(crate) fn clear_value(&self) -> vk::ClearValue {
        if let Load::Clear(value) = self.load { value } else { vk::ClearValue::default() }
    }

    pub(crate) fn rendering_info(&self) -> vk::RenderingAttachmentInfo<'static> {
        vk::RenderingAttachmentInfo::default()
            .image_view(self.view.handle())
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(self.load_op())
            .store_op(self.store)
            .clear_value(self.clear_value())
    }

    fn description(&self) -> vk::AttachmentDescription {
        vk::AttachmentDescription::default()
            .format(self.view.format)
            .samples(vk::SampleCountFlags::from_raw(self.view.samples))
            .load_op(self.load_op())
            .store_op(self.store)
            .stencil_load_op(self.load_op())
            .stencil_store_op(self.store)
            .initial_layout(vk::ImageLayout::GENERAL)
            .final_layout(vk::ImageLayout::GENERAL)
    }
}

/// The attachments of a subpass, numbered in the order in which the [`PassInfo`] got them.
#[derive(Clone, Debug, Default)]
pub struct Subpass {
    /// The input attachments.
    pub inputs: Vec<u32>,
    /// The colour attachments.
    pub colors: Vec<u32>,
    /// None, or a resolve attachment for each colour attachment.
    pub resolves: Vec<u32>,
    /// The depth and stencil attachment.
    pub depth: Option<u32>,
}

/// Describes a [`Pass`]. Unless it is given subpasses, it has one that uses every attachment.
#[derive(Clone, Default)]
pub struct PassInfo {
    pub(crate) attachments: Vec<Attachment>,
    all: Subpass,
    subpasses: Vec<Subpass>,
    pub(crate) view_mask: u32,
    dynamic: bool,
}

impl PassInfo {
    /// No attachments yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn attach(&mut self, view: &View, load: Load) -> u32 {
        self.attachments.push(Attachment { view: view.clone(), load, store: vk::AttachmentStoreOp::STORE });
        self.attachments.len() as u32 - 1
    }

    /// Adds a colour attachment.
    pub fn color(mut self, view: &impl AsRef<View>, load: Load) -> Self {
        let index = self.attach(view.as_ref(), load);
        self.all.colors.push(index);
        self
    }

    /// Adds the depth and stencil attachment.
    pub fn depth(mut self, view: &impl AsRef<View>, load: Load) -> Self {
        self.all.depth = Some(self.attach(view.as_ref(), load));
        self
    }

    /// Adds the resolve attachment of the next colour attachment.
    pub fn resolve(mut self, view: &impl AsRef<View>) -> Self {
        let index = self.attach(view.as_ref(), Load::DontCare);
        self.all.resolves.push(index);
        self
    }

    /// Says that the attachment added last is not needed after the pass.
    pub fn discard(mut self) -> Self {
        if let Some(attachment) = self.attachments.last_mut() {
            attachment.store = vk::AttachmentStoreOp::DONT_CARE;
        }
        self
    }

    /// Adds a subpass that depends on the one before it.
    pub fn subpass(mut self, subpass: Subpass) -> Self {
        self.subpasses.push(subpass);
        self
    }

    /// Renders every subpass to these views.
    pub fn view_mask(self, view_mask: u32) -> Self {
        Self { view_mask, ..self }
    }

    /// Uses dynamic rendering, not a render pass object.
    pub fn dynamic(self) -> Self {
        Self { dynamic: true, ..self }
    }

    pub(crate) fn subpasses(&self) -> &[Subpass] {
        if self.subpasses.is_empty() { std::slice::from_ref(&self.all) } else { &self.subpasses }
    }

    pub(crate) fn attachment(&self, index: u32) -> &Attachment {
        &self.attachments[index as usize]
    }

    /// The depth attachment of the first subpass, if it has `aspect`.
    pub(crate) fn depth_aspect(&self, aspect: vk::ImageAspectFlags) -> Option<&Attachment> {
        let attachment = self.attachment(self.subpasses()[0].depth?);
        format::aspects(attachment.view.format).contains(aspect).then_some(attachment)
    }

    fn render_pass(&self, gpu: &Gpu) -> Result<Object<vk::RenderPass>> {
        let references = |indices: &[u32]| -> Vec<_> {
            let layout = vk::ImageLayout::GENERAL;
            indices.iter().map(|&attachment| vk::AttachmentReference { attachment, layout }).collect()
        };
        let lists: Vec<_> = (self.subpasses().iter())
            .map(|subpass| {
                [&subpass.inputs, &subpass.colors, &subpass.resolves, subpass.depth.as_slice()].map(references)
            })
            .collect();
        let subpasses: Vec<_> = (lists.iter())
            .map(|[inputs, colors, resolves, depth]| {
                let mut subpass = vk::SubpassDescription::default().input_attachments(inputs).color_attachments(colors);
                if !resolves.is_empty() {
                    subpass = subpass.resolve_attachments(resolves);
                }
                depth.first().map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))
            })
            .collect();
        let dependencies: Vec<_> = (1..subpasses.len() as u32)
            .map(|subpass| vk::SubpassDependency {
                src_subpass: subpass - 1,
                dst_subpass: subpass,
                src_stage_mask: vk::PipelineStageFlags::ALL_GRAPHICS,
                dst_stage_mask: vk::PipelineStageFlags::ALL_GRAPHICS,
                src_access_mask: vk::AccessFlags::MEMORY_WRITE,
                dst_access_mask: vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
                dependency_flags: vk::DependencyFlags::BY_REGION,
            })
            .collect();
        let attachments: Vec<_> = self.attachments.iter().map(Attachment::description).collect();
        let view_masks = vec![self.view_mask; subpasses.len()];
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(&view_masks);
        let mut info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        if self.view_mask != 0 {
            info = info.push_next(&mut multiview);
        }
        // SAFETY: the render pass is new.
        Ok(unsafe { gpu.own(gpu.device().create_render_pass(&info, None)?) })
    }
}

/// A render pass over the whole of its attachments.
#[derive(Clone)]
pub struct Pass {
    pub(crate) gpu: Gpu,
    pub(crate) info: PassInfo,
    /// Absent with dynamic rendering.
    pub(crate) objects: Option<(Object<vk::RenderPass>, Object<vk::Framebuffer>)>,
    pub(crate) area: vk::Rect2D,
    pub(crate) layers: u32,
}

impl Pass {
    /// The raw render pass; null with dynamic rendering.
    pub fn handle(&self) -> vk::RenderPass {
        self.objects.as_ref().map_or(vk::RenderPass::null(), |(render_pass, _)| render_pass.handle())
    }

    /// The render area.
    pub fn area(&self) -> vk::Rect2D {
        self.area
    }

    /// The same pass over a smaller render area.
    pub fn with_area(&self, area: vk::Rect2D) -> Self {
        Self { area, ..self.clone() }
    }
}

impl Gpu {
    /// Creates a pass with the size and layers of its first attachment.
    pub fn pass(&self, info: PassInfo) -> Result<Pass> {
        let first = &info.attachments.first().context("a pass needs an attachment")?.view;
        let extent = vk::Extent2D { width: first.extent.width, height: first.extent.height };
        let layers = if info.view_mask == 0 { first.layers } else { 1 };
        let mut objects = None;
        if !info.dynamic {
            let render_pass = info.render_pass(self)?;
            let views: Vec<_> = info.attachments.iter().map(|attachment| attachment.view.handle()).collect();
            let framebuffer_info = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass.handle())
                .attachments(&views)
                .width(extent.width)
                .height(extent.height)
                .layers(layers);
            // SAFETY: the framebuffer is new, and the pass keeps its views alive.
            objects =
                Some((render_pass, unsafe { self.own(self.device().create_framebuffer(&framebuffer_info, None)?) }));
        }
        Ok(Pass { gpu: self.clone(), info, objects, area: extent.into(), layers })
    }
}
