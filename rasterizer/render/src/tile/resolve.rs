//! Feeds the samples in a tile's planes to the [`Resolver`].

use swrast_format::Format;
use swrast_image::{ResolveMode, Resolver, Samples};
use swrast_simd::{I32x8, Simd, dispatch};
use swrast_state::fragment::{PLANE_BYTES, QUAD_BYTES, QUAD_ROW_BYTES};

use crate::bounds::Bounds;

const PLANE: usize = PLANE_BYTES as usize;

/// The samples of two adjacent quads. Only [`resolve`] makes one, in planes that have `samples * words` of them.
#[derive(Clone, Copy)]
struct Block {
    address: *const u8,
    samples: usize,
    words: usize,
}

impl<S: Simd> Samples<S> for Block {
    #[inline(always)]
    fn word_count(self) -> usize {
        self.words
    }

    #[inline(always)]
    fn word(self, sample: usize, word: usize) -> I32x8<S> {
        assert!(sample < self.samples && word < self.words);
        // SAFETY: the tile has this plane, and the block lies within each of its planes.
        unsafe { I32x8::load(self.address.add((sample * self.words + word) * PLANE)) }
    }
}

dispatch! {
    /// Writes one texel for each pixel within bounds, which count from the tile's first pixel, to the planes at `out`.
    ///
    /// # Safety
    /// The bounds must lie in a tile. `planes` must have a plane for each word of each sample, and `out` one for each
    /// word.
    pub(super) unsafe fn resolve<S>(
        planes: *const u8,
        format: Format,
        samples: u32,
        mode: ResolveMode,
        bounds: Bounds,
        out: *mut u8
    ) {
        let resolver = Resolver::new(format, samples, mode);
        let first = Block { address: planes, samples: samples as usize, words: format.words() };
        // Most formats have one word, and the loop is much shorter where the compiler knows that.
        // SAFETY: this function's contract is that of `resolve_blocks`, and the counts are the format's.
        unsafe {
            match first.words {
                1 => resolve_blocks::<S>(&resolver, Block { words: 1, ..first }, bounds, out),
                _ => resolve_blocks::<S>(&resolver, first, bounds, out),
            }
        }
    }
}

/// # Safety
/// As for [`resolve`], with the tile's `first` block.
#[inline(always)]
unsafe fn resolve_blocks<S: Simd>(resolver: &Resolver, first: Block, bounds: Bounds, out: *mut u8) {
    // A block is four pixels wide and two high.
    let columns = bounds.min[0] / 4..bounds.max[0].div_ceil(4);
    for row in bounds.min[1] / 2..bounds.max[1].div_ceil(2) {
        for column in columns.clone() {
            let offset = usize::from(row) * QUAD_ROW_BYTES as usize + usize::from(column) * 2 * QUAD_BYTES as usize;
            let texels = resolver.resolve::<S>(Block { address: first.address.wrapping_add(offset), ..first });
            for (word, value) in texels.into_iter().enumerate().take(first.words) {
                // SAFETY: the block is in the tile, and `out` has a plane for this word.
                unsafe { value.store(out.add(offset + word * PLANE)) };
            }
        }
    }
}
