//! What the driver shows to the ThreadSanitizer of an application that was built with it.
//!
//! The driver is not instrumented, so the sanitizer sees its calls of `memcpy`, `malloc` and `free`, but none of the
//! atomics and futexes that order them. Describing all of those would be no cure: each lock in the driver would then
//! order the application's threads, and hide their races. So the driver's own work is [hidden](hide) altogether, and
//! only what Vulkan promises is shown: its hand-overs, with [`release`] and [`acquire`], and the bytes that a transfer
//! touches, with [`show`].
//!
//! In a process without the sanitizer each function is one load and one branch, and on other systems it is nothing.

use std::cell::{Cell, OnceCell};
use std::ffi::{c_char, c_int};
use std::marker::PhantomData;

use crate::{Mutex, PerProcess};

/// Takes the file and line of its call, which the sanitizer does not use.
type Annotation = unsafe extern "C" fn(*const c_char, c_int);

/// The sanitizer's functions. An address for `release` and `acquire` is only a name, and is never read.
struct Runtime {
    /// They begin and end ignoring the thread's accesses, both reads and writes, and its synchronisation.
    begin_ignoring: [Annotation; 2],
    end_ignoring: [Annotation; 2],
    release: extern "C" fn(usize),
    acquire: extern "C" fn(usize),
    read: extern "C" fn(usize, usize),
    write: extern "C" fn(usize, usize),
}

thread_local! {
    static IS_HIDDEN: Cell<bool> = const { Cell::new(false) };
}

impl Runtime {
    /// Hides or reveals the calling thread, until the guard is dropped.
    #[cold]
    fn set_hidden(&'static self, hidden: bool) -> Visibility {
        Visibility { restore: Some((self, self.replace_hidden(hidden))), on_one_thread: PhantomData }
    }

    #[cold]
    fn replace_hidden(&self, hidden: bool) -> bool {
        let was_hidden = IS_HIDDEN.replace(hidden);
        if hidden != was_hidden {
            for annotate in if hidden { self.begin_ignoring } else { self.end_ignoring } {
                // SAFETY: the file's name is a C string, and the flag pairs each end with a beginning.
                unsafe { annotate(c"".as_ptr(), 0) };
            }
        }
        was_hidden
    }

    #[cold]
    fn call_revealed(&'static self, function: extern "C" fn(usize), address: usize) {
        let _revealed = self.set_hidden(false);
        function(address);
    }
}

/// Whether the application runs under ThreadSanitizer.
#[inline]
pub fn is_present() -> bool {
    runtime().is_some()
}

/// Makes its thread as visible as it was before, when it is dropped.
#[must_use]
pub struct Visibility {
    restore: Option<(&'static Runtime, bool)>,
    on_one_thread: PhantomData<*const ()>,
}

impl Visibility {
    const UNCHANGED: Self = Self { restore: None, on_one_thread: PhantomData };
}

impl Drop for Visibility {
    #[inline]
    fn drop(&mut self) {
        if let Some((runtime, hidden)) = self.restore {
            runtime.replace_hidden(hidden);
        }
    }
}

/// Hides what the calling thread does from the sanitizer: its accesses, and the order that it creates.
#[inline]
pub fn hide() -> Visibility {
    runtime().map_or(Visibility::UNCHANGED, |runtime| runtime.set_hidden(true))
}

/// Suspends [`hide`], to call the application's code. It is also needed to end the process, since the sanitizer takes
/// it for a fatal error if a thread ends while it is hidden.
#[inline]
pub fn reveal() -> Visibility {
    runtime().map_or(Visibility::UNCHANGED, |runtime| runtime.set_hidden(false))
}

/// Hides a new thread of the driver for the rest of its life.
pub(crate) fn hide_thread() {
    thread_local! {
        /// The destructors of thread-locals run last to first, so this one outlasts those of the thread's work. They
        /// have to be hidden too: rayon's queues free what other threads have allocated.
        static LIFELONG: OnceCell<Visibility> = const { OnceCell::new() };
    }
    if is_present() {
        LIFELONG.with(|guard| _ = guard.set(hide()));
    }
}

/// Orders what this thread has done before what any thread does after a later [`acquire`] of the same object.
#[inline]
pub fn release<T>(object: &T) {
    if let Some(runtime) = runtime() {
        runtime.call_revealed(runtime.release, std::ptr::from_ref(object).addr());
    }
}

/// See [`release`].
#[inline]
pub fn acquire<T>(object: &T) {
    if let Some(runtime) = runtime() {
        runtime.call_revealed(runtime.acquire, std::ptr::from_ref(object).addr());
    }
}

/// What a transfer does to some bytes.
#[derive(Clone, Copy)]
pub enum Access {
    /// It reads them.
    Read,
    /// It writes them.
    Write,
}

/// Whether [`stop_showing`] has been called. Each access that is shown is also released to this.
static HAS_STOPPED: PerProcess<Mutex<bool>> = PerProcess::new();

/// Shows an access to `size` bytes as the calling thread's own, so that the application's are checked against it.
///
/// The sanitizer must know what this thread is ordered with, so it is the application's or a queue's, and not the pool's.
#[inline]
pub fn show(access: Access, address: *const u8, size: usize) {
    /// Its name is all of the stack that a report has.
    #[cold]
    #[inline(never)]
    fn transfer(runtime: &'static Runtime, access: Access, address: usize, size: usize) {
        let has_stopped = HAS_STOPPED.get().lock();
        if !*has_stopped {
            let _revealed = reveal();
            match access {
                Access::Read => (runtime.read)(address, size),
                Access::Write => (runtime.write)(address, size),
            }
            release(HAS_STOPPED.get());
        }
    }
    if let Some(runtime) = runtime() {
        transfer(runtime, access, address.addr(), size);
    }
}

/// Ends [`show`] for good, and orders what has been shown before the calling thread. It is for when the application may
/// learn that work has ended in a way that the sanitizer cannot follow, such as by polling a descriptor.
#[inline]
pub fn stop_showing() {
    if is_present() {
        *HAS_STOPPED.get().lock() = true;
        acquire(HAS_STOPPED.get());
    }
}

/// ThreadSanitizer does not exist on Windows, and on macOS it leaves uninstrumented libraries alone by itself. A driver
/// that is instrumented has nothing to hide.
#[cfg(any(not(target_os = "linux"), feature = "instrumented"))]
#[inline]
fn runtime() -> Option<&'static Runtime> {
    None
}

#[cfg(all(target_os = "linux", not(feature = "instrumented")))]
#[inline]
fn runtime() -> Option<&'static Runtime> {
    use std::ffi::CStr;
    use std::sync::atomic::{AtomicPtr, Ordering};

    const ABSENT: *mut Runtime = std::ptr::dangling_mut();
    /// Null before the first look, and then [`ABSENT`] or a leaked table, which is released and acquired. Threads that
    /// look at once each find the same, so none has to wait.
    static FOUND: AtomicPtr<Runtime> = AtomicPtr::new(std::ptr::null_mut());

    /// gcc's runtime is a library. clang's is a part of the program, which exports these names.
    fn look_up() -> Option<Runtime> {
        /// # Safety
        /// `F` is the type of a pointer to the function of this name.
        unsafe fn find<F>(name: &CStr) -> Option<F> {
            // SAFETY: the name is a C string.
            let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            if address.is_null() {
                // SAFETY: the call takes no pointer. It clears the error, which the application must not find.
                unsafe { libc::dlerror() };
                return None;
            }
            // SAFETY: the caller names the function's type.
            Some(unsafe { std::mem::transmute_copy(&address) })
        }
        // SAFETY: these are the types in the sanitizer's interface. It cannot be unloaded.
        unsafe {
            Some(Runtime {
                release: find(c"__tsan_release")?,
                acquire: find(c"__tsan_acquire")?,
                read: find(c"__tsan_read_range")?,
                write: find(c"__tsan_write_range")?,
                begin_ignoring: [find(c"AnnotateIgnoreWritesBegin")?, find(c"AnnotateIgnoreSyncBegin")?],
                end_ignoring: [find(c"AnnotateIgnoreWritesEnd")?, find(c"AnnotateIgnoreSyncEnd")?],
            })
        }
    }

    #[cold]
    fn unless_absent() -> Option<&'static Runtime> {
        if FOUND.load(Ordering::Relaxed).is_null() {
            FOUND.store(look_up().map_or(ABSENT, |runtime| Box::into_raw(Box::new(runtime))), Ordering::Release);
        }
        let found = FOUND.load(Ordering::Acquire);
        // SAFETY: it is not null any more, and a table is never freed.
        (found != ABSENT).then(|| unsafe { &*found })
    }

    // Relaxed: nothing is reached through `ABSENT`.
    if FOUND.load(Ordering::Relaxed) == ABSENT { None } else { unless_absent() }
}
