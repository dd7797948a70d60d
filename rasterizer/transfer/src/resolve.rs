//! Feeds the rows of a multisampled image to the [`Resolver`].

use swrast_image::{ResolveMode, Resolver, Surface};

use crate::copy::copy_blocks;
use crate::pieces::for_each_pair;
use crate::region::{Place, for_each_band, row, row_mut};

/// Resolves a region of this width, height and slice count.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn resolve(source: &Place, target: &Place, extent: [u32; 3], mode: ResolveMode) {
    // The region is cut to what both images have.
    let source = source.region(extent);
    let target = target.region([source.width, source.height, source.slices]);
    let source = Surface { width: target.width, ..source };

    let resolver = Resolver::new(source.format, source.samples, mode);
    if resolver.takes_first_sample() {
        // SAFETY: both surfaces lie in bound images, and the caller keeps the target to this call.
        return unsafe { copy_blocks(&source, &target) };
    }
    // SAFETY: as above, and the parts of the target do not overlap.
    unsafe { for_each_pair(&source, &target, |source, target| resolve_rows(&resolver, source, target)) }
}

/// # Safety
/// Both surfaces are valid and stored by rows, the source has all of the target's texels, and nothing else uses that.
unsafe fn resolve_rows(resolver: &Resolver, source: &Surface, target: &Surface) {
    for_each_band(target, source.samples as usize, &|slice, rows| {
        let mut samples = Vec::new();
        for y in rows {
            samples.clear();
            // SAFETY: the source has every row of the target, and nothing writes to it during the call.
            samples.extend((0..source.samples).map(|sample| unsafe { row(source, y, slice, sample) }));
            // SAFETY: each row of the target belongs to one band.
            resolver.resolve_row(&samples, unsafe { row_mut(target, y, slice, 0) });
        }
    });
}
