//! Pages for generated code on macOS, by the rules in Apple's "Porting just-in-time compilers to Apple silicon".
//!
//! A program with the hardened runtime may run generated code only from memory that was mapped with `MAP_JIT`. It needs
//! an entitlement for that, and is promised only one such mapping. So all routines share one region.

use std::ffi::c_void;
use std::io;
use std::ops::Range;

use super::ranges::FreeRanges;
use crate::memory::page_size;
use crate::{Mutex, PerProcess};

/// Only addresses: a page takes memory once it is written. This is 65,536 of ARM64's pages.
const REGION_BYTES: usize = 1 << 30;

/// The free addresses of the region, once it has been mapped. It is never unmapped.
static REGION: PerProcess<Mutex<Option<Region>>> = PerProcess::new();

struct Region {
    addresses: Range<usize>,
    free: FreeRanges,
}

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, length: usize);
}

impl Region {
    fn map() -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: the system picks the address, so no mapping is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), REGION_BYTES, access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            let error = io::Error::last_os_error();
            if error.kind() == io::ErrorKind::OutOfMemory {
                return Err(error);
            }
            let advice = "a program with the hardened runtime needs the entitlement com.apple.security.cs.allow-jit";
            return Err(io::Error::new(error.kind(), format!("{error}; {advice}")));
        }
        let start = start.expose_provenance();
        let addresses = start..start + REGION_BYTES;
        Ok(Self { free: FreeRanges::new(addresses.clone()), addresses })
    }
}

/// Whole pages of the region, for one routine.
pub struct JitPages {
    addresses: Range<usize>,
    size: usize,
}

impl JitPages {
    /// Whether generated code has to be in such pages.
    pub const ARE_NEEDED: bool = true;

    /// Takes pages for `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        let mut region = REGION.get().lock();
        let region = match &mut *region {
            Some(region) => region,
            unmapped => unmapped.insert(Region::map()?),
        };
        let addresses = region.free.take(size.next_multiple_of(page_size())).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { addresses, size })
    }

    /// Has `fill` write the code over zeros, and then makes it ready to run on every thread. Meanwhile this thread
    /// cannot run any generated code.
    pub fn write<T>(&mut self, fill: impl FnOnce(&mut [u8]) -> io::Result<T>) -> io::Result<T> {
        /// Ends the writing if `fill` panics.
        struct Writing<'a>(&'a JitPages);
        impl Drop for Writing<'_> {
            fn drop(&mut self) {
                let _ = self.0.set_writable(false);
            }
        }

        self.set_writable(true)?;
        let writing = Writing(self);
        // SAFETY: the pages are mapped and writable, and only this value, which is borrowed uniquely, refers to them.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.start().cast::<u8>(), self.size) };
        // They may still hold an earlier routine.
        bytes.fill(0);
        let result = fill(bytes);
        std::mem::forget(writing);
        self.set_writable(false)?;
        // SAFETY: the range is mapped, and the call changes none of its bytes.
        unsafe { sys_icache_invalidate(self.start(), self.size) };
        result
    }

    /// The code.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages are always mapped and readable, and change only under a unique borrow.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.size) }
    }

    fn start(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.addresses.start)
    }

    /// On ARM64 each thread sees the whole region as either writable or executable, and `mprotect` is refused.
    #[cfg(target_arch = "aarch64")]
    fn set_writable(&self, is_writable: bool) -> io::Result<()> {
        // SAFETY: the call affects only this thread, which runs no generated code until it has switched back.
        unsafe { libc::pthread_jit_write_protect_np((!is_writable).into()) };
        Ok(())
    }

    /// x86-64 has no switch for each thread, so the pages themselves change.
    #[cfg(target_arch = "x86_64")]
    fn set_writable(&self, is_writable: bool) -> io::Result<()> {
        let access = libc::PROT_READ | if is_writable { libc::PROT_WRITE } else { libc::PROT_EXEC };
        // SAFETY: these are whole pages that belong to this value, and no thread runs them while it is written.
        let status = unsafe { libc::mprotect(self.start(), self.addresses.len(), access) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

impl Drop for JitPages {
    fn drop(&mut self) {
        let mut region = REGION.get().lock();
        // A forked child has a region of its own, and leaves its parent's pages alone.
        if let Some(region) = region.as_mut().filter(|region| region.addresses.contains(&self.addresses.start)) {
            // SAFETY: nobody needs what the pages hold. If the system does not take them back, they are only reused.
            unsafe { libc::madvise(self.start(), self.addresses.len(), libc::MADV_FREE) };
            region.free.give_back(self.addresses.clone());
        }
    }
}
