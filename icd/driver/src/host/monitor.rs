//! Lets threads sleep until some state changes. One monitor serves the process, so a thread can wait for any mix of
//! objects. It is a bare futex, which stays usable after `fork`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use swrast_platform::futex;

/// How long a waiter looks before it sleeps: about what sleeping and waking would cost.
pub(crate) const SPIN: Duration = Duration::from_micros(50);

// A notifier raises `CHANGES` and then reads `SLEEPERS`. A waiter raises `SLEEPERS`, and the futex then reads `CHANGES`.
// In one sequentially consistent order at least one of them sees the other, so no wake-up is lost.
static CHANGES: AtomicU32 = AtomicU32::new(0);
static SLEEPERS: AtomicU32 = AtomicU32::new(0);

/// Makes every waiter check its condition again. Call it after the change.
pub(crate) fn notify() {
    CHANGES.fetch_add(1, Ordering::SeqCst);
    if SLEEPERS.load(Ordering::SeqCst) != 0 {
        futex::wake_all(&CHANGES);
    }
}

/// Waits until `done` holds, or `timeout` has passed, and returns whether it holds.
pub(crate) fn wait(timeout: Duration, done: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        // The count comes first: a change that `done` misses is then notified later, and makes the futex return.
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
            futex::wait(&CHANGES, seen, timeout - elapsed);
            SLEEPERS.fetch_sub(1, Ordering::SeqCst);
        }
    }
}
