//! A swapchain that presents numbered test patterns.

use ash::khr;

use crate::harness::*;

const WINDOW_SYSTEMS: &[&std::ffi::CStr] = if cfg!(target_os = "linux") {
    &[khr::xcb_surface::NAME, khr::xlib_surface::NAME, khr::wayland_surface::NAME]
} else if cfg!(windows) {
    &[khr::win32_surface::NAME]
} else {
    &[]
};

pub fn presenting(options: Options) -> Result<Gpu> {
    let surfaces = [khr::surface::NAME, ash::ext::headless_surface::NAME].iter().chain(WINDOW_SYSTEMS).copied();
    surfaces.fold(options.extension(khr::swapchain::NAME), Options::instance_extension).open()
}

/// A device that can present to every kind of surface.
pub fn presenting_gpu() -> Result<Gpu> {
    presenting(options())
}

/// The same without validation, which objects to a frame that waits for a later signal from the host.
pub fn unvalidated_gpu() -> Result<Gpu> {
    presenting(options().validation(false))
}

/// What holds a frame back.
#[derive(Clone, Copy)]
pub enum Delay<'a> {
    None,
    /// Commands that take far longer than presenting.
    Work,
    /// A timeline semaphore that has to reach a value.
    Gate(&'a Object<vk::Semaphore>, u64),
}

/// What a frame uses until the queue is idle.
pub struct InFlight {
    pub suboptimal: bool,
    _objects: (Commands, Buffer, [Object<vk::Semaphore>; 2]),
}

/// The RGBA pixels of a frame. No two nearby ones, and no two frames, are the same.
pub fn pattern(frame: u8, width: u32, height: u32) -> Vec<[u8; 4]> {
    (0..width * height).map(|index| [(index % width) as u8, (index / width) as u8, frame, 255]).collect()
}

/// It owns its surface.
pub struct Swapchain {
    gpu: Gpu,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
    format: Format,
    extent: vk::Extent2D,
    /// Whether each frame's number is its present id.
    pub gives_ids: bool,
}

impl Swapchain {
    /// The size of frames where the surface has none.
    pub const DEFAULT_EXTENT: vk::Extent2D = vk::Extent2D { width: 256, height: 9 };

    pub fn new(gpu: &Gpu, surface: vk::SurfaceKHR, format: Format) -> Result<Self> {
        let mut swapchain = Self {
            gpu: gpu.clone(),
            surfaces: khr::surface::Instance::new(gpu.entry(), gpu.instance()),
            swapchains: khr::swapchain::Device::new(gpu.instance(), gpu.device()),
            surface,
            handle: vk::SwapchainKHR::null(),
            images: Vec::new(),
            format,
            extent: Self::DEFAULT_EXTENT,
            gives_ids: false,
        };
        swapchain.recreate()?;
        Ok(swapchain)
    }

    /// What the surface allows now.
    pub fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: the surface is alive.
        Ok(unsafe { self.surfaces.get_physical_device_surface_capabilities(self.gpu.physical_device(), self.surface) }?)
    }

    /// Replaces the swapchain with one of the surface's present size.
    pub fn recreate(&mut self) -> Result<()> {
        // SAFETY: the surface is alive, and `present` leaves no work behind that uses the old swapchain.
        unsafe {
            let limits = self.capabilities()?;
            if limits.current_extent.width != u32::MAX {
                self.extent = limits.current_extent;
            }
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(self.surface)
                .min_image_count(limits.min_image_count)
                .image_format(self.format)
                .image_extent(self.extent)
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO)
                .old_swapchain(self.handle);
            self.handle = self.swapchains.create_swapchain(&info, None)?;
            self.images = self.swapchains.get_swapchain_images(self.handle)?;
            self.swapchains.destroy_swapchain(info.old_swapchain, None);
        }
        Ok(())
    }

    /// The index of an image that is ready, and whether the swapchain is suboptimal.
    pub fn acquire(&self, timeout: u64) -> Result<(u32, bool)> {
        let fence = self.gpu.fence(false)?;
        let image = self.acquire_with(timeout, vk::Semaphore::null(), fence.handle())?;
        fence.wait(u64::MAX)?;
        Ok(image)
    }

    /// The index of an image that is ready once the semaphore or the fence is signalled.
    pub fn acquire_with(&self, timeout: u64, semaphore: vk::Semaphore, fence: vk::Fence) -> Result<(u32, bool)> {
        // SAFETY: the swapchain is alive, and the callers own the semaphore and the fence.
        Ok(unsafe { self.swapchains.acquire_next_image(self.handle, timeout, semaphore, fence) }?)
    }

    /// Whether the frame with this id is presented within the timeout.
    pub fn wait_for_present(&self, id: u64, timeout: u64) -> Result<bool> {
        let functions = khr::present_wait::Device::new(self.gpu.instance(), self.gpu.device());
        // SAFETY: the swapchain is alive.
        match unsafe { functions.wait_for_present(self.handle, id, timeout) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            other => Ok(other.map(|()| true)?),
        }
    }

    /// Presents [`pattern`] number `frame` and waits for the queue. Gives whether the swapchain is suboptimal.
    pub fn present(&self, frame: u8) -> Result<bool> {
        let in_flight = self.start(frame, Delay::None)?;
        self.finish()?;
        Ok(in_flight.suboptimal)
    }

    /// Acquires an image without a timeout's grace, and presents [`pattern`] number `frame` without waiting.
    pub fn start(&self, frame: u8, delay: Delay) -> Result<InFlight> {
        let (acquired, drawn) = (self.gpu.semaphore()?, self.gpu.semaphore()?);
        let (index, suboptimal) = self.acquire_with(0, acquired.handle(), vk::Fence::null())?;
        let mut pixels = pattern(frame, self.extent.width, self.extent.height);
        if matches!(self.format, Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB) {
            pixels.iter_mut().for_each(|pixel| pixel.swap(0, 2));
        }
        let (pixels, ballast) = (self.gpu.buffer(&pixels)?, self.gpu.zeroed_buffer(1 << 20)?);
        let fills = if matches!(delay, Delay::Work) { 500 } else { 0 };
        let commands = self.gpu.record(|cmd| {
            cmd.each(0..fills, |cmd, word| cmd.fill(&ballast, 0..1 << 20, word).barrier());
            cmd.raw(|device, cmd| self.upload(device, cmd, &pixels, self.images[index as usize]))
        })?;
        let (mut waits, mut values) = (vec![acquired.handle()], vec![0]);
        if let Delay::Gate(timeline, value) = delay {
            waits.push(timeline.handle());
            values.push(value);
        }
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
        let (buffers, signals, handles, indices) = ([commands.handle()], [drawn.handle()], [self.handle], [index]);
        let submit = vk::SubmitInfo::default().wait_semaphores(&waits).wait_dst_stage_mask(&stages);
        let submit = submit.command_buffers(&buffers).signal_semaphores(&signals).push_next(&mut values);
        let info = vk::PresentInfoKHR::default().wait_semaphores(&signals).swapchains(&handles).image_indices(&indices);
        let ids = [frame.into()];
        let mut ids = vk::PresentIdKHR::default().present_ids(&ids);
        let info = if self.gives_ids { info.push_next(&mut ids) } else { info };
        // SAFETY: the image is acquired, and the result keeps everything alive.
        unsafe {
            let queue = self.gpu.queue();
            self.gpu.device().queue_submit(*queue, &[submit], vk::Fence::null())?;
            self.swapchains.queue_present(*queue, &info)?;
        }
        Ok(InFlight { suboptimal, _objects: (commands, pixels, [acquired, drawn]) })
    }

    /// Waits for the frames in flight.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is locked.
        unsafe { self.gpu.device().queue_wait_idle(*self.gpu.queue()) }?;
        self.gpu.check()
    }

    fn upload(&self, device: &ash::Device, cmd: vk::CommandBuffer, pixels: &Buffer, image: vk::Image) {
        let (colour, stage) = (vk::ImageAspectFlags::COLOR, vk::PipelineStageFlags::ALL_COMMANDS);
        let range = vk::ImageSubresourceRange::default().aspect_mask(colour).level_count(1).layer_count(1);
        let write = vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(range);
        let barrier = barrier.src_access_mask(write).dst_access_mask(write);
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(colour).layer_count(1);
        let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(self.extent.into());
        // SAFETY: the command buffer is recording, and the buffer has a pixel for each of the image's.
        unsafe {
            let change = |old, new| {
                let barriers = [barrier.old_layout(old).new_layout(new)];
                device.cmd_pipeline_barrier(cmd, stage, stage, vk::DependencyFlags::empty(), &[], &[], &barriers);
            };
            change(vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
            device.cmd_copy_buffer_to_image(cmd, pixels.handle(), image, vk::ImageLayout::GENERAL, &[region]);
            change(vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
        }
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // SAFETY: the queue is idle, and nothing else has the handles.
        unsafe {
            self.swapchains.destroy_swapchain(self.handle, None);
            self.surfaces.destroy_surface(self.surface, None);
        }
    }
}
