//! The memory limits of the job object that the process is in, as containers and test runners set them.
//!
//! They count committed memory, written or not, and an allocation beyond them fails.

use std::ptr::null_mut;

use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, QueryInformationJobObject,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::limits::Limits;

/// The tightest limits on the process's memory, apart from the host's own. `None` if there are none.
pub fn limits() -> Option<Limits> {
    let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
    // SAFETY: the call writes at most `size` bytes to the local. Outside a job it fails, and no limit is flagged.
    unsafe { QueryInformationJobObject(null_mut(), class, (&raw mut job).cast(), size, null_mut()) };
    let total = tightest(&job)?;
    // What the job's other processes have is not known. If they leave less, the allocation itself says so.
    Some(Limits { total, free: total.saturating_sub(committed()) })
}

fn tightest(job: &JOBOBJECT_EXTENDED_LIMIT_INFORMATION) -> Option<u64> {
    let limits =
        [(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit), (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit)];
    let in_force = limits.into_iter().filter(|(flag, _)| job.BasicLimitInformation.LimitFlags & flag != 0);
    in_force.map(|(_, bytes)| bytes as u64).min()
}

/// The bytes that this process is charged for.
fn committed() -> u64 {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the call writes at most that many bytes to the local.
    unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of::<PROCESS_MEMORY_COUNTERS>() as u32) };
    counters.PagefileUsage as u64
}

#[test]
fn only_flagged_limits_count() {
    let tightest_with = |flags| {
        let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        (job.ProcessMemoryLimit, job.JobMemoryLimit, job.BasicLimitInformation.LimitFlags) = (300, 500, flags);
        tightest(&job)
    };
    assert_eq!(tightest_with(0), None);
    assert_eq!(tightest_with(JOB_OBJECT_LIMIT_JOB_MEMORY), Some(500));
    assert_eq!(tightest_with(JOB_OBJECT_LIMIT_JOB_MEMORY | JOB_OBJECT_LIMIT_PROCESS_MEMORY), Some(300));
}
