//! The promises that only Linux can show: about `fork`, signals, limits, control groups and ELF.

mod compilation;
mod disk_cache;
mod forks;
mod library;
mod limits;
mod machine;
mod resources;
mod signals;

use super::*;

fn read(path: impl AsRef<std::path::Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The value on the line of a `/proc` status file that starts with `key`.
fn field<'a>(status: &'a str, key: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(key)).unwrap().split_whitespace().next().unwrap()
}

/// The status files of the process's threads.
fn threads() -> Vec<String> {
    std::fs::read_dir("/proc/self/task").unwrap().map(|task| read(task.unwrap().path().join("status"))).collect()
}

/// Those of the driver's threads.
fn driver_threads() -> Vec<String> {
    threads().into_iter().filter(|status| status.starts_with("Name:\tswrast")).collect()
}

/// Lowers a limit of this process.
fn set_limit(resource: libc::__rlimit_resource_t, limit: u64) {
    // SAFETY: the pointer is to a temporary that outlives the call.
    assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) }, 0);
}

/// A child process that runs a closure. It is killed if it hangs.
struct Forked(libc::pid_t);

impl Forked {
    fn run(body: impl FnOnce()) -> Self {
        // SAFETY: the child uses nothing that another thread of the test may hold, and never returns.
        unsafe {
            let child = libc::fork();
            assert!(child >= 0);
            if child == 0 {
                libc::alarm(120);
                libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err().into());
            }
            Self(child)
        }
    }

    /// Gives its wait status.
    fn wait(self) -> i32 {
        let mut status = -1;
        // SAFETY: the pointer is to a local.
        assert_eq!(unsafe { libc::waitpid(self.0, &mut status, 0) }, self.0);
        status
    }
}
