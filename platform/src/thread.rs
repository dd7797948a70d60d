//! Starts threads that stay out of the application's way.

use std::io;
use std::thread::{Builder, JoinHandle};

use crate::FloatGuard;
use crate::signals::BlockedSignals;

/// Room for the compiler's recursion and for routines' spills. Only touched pages take memory.
const STACK_BYTES: usize = 16 << 20;

/// Starts a driver thread: it has a large stack and the driver's float state, and gets no asynchronous signal.
pub fn spawn<T: Send + 'static>(name: &str, body: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    // A thread inherits its creator's mask, so there is no moment in which it could take a signal.
    let _blocked = BlockedSignals::asynchronous();
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(with_float_state(body))
}

/// Runs `body` on such a thread with a stack of `bytes`, and waits for it. A panic in it reaches the caller.
pub fn with_stack<T: Send>(name: &str, bytes: usize, body: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = {
            let _blocked = BlockedSignals::asynchronous();
            Builder::new().name(name.to_owned()).stack_size(bytes).spawn_scoped(scope, with_float_state(body))?
        };
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn with_float_state<T>(body: impl FnOnce() -> T) -> impl FnOnce() -> T {
    || {
        let _float = FloatGuard::enter();
        body()
    }
}
