//! Unwind data for Windows, whose debuggers, profilers and exceptions do not follow frame pointers by themselves.
//!
//! Every generated function starts by setting up `rbp`, and keeps it until its last instructions. So one description
//! fits all, whatever widening has done to the rest of the frame, and the caches need not hold it.

use std::ffi::c_void;
use std::io;
use std::ops::Range;

use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_RUNTIME_FUNCTION_ENTRY, RtlAddGrowableFunctionTable, RtlDeleteGrowableFunctionTable,
};

/// `push rbp` and `mov rbp, rsp`.
const PROLOGUE: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];

const RBP: u8 = 5;
const UWOP_PUSH_NONVOL: u8 = 0;
const UWOP_SET_FPREG: u8 = 3;
/// The prologue as an `UNWIND_INFO`. The header has the version, the prologue's length, the number of steps and the
/// frame register. Each step, from the last to the first, has the offset of its end and what it does.
const DESCRIPTION: [u8; 8] = [1, PROLOGUE.len() as u8, 2, RBP, 4, UWOP_SET_FPREG, 1, UWOP_PUSH_NONVOL | RBP << 4];

const ENTRY_BYTES: usize = size_of::<IMAGE_RUNTIME_FUNCTION_ENTRY>();

/// Keeps the unwind data of one function known to the system.
pub struct UnwindData(*mut c_void);

impl UnwindData {
    /// The room that the data needs at the end of the function's memory, whose size must be a multiple of four. The
    /// data names addresses by their 32-bit distance from the start.
    pub const BYTES: usize = ENTRY_BYTES + DESCRIPTION.len();

    /// Writes the data for the function that fills a range of `memory`.
    pub fn write(memory: &mut [u8], function: Range<usize>) -> io::Result<()> {
        if !memory[function.clone()].starts_with(&PROLOGUE) || u32::try_from(memory.len()).is_err() {
            return Err(io::Error::other("a routine has no frame pointer, or is too long to describe"));
        }
        let (entry, description) = (memory.len() - Self::BYTES, memory.len() - DESCRIPTION.len());
        let fields = [function.start, function.end, description].map(|offset| (offset as u32).to_le_bytes());
        memory[entry..description].copy_from_slice(fields.as_flattened());
        memory[description..].copy_from_slice(&DESCRIPTION);
        Ok(())
    }

    /// Tells the system of the data. Tables of this kind are known to the kernel too, and so to its profilers.
    ///
    /// # Safety
    /// [`Self::write`] has filled `memory`, which stays mapped and unchanged until the result is dropped.
    pub unsafe fn register(memory: &[u8]) -> io::Result<Self> {
        let (entry, range) = (memory[memory.len() - Self::BYTES..].as_ptr().cast(), memory.as_ptr_range());
        let mut table = std::ptr::null_mut();
        // SAFETY: there is one aligned entry, which describes code in the range and outlives the table.
        let status =
            unsafe { RtlAddGrowableFunctionTable(&mut table, entry, 1, 1, range.start.addr(), range.end.addr()) };
        // With valid arguments, it fails only if it cannot allocate its own record.
        if status == 0 { Ok(Self(table)) } else { Err(io::ErrorKind::OutOfMemory.into()) }
    }
}

impl Drop for UnwindData {
    fn drop(&mut self) {
        // SAFETY: this is the table that `register` added.
        unsafe { RtlDeleteGrowableFunctionTable(self.0) };
    }
}
