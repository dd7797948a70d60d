//! Presents swapchain images, in order with the queue's other work.

use super::Queue;
use crate::abi::*;
use crate::host::Point;
use crate::object::swapchain::{Presentation, Swapchain};
use crate::object::sync::Fence;

/// The frames of a present command. It also switches their swapchains to the present modes that it names.
///
/// # Safety
/// `info` is valid.
unsafe fn presentations(info: &vk::PresentInfoKHR) -> Vec<Presentation> {
    let count = info.swapchain_count;
    // SAFETY: in a valid info the swapchains are alive, and each array has an item for each of them.
    unsafe {
        let modes =
            find::<vk::SwapchainPresentModeInfoEXT>(info.p_next).map_or(&[][..], |m| slice(m.p_present_modes, count));
        let targets = slice(info.p_swapchains, count).iter().zip(slice(info.p_image_indices, count));
        let presentation = |(position, (&swapchain, &index)): (usize, _)| {
            Swapchain::get(swapchain).presentation(index, modes.get(position).copied())
        };
        targets.enumerate().map(presentation).collect()
    }
}

/// The regions of `VK_KHR_incremental_present` are hints. Whole frames are shown, which also repairs exposed windows.
pub(crate) unsafe fn vk_queue_present_khr(queue: &Queue, info: &vk::PresentInfoKHR) -> Result<vk::Result> {
    let (count, shown) = (info.swapchain_count, Point::unreached());
    // SAFETY: valid usage makes the handles alive, and gives each array an item for each swapchain. An image's writers
    // signal the semaphores that `show` waits for, and its next ones wait for `shown` through their acquisition.
    let (presentations, results) = unsafe {
        let fences =
            find::<vk::SwapchainPresentFenceInfoEXT>(info.p_next).map_or(&[][..], |f| slice(f.p_fences, count));
        let fences = fences.iter().filter_map(|&fence| Fence::optional(fence)).map(Fence::point);
        let ids = find::<vk::PresentIdKHR>(info.p_next).map_or(&[][..], |ids| slice(ids.p_present_ids, count));
        let ids = slice(info.p_swapchains, count).iter().zip(ids).map(|(&it, &id)| Swapchain::get(it).presented(id));
        let presentations = presentations(info);
        let queued = presentations.clone();
        let show = Box::new(move || queued.into_iter().for_each(|presentation| presentation.show()));
        let waits = slice(info.p_wait_semaphores, info.wait_semaphore_count);
        queue.present(waits, show, fences.chain(ids).chain([shown.clone()]).collect())?;
        (presentations, slice_mut(info.p_results, count))
    };

    // Each swapchain has a result of its own, and the command gives the worst.
    let mut overall = Ok(vk::Result::SUCCESS);
    for (position, presentation) in presentations.into_iter().enumerate() {
        let status = presentation.queued(&queue.device, &shown);
        if let Some(result) = results.get_mut(position) {
            *result = status.as_ref().map_or_else(|error| error.code, |&code| code);
        }
        // An error outranks a suboptimal swapchain.
        if overall.is_ok() && !matches!(status, Ok(vk::Result::SUCCESS)) {
            overall = status;
        }
    }
    overall
}
