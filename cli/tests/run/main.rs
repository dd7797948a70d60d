//! `swrast run` and `swrast doctor`.

mod checks;
mod doctor;
mod frames;
mod harness;
#[cfg(target_os = "linux")]
mod linux;
mod program;
mod starting;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
