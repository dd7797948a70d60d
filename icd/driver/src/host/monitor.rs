//! Lets threads sleep until some state changes. One monitor serves the process, so a thread can wait for any mix of
//! objects. It is a bare futex, which stays usable after `fork`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// How long a waiter looks before it sleeps: about what sleeping and waking would cost.
pub(crate) const SPIN: Duration = Duration::from_micros(50);

static CHANGES: AtomicU32 = AtomicU32::new(0);
static SLEEPERS: AtomicU32 = AtomicU32::new(0);

/// Makes every waiter check its condition again. Call it after the change.
pub(crate) fn notify() {
    CHANGES.fetch_add(1, Ordering::SeqCst);
    if SLEEPERS.load(Ordering::SeqCst) != 0 {
        futex(libc::FUTEX_WAKE, i32::MAX as u32, None);
    }
}

/// Waits until `done` holds, or `timeout` has passed, and returns whether it holds.
pub(crate) fn wait(timeout: Duration, done: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        let seen = CHANGES.load(Ordering::SeqCst);
        if done() {
            return true;
        }
        let elapsed = start.elapsed();
        if elapsed >= timeout {
            return false;
        } else if elapsed < SPIN {
            std::thread::yield_now();
        } else {
            SLEEPERS.fetch_add(1, Ordering::SeqCst);
            futex(libc::FUTEX_WAIT, seen, Some(timeout - elapsed));
            SLEEPERS.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

fn futex(operation: libc::c_int, value: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().min(i32::MAX as u64) as _,
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the word is static, and the timeout is null or a local.
    unsafe { libc::syscall(libc::SYS_futex, CHANGES.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}
