//! What the driver offers on one system and not on another.

use ash::ext::calibrated_timestamps;

use crate::harness::*;

/// The time domain of the host's monotonic clock.
pub const HOST_DOMAIN: vk::TimeDomainKHR =
    if cfg!(windows) { vk::TimeDomainKHR::QUERY_PERFORMANCE_COUNTER } else { vk::TimeDomainKHR::CLOCK_MONOTONIC };

#[cfg(windows)]
fn host_time() -> u64 {
    let mut ticks = 0;
    // SAFETY: the call writes only to the local.
    unsafe { windows_sys::Win32::System::Performance::QueryPerformanceCounter(&mut ticks) };
    ticks as u64
}

#[cfg(unix)]
fn host_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to the local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[test]
fn a_calibrated_timestamp_lies_between_two_readings_of_the_systems_clock() -> Result<()> {
    let gpu = options().extension(calibrated_timestamps::NAME).open()?;
    let info = [vk::CalibratedTimestampInfoKHR::default().time_domain(HOST_DOMAIN)];
    let before = host_time();
    // SAFETY: the extension is enabled, and the domain is checked to be offered before it is used.
    let (timestamps, _) = unsafe {
        let instance = calibrated_timestamps::Instance::new(gpu.entry(), gpu.instance());
        let domains = instance.get_physical_device_calibrateable_time_domains(gpu.physical_device())?;
        assert!(domains.contains(&HOST_DOMAIN));
        assert_eq!(domains.contains(&vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW), cfg!(unix));
        calibrated_timestamps::Device::new(gpu.instance(), gpu.device()).get_calibrated_timestamps(&info)?
    };
    assert!((before..=host_time()).contains(&timestamps[0]));
    Ok(())
}

#[test]
fn surfaces_are_those_of_the_system() -> Result<()> {
    let gpu = direct_options().open()?;
    // SAFETY: no layer is named.
    let extensions = unsafe { gpu.entry().enumerate_instance_extension_properties(None) }?;
    let names = extensions.iter().filter_map(|it| it.extension_name_as_c_str().ok()?.to_str().ok());
    let kinds: Vec<_> = names.filter_map(|name| name.strip_suffix("_surface")?.splitn(3, '_').nth(2)).collect();
    match std::env::consts::OS {
        "linux" => assert_eq!(kinds, ["headless", "wayland", "xcb", "xlib"]),
        "windows" => assert_eq!(kinds, ["headless", "win32"]),
        _ => assert_eq!(kinds, ["headless", "metal"]),
    }
    Ok(())
}

#[test]
fn file_descriptors_are_offered_on_linux_alone() -> Result<()> {
    let gpu = direct_options().open()?;
    let (instance, device) = (gpu.instance(), gpu.physical_device());
    let (mut buffer, mut fence, mut semaphore) = Default::default();
    // SAFETY: the infos are valid.
    let extensions = unsafe {
        let info = vk::PhysicalDeviceExternalBufferInfo::default().usage(vk::BufferUsageFlags::TRANSFER_SRC);
        let info = info.handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
        instance.get_physical_device_external_buffer_properties(device, &info, &mut buffer);
        let info =
            vk::PhysicalDeviceExternalFenceInfo::default().handle_type(vk::ExternalFenceHandleTypeFlags::SYNC_FD);
        instance.get_physical_device_external_fence_properties(device, &info, &mut fence);
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default();
        let info = info.handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
        instance.get_physical_device_external_semaphore_properties(device, &info, &mut semaphore);
        instance.enumerate_device_extension_properties(device)?
    };
    let offered = [
        !buffer.external_memory_properties.external_memory_features.is_empty(),
        !fence.external_fence_features.is_empty(),
        !semaphore.external_semaphore_features.is_empty(),
        extensions.iter().any(|it| it.extension_name_as_c_str().is_ok_and(|name| name.to_bytes().ends_with(b"_fd"))),
    ];
    assert_eq!(offered, [cfg!(target_os = "linux"); 4]);
    Ok(())
}
