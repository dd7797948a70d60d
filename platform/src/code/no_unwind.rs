//! Where tools follow the chain of frame pointers through generated code, it needs no unwind data.

use std::io;
use std::ops::Range;

/// Stands for the unwind data of a function.
pub struct UnwindData;

impl UnwindData {
    /// The room that the data needs.
    pub const BYTES: usize = 0;

    /// Writes nothing.
    pub fn write(_memory: &mut [u8], _function: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    /// Does nothing.
    ///
    /// # Safety
    /// Nothing is required here.
    pub unsafe fn register(_memory: &[u8]) -> io::Result<Self> {
        Ok(Self)
    }
}
