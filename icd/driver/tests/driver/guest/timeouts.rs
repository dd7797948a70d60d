//! Waits and shaders that would not end.

use super::*;

#[test]
fn fence_timeouts_are_kept_while_the_device_is_busy() {
    isolated(&[], || {
        with_endless_work(&open_with_names(), |pending, flags| {
            assert!(!pending.fence().wait(0).unwrap());
            assert!(!pending.fence().wait(20_000_000).unwrap());
            flags.write(0, &[1u32]);
            assert!(pending.fence().wait(u64::MAX).unwrap());
        });
    });
}

#[test]
fn the_timeout_setting_turns_a_runaway_shader_into_a_lost_device() {
    let stderr = isolated(&[("SWRAST_TIMEOUT", "1")], || {
        with_endless_work(&open_with_names(), |pending, _| {
            let error = pending.fence().wait(u64::MAX).unwrap_err();
            assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        });
        Workload::new().check(&open());
    });
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("swrast:")).collect();
    assert!(matches!(lines[..], [line] if line.contains("SWRAST_TIMEOUT") && line.contains("endless")), "{stderr}");
}
