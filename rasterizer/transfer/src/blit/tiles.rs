//! Blits to and from images that are stored in tiles.
//!
//! Each resident piece of the target is a blit of its own, with the corners moved. The source texels that it reads are
//! copied into rows first. Neither changes a texel's taps, so the bits are those of a blit between ordinary images.

use std::array::from_fn;

use super::axis::Axis;
use super::{Filter, Side, between_rows};
use crate::copy::{Memory, copy_blocks};
use crate::pieces::for_each_resident;

/// The most source bytes that a thread holds. A target that reads more is halved.
const MAX_STAGED: usize = 1 << 20;

impl Side {
    /// The same side, as a part that starts at `origin` sees it.
    fn within(&self, surface: swrast_image::Surface, origin: [u32; 3]) -> Self {
        Self {
            surface,
            corners: self.corners.map(|corner| from_fn(|axis| corner[axis].saturating_sub_unsigned(origin[axis]))),
        }
    }

    fn cropped(&self, origin: [u32; 3], extent: [u32; 3]) -> Self {
        self.within(self.surface.crop(origin, extent), origin)
    }
}

/// # Safety
/// See the [crate's contract](crate#safety).
pub(super) unsafe fn blit(source: &Side, target: &Side, filter: Filter) {
    let [first, second] = target.corners.map(|corner| corner.map(|bound| bound.max(0) as u32));
    let target = target
        .cropped(from_fn(|axis| first[axis].min(second[axis])), from_fn(|axis| first[axis].abs_diff(second[axis])));
    // SAFETY: the caller vouches for both images, and the pieces do not overlap. A target is never compressed, so its
    // blocks are texels.
    unsafe {
        for_each_resident(&target.surface, |piece, origin| to_rows(source, &target.within(*piece, origin), filter))
    }
}

/// # Safety
/// As for [`blit`], with a target that is stored by rows.
unsafe fn to_rows(source: &Side, target: &Side, filter: Filter) {
    let Some(mut axes) = source.axes(target, filter) else { return };
    if source.surface.tiles.is_none() {
        // SAFETY: both surfaces are stored by rows, and the axes are theirs.
        return unsafe { between_rows(source.surface, target.surface, axes) };
    }
    // A compressed source is staged in whole blocks.
    let (format, [block_width, block_height]) = (source.surface.format, source.surface.format.block_extent());
    let origin =
        from_fn(|axis| axes[axis].source.start - axes[axis].source.start % [block_width, block_height, 1][axis]);
    let read = source.surface.crop(origin, from_fn(|axis| axes[axis].source.end - origin[axis]));
    let mut staged = Memory { address: std::ptr::null_mut(), row_length: 0, image_height: 0 }
        .surface(format, [read.width, read.height, read.slices]);
    let bytes = staged.slice_pitch * staged.slices as usize;

    let longest = (0..3).filter(|&axis| axes[axis].target.len() > 1).max_by_key(|&axis| axes[axis].source.len());
    if let Some(cut) = longest.filter(|_| bytes > MAX_STAGED) {
        let middle = axes[cut].target.start.midpoint(axes[cut].target.end);
        let along = |here, elsewhere| from_fn(|axis| if axis == cut { here } else { elsewhere });
        let halves = [target.cropped([0; 3], along(middle, u32::MAX)), target.cropped(along(middle, 0), [u32::MAX; 3])];
        // SAFETY: the halves are parts of the target that do not overlap.
        return swrast_pool::for_each_item(&halves, |half| unsafe { to_rows(source, half, filter) });
    }
    let mut memory = vec![0; bytes];
    staged.address = memory.as_mut_ptr();
    for (Axis { source, .. }, origin) in axes.iter_mut().zip(origin) {
        *source = source.start - origin..source.end - origin;
    }
    // SAFETY: the memory has room for all that is read, and the axes now count from its first texel.
    unsafe {
        copy_blocks(&read, &staged);
        between_rows(staged, target.surface, axes);
    }
}
