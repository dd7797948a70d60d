//! Loads from eight places at once.

use crate::{F32x8, I32x8, Simd};

/// An address for each lane. Plain loads through them beat the gather instructions on many CPUs.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// One for each half of the lanes.
    bases: [*const u8; 2],
    offsets: [usize; 8],
}

impl Addresses {
    /// Unsigned byte offsets from one address.
    #[inline(always)]
    pub fn new<S: Simd>(base: *const u8, offsets: I32x8<S>) -> Self {
        Self::from_memory(base, &offsets)
    }

    /// The same, which is quicker for offsets that are in memory already.
    #[inline(always)]
    pub fn from_memory<S: Simd>(base: *const u8, stored: &I32x8<S>) -> Self {
        let mut offsets = [0; 8];
        for (offset, stored) in offsets.iter_mut().zip(&stored.0) {
            // SAFETY: a reference is readable. Being volatile makes this one load instead of an extraction from a
            // register, which takes two or three operations.
            *offset = unsafe { std::ptr::read_volatile(stored) } as u32 as usize;
        }
        Self { bases: [base; 2], offsets }
    }

    /// The same offsets from one address for lanes 0 to 3 and another for lanes 4 to 7.
    #[inline(always)]
    pub fn with_bases(&self, bases: [*const u8; 2]) -> Self {
        Self { bases, ..*self }
    }

    /// The addresses that lie `bytes` further on.
    #[inline(always)]
    pub fn advance(&self, bytes: usize) -> Self {
        self.with_bases([self.bases[0].wrapping_add(bytes), self.bases[1].wrapping_add(bytes)])
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> *const u8 {
        self.bases[lane / 4].wrapping_add(self.offsets[lane])
    }

    /// Reads a `T` of at most four bytes for each lane.
    ///
    /// # Safety
    /// It must be readable at each address.
    #[inline(always)]
    pub unsafe fn load<S: Simd, T: Into<i32>>(&self) -> I32x8<S> {
        if size_of::<T>() == size_of::<i32>() {
            // SAFETY: a `T` is readable at each address, and it has four bytes.
            return unsafe { S::load_words(self.bases, self.offsets) };
        }
        let mut lanes = [0; 8];
        for (index, lane) in lanes.iter_mut().enumerate() {
            // SAFETY: this is one of the addresses at which a `T` is readable.
            *lane = unsafe { self.lane(index).cast::<T>().read_unaligned() }.into();
        }
        I32x8::from_array(lanes)
    }

    /// Reads the byte that lies `offset` beyond each address, for use as an index.
    ///
    /// # Safety
    /// Those must be readable.
    #[inline(always)]
    pub unsafe fn load_bytes(&self, offset: usize) -> [u8; 8] {
        // SAFETY: it is one of those. Being volatile keeps the compiler from picking it out of a vector, slowly.
        each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => unsafe { self.lane(lane).add(offset).read_volatile() })
    }

    /// Reads two words for each lane.
    ///
    /// # Safety
    /// 8 bytes must be readable at each address.
    #[inline(always)]
    pub unsafe fn load_two<S: Simd>(&self) -> [I32x8<S>; 2] {
        // SAFETY: the caller vouches for 8 bytes at every lane's address.
        let (a, b) = unsafe { (self.load_longs::<S>([0, 1, 4, 5]), self.load_longs([2, 3, 6, 7])) };
        [a.even_lanes(b), a.odd_lanes(b)]
    }

    /// Reads two words for each lane, and rearranges their bytes: `order` names those of the two results.
    ///
    /// # Safety
    /// 8 bytes must be readable at each address.
    #[inline(always)]
    pub unsafe fn load_two_shuffled<S: Simd>(&self, order: [[u8; 4]; 2]) -> [I32x8<S>; 2] {
        let [first, second] = [i32::from_le_bytes(order[0]), i32::from_le_bytes(order[1])];
        let (third, fourth) = (first + 0x0808_0808, second + 0x0808_0808);
        // With an order that it knows, the compiler turns these four shuffles into eight.
        let order = S::opaque(I32x8::from_array([first, third, second, fourth, first, third, second, fourth]));
        // SAFETY: the caller vouches for 8 bytes at every lane's address.
        let (a, b) = unsafe { (self.load_longs::<S>([0, 1, 4, 5]), self.load_longs([2, 3, 6, 7])) };
        let (a, b) = (a.shuffle_bytes(order), b.shuffle_bytes(order));
        [a.low_pairs(b), a.high_pairs(b)]
    }

    /// Reads two words for each of four lanes: two of the low half, then two of the high half.
    ///
    /// # Safety
    /// 8 bytes must be readable at their addresses.
    #[inline(always)]
    unsafe fn load_longs<S: Simd>(&self, lanes: [usize; 4]) -> I32x8<S> {
        let [a, b, c, d] = lanes;
        debug_assert!(a < 4 && b < 4 && c >= 4 && d >= 4);
        // SAFETY: each offset goes with the base of its lane's half, so these are the lanes' addresses.
        unsafe { S::load_longs(self.bases, [self.offsets[a], self.offsets[b], self.offsets[c], self.offsets[d]]) }
    }

    /// Asks for the cache line at some distance from lane 0's address, which need not be valid.
    #[inline(always)]
    pub fn prefetch(&self, distance: usize) {
        crate::prefetch(self.lane(0).wrapping_add(distance));
    }

    /// Reads four words for lane `lane` into the low half, and four for lane `lane + 4` into the high half.
    ///
    /// # Safety
    /// 16 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_word_quads<S: Simd>(&self, lane: usize) -> I32x8<S> {
        // SAFETY: the caller vouches for 16 bytes at these two addresses.
        unsafe { I32x8::load_halves(self.lane(lane), self.lane(lane + 4)) }
    }

    /// Like [`Self::load_word_quads`], widening half floats.
    ///
    /// # Safety
    /// 8 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_half_quads<S: Simd>(&self, lane: usize) -> F32x8<S> {
        // SAFETY: the caller vouches for 8 bytes at these two addresses.
        unsafe { S::load_half_quads(self.lane(lane), self.lane(lane + 4)) }
    }

    /// [`Self::load_half_quads`], and the same 8 bytes further on.
    ///
    /// # Safety
    /// 16 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_two_half_quads<S: Simd>(&self, lane: usize) -> [F32x8<S>; 2] {
        // SAFETY: the caller vouches for 16 bytes at these two addresses.
        unsafe { S::load_two_half_quads(self.lane(lane), self.lane(lane + 4)) }
    }
}
