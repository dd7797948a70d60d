//! The application's signals.

use super::*;

#[test]
fn signal_handlers_and_the_callers_mask_do_not_change() {
    isolated(&THREE_THREADS, || {
        let state = || {
            let handlers = (1..libc::SIGSYS + 1).map(|signal| {
                // SAFETY: all zeros is a valid `sigaction`, and a null new action only reads the current one.
                unsafe {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    libc::sigaction(signal, std::ptr::null(), &mut action);
                    action.sa_sigaction
                }
            });
            (handlers.collect::<Vec<_>>(), field(&read("/proc/thread-self/status"), "SigBlk:").to_owned())
        };
        let (workload, before, gpu) = (Workload::new(), state(), open());
        workload.check(&gpu);
        assert_eq!(state(), before);
    });
}

#[test]
fn driver_threads_block_asynchronous_signals() {
    isolated(&THREE_THREADS, || {
        let gpu = open();
        Workload::new().check(&gpu);
        assert!(eventually(|| driver_threads().len() == 3), "the queue's thread and two helpers");
        for status in driver_threads() {
            let blocked =
                |signal: i32| u64::from_str_radix(field(&status, "SigBlk:"), 16).unwrap() >> (signal - 1) & 1 == 1;
            assert!(
                [libc::SIGINT, libc::SIGTERM, libc::SIGALRM, libc::SIGCHLD, libc::SIGUSR1].into_iter().all(blocked)
            );
            assert!(!blocked(libc::SIGSEGV));
        }
    });
}

#[test]
fn a_limit_on_file_size_raises_no_signal() {
    let trace = scratch_path("file-size").join("trace.json");
    let stderr = isolated(&[("SWRAST_THREADS", "1"), ("SWRAST_TRACE", trace.to_str().unwrap())], || {
        scratch_folder("file-size").unwrap();
        let (gpu, workload) = (open(), Workload::new());
        workload.check(&gpu);
        let before = read(&trace);
        set_limit(libc::RLIMIT_FSIZE, before.len() as u64 + 10);
        workload.check(&gpu);
        assert!(before.contains("dispatch") && read(&trace) == before, "the trace stays whole");

        let mut export =
            vk::ExportMemoryAllocateInfo::default().handle_types(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
        let info = vk::MemoryAllocateInfo::default().allocation_size(1 << 20).push_next(&mut export);
        // SAFETY: the allocate info is valid.
        assert_eq!(unsafe { gpu.device().allocate_memory(&info, None) }, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    });
    assert!(stderr.lines().count() == 2 && stderr.contains("cannot write the trace"), "{stderr}");
}
