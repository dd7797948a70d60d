//! The loaded file that holds the driver.

/// Bytes that differ between any two builds of the driver.
pub fn library_identity() -> &'static [u8] {
    // The system's loader holds a lock meanwhile, which it does not open in a forked child.
    crate::without_fork(crate::system::library::identity)
}
