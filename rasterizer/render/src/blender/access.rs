//! Reads a fragment routine's colours, and reads and writes the quads of an attachment's planes.

use swrast_image::srgb::decode_bytes;
use swrast_simd::{F32x8, I32x8, Mask8, Simd, each};
use swrast_state::fragment::{BlendArguments, PLANE_BYTES, Quad};

/// How colours map to the bytes of a texel, of which the last is alpha.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    /// The offset of the source row for each byte.
    pub(super) rows: [usize; 4],
    /// The bits that the write mask lets change.
    pub(super) written: i32,
}

/// One word of one sample of the two quads of a batch.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The sixteen bytes of each quad. They may be the same.
    places: [*mut u8; 2],
    /// A bit for each covered lane.
    pub(super) covered: u32,
}

impl Bytes {
    /// The colour for each byte, from the rows of one batch.
    ///
    /// # Safety
    /// Four rows must be readable at `rows`.
    #[inline(always)]
    pub(super) unsafe fn load_source<S: Simd>(&self, rows: *const u8) -> [F32x8<S>; 4] {
        // SAFETY: each offset is that of one of the four rows.
        each!(byte in 4 => unsafe { F32x8::load(rows.add(self.rows[byte])) })
    }
}

impl Target {
    /// # Safety
    /// The arguments' planes must have this sample, and stay resident and unshared while the target is in use.
    #[inline(always)]
    pub(super) unsafe fn new(arguments: &BlendArguments, pair: &[Quad; 2], sample: u32) -> Self {
        // SAFETY: with one word to a texel, a sample has one plane.
        unsafe { Self::in_plane(arguments, pair, sample, sample) }
    }

    /// One word of wider texels.
    ///
    /// # Safety
    /// The arguments must have this plane, which stays resident and unshared while the target is in use.
    #[inline(always)]
    pub(super) unsafe fn in_plane(arguments: &BlendArguments, pair: &[Quad; 2], sample: u32, plane: u32) -> Self {
        let plane = arguments.planes + (plane * PLANE_BYTES) as usize;
        let [low, high] = each!(quad in 2 => pair[quad].coverage >> (4 * sample) & 0xf);
        Self {
            places: each!(quad in 2 => (plane + usize::from(pair[quad].offset)) as *mut u8),
            covered: low | high << 4,
        }
    }

    /// The texels that are there.
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self) -> I32x8<S> {
        // SAFETY: both places are quads of a resident plane, as `new` demands.
        unsafe { I32x8::load_halves(self.places[0], self.places[1]) }
    }

    /// The half floats of one quad.
    #[inline(always)]
    pub(super) fn load_quad(&self, quad: usize) -> [u16; 8] {
        // SAFETY: the place is a quad of a resident plane, as `new` demands.
        unsafe { self.places[quad].cast::<[u16; 8]>().read() }
    }

    /// The linear values of the three sRGB bytes of those texels.
    #[inline(always)]
    pub(super) fn load_linear<S: Simd>(&self) -> [F32x8<S>; 3] {
        // If the compiler saw that `load` reads the same place, it would pick the bytes out of that vector, slowly.
        // SAFETY: a quad has four texels of four bytes, which nothing changes during this call.
        let quads = each!(quad in 2 => unsafe { &*std::hint::black_box(self.places[quad]).cast::<[[u8; 4]; 4]>() });
        each!(byte in 3 => decode_bytes(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => quads[lane / 4][lane % 4][byte])))
    }

    /// Stores the `written` bits of the covered texels.
    #[inline(always)]
    pub(super) fn store<S: Simd>(&self, texels: I32x8<S>, written: i32) {
        let [low, high] = self.places;
        let mut merged = texels;
        if self.covered != 0xff || written != -1 {
            let (changed, old) = (Mask8::<S>::from_bits(self.covered).to_int() & written, self.load());
            merged = old ^ (old ^ texels) & changed;
            // The high half is stored last, so where both quads are one it must hold the low half's changes too.
            if low == high {
                let earlier = merged.low_halves(merged);
                merged = earlier ^ (earlier ^ texels) & changed;
            }
        }
        // SAFETY: both places are quads of a resident plane that no other thread uses, as `new` demands.
        unsafe { merged.store_halves(low, high) }
    }
}
