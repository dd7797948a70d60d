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
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(|| {
        let _float = FloatGuard::enter();
        body()
    })
}
