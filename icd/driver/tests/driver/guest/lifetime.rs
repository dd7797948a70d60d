//! Exits, reloads and threads.

use super::*;

#[test]
fn exit_works_with_work_in_flight() {
    isolated(&[], || with_endless_work(&open_with_names(), |_, _| std::process::exit(0)));
}

#[test]
#[cfg(unix)]
fn a_device_can_be_used_and_destroyed_in_an_atexit_handler() {
    use std::sync::Mutex;

    static HELD: Mutex<Option<(Gpu, Workload)>> = Mutex::new(None);
    extern "C" fn handler() {
        let (gpu, workload) = HELD.lock().unwrap().take().unwrap();
        workload.check(&gpu);
        drop(gpu);
        workload.check(&open());
        // SAFETY: ending the process at once is always allowed.
        unsafe { libc::_exit(0) }
    }
    isolated(&THREE_THREADS, || {
        // SAFETY: the handler is a plain function. Registered first, it runs after any that the driver registers.
        unsafe { libc::atexit(handler) };
        let (gpu, workload) = (open(), Workload::new());
        workload.check(&gpu);
        *HELD.lock().unwrap() = Some((gpu, workload));
        std::process::exit(1);
    });
}

#[test]
fn a_thread_outlives_the_unloading_and_reloading_of_the_driver() {
    // The loader unloads the driver with its last instance.
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        std::thread::spawn(move || (0..3).for_each(|_| workload.check(&open()))).join().unwrap();
    });
}

#[test]
fn threads_share_a_device_and_have_their_own_at_once() {
    isolated(&THREE_THREADS, || {
        let (shared, workload) = (open(), Workload::new());
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| (0..3).for_each(|_| workload.check(&shared)));
                scope.spawn(|| (0..3).for_each(|_| workload.check(&open())));
            }
        });
    });
}
