//! The viewport transform, the scissor and the guard band.

use swrast_simd::each;
use swrast_state::raster::{MAX_FRAMEBUFFER_SIZE, SUBPIXEL_BITS};

use super::Corner;
use super::clip::ClipVertex;
use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;
use crate::plan::{PIXEL, Plan};

/// The subpixel coordinates that need no clipping. Differences are exact as floats, and an edge function changes by
/// less than 2^30 across a tile.
pub(super) const GUARD_BAND: [i32; 2] = [-4096 * PIXEL, (MAX_FRAMEBUFFER_SIZE as i32 + 4096) * PIXEL];

/// From clip coordinates to the samples of one viewport.
#[derive(Clone, Copy)]
pub(super) struct Transform {
    pub(super) viewport: usize,
    /// From normalised device coordinates to subpixels and depth.
    pub(super) scale: [f32; 3],
    pub(super) offset: [f32; 3],
    /// The scissor within the render area.
    pub(super) scissor: Bounds,
    /// The part of that inside the viewport. It cuts polygons in place of the side planes, and wide lines.
    pub(super) viewport_scissor: Bounds,
    /// The smallest and largest position of a sample in its pixel.
    pub(super) sample_extent: [[i32; 2]; 2],
    /// The lowest z/w in the view volume, if depth is clipped.
    pub(super) near: Option<f32>,
}

impl Transform {
    pub(super) fn new(plan: &Plan, framebuffer: &Framebuffer, index: usize) -> Self {
        let raster = plan.render.raster;
        let viewport = plan.render.viewports.get(index).copied().unwrap_or_default();
        let scissor = plan.render.scissors.get(index).copied().unwrap_or_default();
        let scissor = Bounds::from(scissor).intersection(framebuffer.area);
        let (start, size) = ([viewport.x, viewport.y], [viewport.width, viewport.height]);
        let depth = viewport.max_depth - viewport.min_depth;
        let (depth_scale, depth_offset) = if raster.negative_one_to_one {
            (depth * 0.5, (viewport.min_depth + viewport.max_depth) * 0.5)
        } else {
            (depth, viewport.min_depth)
        };
        let subpixels = |pixels: f32| pixels * PIXEL as f32;
        let sides = [0.0, 1.0].map(|side| [0, 1].map(|axis| snap(subpixels(start[axis] + side * size[axis]))));
        let mut transform = Self {
            viewport: index,
            scale: [subpixels(size[0] * 0.5), subpixels(size[1] * 0.5), depth_scale],
            offset: [subpixels(start[0] + size[0] * 0.5), subpixels(start[1] + size[1] * 0.5), depth_offset],
            scissor,
            viewport_scissor: scissor,
            sample_extent: plan.samples.extent(),
            near: raster.depth_clip.then_some(if raster.negative_one_to_one { -1.0 } else { 0.0 }),
        };
        transform.viewport_scissor = transform.bounds(&sides).intersection(scissor);
        transform
    }

    /// The pixels with a sample that the box around some points may cover. Its right and bottom sides cover none.
    #[inline(always)]
    pub(super) fn bounds(&self, points: &[[i32; 2]]) -> Bounds {
        let (mut min, mut max) = ([i32::MAX; 2], [i32::MIN; 2]);
        for point in points {
            min = [min[0].min(point[0]), min[1].min(point[1])];
            max = [max[0].max(point[0]), max[1].max(point[1])];
        }
        let [first, last] = self.sample_extent;
        // The first pixel in which this sample is not before the position.
        let pixel = |position: i32, sample: i32| (position - sample + PIXEL - 1) >> SUBPIXEL_BITS;
        Bounds::new(each!(axis in 2 => pixel(min[axis], last[axis])), each!(axis in 2 => pixel(max[axis], first[axis])))
    }

    /// The position in subpixels, not yet snapped, and the linear values of a vertex.
    ///
    /// A vertex that clipping has left alone gets the same bits here as in a triangle that needs no clipping.
    #[inline(always)]
    pub(super) fn project(&self, vertex: &ClipVertex) -> ([f32; 2], [f32; 4]) {
        let [x, y, z, w] = vertex.position.map(|value| value as f32);
        let mut depth = z / w;
        if let Some(near) = self.near {
            depth = depth.clamp(near, 1.0);
        }
        let map = |axis: usize, value: f32| value * self.scale[axis] + self.offset[axis];
        let [second, third] = vertex.weights.map(|weight| weight as f32 / w);
        ([map(0, x / w), map(1, y / w)], [second, third, 1.0 / w, map(2, depth)])
    }

    /// Whether a vertex is inside both the view volume and the guard band.
    #[inline(always)]
    pub(super) fn plainly_contains(&self, vertex: &ClipVertex) -> bool {
        let [x, y, z, w] = vertex.position.map(|value| value as f32);
        let in_band = |axis: usize| {
            let reach = self.scale[axis].abs();
            self.offset[axis] - reach >= GUARD_BAND[0] as f32 && self.offset[axis] + reach <= GUARD_BAND[1] as f32
        };
        let in_depth = self.near.is_none_or(|near| z >= near * w && z <= w);
        w > 0.0 && x.abs() <= w && y.abs() <= w && in_depth && in_band(0) && in_band(1)
    }

    #[inline(always)]
    pub(super) fn corner(&self, vertex: &ClipVertex) -> Corner {
        let (position, values) = self.project(vertex);
        Corner { position: [snap(position[0]), snap(position[1])], values }
    }
}

/// The nearest subpixel, ties to even, in a range a little wider than the guard band. NaN gives its start.
#[inline(always)]
pub(super) fn snap(subpixels: impl Into<f64>) -> i32 {
    const SLACK: i32 = 512 * PIXEL;
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let limited = subpixels.into().max((GUARD_BAND[0] - SLACK).into()).min((GUARD_BAND[1] + SLACK).into());
    // From 2^52 on the last bit of a double is worth one, so the sum is rounded, and its low bits are the integer.
    (limited + ROUNDER).to_bits() as i32
}
