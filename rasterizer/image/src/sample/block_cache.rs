//! Each thread's recently decoded blocks.
//!
//! A slot is recognised by the bits and the format of its block, never by an address. So nothing that writes to an
//! image or frees its memory has to tell the cache, and what it holds cannot change a result.

use std::cell::Cell;
use std::thread::LocalKey;

use swrast_compression::MAX_DECODED_BLOCK;
use swrast_format::Format;

/// Room for a texel of any size.
pub(super) type RawTexel = [u8; 16];
/// The bytes that are fetched, which are those of the largest decoded texel.
const FETCHED: usize = 8;

/// Room for a 4x4 block and for the largest one, and for a fetch that starts at the last texel.
const SMALL: usize = 4 * 4 * FETCHED + FETCHED;
const LARGE: usize = MAX_DECODED_BLOCK + FETCHED;

/// How many slots of each size a thread has. Both are powers of two, and come to about 300 KiB each.
const SMALL_SLOTS: usize = 2048;
const LARGE_SLOTS: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
struct Slot<const SIZE: usize> {
    /// A block of eight bytes is followed by zeros.
    block: [u8; 16],
    format: Option<Format>,
    texels: [u8; SIZE],
}

impl<const SIZE: usize> Slot<SIZE> {
    const EMPTY: Self = Self { block: [0; _], format: None, texels: [0; _] };

    #[cold]
    #[inline(never)]
    fn fill(&mut self, format: Format, block: [u8; 16]) {
        swrast_compression::decode(format, &block[..format.block_size() as usize], &mut self.texels);
        (self.format, self.block) = (Some(format), block);
    }
}

thread_local! {
    static SMALL_BLOCKS: Cell<Vec<Slot<SMALL>>> = const { Cell::new(Vec::new()) };
    static LARGE_BLOCKS: Cell<Vec<Slot<LARGE>>> = const { Cell::new(Vec::new()) };
}

/// Texels to fetch. The slices have an entry for each.
pub(super) struct Requests<'a> {
    pub format: Format,
    pub base: *const u8,
    /// Bytes from `base` to the block.
    pub blocks: &'a [i32],
    /// Any number that is the same for one block, and differs between those that are needed together.
    pub hashes: &'a [i32],
    /// Bytes from the block's first decoded texel.
    pub texels: &'a [i32],
}

impl Requests<'_> {
    /// Fetches each texel, followed by anything.
    ///
    /// # Safety
    /// The blocks are readable.
    pub unsafe fn fetch(&self, fetched: &mut [RawTexel]) {
        // SAFETY: the blocks are readable, and each arm has their size.
        unsafe {
            match (self.format.block_size(), self.format.block_extent()) {
                (8, _) => with_slots(&SMALL_BLOCKS, SMALL_SLOTS, |slots| self.through::<8, _>(slots, fetched)),
                (_, [4, 4]) => with_slots(&SMALL_BLOCKS, SMALL_SLOTS, |slots| self.through::<16, _>(slots, fetched)),
                _ => with_slots(&LARGE_BLOCKS, LARGE_SLOTS, |slots| self.through::<16, _>(slots, fetched)),
            }
        }
    }

    /// # Safety
    /// `BLOCK` bytes of each block are readable.
    unsafe fn through<const BLOCK: usize, const SIZE: usize>(
        &self,
        slots: &mut [Slot<SIZE>],
        fetched: &mut [RawTexel],
    ) {
        let (format, base, last_slot) = (self.format, self.base, slots.len() - 1);
        for (((fetched, &offset), &hash), &texel) in
            fetched.iter_mut().zip(self.blocks).zip(self.hashes).zip(self.texels)
        {
            let mut block = [0; 16];
            // SAFETY: this is one of the blocks, whose offsets are unsigned.
            block[..BLOCK].copy_from_slice(&unsafe { base.add(offset as u32 as usize).cast::<[u8; BLOCK]>().read() });
            let slot = &mut slots[hash as usize & last_slot];
            if slot.block[..BLOCK] != block[..BLOCK] || slot.format != Some(format) {
                slot.fill(format, block);
            }
            fetched[..FETCHED].copy_from_slice(&slot.texels[texel as usize..][..FETCHED]);
        }
    }
}

/// Lends this thread's slots. A thread that cannot have any, for lack of memory or because it is ending, gets one.
fn with_slots<const SIZE: usize>(
    cache: &'static LocalKey<Cell<Vec<Slot<SIZE>>>>,
    count: usize,
    body: impl FnOnce(&mut [Slot<SIZE>]),
) {
    let mut slots = cache.try_with(Cell::take).unwrap_or_default();
    if slots.is_empty() {
        if cache.try_with(|_| ()).is_err() || slots.try_reserve_exact(count).is_err() {
            return body(&mut [Slot::EMPTY]);
        }
        slots.resize(count, Slot::EMPTY);
    }
    body(&mut slots);
    cache.set(slots);
}
