//! Lets blocks of an allocation appear at the addresses of sparse buffers too.
//!
//! Only a file's pages can be at two addresses, but private ones are faster: the kernel makes them sooner, and as huge
//! pages. So memory starts private, and a block moves into a file when it is first bound to such a buffer.
//!
//! A write during the move would be lost. If the host has the memory mapped, a block moves within `vkQueueBindSparse`,
//! before the program goes on. Otherwise it moves when the queue gets there, after the work that the binding waits for,
//! or when the memory is mapped, whichever is first.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use swrast_platform::memory::Pages;
use swrast_platform::remap::{self, Contents};
use swrast_platform::{Mutex, PerProcess, external, grow_file};
use swrast_state::sparse::BLOCK_SIZE;

/// An allocation's part of the file that all of a process share, so that they need one descriptor between them.
struct Share {
    file: Arc<File>,
    offset: u64,
    /// Whether each block has moved.
    has_moved: Vec<bool>,
    /// The process that the file belongs to.
    process: u32,
}

impl Share {
    fn new(blocks: u64) -> io::Result<Self> {
        type FileAndLength = (Arc<File>, u64);
        static FILE: PerProcess<Mutex<Option<FileAndLength>>> = PerProcess::new();
        let mut shared = FILE.get().lock();
        let (file, length) = match &mut *shared {
            Some(opened) => opened,
            None => shared.insert((Arc::new(external::shared_file("swrast-sparse", 0)?), 0)),
        };
        let offset = *length;
        grow_file(|| file.set_len(offset + blocks * BLOCK_SIZE))?;
        *length += blocks * BLOCK_SIZE;
        Ok(Self { file: file.clone(), offset, has_moved: vec![false; blocks as usize], process: std::process::id() })
    }

    /// Moves those of some blocks that are still private.
    fn take_in(&mut self, pages: &Pages, blocks: Range<u64>) -> io::Result<()> {
        const SIZE: usize = BLOCK_SIZE as usize;
        let mut block = blocks.start as usize;
        for run in self.has_moved[block..blocks.end as usize].chunk_by_mut(|one, next| one == next) {
            let (address, offset) = (pages.address().wrapping_add(block * SIZE), self.offset + (block * SIZE) as u64);
            block += run.len();
            if run[0] {
                continue;
            }
            // SAFETY: the blocks are part of the pages, and nothing writes to them while they move.
            let bytes = unsafe { std::slice::from_raw_parts(address, run.len() * SIZE) };
            for (offset, bytes) in (offset..).step_by(SIZE).zip(bytes.chunks(SIZE)) {
                // Memory that was never touched goes on costing nothing.
                if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
                    remap::write(&self.file, offset, bytes)?;
                }
            }
            // SAFETY: the pages are a mapping of the driver's own, and the file now holds the same bytes.
            unsafe { remap::replace(address as usize, run.len() * SIZE, Contents::File(&self.file, offset)) }?;
            run.fill(true);
        }
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        // A forked child that cleans up after its parent must not take the parent's memory.
        if self.process == std::process::id() {
            // A failure only keeps the memory until the process ends.
            let _ = remap::release(&self.file, self.offset, self.has_moved.len() as u64 * BLOCK_SIZE);
        }
    }
}

#[derive(Default)]
struct State {
    is_mapped: bool,
    share: Option<Share>,
    /// The blocks of each binding that is still pending.
    awaited: Vec<Range<u64>>,
}

impl State {
    fn take_in(&mut self, pages: &Pages, blocks: Range<u64>) -> io::Result<()> {
        self.share.as_mut().map_or(Ok(()), |share| share.take_in(pages, blocks))
    }
}

/// The state of one allocation's blocks. Each method is given that allocation's pages.
#[derive(Default)]
pub(crate) struct Backing(Mutex<State>);

impl Backing {
    /// Notes that the host may write to the memory from now on.
    pub fn map(&self, pages: &Pages) -> io::Result<()> {
        let mut state = self.0.lock();
        state.is_mapped = true;
        std::mem::take(&mut state.awaited).into_iter().try_for_each(|blocks| state.take_in(pages, blocks))
    }

    pub fn unmap(&self) {
        self.0.lock().is_mapped = false;
    }

    /// Prepares for [`Self::with_file`], for `blocks` out of the `total` that the memory has.
    pub fn announce(&self, pages: &Pages, total: u64, blocks: Range<u64>) -> io::Result<()> {
        if pages.file().is_some() {
            return Ok(());
        } else if !pages.is_lazy() {
            return Err(io::Error::other("memory from a host pointer cannot be at a second address"));
        }
        let mut state = self.0.lock();
        if state.share.is_none() {
            state.share = Some(Share::new(total)?);
        }
        if state.is_mapped {
            return state.take_in(pages, blocks);
        }
        state.awaited.push(blocks);
        Ok(())
    }

    /// Calls `map` with the file that holds blocks which have been announced, and their offset there.
    pub fn with_file(
        &self,
        pages: &Pages,
        blocks: Range<u64>,
        map: impl FnOnce(&File, u64) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut state, offset) = (self.0.lock(), blocks.start * BLOCK_SIZE);
        if let Some(file) = pages.file() {
            return map(file, offset);
        }
        if let Some(position) = state.awaited.iter().position(|it| *it == blocks) {
            state.awaited.swap_remove(position);
        }
        state.take_in(pages, blocks)?;
        let share = state.share.as_ref().expect("the blocks have been announced");
        map(&share.file, share.offset + offset)
    }
}
