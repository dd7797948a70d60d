//! Parameters, counts and predicates that commands take from buffers.

use crate::abi::*;
use crate::buffer::Buffer;

/// A value in a buffer, which is read when a command runs.
#[derive(Clone, Copy)]
pub(super) struct Indirect(*mut u8);

impl Indirect {
    pub fn new(buffer: &Buffer, offset: vk::DeviceSize) -> Self {
        Self(buffer.address(offset))
    }

    /// # Safety
    /// The buffer is alive and has a `T` there, `offset` bytes further on.
    pub unsafe fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the same contract.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    /// # Safety
    /// The buffer is alive and has room for the value there.
    pub unsafe fn write(self, value: u32) {
        // SAFETY: the same contract.
        unsafe { self.0.cast::<u32>().write_unaligned(value) }
    }
}
