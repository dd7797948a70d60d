//! Fills images with one value.

use swrast_image::{Surface, Texel, pack};
use swrast_simd::dispatch;

use crate::pieces::for_each_resident;
use crate::region::{for_each_band, row_mut};

/// A multiple of every texel size, and of the vector size.
const PERIOD: usize = 96;

/// A texel, repeated.
pub(crate) struct Pattern([u8; PERIOD]);

impl Pattern {
    pub fn new(texel: &[u8]) -> Self {
        Self(std::array::from_fn(|index| texel[index % texel.len()]))
    }

    pub fn fill(&self, target: &mut [u8]) {
        repeat(&self.0, target);
    }
}

dispatch! {
    fn repeat<_A>(pattern: &[u8; PERIOD], target: &mut [u8]) {
        let (whole, rest) = target.as_chunks_mut();
        whole.fill(*pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    }
}

/// Sets every sample of `target` to `value`. Depth and stencil are the first channel of their planes.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn clear(target: &Surface, value: Texel) {
    // A clear value has only the first two of three or four 64-bit channels, and those bit for bit.
    let is_wide = target.format.block_size() as usize > size_of::<Texel>();
    let words = [if is_wide { value } else { pack(target.format, value) }, [0; 4]];
    let pattern = Pattern::new(&bytemuck::bytes_of(&words)[..target.format.block_size() as usize]);
    let fill = |target: &Surface, _| {
        for_each_band(target, 1, &|slice, rows| {
            for sample in 0..target.samples {
                // SAFETY: the surface has this row, nothing else uses the surface, and each row belongs to one band.
                rows.clone().for_each(|y| pattern.fill(unsafe { row_mut(target, y, slice, sample) }));
            }
        })
    };
    // SAFETY: the image is alive.
    unsafe { for_each_resident(target, fill) }
}
