//! Parameters, counts and predicates that commands take from buffers.

use crate::abi::*;
use crate::object::buffer::Buffer;

/// A value in a buffer, which is read when a command runs.
#[derive(Clone, Copy)]
pub(crate) struct Indirect(*mut u8);

impl Indirect {
    pub fn new(buffer: &Buffer, offset: vk::DeviceSize) -> Self {
        Self(buffer.address(offset))
    }

    /// The value at a device address.
    pub fn at(address: vk::DeviceAddress) -> Self {
        Self(address as *mut u8)
    }

    pub fn address(self) -> vk::DeviceAddress {
        self.0 as u64
    }

    pub fn advanced(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// # Safety
    /// The buffer is alive and has a `T` there, `offset` bytes further on.
    pub unsafe fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the buffer's memory is always mapped and has a `T` there, and the read needs no alignment.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    /// # Safety
    /// The buffer is alive and has room for the value there.
    pub unsafe fn write(self, value: u32) {
        // SAFETY: the buffer's memory is always mapped and has a word there, and the write needs no alignment.
        unsafe { (swrast_state::sparse::writable(self.0 as u64) as *mut u32).write_unaligned(value) }
    }
}
