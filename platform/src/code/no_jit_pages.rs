//! Most systems let any pages become executable, so they have no special ones.

use std::io;

/// Stands for the pages that macOS keeps for generated code.
pub enum JitPages {}

impl JitPages {
    /// Whether generated code has to be in such pages.
    pub const ARE_NEEDED: bool = false;

    /// Always fails.
    pub fn new(_size: usize) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Has `fill` write the code.
    pub fn write<T>(&mut self, _fill: impl FnOnce(&mut [u8]) -> io::Result<T>) -> io::Result<T> {
        match *self {}
    }

    /// The code.
    pub fn bytes(&self) -> &[u8] {
        match *self {}
    }
}
