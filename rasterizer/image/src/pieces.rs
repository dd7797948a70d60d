//! Cuts a surface that is stored in tiles into pieces that are stored by rows, for the code that knows only those.

use std::array::from_fn;

use swrast_state::sparse::BLOCK_SIZE;

use crate::surface::Surface;
use crate::tiling::{self, Spot};

/// What a block that is not bound reads as.
#[repr(align(64))]
struct Zeros([u8; BLOCK_SIZE as usize]);
static ZEROS: Zeros = Zeros([0; _]);

/// The part of a surface that lies in one tile.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Its texels. Unless it is resident they are zeros, which must not be written.
    pub surface: Surface,
    /// Where it starts in the whole surface, in texel blocks and slices.
    pub origin: [u32; 3],
    /// Whether memory is bound to it.
    pub is_resident: bool,
}

/// The pieces of a surface.
pub struct Pieces {
    whole: Surface,
    /// The logarithms of a tile's size.
    bits: [u32; 3],
    /// The tile of the first piece, and the number of pieces along each axis.
    first: [u32; 3],
    counts: [u32; 3],
}

impl Surface {
    /// `None` if it is stored by rows.
    ///
    /// # Safety
    /// The surface lies within its image, which outlives the result.
    #[inline]
    pub unsafe fn pieces(&self) -> Option<Pieces> {
        let tiles = self.tiles?;
        // SAFETY: the tiling is part of the image.
        let bits = unsafe { tiles.tiling.as_ref() }.tile_bits(tiles.level.into());
        let ([columns, rows], start) = (self.blocks(), tiles.origin.map(u32::from));
        let first = from_fn(|axis| start[axis] >> bits[axis]);
        let counts = from_fn(|axis| match [columns, rows, self.slices][axis] {
            0 => 0,
            length => (start[axis] + length).div_ceil(1 << bits[axis]) - first[axis],
        });
        Some(Pieces { whole: *self, bits, first, counts })
    }
}

impl Pieces {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.counts.iter().map(|&count| count as usize).product()
    }

    /// One of them.
    pub fn get(&self, index: usize) -> Piece {
        let Self { whole, bits, first, counts } = *self;
        let tiles = whole.tiles.expect("only a surface with tiles has pieces");
        assert!(index < self.count());
        let [columns, rows, _] = counts.map(|count| count as usize);
        let tile = [index % columns, index / columns % rows, index / columns / rows];
        let tile: [u32; 3] = from_fn(|axis| first[axis] + tile[axis] as u32);
        let position: [u32; 3] = from_fn(|axis| (tile[axis] << bits[axis]).max(tiles.origin[axis].into()));
        let origin = from_fn(|axis| position[axis] - u32::from(tiles.origin[axis]));

        // SAFETY: `pieces` was promised a live image, and the position is within the surface and so within the image.
        let address = unsafe {
            let offset = tiles.tiling.as_ref().offset(Spot { level: tiles.level.into(), position, sample: 0 });
            tiling::resolve(whole.address, offset)
        };
        let row_pitch = (whole.format.block_size() as usize) << bits[0];
        let sample_pitch = row_pitch << bits[1];
        let surface = Surface {
            address: address.unwrap_or(ZEROS.0.as_ptr().cast_mut()),
            row_pitch,
            sample_pitch,
            slice_pitch: sample_pitch * whole.samples as usize,
            tiles: None,
            ..whole.part(origin, from_fn(|axis| ((tile[axis] + 1) << bits[axis]) - position[axis]))
        };
        Piece { surface, origin, is_resident: address.is_some() }
    }
}
