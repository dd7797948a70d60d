//! The device's clock, which is the host's monotonic one, and calibrated timestamps.

use swrast_platform::clock::{now, now_unadjusted};

use super::Device;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;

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
    // SAFETY: the block has two rows, which are the low and the high words of each lane.
    unsafe { block.cast::<[[u32; swrast_ir::LANES]; 2]>().write([[time as u32; _], [(time >> 32) as u32; _]]) };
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
        *timestamp = if raw { now_unadjusted() } else { now() };
    }
    // All were read within this interval, which is rounded up to a whole tick.
    *max_deviation = now() - start + 1;
    Ok(())
}
