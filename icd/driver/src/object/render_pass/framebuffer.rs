//! `VkFramebuffer`.

use crate::abi::*;
use crate::device::Device;

pub(crate) struct Framebuffer {
    /// `None` if it is imageless.
    pub attachments: Option<Vec<vk::ImageView>>,
    pub layers: u32,
}

object!(Framebuffer, vk::Framebuffer);

pub(crate) unsafe fn vk_create_framebuffer(
    _: &Device,
    info: &vk::FramebufferCreateInfo,
    out: &mut vk::Framebuffer,
) -> Result<()> {
    let imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
    // SAFETY: the array is valid unless the framebuffer is imageless.
    let attachments = (!imageless).then(|| unsafe { slice(info.p_attachments, info.attachment_count) });
    crate::host::ensure_room(attachments.map_or(0, size_of_val))?;
    *out = Framebuffer { attachments: attachments.map(<[_]>::to_vec), layers: info.layers }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_framebuffer(_: &Device, _: Destroyed<Framebuffer>) {}
