//! Turns points into squares.

use swrast_simd::{dispatch, each};
use swrast_state::fragment::Linear;
use swrast_state::raster::MAX_POINT_SIZE;

use super::clip::ClipVertex;
use super::transform::snap;
use super::{Binner, Corner, Distance, Form, Original, PreciseCorner, Stream};
use crate::plan::PIXEL;

dispatch! {
    /// Bins the points of a stream.
    pub(super) fn add<S>(binner: &mut Binner, primitives: Stream) {
        for index in 0..primitives.count {
            binner.add_point(primitives, index);
        }
    }
}

impl Binner<'_> {
    /// Draws one point of the stream. The sides of the view volume do not clip it.
    #[inline(always)]
    fn add_point(&mut self, primitives: Stream, index: usize) {
        let Some(original) = self.select(primitives, index, [primitives.corners[0][index]; 3]) else { return };
        let [x, y, z, w] = original.records[0].position();
        let clip = primitives.layout.clip;
        let in_depth = self.transform.near.is_none_or(|near| z >= near * w && z <= w);
        let in_planes = (0..clip.count).all(|plane| original.records[0].distance(Distance::Clip, plane) >= 0.0);
        if !(w > 0.0 && in_depth && in_planes && x.is_finite() && y.is_finite()) {
            return;
        }
        // All three vertices are the same, so their weights are free to be `PointCoord`.
        let mut corners = [self.transform.corner(&ClipVertex::of(&original, 0)); 3];
        let inverse_w = corners[0].values[Linear::InverseW as usize];
        corners[1].values[Linear::Second as usize] = inverse_w;
        corners[2].values[Linear::Third as usize] = inverse_w;
        let size = self.point_size(&original, [0.0; 2]);
        self.add_square(&original, corners, None, size, Form::Parallelogram);
    }

    /// The point size in pixels where the second and third vertex have these weights.
    #[inline(always)]
    pub(super) fn point_size(&self, original: &Original, weights: [f64; 2]) -> f32 {
        if self.plan.layout.point_size == 0 {
            return 1.0;
        }
        let [first, second, third] =
            each!(corner in 3 => original.records[corner].point_size().unwrap_or(1.0).clamp(1.0, MAX_POINT_SIZE));
        // The last step turns NaN into the least size.
        (first + (second - first) * weights[0] as f32 + (third - first) * weights[1] as f32).max(1.0)
    }

    /// Spreads three corners from the centre of a square to its top left, top right and bottom left.
    #[inline(always)]
    pub(super) fn add_square(
        &mut self,
        original: &Original,
        mut corners: [Corner; 3],
        precise: Option<&PreciseCorner>,
        size: f32,
        form: Form,
    ) {
        let half = snap(size * (PIXEL / 2) as f32);
        for (corner, [x, y]) in corners.iter_mut().zip([[-half, -half], [half, -half], [-half, half]]) {
            corner.position = [corner.position[0] + x, corner.position[1] + y];
        }
        self.add_shape(original, corners, precise.map(|&center| [center; 3]), form, self.transform.scissor);
    }
}
