//! Finds the texels that a render pass instance leaves undefined, for the check that fills them with a pattern.

use swrast_format::Aspect;
use swrast_image::Surface;
use swrast_state::raster::Rect;

use super::instance::{Instance, dynamic_attachments, render_to_single_sampled, surface};
use super::{Operations, Subpass};
use crate::abi::*;
use crate::object::image_view::ImageView;
use crate::object::pattern::Discard;
use crate::object::pipeline::convert;

/// The layers of a pass: those in the view mask, or without multiview the first `count`.
#[derive(Clone, Copy)]
struct Layers {
    view_mask: u32,
    count: u32,
}

/// Some layers of one aspect of a view, and of those only `area` if there is one.
fn discards(view: &ImageView, aspect: Aspect, layers: Layers, area: Option<Rect>) -> Vec<Discard> {
    let Some(whole) = surface(view, aspect) else { return Vec::new() };
    let part = area.map_or(whole, |area| cropped(whole, area));
    let discard = |first, count| Discard { surface: part.slice_range(first, count), aspect };
    match layers.view_mask {
        0 => vec![discard(0, layers.count)],
        mask => (0..u32::BITS).filter(|view| mask >> view & 1 != 0).map(|view| discard(view, 1)).collect(),
    }
}

fn cropped(surface: Surface, area: Rect) -> Surface {
    surface.crop([area.x.max(0) as u32, area.y.max(0) as u32, 0], [area.width, area.height, u32::MAX])
}

/// What a dynamic instance discards as it begins, and as it ends. Neither happens where it resumes or is suspended.
///
/// # Safety
/// `info` is valid.
pub(crate) unsafe fn dynamic_discards(info: &vk::RenderingInfo) -> [Vec<Discard>; 2] {
    let (layers, area) =
        (Layers { view_mask: info.view_mask, count: info.layer_count }, convert::rect(&info.render_area));
    let (mut loaded, mut stored) = (Vec::new(), Vec::new());
    // SAFETY: `info` is valid, and so are its chain, its attachments and their views.
    unsafe {
        // The store operation is then that of the samples, and the image is what they are resolved to.
        let resolves_in_place = render_to_single_sampled(info.p_next) != 0;
        let loads = !info.flags.contains(vk::RenderingFlags::RESUMING);
        let stores = !info.flags.contains(vk::RenderingFlags::SUSPENDING) && !resolves_in_place;
        for (aspect, _, attachment) in dynamic_attachments(info) {
            let Some(view) = ImageView::optional(attachment.image_view) else { continue };
            if loads && attachment.load_op == vk::AttachmentLoadOp::DONT_CARE {
                loaded.extend(discards(view, aspect, layers, Some(area)));
            }
            if stores && attachment.store_op == vk::AttachmentStoreOp::DONT_CARE {
                stored.extend(discards(view, aspect, layers, Some(area)));
            }
        }
    }
    [loaded, stored]
}

fn view_mask<'a>(subpasses: impl Iterator<Item = &'a Subpass>) -> u32 {
    subpasses.fold(0, |mask, subpass| mask | subpass.view_mask)
}

impl Instance<'_> {
    /// What is discarded as the current subpass begins.
    pub fn discards_before(&self) -> Vec<Discard> {
        let (earlier, rest) = self.render_pass.subpasses.split_at(self.subpass);
        let mut found = Vec::new();
        for (index, aspect, operations) in self.aspects().filter(|&(index, ..)| rest[0].uses(index)) {
            let (view, is_first_use) = (self.views[index], !earlier.iter().any(|subpass| subpass.uses(index)));
            // A transition is not confined to the render area, nor to the views of this subpass.
            if operations.starts_undefined && is_first_use && !view.image.is_external {
                let layers = self.layers_of(view_mask(self.render_pass.subpasses.iter()));
                found.extend(discards(view, aspect, layers, None));
            } else if operations.load == vk::AttachmentLoadOp::DONT_CARE && self.first_used_views(index) != 0 {
                let layers = self.layers_of(self.first_used_views(index) & rest[0].view_mask);
                found.extend(discards(view, aspect, layers, Some(self.area)));
            }
        }
        found
    }

    /// What is discarded when the instance has ended.
    pub fn discards_after(&self) -> Vec<Discard> {
        let mut found = Vec::new();
        for (index, aspect, _) in self.aspects().filter(|(.., it)| it.store == vk::AttachmentStoreOp::DONT_CARE) {
            let users = || self.render_pass.subpasses.iter().filter(|subpass| subpass.uses(index));
            if users().next().is_some() {
                found.extend(discards(self.views[index], aspect, self.layers_of(view_mask(users())), Some(self.area)));
            }
        }
        found
    }

    fn layers_of(&self, view_mask: u32) -> Layers {
        Layers { view_mask, count: self.layers }
    }

    /// Each aspect that an attachment could have. One that may be another's memory is left out: that may keep it.
    fn aspects(&self) -> impl Iterator<Item = (usize, Aspect, Operations)> {
        let attachments = self.render_pass.attachments.iter().enumerate();
        let unaliased = attachments.filter(|(_, it)| !it.flags.contains(vk::AttachmentDescriptionFlags::MAY_ALIAS));
        unaliased.flat_map(|(index, it)| {
            [(Aspect::Color, it.operations), (Aspect::Depth, it.operations), (Aspect::Stencil, it.stencil_operations)]
                .map(|(aspect, operations)| (index, aspect, operations))
        })
    }
}
