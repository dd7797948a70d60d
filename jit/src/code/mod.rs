//! Machine code: as bytes that can be stored, and mapped so that it can run.

pub(crate) mod memory;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use swrast_ir::{LANES, PARAMS};
use swrast_platform::{FloatMode, Stack};

use self::memory::{ALIGNMENT, Executable};
use crate::pool::serve;
use crate::scratch::{CALL, Header};
use crate::{Error, Scratch};

/// Names a routine: a hash of the build, the CPU and everything that the routine was made from.
pub type Key = [u8; 32];

/// The largest frame that runs on the calling thread's own stack.
const SMALL_FRAME: usize = 16 << 10;
/// Room below a routine's frame for helpers and signal handlers.
const HELPER_STACK: usize = 256 << 10;

/// A compiled routine. It holds no addresses, so it runs wherever it is put.
#[derive(Serialize, Deserialize)]
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub table: Vec<u32>,
    pub scratch_bytes: usize,
    pub stack_bytes: usize,
    /// Whether it runs in the CPU's flush mode.
    pub flushes: bool,
}

/// Asks running routines to give up, and notes the first that did.
#[derive(Default)]
pub(crate) struct Interrupt {
    /// Relaxed: it publishes nothing itself. The fences of `Cancellation` make it carry the request made before it.
    pub requested: AtomicBool,
    pub first: OnceLock<Key>,
}

/// A routine in executable memory, which is never writable at the same time, with the facts that its builder noted.
pub struct Code {
    key: Key,
    /// The table, then the code.
    memory: Executable,
    table_words: usize,
    code: std::ops::Range<usize>,
    entry: usize,
    scratch_bytes: usize,
    stack_bytes: usize,
    flushes: bool,
    info: Vec<u8>,
    interrupt: Option<Arc<Interrupt>>,
}

impl Code {
    pub(crate) fn new(
        key: Key,
        image: &Image,
        info: Vec<u8>,
        interrupt: Option<Arc<Interrupt>>,
    ) -> Result<Code, Error> {
        let table: &[u8] = bytemuck::cast_slice(&image.table);
        let start = table.len().next_multiple_of(ALIGNMENT);
        let code = start..start + image.bytes.len();
        let memory = Executable::new(code.end, start + image.entry, |memory| {
            memory[..table.len()].copy_from_slice(table);
            memory[code.clone()].copy_from_slice(&image.bytes);
        })?;
        let &Image { entry, scratch_bytes, stack_bytes, flushes, .. } = image;
        let table_words = image.table.len();
        Ok(Code { key, memory, table_words, code, entry, scratch_bytes, stack_bytes, flushes, info, interrupt })
    }

    /// The routine's name in the caches.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The working memory that each thread needs to run it.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    /// The size of its stack frame.
    pub fn stack_bytes(&self) -> usize {
        self.stack_bytes
    }

    /// The size of the instructions, with the constants among them.
    pub fn machine_code_bytes(&self) -> usize {
        self.code.len()
    }

    /// The size of the function's tables.
    pub fn table_bytes(&self) -> usize {
        self.table_words * size_of::<u32>()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.memory.bytes()[self.code.clone()]
    }

    pub(crate) fn info(&self) -> &[u8] {
        &self.info
    }

    pub(crate) fn image(&self) -> Image {
        let table = bytemuck::cast_slice(&self.memory.bytes()[..self.table_words * 4]).to_vec();
        Image {
            bytes: self.bytes().to_vec(),
            entry: self.entry,
            table,
            scratch_bytes: self.scratch_bytes,
            stack_bytes: self.stack_bytes,
            flushes: self.flushes,
        }
    }

    /// `is_nested` says that another routine is waiting for this one.
    ///
    /// # Safety
    /// The parameters must be what the function expects.
    #[inline]
    pub(crate) unsafe fn call(&self, scratch: &mut Scratch, params: [u64; PARAMS], is_nested: bool) {
        let own_stack = if is_nested || self.stack_bytes > SMALL_FRAME { self.stack_bytes + HELPER_STACK } else { 0 };
        let size = (self.scratch_bytes + own_stack).next_multiple_of(align_of::<Header>());
        let header = scratch.reserve(size);
        // SAFETY: scratch memory starts with a header.
        unsafe { ((*header).flushing_call, (*header).serve) = (call_helper_flushing as *const (), serve as *const ()) };
        if let Some(interrupt) = &self.interrupt {
            // SAFETY: scratch memory starts with a header.
            unsafe { (*header).interrupt = &interrupt.requested };
        }
        // A frame that is too large for an application's thread goes on a stack at the end of the scratch memory.
        let end = header.cast::<u8>().wrapping_add(size);
        let spare = (own_stack > 0).then(|| end.wrapping_sub(own_stack)..end);
        let stack = Stack { frame_bytes: self.stack_bytes, spare };
        let mode = if self.flushes { FloatMode::FlushDenormals } else { FloatMode::KeepDenormals };
        let (entry, table) = (self.bytes()[self.entry..].as_ptr(), self.memory.bytes().as_ptr());
        let arguments = [header as u64, table as u64, params[0], params[1], params[2], params[3]];
        // SAFETY: the code is a function of these arguments, and the caller vouches for the last four. The scratch
        // memory is borrowed for the call, and its aligned end has room for the frame and for helpers.
        unsafe { swrast_platform::call(entry.cast(), arguments, mode, stack) };
        if let Some(interrupt) = self.interrupt.as_ref().filter(|interrupt| interrupt.requested.load(Ordering::Relaxed))
        {
            interrupt.first.get_or_init(|| self.key);
        }
    }
}

swrast_platform::helper!(
    /// Calls the helper that the scratch header names, with the same arguments, in the CPU's flush mode. So a texture is
    /// filtered alike whether or not the shader that samples it also computes with doubles.
    ///
    /// # Safety
    /// Only for routines: the first argument must be the block in their scratch header, and the others the helper's.
    unsafe fn call_helper_flushing(block: *mut [u32; LANES], mask: u32, a: u64, b: u64, c: u64, d: u64) {
        // SAFETY: the block is a field of the header, and the routine has just stored a helper that takes these arguments.
        // A routine that calls this runs with denormals kept.
        unsafe {
            let helper = (*block.byte_sub(CALL as usize).cast::<Header>()).helper;
            let arguments = [block as u64, mask.into(), a, b, c, d];
            swrast_platform::call(helper, arguments, FloatMode::FlushDenormals, Stack::default());
        }
    }
);
