//! How much memory the process has.

/// The memory that is in physical pages, in KiB.
pub struct Resident {
    pub now: u64,
    /// The most that it has ever been.
    pub peak: u64,
}

impl Resident {
    #[cfg(target_os = "linux")]
    pub fn read() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let [now, peak] = ["VmRSS:", "VmHWM:"].map(|key| {
            let value = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
            value.trim_end_matches("kB").trim().parse().unwrap()
        });
        Self { now, peak }
    }

    #[cfg(windows)]
    pub fn read() -> Self {
        use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
        use windows_sys::Win32::System::Threading::GetCurrentProcess;

        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        let size = size_of_val(&counters) as u32;
        // SAFETY: the call writes only to the local, whose size it is told.
        assert_ne!(unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) }, 0);
        assert_ne!(counters.WorkingSetSize, 0);
        Self { now: counters.WorkingSetSize as u64 >> 10, peak: counters.PeakWorkingSetSize as u64 >> 10 }
    }

    #[cfg(target_os = "macos")]
    pub fn read() -> Self {
        // SAFETY: all zeros are valid for both structures, and each call writes only to its own, whose size it knows.
        unsafe {
            let (mut task, mut usage): (libc::proc_taskinfo, libc::rusage) = std::mem::zeroed();
            let size = size_of_val(&task) as i32;
            assert_eq!(
                libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTASKINFO, 0, (&raw mut task).cast(), size),
                size
            );
            assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
            // Both are in bytes here.
            Self { now: task.pti_resident_size >> 10, peak: usage.ru_maxrss as u64 >> 10 }
        }
    }
}
