//! Reads and writes of texel buffers that are only an address, a length and a format.
//!
//! Descriptor buffers and heaps may describe any number of those, and no object would own a record for each. So the
//! record is made on the stack, for one call.

use swrast_state::image::ViewRecord;
use swrast_state::image_call::ImageRoutine;

use super::{Helper, Row};

/// # Safety
/// `view` is a live record of a texel buffer, or an empty one with no `texels`. That many texels of its format are at
/// `address`. The other arguments are as `routine` wants them.
#[inline(always)]
unsafe fn call(routine: ImageRoutine, block: *mut Row, mask: u32, [view, address, operands, texels]: [u64; 4]) {
    // SAFETY: the record is alive.
    let mut record = unsafe { *(view as *const ViewRecord) };
    let plane = &mut record.planes[0];
    (plane.base, plane.sizes[0]) = (address, [texels as u32; _]);
    // SAFETY: the table has a routine for each class in each row, and the record describes memory that exists.
    unsafe {
        let row = (super::helper_table() as *const Helper).byte_add(routine.offset());
        row.add(plane.class as usize).read()(block, mask, &raw const record as u64, 0, operands, 0);
    }
}

swrast_platform::helper!(
    /// See [`ImageRoutine::ReadRange`].
    pub(super) unsafe fn read(block: *mut Row, mask: u32, view: u64, address: u64, operands: u64, texels: u64) {
        // SAFETY: compiled code passes what a descriptor that it has found valid holds.
        unsafe { call(ImageRoutine::Read, block, mask, [view, address, operands, texels]) }
    }
);

swrast_platform::helper!(
    /// See [`ImageRoutine::WriteRange`].
    pub(super) unsafe fn write(block: *mut Row, mask: u32, view: u64, address: u64, operands: u64, texels: u64) {
        // SAFETY: compiled code passes what a descriptor that it has found valid holds.
        unsafe { call(ImageRoutine::Write, block, mask, [view, address, operands, texels]) }
    }
);
