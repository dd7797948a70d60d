//! State for the whole process, which a forked child does not inherit.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

/// Grows in a child with each `fork`.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A value for a `static`, made on first use in each process.
///
/// A child has none of its parent's threads, so it would wait for ever for a lock that one of them held.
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
        let (latest, generation) = (self.latest.load(Ordering::Acquire), GENERATION.load(Ordering::Relaxed));
        // SAFETY: a value that has been stored is never freed.
        if let Some((_, value)) = unsafe { latest.as_ref() }.filter(|(made_in, _)| *made_in == generation) {
            return value;
        }
        count_forks();
        // If another thread is first, its value is used.
        let fresh = Box::into_raw(Box::new((generation, T::default())));
        let _ = self.latest.compare_exchange(latest, fresh, Ordering::AcqRel, Ordering::Acquire);
        self.get()
    }
}

/// Two threads may both register the handler, which does no harm, while a `Once` could be inherited half done.
fn count_forks() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    if !REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handler is safe in a child, and the library is never unmapped.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        REGISTERED.store(true, Ordering::Release);
    }
}
