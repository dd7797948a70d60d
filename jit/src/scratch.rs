//! The memory that a routine works in, in place of a large stack frame.

use std::mem::offset_of;
use std::sync::atomic::AtomicBool;

use swrast_ir::{CALL_SLOTS, LANES};

/// The most scratch memory that one routine may need.
pub(crate) const MAX_BYTES: u64 = 1 << 30;
/// The size of one word for each lane.
pub(crate) const ROW: i32 = size_of::<Row>() as i32;

type Row = [u32; LANES];

/// The start of scratch memory. Slots and the frames of subgroups follow it.
#[repr(C, align(64))]
pub(crate) struct Header {
    /// What loads that fail their check read.
    zeros: [Row; 1],
    /// Set when the routine should give up.
    pub interrupt: *const AtomicBool,
    /// A function that calls `helper` in the CPU's flush mode, for a routine that runs without it.
    pub flushing_call: *const (),
    pub helper: *const (),
    /// The function that makes pooled calls.
    pub serve: *const (),
    /// Rows for reading and writing vectors a lane at a time.
    staging: Rows<16>,
    /// The block that helpers get.
    call: Rows<CALL_SLOTS>,
}

#[repr(C, align(64))]
struct Rows<const N: usize>([Row; N]);

pub(crate) const ZEROS: i32 = offset_of!(Header, zeros) as i32;
pub(crate) const INTERRUPT: i32 = offset_of!(Header, interrupt) as i32;
pub(crate) const FLUSHING_CALL: i32 = offset_of!(Header, flushing_call) as i32;
pub(crate) const HELPER: i32 = offset_of!(Header, helper) as i32;
pub(crate) const SERVE: i32 = offset_of!(Header, serve) as i32;
pub(crate) const STAGING: i32 = offset_of!(Header, staging) as i32;
pub(crate) const CALL: i32 = offset_of!(Header, call) as i32;

/// Working memory for routines. It grows as needed; keep one for each thread and reuse it.
#[derive(Default)]
pub struct Scratch {
    /// Allocated as zeros, so that pages of a large array that a shader never touches cost nothing.
    bytes: Vec<u8>,
}

impl Scratch {
    /// The start of at least `size` bytes, which must include a header.
    #[inline]
    pub(crate) fn reserve(&mut self, size: usize) -> *mut Header {
        let align = align_of::<Header>();
        if self.bytes.len() < size + align {
            self.grow(size + align);
        }
        self.bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(align)).cast()
    }

    #[cold]
    fn grow(&mut self, size: usize) {
        self.bytes = Vec::new();
        self.bytes = bytemuck::try_zeroed_vec(size)
            .unwrap_or_else(|()| std::panic::resume_unwind(Box::new(crate::Error::Scratch(size))));
    }
}
