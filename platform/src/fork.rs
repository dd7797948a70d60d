//! Keeps a forked child from inheriting a lock that is held. It has none of its parent's threads, so it would wait for
//! ever.
//!
//! A `static` is therefore a constant, one of `once_cell`'s `race` types, which never wait, or a [`PerProcess`]. The
//! statics of other crates are first used inside [`without_fork`].

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::time::Duration;

use crate::system::signals::BlockedSignals;

/// Grows in a child with each `fork`. Relaxed: it changes only while the process has one thread.
static GENERATION: AtomicU32 = AtomicU32::new(0);

// Each side raises its own count and then reads the other's, so at least one of them sees that it has to wait. That
// takes one order of all four accesses, so they are sequentially consistent. The end of a section thereby also
// publishes its work to the thread that forks.
/// The calls of `fork` that are under way.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// The calls of [`without_fork`] that are under way.
static SECTIONS: AtomicU32 = AtomicU32::new(0);

/// A value for a `static`, made on first use in each process.
#[derive(Default)]
pub struct PerProcess<T> {
    /// Null, or a leaked value with the generation that made it.
    latest: AtomicPtr<(u32, T)>,
    shared_between_threads: PhantomData<T>,
}

impl<T: Default> PerProcess<T> {
    /// Nothing is made yet.
    pub const fn new() -> Self {
        Self { latest: AtomicPtr::new(std::ptr::null_mut()), shared_between_threads: PhantomData }
    }

    /// This process's value.
    pub fn get(&self) -> &T {
        // Acquire, with the release below: the value is complete before its address is seen.
        let (latest, generation) = (self.latest.load(Ordering::Acquire), GENERATION.load(Ordering::Relaxed));
        // SAFETY: a value that has been stored is never freed.
        if let Some((_, value)) = unsafe { latest.as_ref() }.filter(|(made_in, _)| *made_in == generation) {
            return value;
        }
        watch_forks();
        // If another thread is first, its value is used.
        let fresh = Box::into_raw(Box::new((generation, T::default())));
        if self.latest.compare_exchange(latest, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: the box was made just above, and has not been stored.
            drop(unsafe { Box::from_raw(fresh) });
        }
        self.get()
    }
}

/// Runs `body` while no thread forks: a `fork` waits for it. So it must be short, and must not call this again.
pub fn without_fork<T>(body: impl FnOnce() -> T) -> T {
    watch_forks();
    // A signal handler that forked would wait for its own thread.
    let _blocked = BlockedSignals::asynchronous();
    loop {
        let section = Section::enter();
        if FORKS.load(Ordering::SeqCst) == 0 {
            return body();
        }
        drop(section);
        wait_for_zero(&FORKS);
    }
}

/// Is counted in [`SECTIONS`].
struct Section;

impl Section {
    fn enter() -> Self {
        SECTIONS.fetch_add(1, Ordering::SeqCst);
        Self
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        SECTIONS.fetch_sub(1, Ordering::SeqCst);
    }
}

fn wait_for_zero(count: &AtomicU32) {
    while count.load(Ordering::SeqCst) != 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Two threads may both register the handlers, which does no harm, while a `Once` could be inherited half done.
fn watch_forks() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn before() {
        FORKS.fetch_add(1, Ordering::SeqCst);
        wait_for_zero(&SECTIONS);
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, Ordering::SeqCst);
    }
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
        FORKS.store(0, Ordering::SeqCst);
        SECTIONS.store(0, Ordering::SeqCst);
    }
    // Acquire and release: whoever finds the flag set also finds the handlers registered.
    if !REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers only use atomics and sleep.
        unsafe { crate::system::process::on_fork(before, in_parent, in_child) };
        REGISTERED.store(true, Ordering::Release);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::sync::{OnceLock, mpsc};

    use super::*;

    #[test]
    fn a_child_forked_while_a_table_is_being_filled_finds_it_full() {
        static TABLE: OnceLock<i32> = OnceLock::new();
        let (started, has_started) = mpsc::channel();
        let fill_slowly = move || {
            started.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(100));
            7
        };
        std::thread::spawn(|| without_fork(|| TABLE.get_or_init(fill_slowly)));
        has_started.recv().unwrap();
        let mut status = 0;
        // SAFETY: the child takes no lock but the table's, and never returns. The pointer is to a local.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(20);
                libc::_exit(*without_fork(|| TABLE.get_or_init(|| 8)));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 7));
    }
}
