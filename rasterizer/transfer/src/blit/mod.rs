//! Scaled copies with format conversion.
//!
//! A blit is planned as three independent [`Axis`] maps and then done row by row, by the cheapest kernel that fits.

mod axis;
mod bytes;
mod float;
mod halving;
mod srgb;
mod strips;
mod tiles;

use std::ops::Range;

use swrast_format::Aspect;
use swrast_image::{BoundImage, Surface};

use crate::copy::copy_blocks;
use crate::region::{for_each_band, row, row_mut};
use axis::{Axis, Tap};
use strips::Blocks;

/// How many copied bytes writing one byte is worth.
const COST: usize = 6;

/// How a blit reads between texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// It takes the nearest.
    Nearest,
    /// It interpolates.
    Linear,
}

/// One side of a blit.
#[derive(Clone, Copy, Debug)]
pub struct BlitRegion<'a> {
    /// The image.
    pub image: BoundImage<'a>,
    /// One of its aspects.
    pub aspect: Aspect,
    /// The mip level.
    pub level: u32,
    /// Two opposite corners. For an array image, z runs from the first layer to one past the last.
    pub corners: [[i32; 3]; 2],
}

/// A region's level, or a part of that, and its corners counted from there.
struct Side {
    surface: Surface,
    corners: [[i32; 3]; 2],
}

impl Side {
    fn new(region: &BlitRegion) -> Self {
        Self { surface: region.image.surface(region.aspect, region.level), corners: region.corners }
    }

    fn bounds(&self, axis: usize) -> ([i32; 2], u32) {
        let Surface { width, height, slices, .. } = self.surface;
        (self.corners.map(|corner| corner[axis]), [width, height, slices][axis])
    }

    /// The maps of a blit from here to `target`, unless it writes nothing.
    fn axes(&self, target: &Self, filter: Filter) -> Option<[Axis; 3]> {
        let axes = [0, 1, 2].map(|axis| Axis::new(self.bounds(axis), target.bounds(axis), filter));
        axes.iter().all(|axis| !axis.taps.is_empty()).then_some(axes)
    }
}

/// Scales `source` onto `target`.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn blit(source: &BlitRegion, target: &BlitRegion, filter: Filter) {
    let (source, target) = (Side::new(source), Side::new(target));
    if source.surface.tiles.is_some() || target.surface.tiles.is_some() {
        // SAFETY: it has the same contract.
        unsafe { tiles::blit(&source, &target, filter) }
    } else if let Some(axes) = source.axes(&target, filter) {
        // SAFETY: the surfaces are stored by rows, and the axes are theirs.
        unsafe { between_rows(source.surface, target.surface, axes) }
    }
}

/// # Safety
/// The [crate's contract](crate#safety) holds, both surfaces are stored by rows, and they have the texels that the axes
/// name.
unsafe fn between_rows(source: Surface, target: Surface, axes: [Axis; 3]) {
    // SAFETY: the caller's promises hold until this call returns, and the plan ends with it.
    let plan = unsafe { Plan::new(source, target, axes) };
    let (same_format, axes) = (plan.source.format == plan.target.format, [&plan.x, &plan.y, &plan.z]);
    if same_format && plan.blocks.is_none() && axes.into_iter().all(Axis::is_identity) {
        // SAFETY: the plan's surfaces are valid, and only this blit uses its target.
        return unsafe { copy_blocks(&plan.source, &plan.target) };
    }
    if same_format && axes.into_iter().all(Axis::is_unfiltered) {
        plan.for_each_band(&|rows| rows.for_each(|(input, output)| pick(&plan, input.rows[0][0], output)));
    } else if let Some(kernel) = bytes::Kernel::new(&plan) {
        plan.for_each_band(&|rows| kernel.run(rows));
    } else if srgb::fits(&plan) {
        plan.for_each_band(&srgb::run);
    } else if let Some(kernel) = halving::Kernel::new(&plan) {
        plan.for_each_band(&|rows| kernel.run(rows));
    } else {
        let kernel = float::Kernel::new(&plan);
        plan.for_each_band(&|rows| kernel.run(rows));
    }
}

/// A blit whose surfaces are cut to the texels that it uses. They are valid while it lives, as [`Plan::new`]
/// demands.
struct Plan {
    /// With `blocks`, it gives only the format and the size of the decoded texels.
    source: Surface,
    blocks: Option<Blocks>,
    target: Surface,
    x: Axis,
    y: Axis,
    z: Axis,
}

/// What one target row is made from.
struct Input<'a> {
    /// The upper and lower row of the near and the far slice. A row without a share repeats its neighbour.
    rows: [[&'a [u8]; 2]; 2],
    /// The share of the lower rows.
    lower: f32,
    /// The share of the far slice.
    far: f32,
}

/// Some consecutive target rows, each with its input.
struct Band<'a> {
    plan: &'a Plan,
    /// The plan's source, or a part of it that holds all that the rows read.
    source: Surface,
    /// The row and slice of the plan's source at which that part starts.
    origin: [u32; 2],
    slice: u32,
    rows: Range<u32>,
}

impl Plan {
    /// # Safety
    /// The contract of [`between_rows`] must hold for as long as the plan lives.
    unsafe fn new(source: Surface, target: Surface, axes: [Axis; 3]) -> Self {
        let region = |ranges: [&Range<u32>; 3]| (ranges.map(|it| it.start), ranges.map(|it| it.len() as u32));

        // Taps count from the first texel that is read, so each surface is cut to the texels in use.
        let (origin, extent) = region(axes.each_ref().map(|axis| &axis.source));
        // SAFETY: the blocks live in the plan, and the source is readable and unchanged for that long.
        let blocks = unsafe { Blocks::new(source, origin, extent) };
        let source = blocks.as_ref().map_or_else(|| source.crop(origin, extent), Blocks::shape);
        let (origin, extent) = region(axes.each_ref().map(|axis| &axis.target));
        let [x, y, z] = axes;
        Self { source, blocks, target: target.crop(origin, extent), x, y, z }
    }

    fn for_each_band(&self, work: &(dyn Fn(Band) + Sync)) {
        if let Some(blocks) = &self.blocks {
            return blocks.for_each_band(self, work);
        }
        let (source, origin) = (self.source, [0; 2]);
        for_each_band(&self.target, COST, &|slice, rows| work(Band { plan: self, source, origin, slice, rows }));
    }
}

impl<'a> Iterator for Band<'a> {
    type Item = (Input<'a>, &'a mut [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (Plan { target, y, z, .. }, line) = (self.plan, self.rows.next()?);
        let (y, z) = (y.taps[line as usize], z.taps[self.slice as usize]);
        let pair = |tap: Tap, origin: u32| tap.texels().map(|index| index - origin);
        let (lines, slices) = (pair(y, self.origin[0]), pair(z, self.origin[1]));
        // SAFETY: the taps lie in the band's source, and each target row belongs to one band.
        let (rows, output) = unsafe {
            (slices.map(|slice| lines.map(|y| row(&self.source, y, slice, 0))), row_mut(target, line, self.slice, 0))
        };
        Some((Input { rows, lower: y.weight, far: z.weight }, output))
    }
}

/// Copies the texel of each tap as it is stored.
fn pick(plan: &Plan, input: &[u8], output: &mut [u8]) {
    #[inline(always)]
    fn sized(size: usize, taps: &[Tap], input: &[u8], output: &mut [u8]) {
        for (output, tap) in output.chunks_exact_mut(size).zip(taps) {
            output.copy_from_slice(&input[tap.index as usize * size..][..size]);
        }
    }
    match plan.source.format.block_size() {
        1 => sized(1, &plan.x.taps, input, output),
        2 => sized(2, &plan.x.taps, input, output),
        4 => sized(4, &plan.x.taps, input, output),
        8 => sized(8, &plan.x.taps, input, output),
        size => sized(size as usize, &plan.x.taps, input, output),
    }
}

/// Makes each `OUT` bytes of `output` from `IN` bytes of both rows. The last bytes are padded with zeros.
#[inline(always)]
fn in_chunks<const IN: usize, const OUT: usize>(
    upper: &[u8],
    lower: &[u8],
    output: &mut [u8],
    make: impl Fn(&[u8; IN], &[u8; IN]) -> [u8; OUT],
) {
    let ((upper, upper_rest), (lower, lower_rest)) = (upper.as_chunks(), lower.as_chunks());
    let (output, rest) = output.as_chunks_mut();
    for ((output, upper), lower) in output.iter_mut().zip(upper).zip(lower) {
        *output = make(upper, lower);
    }
    if !rest.is_empty() {
        let (mut upper, mut lower) = ([0; IN], [0; IN]);
        upper[..upper_rest.len()].copy_from_slice(upper_rest);
        lower[..lower_rest.len()].copy_from_slice(lower_rest);
        rest.copy_from_slice(&make(&upper, &lower)[..rest.len()]);
    }
}
