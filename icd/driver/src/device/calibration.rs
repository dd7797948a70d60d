//! Calibrated timestamps: the device's clock and the host's, read together.

use swrast_platform::clock::{HostClock, now, tick_nanoseconds};

use super::Device;
use super::clock::COMMAND_TICKS;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;

fn domain(clock: HostClock) -> vk::TimeDomainKHR {
    match clock {
        HostClock::Monotonic => vk::TimeDomainKHR::CLOCK_MONOTONIC,
        HostClock::MonotonicRaw => vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW,
        HostClock::PerformanceCounter => vk::TimeDomainKHR::QUERY_PERFORMANCE_COUNTER,
    }
}

pub(crate) fn vk_get_physical_device_calibrateable_time_domains_khr(
    _: &PhysicalDevice,
    out: Enumeration<vk::TimeDomainKHR>,
) -> Result<vk::Result> {
    Ok(out.fill([vk::TimeDomainKHR::DEVICE].into_iter().chain(HostClock::AVAILABLE.iter().copied().map(domain))))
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
        let host = HostClock::AVAILABLE.iter().find(|&&clock| domain(clock) == info.time_domain);
        *timestamp = host.map_or_else(now, |clock| clock.read());
    }
    // All were read within this interval, which is rounded up to a whole tick.
    *max_deviation = now() - start + tick_nanoseconds();
    Ok(())
}
