//! Calibrated timestamps: the device's clock and the host's, read together.

use swrast_platform::clock::{now, now_unadjusted};

use super::Device;
use super::clock::COMMAND_TICKS;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;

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
    device: &Device,
    infos: &[vk::CalibratedTimestampInfoKHR],
    timestamps: &mut [u64],
    max_deviation: &mut u64,
) -> Result<()> {
    if swrast_settings::get().reproducible {
        // The host's domains give the count too, or the host's time would reach the program after all.
        timestamps.fill(device.state.clock.count(COMMAND_TICKS));
        *max_deviation = 1;
        return Ok(());
    }
    let start = now();
    for (info, timestamp) in infos.iter().zip(timestamps) {
        let raw = info.time_domain == vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW;
        *timestamp = if raw { now_unadjusted() } else { now() };
    }
    // All were read within this interval, which is rounded up to a whole tick.
    *max_deviation = now() - start + 1;
    Ok(())
}
