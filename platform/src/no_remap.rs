//! Stands for the `remap` module on systems where the driver does not change the memory behind an address.

use std::fs::File;
use std::io;

/// What a range of addresses leads to.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    /// Nothing.
    Nothing,
    /// New zeros.
    Zeros,
    /// A file, from this offset on.
    File(&'a File, u64),
}

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "this system has no sparse resources"))
}

/// Always fails.
pub fn reserve(_wanted: usize, _length: usize) -> io::Result<usize> {
    unsupported()
}

/// Always fails.
pub fn reserve_at(_wanted: usize, _length: usize) -> io::Result<()> {
    unsupported()
}

/// Always fails.
///
/// # Safety
/// Nothing is required here.
pub unsafe fn replace(_address: usize, _length: usize, _: Contents) -> io::Result<()> {
    unsupported()
}

/// Always fails.
pub fn release(_: &File, _offset: u64, _length: u64) -> io::Result<()> {
    unsupported()
}

/// Does nothing.
pub fn join_into_huge_pages(_address: usize, _length: usize) {}
