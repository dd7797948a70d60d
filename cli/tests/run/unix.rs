//! Signals, modes and shells.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use crate::checks::REPORT;
use crate::harness::{Folder, expect};
use crate::program;

#[test]
fn a_check_outlasts_what_the_program_does_to_its_childrens_environment() {
    let folder = Folder::new();
    let with = |launcher: &str| {
        // macOS takes the loader's folder away from the system's shell.
        let script = format!(
            r#"{launcher} DYLD_FALLBACK_LIBRARY_PATH="$VULKAN_SDK/lib:/opt/homebrew/lib:/usr/local/lib" "$0" "$@" 2>/dev/null"#
        );
        let mut command = folder.swrast(&["run", "--no-xvfb", "--check-bounds", "sh", "-c", &script]);
        command.args(program::line(["index=2"].into_iter()));
        command
    };
    expect(&mut with(r#"env -i PATH="$PATH" VK_DRIVER_FILES="$VK_DRIVER_FILES""#), 1, REPORT);
    expect(&mut with("env SWRAST_CHECK_BOUNDS=elsewhere"), 1, REPORT);
    expect(&mut with("env SWRAST_CHECK_BOUNDS=off"), 1, "no shader was checked");
}

#[test]
fn every_signal_that_can_be_caught_reaches_the_program() {
    let folder = Folder::new();
    let signals = [libc::SIGWINCH, libc::SIGABRT, libc::SIGCONT, libc::SIGSEGV];
    #[cfg(target_os = "linux")]
    let signals = [&signals[..], &[libc::SIGPIPE, libc::SIGRTMIN()]].concat();
    for signal in signals {
        let script = format!("trap 'exit 7' {signal}; kill -{signal} $PPID; for i in $(seq 500); do sleep 0.01; done");
        expect(&mut folder.swrast(&["run", "--no-xvfb", "sh", "-c", &script]), 7, "");
    }
}

#[test]
fn the_command_dies_of_the_programs_signal() {
    let status = Folder::new().swrast(&["run", "--no-xvfb", "sh", "-c", "kill -USR2 $$"]).status().unwrap();
    assert_eq!(status.signal(), Some(libc::SIGUSR2));
}

#[test]
fn the_doctor_names_a_cache_that_the_driver_would_not_trust() {
    let folder = Folder::new();
    let code = folder.join("cache/code");
    fs::create_dir_all(&code).unwrap();
    fs::set_permissions(&code, fs::Permissions::from_mode(0o777)).unwrap();
    expect(&mut folder.swrast(&["doctor"]), 1, "so the driver does not use it");
}
