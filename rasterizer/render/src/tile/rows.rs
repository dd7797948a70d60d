//! Moves texels between the rows of an image and the quads of a tile's planes.
//!
//! Blocks of 4x2 pixels are two whole quads, and move through vectors. What is left around them moves pixel by pixel. A
//! texel of several words has each word in a plane of its own.

use std::ops::Range;

use swrast_simd::{CACHE_LINE, I32x8, Simd, dispatch, prefetch_distant};
use swrast_state::fragment::{PLANE_BYTES, QUAD_BYTES, QUAD_ROW_BYTES};

use crate::bounds::Bounds;
use crate::framebuffer::Words;

const PLANE: usize = PLANE_BYTES as usize;
/// How far ahead a copy asks for lines. They are too short and far apart for the CPU to see them coming.
const LINES_AHEAD: usize = 8;
/// Turns four pixels of two rows into two quads, and back.
const QUAD_ORDER: [i32; 8] = [0, 1, 4, 5, 2, 3, 6, 7];

/// Some texels of one sample of an image, under a tile.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The texel under the tile's first pixel.
    pub(super) origin: *mut u8,
    pub(super) row_pitch: usize,
    pub(super) texel_size: usize,
    /// Counted from the tile's first pixel.
    pub(super) bounds: Bounds,
}

/// The offset of a pixel in a plane.
#[inline(always)]
fn plane_offset(x: usize, y: usize) -> usize {
    y / 2 * QUAD_ROW_BYTES as usize + x / 2 * QUAD_BYTES as usize + (y % 2 * 2 + x % 2) * size_of::<u32>()
}

/// The columns and the rows that whole blocks of 4x2 pixels fill.
#[inline(always)]
fn whole_blocks(Bounds { min, max }: Bounds) -> [Range<usize>; 2] {
    let whole = |axis: usize, size: usize| {
        let start = usize::from(min[axis]).next_multiple_of(2);
        start..start + usize::from(max[axis]).saturating_sub(start) / size * size
    };
    [whole(0, 4), whole(1, 2)]
}

/// Calls `visit` for each pixel that is not in `done`.
fn for_each_other_pixel(bounds: Bounds, done: &[Range<usize>; 2], mut visit: impl FnMut(usize, usize)) {
    if (done[0].len() * done[1].len()) as u32 == bounds.area() {
        return;
    }
    let (left, right) = (usize::from(bounds.min[0]), usize::from(bounds.max[0]));
    for y in bounds.min[1].into()..bounds.max[1].into() {
        let skipped = if done[1].contains(&y) { done[0].clone() } else { right..right };
        (left..skipped.start.min(right)).chain(skipped.end..right).for_each(|x| visit(x, y));
    }
}

impl Window {
    #[inline(always)]
    fn texel(&self, x: usize, y: usize) -> *mut u8 {
        self.origin.wrapping_add(y * self.row_pitch + x * self.texel_size)
    }

    /// Asks for the memory of those of some lines that are within the bounds.
    #[inline(always)]
    pub(super) fn prefetch(&self, lines: Range<usize>) {
        let Bounds { min, max } = self.bounds;
        for y in lines.start.max(min[1].into())..lines.end.min(max[1].into()) {
            let (mut address, end) = (self.texel(min[0].into(), y), self.texel(max[0].into(), y));
            while address < end {
                prefetch_distant(address);
                address = address.wrapping_add(CACHE_LINE);
            }
        }
    }

    /// Moves the whole blocks of `SIZE`-byte texels into the planes or out of them, and says which those were.
    ///
    /// # Safety
    /// As for [`load`] or [`store`], and the window's texels have this size.
    #[inline(always)]
    unsafe fn move_blocks<S: Simd, const SIZE: usize, const LOAD: bool>(
        self,
        planes: *mut u8,
        kept: u32,
    ) -> [Range<usize>; 2] {
        let [columns, lines] = whole_blocks(self.bounds);
        self.prefetch(lines.start..lines.start + LINES_AHEAD);
        for y in lines.clone().step_by(2) {
            self.prefetch(y + LINES_AHEAD..y + LINES_AHEAD + 2);
            let (top, quads) = (self.texel(columns.start, y), planes.wrapping_add(plane_offset(columns.start, y)));
            for block in 0..columns.len() / 4 {
                // SAFETY: the block is inside the bounds, so both the window and the planes have it.
                unsafe {
                    let (top, quads) = (top.add(block * 4 * SIZE), quads.add(block * 2 * QUAD_BYTES as usize));
                    if LOAD {
                        load_block::<S, SIZE>([top, top.add(self.row_pitch)], quads, kept);
                    } else {
                        store_block::<S, SIZE>([top, top.add(self.row_pitch)], quads);
                    }
                }
            }
        }
        [columns, lines]
    }

    /// # Safety
    /// As for [`load`] or [`store`].
    #[inline(always)]
    unsafe fn move_any_blocks<S: Simd, const LOAD: bool>(self, planes: *mut u8, kept: u32) -> [Range<usize>; 2] {
        // SAFETY: each arm has the window's texel size, and the caller vouches for the rest.
        unsafe {
            match self.texel_size {
                1 => self.move_blocks::<S, 1, LOAD>(planes, kept),
                2 => self.move_blocks::<S, 2, LOAD>(planes, kept),
                4 => self.move_blocks::<S, 4, LOAD>(planes, kept),
                8 => self.move_blocks::<S, 8, LOAD>(planes, kept),
                16 => self.move_blocks::<S, 16, LOAD>(planes, kept),
                _ => [0..0, 0..0],
            }
        }
    }

    /// The bytes of each word of a texel.
    fn word_sizes(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.texel_size.div_ceil(4)).map(|word| (word, (self.texel_size - 4 * word).min(4)))
    }
}

/// # Safety
/// Four texels of `SIZE` bytes are at each row's address, and two quads at `quads` in the plane of each word.
#[inline(always)]
unsafe fn load_block<S: Simd, const SIZE: usize>([top, bottom]: [*mut u8; 2], quads: *mut u8, kept: u32) {
    // SAFETY: each arm touches only the four texels of each row and the two quads of each word's plane.
    unsafe {
        match SIZE {
            1 | 2 => {
                let mut lanes = [0; 8];
                for (lane, value) in lanes.iter_mut().enumerate() {
                    let texel = [top, bottom][lane / 4].add(lane % 4 * SIZE);
                    *value = if SIZE == 1 { texel.read().into() } else { texel.cast::<u16>().read_unaligned().into() };
                }
                I32x8::<S>::from_array(lanes).permute(I32x8::from_array(QUAD_ORDER)).store(quads);
            }
            4 => {
                (I32x8::<S>::load_halves(top, bottom).permute(I32x8::from_array(QUAD_ORDER)) & kept as i32).store(quads)
            }
            8 => {
                let (top, bottom) = (I32x8::<S>::load(top), I32x8::<S>::load(bottom));
                let (left, right) = (top.interleave_low(bottom), top.interleave_high(bottom));
                left.interleave_low(right).store(quads);
                left.interleave_high(right).store(quads.add(PLANE));
            }
            _ => {
                let mut pixels = [I32x8::<S>::ZERO; 4];
                for (pixel, words) in pixels.iter_mut().enumerate() {
                    let texel = [top, bottom][pixel / 2].add(pixel % 2 * SIZE);
                    *words = I32x8::load_halves(texel, texel.add(2 * SIZE));
                }
                for (word, values) in I32x8::transpose4(pixels).into_iter().enumerate() {
                    values.store(quads.add(word * PLANE));
                }
            }
        }
    }
}

/// # Safety
/// Four texels of `SIZE` bytes are at each row's address, and two quads at `quads` in the plane of each word.
#[inline(always)]
unsafe fn store_block<S: Simd, const SIZE: usize>([top, bottom]: [*mut u8; 2], quads: *mut u8) {
    // SAFETY: each arm touches only the four texels of each row and the two quads of each word's plane.
    unsafe {
        let first = I32x8::<S>::load(quads);
        match SIZE {
            1 | 2 => {
                let bytes = if SIZE == 1 { [0x0c08_0400, 0] } else { [0x0504_0100, 0x0d0c_0908] };
                let pack = I32x8::from_array([bytes[0], bytes[1], 0, 0, bytes[0], bytes[1], 0, 0]);
                let rows: [[u8; 16]; 2] =
                    bytemuck::cast(first.permute(I32x8::from_array(QUAD_ORDER)).shuffle_bytes(pack).to_array());
                top.copy_from_nonoverlapping(rows[0].as_ptr(), 4 * SIZE);
                bottom.copy_from_nonoverlapping(rows[1].as_ptr(), 4 * SIZE);
            }
            4 => first.permute(I32x8::from_array(QUAD_ORDER)).store_halves(top, bottom),
            8 => {
                let second = I32x8::load(quads.add(PLANE));
                first.interleave_low(second).store(top);
                first.interleave_high(second).store(bottom);
            }
            _ => {
                let words = [
                    first,
                    I32x8::load(quads.add(PLANE)),
                    I32x8::load(quads.add(2 * PLANE)),
                    I32x8::load(quads.add(3 * PLANE)),
                ];
                for (pixel, words) in I32x8::transpose4(words).into_iter().enumerate() {
                    let texel = [top, bottom][pixel / 2].add(pixel % 2 * SIZE);
                    words.store_halves(texel, texel.add(2 * SIZE));
                }
            }
        }
    }
}

dispatch! {
    /// Copies a window into planes. A texel of one word keeps only the bits of `kept`.
    ///
    /// # Safety
    /// The window must be readable and within a tile, and there must be a plane for each word of a texel.
    pub(super) unsafe fn load<S>(window: &Window, planes: *mut u8, kept: u32) {
        // SAFETY: only pixels within the bounds are moved, and of each only the bytes that a texel has.
        unsafe {
            let done = window.move_any_blocks::<S, true>(planes, kept);
            for_each_other_pixel(window.bounds, &done, |x, y| {
                for (word, size) in window.word_sizes() {
                    let mut bytes = [0; 4];
                    bytes.as_mut_ptr().copy_from_nonoverlapping(window.texel(x, y).add(4 * word), size);
                    planes.add(word * PLANE + plane_offset(x, y)).cast::<u32>().write(u32::from_le_bytes(bytes) & kept);
                }
            });
        }
    }
}

dispatch! {
    /// Copies planes into a window.
    ///
    /// # Safety
    /// The window must be writable and within a tile, and there must be a plane for each word of a texel.
    pub(super) unsafe fn store<S>(window: &Window, planes: *mut u8) {
        // SAFETY: only pixels within the bounds are moved, and of each only the bytes that a texel has.
        unsafe {
            let done = window.move_any_blocks::<S, false>(planes, u32::MAX);
            for_each_other_pixel(window.bounds, &done, |x, y| {
                for (word, size) in window.word_sizes() {
                    let source = planes.add(word * PLANE + plane_offset(x, y));
                    window.texel(x, y).add(4 * word).copy_from_nonoverlapping(source, size);
                }
            });
        }
    }
}

dispatch! {
    /// Sets the pixels of a plane within bounds that count from the tile's first pixel.
    ///
    /// # Safety
    /// `plane` must be one, and the bounds must lie within a tile.
    pub(super) unsafe fn fill_plane<S>(plane: *mut u8, bounds: Bounds, value: u32) {
        let done = whole_blocks(bounds);
        // SAFETY: only pixels within the bounds are set, and a plane has every pixel of a tile.
        unsafe {
            for y in done[1].clone().step_by(2) {
                let quads = plane.add(plane_offset(done[0].start, y));
                for block in 0..done[0].len() / 4 {
                    I32x8::<S>::splat(value as i32).store(quads.add(block * 2 * QUAD_BYTES as usize));
                }
            }
            for_each_other_pixel(bounds, &done, |x, y| plane.add(plane_offset(x, y)).cast::<u32>().write(value));
        }
    }
}

/// Sets every texel of a window.
///
/// # Safety
/// The window must be writable, and not empty.
pub(super) unsafe fn fill_surface(window: &Window, value: Words) {
    let Bounds { min, max } = window.bounds;
    let (first, bytes) =
        (window.texel(min[0].into(), min[1].into()), window.bounds.size()[0] as usize * window.texel_size);
    // SAFETY: all of it lies in the window's rows, and no copy overlaps its source. Each copy doubles the part of the first row that is set.
    unsafe {
        let mut filled = window.texel_size.min(size_of::<Words>());
        first.copy_from_nonoverlapping(value.as_ptr().cast(), filled);
        while filled < bytes {
            first.add(filled).copy_from_nonoverlapping(first, filled.min(bytes - filled));
            filled *= 2;
        }
        for y in min[1] + 1..max[1] {
            window.texel(min[0].into(), y.into()).copy_from_nonoverlapping(first, bytes);
        }
    }
}
