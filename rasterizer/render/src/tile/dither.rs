//! The ordered dither of alpha to coverage.

use swrast_simd::{F32x8, I32x8, Simd};
use swrast_state::fragment::{QUAD_BYTES, QUAD_ROW_BYTES, Quad};

/// The pattern repeats after this many quads either way, which divides a tile.
const QUADS: usize = 8;

/// A Bayer matrix of 16x16 pixels, by quads. Its 256 values are evenly spaced strictly between 0 and 1, and those of
/// each aligned square within it are evenly spaced too.
static THRESHOLDS: [[[f32; 4]; QUADS]; QUADS] = {
    let (side, mut table) = (2 * QUADS, [[[0.0; 4]; QUADS]; QUADS]);
    let mut pixel = 0;
    while pixel < side * side {
        let (x, y) = (pixel % side, pixel / side);
        // The lowest bits of the position decide the highest bits of the rank, so that neighbours differ most.
        let (mut rank, mut bit) = (0, 0);
        while bit < side.ilog2() {
            rank = rank << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1;
            bit += 1;
        }
        table[y / 2][x / 2][y % 2 * 2 + x % 2] = (rank as f32 + 0.5) / (side * side) as f32;
        pixel += 1;
    }
    table
};

/// The sample mask for each pixel's alpha: the first `alpha * samples` samples, rounded up or down by the position.
#[inline(always)]
pub(super) fn coverage<S: Simd>(alpha: F32x8<S>, samples: u8, quads: &[Quad; 2]) -> I32x8<S> {
    let of = |quad: &Quad| {
        let offset = usize::from(quad.offset);
        THRESHOLDS[offset / QUAD_ROW_BYTES as usize % QUADS][offset / QUAD_BYTES as usize % QUADS]
    };
    let thresholds = F32x8::from_array(bytemuck::cast([of(&quads[0]), of(&quads[1])]));
    let count = (alpha.clamp(F32x8::ZERO, F32x8::ONE) * f32::from(samples) + thresholds).trunc_int();
    !I32x8::splat(-1).shl_by(count)
}
