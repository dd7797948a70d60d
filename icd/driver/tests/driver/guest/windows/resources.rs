//! Leaks, and the number of threads.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentProcessorNumber, GetThreadDescription, OpenThread, SetProcessAffinityMask,
    THREAD_QUERY_LIMITED_INFORMATION,
};

use super::*;

/// Whether a thread's name is one of the driver's. The system starts and ends threads of its own at any time.
fn is_driver_thread(id: u32) -> bool {
    // SAFETY: the handle is new, and the name is a terminated string that the system has allocated. It is leaked.
    unsafe {
        let (thread, mut name) = (OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, id), std::ptr::null_mut());
        let thread = (!thread.is_null()).then(|| OwnedHandle::from_raw_handle(thread));
        thread.is_some_and(|thread| GetThreadDescription(thread.as_raw_handle(), &mut name) >= 0)
            && "swrast".encode_utf16().enumerate().all(|(index, letter)| *name.add(index) == letter)
    }
}

fn driver_threads() -> usize {
    let (mut entry, mut count) = (THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() }, 0);
    // SAFETY: the snapshot is new, and the calls write only to the entry, which holds its own size.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
        assert_ne!(snapshot, INVALID_HANDLE_VALUE);
        let snapshot = OwnedHandle::from_raw_handle(snapshot);
        let mut found = Thread32First(snapshot.as_raw_handle(), &mut entry);
        while found != 0 {
            count +=
                usize::from(entry.th32OwnerProcessID == std::process::id() && is_driver_thread(entry.th32ThreadID));
            found = Thread32Next(snapshot.as_raw_handle(), &mut entry);
        }
    }
    count
}

#[test]
fn the_threads_end_with_the_last_device() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        for _ in 0..3 {
            let gpu = open();
            workload.check(&gpu);
            assert!(eventually(|| driver_threads() == 3), "the queue's thread and two helpers");
            drop(gpu);
            assert!(eventually(|| driver_threads() == 0));
        }
    });
}

/// Each device's work touches more than 2 MiB.
#[test]
fn fifty_devices_leave_no_memory_behind() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        let after = |devices| {
            (0..devices).for_each(|_| drop(workload.run(&open())));
            Resident::read().now
        };
        let (warm, later) = (after(10), after(50));
        assert!(later < warm + (8 << 10), "{warm} KiB, then {later} KiB");
    });
}

#[test]
fn the_thread_count_follows_the_affinity_mask() {
    isolated(&[("SWRAST_THREADS", "")], || {
        // SAFETY: the calls take no pointer.
        assert_ne!(unsafe { SetProcessAffinityMask(GetCurrentProcess(), 1 << GetCurrentProcessorNumber()) }, 0);
        let gpu = open();
        Workload::new().check(&gpu);
        assert!(eventually(|| driver_threads() == 1), "only the queue's thread");
    });
}
