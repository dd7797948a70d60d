//! The request that a device's work be abandoned.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};

/// Tells every loop whose length the application chooses to give up. Clones share one request, which is final.
///
/// It is requested before routines are interrupted. So if it is not requested after a routine has returned, the routine
/// ran to its end, and otherwise its outputs may be unwritten.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes the request. A thread that sees a later store of this thread sees the request too.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
        // The fence comes after the request, so that it is the later store that publishes it: the routines' interrupt.
        fence(Ordering::Release);
    }

    /// Whether work is to be abandoned.
    #[inline]
    pub fn is_requested(&self) -> bool {
        // A routine reads its interrupt with a plain load. This makes that load acquire the request.
        fence(Ordering::Acquire);
        self.0.load(Ordering::Relaxed)
    }
}
