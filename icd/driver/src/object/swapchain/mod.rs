//! Swapchains: their images, and the cycle of acquiring and presenting them.

mod patience;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use patience::Patience;
use swrast_format::Aspect;
use swrast_platform::Mutex;
use swrast_platform::memory::Pages;
use swrast_state::lifeline::Fate;
use swrast_wsi::{Alpha, ChannelOrder, Extent, Frame, Pacing, Presenter};

use crate::abi::*;
use crate::device::Device;
use crate::host::payload::Payload;
use crate::host::{Point, monitor};
use crate::object::image::Image;
use crate::object::pattern::{self, Discard};
use crate::object::surface::{FORMATS, Surface};
use crate::object::sync::{Fence, Semaphore};

/// A `VkSwapchainKHR`.
pub(crate) struct Swapchain(Arc<Images>);
object!(Swapchain, vk::SwapchainKHR);

/// What a swapchain shares with its presentations on a queue.
struct Images {
    images: Vec<(Shared<Image>, Pages)>,
    rotation: Mutex<Rotation>,
    surface: swrast_wsi::Surface,
    /// Gone once the swapchain is destroyed, after which the application may close its connection.
    presenter: Mutex<Option<Presenter>>,
    pacing: Mutex<Pacing>,
    /// The greatest present id whose frame the window system has.
    presented: Arc<Payload>,
    extent: Extent,
    order: ChannelOrder,
    alpha: Alpha,
    /// Whether `vkQueuePresentKHR` has had to return before its frame was shown. Relaxed: it only shortens waits.
    signals_late: AtomicBool,
    /// Why a presentation has failed. That happens on a queue, so it is kept for the commands to return.
    failure: Mutex<Option<Error>>,
}

/// Which images the application can have. That follows from its calls alone, and never from the queue's progress.
struct Rotation {
    /// The images that are not acquired, in the order in which they were presented or released.
    free: VecDeque<u32>,
    /// For each image, the point at which its latest presentation has finished reading it.
    shown: Vec<Point>,
}

impl Rotation {
    fn new(count: u32) -> Self {
        Self { free: (0..count).collect(), shown: vec![Point::reached(); count as usize] }
    }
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
    if pattern::enabled() {
        // SAFETY: the image is bound, and nothing else knows of it yet.
        unsafe { Discard { surface: image.bound().surface(Aspect::Color, 0), aspect: Aspect::Color }.fill() };
    }
    Ok((Shared::new(image), pages))
}

impl Images {
    fn new(info: &vk::SwapchainCreateInfoKHR, surface: &Surface) -> Result<Self> {
        let Some(&(_, order)) = FORMATS.iter().find(|(format, _)| *format == info.image_format) else {
            let cause = format_args!("{:?} is not a format of the surface", info.image_format);
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, cause));
        };
        if info.image_extent.width == 0 || info.image_extent.height == 0 {
            let cause = "a swapchain cannot have a size of zero, as a minimised window has";
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, cause));
        }
        let image_bytes = size_of::<Image>().saturating_add(create_image(info)?.0.size() as usize);
        // The window system gets a copy of one more.
        crate::host::ensure_room(image_bytes.saturating_mul(info.min_image_count as usize + 1))?;
        let images = (0..info.min_image_count).map(|_| create_image(info)).collect::<Result<_>>()?;
        let extent = Extent { width: info.image_extent.width, height: info.image_extent.height };
        let opaque = info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE || !surface.0.has_alpha()?;
        Ok(Self {
            images,
            rotation: Mutex::new(Rotation::new(info.min_image_count)),
            surface: surface.0.clone(),
            presenter: Mutex::new(Some(surface.0.presenter(extent)?)),
            pacing: Mutex::new(pacing(info.present_mode)),
            presented: Payload::private(0),
            extent,
            order,
            alpha: if opaque { Alpha::Opaque } else { Alpha::PreMultiplied },
            signals_late: AtomicBool::new(false),
            failure: Mutex::new(None),
        })
    }

    /// The result of a command that has otherwise succeeded. It asks the window system for the window's size.
    fn status(&self) -> Result<vk::Result> {
        self.failure.lock().clone().map_or(Ok(()), Err)?;
        let resized = self.surface.extent()?.is_some_and(|extent| extent != self.extent);
        Ok(if resized { vk::Result::SUBOPTIMAL_KHR } else { vk::Result::SUCCESS })
    }

    fn release(&self, index: u32) {
        self.rotation.lock().free.push_back(index);
        monitor::notify();
    }

    /// Lets the frame that is `shown` reach the window system before the application goes on.
    fn keep_in_order(&self, device: &Device, shown: &Point) -> Result<()> {
        let patience = Patience::to_present(self.surface.sequencing(), self.signals_late.load(Ordering::Relaxed));
        if !patience.wait(device, shown)? {
            self.signals_late.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// An image on its way through a queue.
#[derive(Clone)]
pub(crate) struct Presentation {
    images: Arc<Images>,
    index: u32,
    pacing: Pacing,
}

impl Swapchain {
    /// Binds `alias` to the memory of one of the swapchain's images.
    ///
    /// # Safety
    /// It is no larger than they are, and is not used after the swapchain is destroyed.
    pub(super) unsafe fn bind_alias(&self, alias: &Image, index: u32) {
        let (image, pages) = &self.0.images[index as usize];
        alias.lifeline.depend_on(&image.lifeline);
        // SAFETY: the pages hold one of the swapchain's images for as long as it lives.
        unsafe { alias.bind(pages.address()) };
    }

    /// The point that is reached once the frame with this id, or a later one, has been shown.
    pub fn presented(&self, id: u64) -> Point {
        Point::new(self.0.presented.clone(), id)
    }

    /// The presentation of an image. A `mode` also holds for the presentations that follow.
    pub fn presentation(&self, index: u32, mode: Option<vk::PresentModeKHR>) -> Presentation {
        let mut current = self.0.pacing.lock();
        *current = mode.map_or(*current, pacing);
        Presentation { images: self.0.clone(), index, pacing: *current }
    }
}

impl Presentation {
    /// Frees the image for the next acquisition, once the presentation is queued to signal `shown`. Gives the
    /// swapchain's result for the command.
    pub fn queued(self, device: &Device, shown: &Point) -> Result<vk::Result> {
        self.images.rotation.lock().shown[self.index as usize] = shown.clone();
        self.images.release(self.index);
        self.images.keep_in_order(device, shown)?;
        self.images.status()
    }

    /// Hands the image to the window system.
    ///
    /// # Safety
    /// Nothing writes to the image meanwhile.
    pub unsafe fn show(self) {
        let Images { extent, order, alpha, .. } = *self.images;
        let texels = self.images.images[self.index as usize].0.bound().surface(Aspect::Color, 0);
        // SAFETY: the image is bound to the swapchain's pages, which `self` keeps, and the caller excludes writers.
        let pixels = unsafe { std::slice::from_raw_parts(texels.address, texels.slice_pitch) };
        let frame = Frame { pixels, row_pitch: texels.row_pitch, extent, order, alpha };
        if let Some(presenter) = &mut *self.images.presenter.lock()
            && let Err(error) = presenter.present(&frame, self.pacing)
        {
            *self.images.failure.lock() = Some(error.into());
        }
    }
}

pub(crate) unsafe fn vk_create_swapchain_khr(
    _: &Device,
    info: &vk::SwapchainCreateInfoKHR,
    out: &mut vk::SwapchainKHR,
) -> Result<()> {
    // SAFETY: valid usage makes the surface a live handle, and forbids destroying it during the command.
    *out = Swapchain(Arc::new(Images::new(info, unsafe { Surface::get(info.surface) })?)).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_swapchain_khr(device: &Device, swapchain: Destroyed<Swapchain>) {
    if let Some(swapchain) = swapchain.0 {
        // Frames that were presented are still shown. A lost device shows none, so there is nothing to wait for.
        let _ = device.wait_until(Duration::MAX, || swapchain.0.rotation.lock().shown.iter().all(Point::is_reached));
        swapchain.0.presenter.lock().take();
        swapchain.0.images.iter().for_each(|(image, _)| image.lifeline.end(Fate::SwapchainDestroyed));
    }
}

pub(crate) fn vk_get_swapchain_images_khr(
    _: &Device,
    swapchain: &Swapchain,
    out: Enumeration<vk::Image>,
) -> Result<vk::Result> {
    Ok(out.fill(swapchain.0.images.iter().map(|(image, _)| image.handle())))
}

/// Times out only if the application holds every image. One that is still on the queue is handed out all the same,
/// and its semaphore and fence wait for it.
pub(crate) fn vk_acquire_next_image_khr(
    device: &Device,
    Swapchain(images): &Swapchain,
    timeout: u64,
    semaphore: Option<&Semaphore>,
    fence: Option<&Fence>,
    index: &mut u32,
) -> Result<vk::Result> {
    let (status, timeout) = (images.status()?, Duration::from_nanos(timeout));
    device.wait_until(timeout, || !images.rotation.lock().free.is_empty())?;
    let Some(free) = images.rotation.lock().free.pop_front() else {
        return Ok(if timeout.is_zero() { vk::Result::NOT_READY } else { vk::Result::TIMEOUT });
    };

    // The queue may still have to show the image. The spec allows that, if the semaphore and the fence wait for it.
    let shown = images.rotation.lock().shown[free as usize].clone();
    Patience::to_acquire(timeout).wait(device, &shown)?;
    for point in semaphore.map(Semaphore::binary_point).into_iter().chain(fence.map(Fence::point)) {
        shown.then_signal(point);
    }
    *index = free;
    Ok(status)
}

pub(crate) unsafe fn vk_acquire_next_image2_khr(
    device: &Device,
    info: &vk::AcquireNextImageInfoKHR,
    index: &mut u32,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes the swapchain alive, and the semaphore and the fence null or alive.
    let (swapchain, semaphore, fence) =
        unsafe { (Swapchain::get(info.swapchain), Semaphore::optional(info.semaphore), Fence::optional(info.fence)) };
    vk_acquire_next_image_khr(device, swapchain, info.timeout, semaphore, fence, index)
}

pub(crate) fn vk_wait_for_present_khr(
    device: &Device,
    swapchain: &Swapchain,
    id: u64,
    timeout: u64,
) -> Result<vk::Result> {
    let result = device.wait_for(&[swapchain.presented(id)], true, timeout)?;
    swapchain.0.failure.lock().clone().map_or(Ok(result), Err)
}

pub(crate) unsafe fn vk_release_swapchain_images_khr(
    _: &Device,
    info: &vk::ReleaseSwapchainImagesInfoEXT,
) -> Result<()> {
    // SAFETY: valid usage makes the swapchain alive, and the indices an array of their count.
    let (swapchain, indices) =
        unsafe { (Swapchain::get(info.swapchain), slice(info.p_image_indices, info.image_index_count)) };
    indices.iter().for_each(|&index| swapchain.0.release(index));
    Ok(())
}

/// The metadata describes high dynamic range content, and only the sRGB colour space is offered.
pub(crate) fn vk_set_hdr_metadata_ext(_: &Device, _: &[vk::SwapchainKHR], _: &[vk::HdrMetadataEXT]) {}
