//! Starts threads that stay out of the application's way, and describes the calling one.

use std::cell::Cell;
use std::io;
use std::num::NonZeroUsize;
use std::thread::{Builder, JoinHandle, Scope};

use crate::FloatGuard;
use crate::system::signals::BlockedSignals;
pub use crate::system::thread::{id, name};

/// Room for the compiler's recursion and for routines' spills. Only touched pages take memory.
const STACK_BYTES: usize = 16 << 20;

/// How many CPUs the process may use.
pub fn allowed_cpus() -> NonZeroUsize {
    // The standard library heeds the affinity mask on Linux, but not here.
    #[cfg(windows)]
    if let Some(count) = crate::system::thread::cpus_in_mask() {
        return count;
    }
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Starts a driver thread: it has a large stack and the driver's float state, and gets no asynchronous signal.
pub fn spawn<T: Send + 'static>(name: &str, body: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    // A thread inherits its creator's mask, so there is no moment in which it could take a signal.
    let _blocked = BlockedSignals::asynchronous();
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(as_driver_thread(body))
}

/// Starts such a thread in a scope, which waits for it.
pub fn spawn_in<'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    body: impl FnOnce() + Send + 'scope,
) -> io::Result<()> {
    let _blocked = BlockedSignals::asynchronous();
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn_scoped(scope, as_driver_thread(body)).map(drop)
}

/// Runs `body` on such a thread with a stack of `bytes`, and waits for it. A panic in it reaches the caller.
pub fn with_stack<T: Send>(name: &str, bytes: usize, body: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = {
            let _blocked = BlockedSignals::asynchronous();
            Builder::new().name(name.to_owned()).stack_size(bytes).spawn_scoped(scope, as_driver_thread(body))?
        };
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn as_driver_thread<T>(body: impl FnOnce() -> T) -> impl FnOnce() -> T {
    || {
        crate::sanitizer::hide_thread();
        let _float = FloatGuard::enter();
        body()
    }
}

/// Whether the calling thread has `bytes` of its stack left. False on a stack that the application made itself, as
/// coroutines do, since the size of that is unknown.
pub fn stack_has_room(bytes: usize) -> bool {
    thread_local! {
        /// The lowest and highest address of this thread's stack. Finding them is slow on the main thread.
        static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    }
    let (low, high) = BOUNDS.get().unwrap_or_else(crate::system::stack::bounds);
    BOUNDS.set(Some((low, high)));
    // Stacks grow down on every target, so the room lies below any local.
    let here = std::ptr::from_ref(&low).addr();
    (low + bytes..high).contains(&here)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_knows_its_name_and_the_room_on_its_stack() {
        let describe = || (id(), name(), stack_has_room(1 << 20), stack_has_room(4 << 20));
        let (other_id, name, has_little, has_much) = with_stack("described", 2 << 20, describe).unwrap();
        assert_eq!((name.as_deref(), has_little, has_much), (Some("described"), true, false));
        assert_ne!(other_id, id());
    }
}
