//! Children of `fork`.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::atomic::Ordering;

use super::*;

#[test]
fn a_forked_child_can_open_its_own_device() {
    isolated(&THREE_THREADS, || {
        let (gpu, workload) = (open(), Workload::new());
        workload.check(&gpu);
        let child = Forked::run(|| {
            let own = open();
            workload.check(&own);
            assert!(eventually(|| driver_threads().len() == 3));
        });
        assert_eq!(child.wait(), 0);
        workload.check(&gpu);
    });
}

#[test]
fn a_child_forked_with_work_in_flight_can_open_its_own_device() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        with_endless_work(&open_with_names(), |_, flags| {
            let status = Forked::run(|| workload.check(&open())).wait();
            flags.write(0, &[1u32]);
            assert_eq!(status, 0);
        });
    });
}

/// Stops the calling thread after each moment that it has run, so that another can act wherever it happens to be.
mod stepping {
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
    use std::time::{Duration, Instant};

    const STEP: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 200_000 };
    /// A stop has to end by itself, because the thread may hold a lock of `malloc`, for which `fork` waits.
    const LONGEST_STOP: Duration = Duration::from_millis(30);

    /// Clear it to let the thread go on.
    pub static STOPPED: AtomicBool = AtomicBool::new(false);
    static TIMER: AtomicPtr<libc::c_void> = AtomicPtr::new(null_mut());

    extern "C" fn stop(_: libc::c_int) {
        STOPPED.store(true, SeqCst);
        let start = Instant::now();
        while STOPPED.load(SeqCst) && start.elapsed() < LONGEST_STOP {
            std::thread::sleep(Duration::from_micros(100));
        }
        let once = libc::itimerspec { it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 }, it_value: STEP };
        // SAFETY: the timer exists, and the pointer is to a local.
        unsafe { libc::timer_settime(TIMER.load(SeqCst), 0, &once, null_mut()) };
    }

    pub fn start() {
        // SAFETY: all zeros is a valid event, the pointers are to locals, and the handler takes no lock.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGUSR1);
            event.sigev_notify_thread_id = libc::gettid();
            assert_eq!(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, TIMER.as_ptr()), 0);
            libc::signal(libc::SIGUSR1, stop as *const () as libc::sighandler_t);
            libc::raise(libc::SIGUSR1);
        }
    }
}

/// The first compilation fills most of the tables, those of the driver's dependencies among them.
#[test]
fn a_child_forked_during_the_first_compilation_can_compile() {
    isolated(&[("SWRAST_THREADS", "1")], || {
        let shader = glsl(Stage::Compute, "layout(binding = 0) buffer B { uint b; }; void main() { b *= 3; }").unwrap();
        let triple = |gpu: &Gpu| {
            let number = gpu.buffer(&[5u32]).unwrap();
            let set = gpu.descriptors(&[number.storage()]).unwrap();
            let pipeline = gpu.compute(&shader, &[&set]).unwrap();
            gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3])).unwrap();
            assert_eq!(number.read::<u32>(), [15]);
        };
        let gpu = direct_options().open().unwrap();
        // The children keep still until the last is forked, so that they do not hold up the forks.
        let (gate, mut opener) = std::io::pipe().unwrap();
        let mut children = Vec::new();
        std::thread::scope(|scope| {
            let first = scope.spawn(|| {
                stepping::start();
                triple(&gpu);
            });
            while !first.is_finished() {
                if stepping::STOPPED.load(Ordering::SeqCst) {
                    if children.len() < 100 {
                        children.push(Forked::run(|| {
                            (&gate).read_exact(&mut [0]).unwrap();
                            triple(&direct_options().open().unwrap());
                        }));
                    }
                    stepping::STOPPED.store(false, Ordering::SeqCst);
                }
                std::thread::sleep(Duration::from_micros(100));
            }
        });
        opener.write_all(&vec![0; children.len()]).unwrap();
        children.into_iter().for_each(|child| assert_eq!(child.wait(), 0));
    });
}

/// The queue's thread is stopped inside the trace's lock, by a lock on the file that it is about to write.
#[test]
fn a_child_does_not_inherit_a_lock_that_a_driver_thread_holds() {
    let trace = scratch_path("fork").join("trace.json");
    isolated(&[("SWRAST_TRACE", trace.to_str().unwrap())], || {
        scratch_folder("fork").unwrap();
        let (gpu, workload, file) = (open(), Workload::new(), File::create(&trace).unwrap());
        file.lock().unwrap();
        let mut commands = gpu.record(|cmd| cmd).unwrap();
        let _pending = commands.submit(&[], &[]).unwrap();
        let is_the_trace = |entry: std::fs::DirEntry| entry.path().read_link().ok() == trace.canonicalize().ok();
        let opened =
            || std::fs::read_dir("/proc/self/fd").unwrap().flatten().map(is_the_trace).filter(|&it| it).count();
        assert!(eventually(|| opened() == 2));
        let child = Forked::run(|| workload.check(&open()));
        file.unlock().unwrap();
        assert_eq!(child.wait(), 0);
    });
}
