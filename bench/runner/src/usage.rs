//! What the kernel says about this process and this machine.

use std::fs;

/// Whose CPU time to read.
#[derive(Clone, Copy)]
pub enum Who {
    /// All threads of this process.
    Process = libc::RUSAGE_SELF as isize,
    /// The children that have been waited for.
    Children = libc::RUSAGE_CHILDREN as isize,
}

/// User and system time so far.
pub fn cpu_milliseconds(who: Who) -> f64 {
    // SAFETY: all zeroes are a valid `rusage`, which is all that the call writes.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who as libc::c_int, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3).sum()
}

/// The most memory that has been resident at once. Unlike `ru_maxrss`, it does not carry over from the parent.
pub fn peak_mebibytes() -> f64 {
    let kibibytes = field("/proc/self/status", "VmHWM").and_then(|value| value.trim_end_matches(" kB").parse().ok());
    kibibytes.map_or(0.0, |kibibytes: f64| kibibytes / 1024.0)
}

/// The CPU's model name.
pub fn processor() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|| "an unknown CPU".to_owned())
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
    Some(value.trim().to_owned())
}
