//! Surfaces, swapchains and frame capture.

#[cfg(any(target_os = "linux", windows))]
mod cube;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "linux", windows))]
mod running;
mod swapchain;
#[cfg(windows)]
mod win32;

use crate::harness::*;
use swapchain::{Delay, Swapchain, pattern, presenting_gpu, unvalidated_gpu};

const MILLISECOND: u64 = 1_000_000;

fn headless(gpu: &Gpu) -> Result<Swapchain> {
    let functions = ash::ext::headless_surface::Instance::new(gpu.entry(), gpu.instance());
    // SAFETY: the create info has no pointers.
    Swapchain::new(
        gpu,
        unsafe { functions.create_headless_surface(&Default::default(), None) }?,
        Format::B8G8R8A8_UNORM,
    )
}

#[test]
fn acquiring_more_images_than_there_are_times_out() -> Result<()> {
    let swapchain = headless(&presenting_gpu()?)?;
    assert_eq!([swapchain.acquire(0)?.0, swapchain.acquire(0)?.0], [0, 1]);
    assert_eq!(swapchain.acquire(0).unwrap_err().downcast::<vk::Result>()?, vk::Result::NOT_READY);
    assert_eq!(swapchain.acquire(1000).unwrap_err().downcast::<vk::Result>()?, vk::Result::TIMEOUT);
    Ok(())
}

#[test]
fn capture_saves_exactly_the_allowed_frames_of_a_headless_surface() -> Result<()> {
    let mut process = own_process(|| {
        let swapchain = headless(&presenting_gpu()?)?;
        (1..=9).try_for_each(|frame| swapchain.present(frame).map(drop))?;
        anyhow::bail!("the program outlived its last frame")
    });
    let folder = scratch_folder("capture déjà 画")?;
    process.env("SWRAST_CAPTURE", &folder).env("SWRAST_FRAMES", "3").run()?;
    assert_eq!(std::fs::read_dir(&folder)?.count(), 3);
    let vk::Extent2D { width, height } = Swapchain::DEFAULT_EXTENT;
    for frame in 1..=3 {
        assert!(
            Picture::load(&folder.join(format!("frame-00000{frame}.png")))?.pixels == pattern(frame, width, height)
        );
    }
    Ok(())
}

#[test]
fn an_image_that_is_still_queued_is_handed_out_and_its_fence_waits() -> Result<()> {
    let gpu = unvalidated_gpu()?;
    let (swapchain, gate) = (headless(&gpu)?, gpu.timeline(0)?);
    let _frames = [swapchain.start(1, Delay::Gate(&gate, 1))?, swapchain.start(2, Delay::Gate(&gate, 2))?];
    let fences = [gpu.fence(false)?, gpu.fence(false)?];
    let acquire =
        |timeout, fence: &Object<vk::Fence>| swapchain.acquire_with(timeout, vk::Semaphore::null(), fence.handle());
    let indices = [acquire(0, &fences[0]), acquire(MILLISECOND, &fences[1])].map(|result| result.ok());
    let signalled = || fences.each_ref().map(|fence| fence.wait(5 * MILLISECOND).unwrap());
    let at_first = signalled();
    gate.signal(1)?;
    fences[0].wait(10_000 * MILLISECOND)?;
    let after_one_frame = signalled();
    gate.signal(2)?;
    swapchain.finish()?;
    assert_eq!(indices, [Some((0, false)), Some((1, false))]);
    assert_eq!([at_first, after_one_frame, signalled()], [[false, false], [true, false], [true, true]]);
    Ok(())
}

#[test]
fn frames_that_run_ahead_of_the_queue_are_all_captured_intact() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = unvalidated_gpu()?;
        let (swapchain, gate) = (headless(&gpu)?, gpu.timeline(0)?);
        let frames: Result<Vec<_>> = (1..=5).map(|frame| swapchain.start(frame, Delay::Gate(&gate, 1))).collect();
        gate.signal(1)?;
        let _frames = frames?;
        // The program ends straight after its last frame.
        let _last = swapchain.start(6, Delay::Work)?;
        std::process::exit(0)
    });
    let folder = scratch_folder("run-ahead")?;
    process.env("SWRAST_CAPTURE", &folder).run()?;
    let vk::Extent2D { width, height } = Swapchain::DEFAULT_EXTENT;
    for frame in 1..=6 {
        let picture = Picture::load(&folder.join(format!("frame-00000{frame}.png")))?;
        assert!(picture.pixels == pattern(frame, width, height), "frame {frame}");
    }
    Ok(())
}

#[test]
fn a_wait_for_a_present_id_ends_with_that_frame_or_a_later_one() -> Result<()> {
    let options =
        options().validation(false).extension(ash::khr::present_id::NAME).extension(ash::khr::present_wait::NAME);
    let gpu = swapchain::presenting(options)?;
    let (mut swapchain, gate) = (headless(&gpu)?, gpu.timeline(0)?);
    swapchain.gives_ids = true;
    let _frames = [swapchain.start(3, Delay::None)?, swapchain.start(5, Delay::Gate(&gate, 1))?];
    let before = [swapchain.wait_for_present(3, u64::MAX)?, swapchain.wait_for_present(4, 5 * MILLISECOND)?];
    gate.signal(1)?;
    let after = [swapchain.wait_for_present(4, u64::MAX)?, swapchain.wait_for_present(6, 0)?];
    swapchain.finish()?;
    assert_eq!([before, after], [[true, false]; 2]);
    Ok(())
}
