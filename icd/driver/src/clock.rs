//! The device's clock, and calibrated timestamps.

use crate::abi::*;
use crate::device::Device;
use crate::physical_device::PhysicalDevice;

/// The device's time in nanoseconds. It is the host's monotonic clock.
pub(crate) fn now() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

/// The [`swrast_ir::Helper`] behind `OpReadClockKHR`.
///
/// # Safety
/// `block` has two rows.
pub(crate) unsafe extern "C" fn shader_clock(
    block: *mut [u32; swrast_ir::LANES],
    _: u32,
    _: u64,
    _: u64,
    _: u64,
    _: u64,
) {
    let time = now();
    // SAFETY: the caller provides the rows.
    unsafe { block.cast::<[[u32; swrast_ir::LANES]; 2]>().write([[time as u32; _], [(time >> 32) as u32; _]]) };
}

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(crate) fn vk_get_physical_device_calibrateable_time_domains_khr(
    _: &PhysicalDevice,
    out: Enumeration<vk::TimeDomainKHR>,
) -> Result<vk::Result> {
    Ok(out.fill([
        vk::TimeDomainKHR::DEVICE,
        vk::TimeDomainKHR::CLOCK_MONOTONIC,
        vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW,
    ]))
}

pub(crate) fn vk_get_calibrated_timestamps_khr(
    _: &Device,
    infos: &[vk::CalibratedTimestampInfoKHR],
    timestamps: &mut [u64],
    max_deviation: &mut u64,
) -> Result<()> {
    let start = now();
    for (info, timestamp) in infos.iter().zip(timestamps) {
        let raw = info.time_domain == vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW;
        *timestamp = if raw { read(libc::CLOCK_MONOTONIC_RAW) } else { now() };
    }
    *max_deviation = now() - start + 1;
    Ok(())
}
