//! Asks for memory before a step of compilation needs it, since an allocation that fails ends the process.
//!
//! Each step knows roughly what it needs for the size of its input, and claims that for as long as it runs. Claims add
//! up over the threads, which all draw on the same memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use once_cell::race::OnceRef;

/// Less than this is left to the margin that the check keeps for all small allocations.
const SMALL: usize = 2 << 20;

/// Says whether the process can allocate and write so many more bytes.
pub type Check = fn(usize) -> bool;

static CHECK: OnceRef<Check> = OnceRef::new();
/// Relaxed: it is a sum, and publishes nothing.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// The process lacks the bytes that a step needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no memory for the {} MiB that compiling the shader may take", .0.div_ceil(1 << 20))]
pub struct NoRoom(usize);

/// Memory that a running step may still allocate.
#[must_use]
pub struct Claim(usize);

/// Sets the process's check, unless it has one. With none, every claim is granted.
pub fn set_check(check: &'static Check) {
    CHECK.get_or_init(|| check);
}

/// Claims `bytes_each` for `count` things.
pub fn claim(count: usize, bytes_each: usize) -> Result<Claim, NoRoom> {
    let bytes = count.saturating_mul(bytes_each);
    let Some(check) = CHECK.get().filter(|_| bytes >= SMALL) else { return Ok(Claim(0)) };
    let (others, claim) = (CLAIMED.fetch_add(bytes, Ordering::Relaxed), Claim(bytes));
    if check(others.saturating_add(bytes)) { Ok(claim) } else { Err(NoRoom(bytes)) }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.0, Ordering::Relaxed);
    }
}
