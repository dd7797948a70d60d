//! Keeps loops on their own thread, for work whose result depends on the order of its items.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static GUARDS: Cell<u32> = const { Cell::new(0) };
}

/// While it lives, the loops that its thread starts run on that thread alone, in the order of their indices.
pub struct InOrder(PhantomData<*const ()>);

impl InOrder {
    /// Makes the guard.
    pub fn begin() -> Self {
        GUARDS.set(GUARDS.get() + 1);
        Self(PhantomData)
    }

    pub(crate) fn is_active() -> bool {
        GUARDS.get() > 0
    }
}

impl Drop for InOrder {
    fn drop(&mut self) {
        GUARDS.set(GUARDS.get() - 1);
    }
}
