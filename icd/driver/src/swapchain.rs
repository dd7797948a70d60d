//! Swapchains: their images, and the cycle of acquiring and presenting them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use swrast_format::Aspect;
use swrast_pool::Mutex;
use swrast_wsi::{Alpha, ChannelOrder, Extent, Frame, Pacing, Presenter};

use crate::abi::*;
use crate::device::Device;
use crate::image::Image;
use crate::memory::pages::Pages;
use crate::queue::Queue;
use crate::surface::{FORMATS, Surface};
use crate::sync::{Fence, Semaphore, monitor};

/// A `VkSwapchainKHR`.
pub(crate) struct Swapchain(Arc<Images>);
object!(Swapchain, vk::SwapchainKHR);

/// What a swapchain shares with its presentations on a queue.
struct Images {
    images: Vec<(Shared<Image>, Pages)>,
    /// The images that can be acquired, oldest first. So the order of acquisition does not depend on timing.
    free: Mutex<VecDeque<u32>>,
    /// How many presentations wait on a queue.
    queued: AtomicUsize,
    surface: swrast_wsi::Surface,
    /// Gone once the swapchain is destroyed, after which the application may close its connection.
    presenter: Mutex<Option<Presenter>>,
    pacing: Mutex<Pacing>,
    extent: Extent,
    order: ChannelOrder,
    alpha: Alpha,
    /// Whether the window had another size at the last acquisition.
    resized: AtomicBool,
    /// Why a presentation has failed. That happens on a queue, so the next command returns it.
    failure: Mutex<Option<Error>>,
}

fn pacing(mode: vk::PresentModeKHR) -> Pacing {
    match mode {
        vk::PresentModeKHR::IMMEDIATE | vk::PresentModeKHR::MAILBOX => Pacing::Immediate,
        _ => Pacing::Fifo,
    }
}

fn create_image(info: &vk::SwapchainCreateInfoKHR) -> Result<(Shared<Image>, Pages)> {
    let mut image_info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(info.image_format)
        .extent(info.image_extent.into())
        .mip_levels(1)
        .array_layers(info.image_array_layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(info.image_usage);
    if info.flags.contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT) {
        image_info.flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
    }
    // SAFETY: the structure has no chain.
    let image = unsafe { Image::new(&image_info) }?;
    let pages = Pages::private(image.size() as usize).map_err(|error| {
        Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, format_args!("cannot allocate a swapchain image: {error}"))
    })?;
    // SAFETY: the pages are large enough, and live as long as the swapchain.
    unsafe { image.bind(pages.address()) };
    Ok((Shared::new(image), pages))
}

impl Images {
    fn new(info: &vk::SwapchainCreateInfoKHR, surface: &Surface) -> Result<Self> {
        let Some(&(_, order)) = FORMATS.iter().find(|(format, _)| *format == info.image_format) else {
            let cause = format_args!("{:?} is not a format of the surface", info.image_format);
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, cause));
        };
        let image_bytes = size_of::<Image>().saturating_add(create_image(info)?.0.size() as usize);
        crate::memory::ensure_room(image_bytes.saturating_mul(info.min_image_count as usize))?;
        let images = (0..info.min_image_count).map(|_| create_image(info)).collect::<Result<_>>()?;
        let extent = Extent { width: info.image_extent.width, height: info.image_extent.height };
        let opaque = info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE || !surface.0.has_alpha()?;
        Ok(Self {
            images,
            free: Mutex::new((0..info.min_image_count).collect()),
            queued: AtomicUsize::new(0),
            surface: surface.0.clone(),
            presenter: Mutex::new(Some(surface.0.presenter(extent)?)),
            pacing: Mutex::new(pacing(info.present_mode)),
            extent,
            order,
            alpha: if opaque { Alpha::Opaque } else { Alpha::PreMultiplied },
            resized: AtomicBool::new(false),
            failure: Mutex::new(None),
        })
    }

    /// The result of a command that has otherwise succeeded.
    fn status(&self) -> Result<vk::Result> {
        match &*self.failure.lock() {
            Some(error) => Err(error.clone()),
            None if self.resized.load(Ordering::Relaxed) => Ok(vk::Result::SUBOPTIMAL_KHR),
            None => Ok(vk::Result::SUCCESS),
        }
    }

    fn release(&self, index: u32) {
        self.free.lock().push_back(index);
        monitor::notify();
    }
}

/// An image on its way through a queue. Dropping it frees the image, whether it was shown or the device was lost.
struct Presentation {
    images: Arc<Images>,
    index: u32,
    pacing: Pacing,
    fence: Option<Shared<Fence>>,
}

impl Presentation {
    fn show(self) {
        let Images { extent, order, alpha, .. } = *self.images;
        let texels = self.images.images[self.index as usize].0.bound().surface(Aspect::Color, 0);
        // SAFETY: the image is bound to the swapchain's pages, and nothing writes to it until it is acquired again.
        let pixels = unsafe { std::slice::from_raw_parts(texels.address, texels.slice_pitch) };
        let frame = Frame { pixels, row_pitch: texels.row_pitch, extent, order, alpha };
        if let Some(presenter) = &mut *self.images.presenter.lock()
            && let Err(error) = presenter.present(&frame, self.pacing)
        {
            *self.images.failure.lock() = Some(error.into());
        }
    }
}

impl Drop for Presentation {
    fn drop(&mut self) {
        self.images.queued.fetch_sub(1, Ordering::SeqCst);
        self.images.release(self.index);
        if let Some(fence) = &self.fence {
            fence.signal_now();
        }
    }
}

/// The memory of one of a swapchain's images.
///
/// # Safety
/// The handle is alive.
pub(crate) unsafe fn image_address(swapchain: vk::SwapchainKHR, index: u32) -> *mut u8 {
    // SAFETY: the same contract.
    unsafe { Swapchain::get(swapchain) }.0.images[index as usize].1.address()
}

pub(crate) unsafe fn vk_create_swapchain_khr(
    _: &Device,
    info: &vk::SwapchainCreateInfoKHR,
    out: &mut vk::SwapchainKHR,
) -> Result<()> {
    // SAFETY: valid usage covers the handle.
    *out = Swapchain(Arc::new(Images::new(info, unsafe { Surface::get(info.surface) })?)).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_swapchain_khr(device: &Device, swapchain: Destroyed<Swapchain>) {
    if let Some(swapchain) = swapchain.0 {
        // Frames that were presented are still shown. A lost device shows none, so there is nothing to wait for.
        let _ = device.wait_until(Duration::MAX, || swapchain.0.queued.load(Ordering::SeqCst) == 0);
        swapchain.0.presenter.lock().take();
    }
}

pub(crate) fn vk_get_swapchain_images_khr(
    _: &Device,
    swapchain: &Swapchain,
    out: Enumeration<vk::Image>,
) -> Result<vk::Result> {
    Ok(out.fill(swapchain.0.images.iter().map(|(image, _)| image.handle())))
}

pub(crate) fn vk_acquire_next_image_khr(
    device: &Device,
    Swapchain(images): &Swapchain,
    timeout: u64,
    semaphore: Option<&Semaphore>,
    fence: Option<&Fence>,
    index: &mut u32,
) -> Result<vk::Result> {
    images.resized.store(images.surface.extent()?.is_some_and(|extent| extent != images.extent), Ordering::Relaxed);
    let status = images.status()?;
    device.wait_until(Duration::from_nanos(timeout), || !images.free.lock().is_empty())?;
    let Some(free) = images.free.lock().pop_front() else {
        return Ok(if timeout == 0 { vk::Result::NOT_READY } else { vk::Result::TIMEOUT });
    };
    *index = free;
    semaphore.into_iter().for_each(Semaphore::signal_now);
    fence.into_iter().for_each(Fence::signal_now);
    Ok(status)
}

pub(crate) unsafe fn vk_acquire_next_image2_khr(
    device: &Device,
    info: &vk::AcquireNextImageInfoKHR,
    index: &mut u32,
) -> Result<vk::Result> {
    // SAFETY: valid usage covers the handles.
    let (swapchain, semaphore, fence) =
        unsafe { (Swapchain::get(info.swapchain), Semaphore::optional(info.semaphore), Fence::optional(info.fence)) };
    vk_acquire_next_image_khr(device, swapchain, info.timeout, semaphore, fence, index)
}

pub(crate) unsafe fn vk_release_swapchain_images_khr(
    _: &Device,
    info: &vk::ReleaseSwapchainImagesInfoEXT,
) -> Result<()> {
    // SAFETY: valid usage covers the handle and the array.
    let (swapchain, indices) =
        unsafe { (Swapchain::get(info.swapchain), slice(info.p_image_indices, info.image_index_count)) };
    indices.iter().for_each(|&index| swapchain.0.release(index));
    Ok(())
}

/// The regions of `VK_KHR_incremental_present` are hints. Whole frames are shown, which also repairs exposed windows.
pub(crate) unsafe fn vk_queue_present_khr(queue: &Queue, info: &vk::PresentInfoKHR) -> Result<vk::Result> {
    let count = info.swapchain_count;
    let (mut presentations, mut overall) = (Vec::new(), Ok(vk::Result::SUCCESS));
    // SAFETY: valid usage covers the handles and the chain, and gives each array an item for each swapchain.
    unsafe {
        let fences =
            find::<vk::SwapchainPresentFenceInfoEXT>(info.p_next).map_or(&[][..], |f| slice(f.p_fences, count));
        let modes =
            find::<vk::SwapchainPresentModeInfoEXT>(info.p_next).map_or(&[][..], |m| slice(m.p_present_modes, count));
        let targets = slice(info.p_swapchains, count).iter().zip(slice(info.p_image_indices, count));
        for (position, (&swapchain, &index)) in targets.enumerate() {
            let images = Swapchain::get(swapchain).0.clone();
            if let Some(&mode) = modes.get(position) {
                *images.pacing.lock() = pacing(mode);
            }
            let status = images.status();
            if let Some(result) = slice_mut(info.p_results, count).get_mut(position) {
                *result = status.as_ref().map_or_else(|error| error.code, |&code| code);
            }
            if overall.is_ok() && !matches!(status, Ok(vk::Result::SUCCESS)) {
                overall = status;
            }
            images.queued.fetch_add(1, Ordering::SeqCst);
            let (pacing, fence) = (*images.pacing.lock(), fences.get(position).and_then(|&f| Fence::share_optional(f)));
            presentations.push(Presentation { images, index, pacing, fence });
        }
        let show = move || presentations.into_iter().for_each(Presentation::show);
        queue.present(slice(info.p_wait_semaphores, info.wait_semaphore_count), Box::new(show))?;
    }
    overall
}

/// The metadata describes high dynamic range content, and only the sRGB colour space is offered.
pub(crate) fn vk_set_hdr_metadata_ext(_: &Device, _: &[vk::SwapchainKHR], _: &[vk::HdrMetadataEXT]) {}
