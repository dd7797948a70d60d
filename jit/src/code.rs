//! Machine code: as bytes that can be stored, and mapped so that it can run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};
use swrast_ir::PARAMS;
use swrast_platform::FloatMode;

use crate::scratch::{CALL, HELPER, Header};
use crate::{Error, Scratch};

const FLUSH_DENORMALS: u32 = FloatMode::FlushDenormals.bits();
const KEEP_DENORMALS: u32 = FloatMode::KeepDenormals.bits();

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
    pub requested: AtomicBool,
    pub first: OnceLock<Key>,
}

/// A routine in executable memory, which is never writable at the same time, with the facts that its builder noted.
pub struct Code {
    key: Key,
    /// The table, then the code.
    memory: Mmap,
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
        let start = table.len().next_multiple_of(64);
        let code = start..start + image.bytes.len();
        let mut memory = MmapMut::map_anon(code.end)?;
        memory[..table.len()].copy_from_slice(table);
        memory[code.clone()].copy_from_slice(&image.bytes);
        let &Image { entry, scratch_bytes, stack_bytes, flushes, .. } = image;
        let table_words = image.table.len();
        Ok(Code {
            key,
            memory: memory.make_exec()?,
            table_words,
            code,
            entry,
            scratch_bytes,
            stack_bytes,
            flushes,
            info,
            interrupt,
        })
    }

    /// The routine's name in the caches.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The working memory that each thread needs to run it.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.memory[self.code.clone()]
    }

    pub(crate) fn info(&self) -> &[u8] {
        &self.info
    }

    pub(crate) fn image(&self) -> Image {
        let table = bytemuck::cast_slice(&self.memory[..self.table_words * 4]).to_vec();
        Image {
            bytes: self.bytes().to_vec(),
            entry: self.entry,
            table,
            scratch_bytes: self.scratch_bytes,
            stack_bytes: self.stack_bytes,
            flushes: self.flushes,
        }
    }

    /// # Safety
    /// The parameters must be what the function expects.
    #[inline]
    pub(crate) unsafe fn call(&self, scratch: &mut Scratch, params: [u64; PARAMS]) {
        let own_stack = if self.stack_bytes > SMALL_FRAME { self.stack_bytes + HELPER_STACK } else { 0 };
        let size = (self.scratch_bytes + own_stack).next_multiple_of(align_of::<Header>());
        let header = scratch.reserve(size);
        // SAFETY: scratch memory starts with a header.
        unsafe { (*header).flushing_call = call_helper_flushing as *const () };
        if let Some(interrupt) = &self.interrupt {
            // SAFETY: scratch memory starts with a header.
            unsafe { (*header).interrupt = &interrupt.requested };
        }
        let stack = if own_stack > 0 { header.addr() + size } else { 0 };
        let modes: *const [u32; 2] = if self.flushes { &[FLUSH_DENORMALS, KEEP_DENORMALS] } else { std::ptr::null() };
        // SAFETY: the code follows the System V convention, and the caller vouches for its parameters. A frame that
        // is too large for an application's thread goes on a stack at the end of the scratch memory. The flush
        // mode ends within the block, so the code around it has the environment that Rust assumes.
        unsafe {
            std::arch::asm!(
                "test r13, r13",
                "jz 2f",
                "ldmxcsr [r13]",
                "2:",
                "mov r12, rsp",
                "test r10, r10",
                "cmovnz rsp, r10",
                "call rax",
                "mov rsp, r12",
                "test r13, r13",
                "jz 3f",
                "ldmxcsr [r13 + 4]",
                "3:",
                in("r13") modes,
                in("rax") self.memory.as_ptr().add(self.code.start + self.entry),
                in("r10") stack,
                in("rdi") header,
                in("rsi") self.memory.as_ptr(),
                in("rdx") params[0],
                in("rcx") params[1],
                in("r8") params[2],
                in("r9") params[3],
                out("r12") _,
                clobber_abi("sysv64"),
            );
        }
        if let Some(interrupt) = self.interrupt.as_ref().filter(|interrupt| interrupt.requested.load(Ordering::Relaxed))
        {
            interrupt.first.get_or_init(|| self.key);
        }
    }
}

/// Calls the helper that the scratch header names, with the same arguments, in the CPU's flush mode. So a texture is
/// filtered alike whether or not the shader that samples it also computes with doubles.
///
/// # Safety
/// Only for routines: the first argument must be the block in their scratch header, and the others the helper's.
#[unsafe(naked)]
unsafe extern "C" fn call_helper_flushing() {
    // The one word on the stack also aligns it for the call.
    std::arch::naked_asm!(
        "push {flush}",
        "ldmxcsr [rsp]",
        "call [rdi + {helper}]",
        "mov dword ptr [rsp], {keep}",
        "ldmxcsr [rsp]",
        "pop rax",
        "ret",
        flush = const FLUSH_DENORMALS,
        keep = const KEEP_DENORMALS,
        helper = const HELPER - CALL,
    );
}
