//! Bins polygons that are rasterised conservatively.
//!
//! A clipped polygon stays whole. Its triangles would each cover the pixels along the edges between them, and none
//! would cover those fully.

use smallvec::SmallVec;
use swrast_state::fragment::Linear;
use swrast_state::raster::{ConservativeMode, FrontFace, MAX_EXTRA_OVERESTIMATION, RasterState, SUBPIXEL_BITS};

use super::{Binner, Corner, Entry, Form, Original, PreciseCorner, Projected, doubled_area};
use crate::bounds::Bounds;
use crate::plan::PIXEL;

type Hull = SmallVec<[[i32; 2]; 16]>;

/// How far the centre of a pixel may lie outside a polygon, along both axes at once, in half subpixels.
#[derive(Clone, Copy)]
pub(crate) struct Reaches {
    /// For the pixel to be drawn.
    pub(crate) drawn: i32,
    /// For it to be fully covered. This is negative.
    pub(crate) full: i32,
}

impl Reaches {
    pub(crate) fn new(raster: &RasterState) -> Self {
        // Half a pixel, and the half subpixel by which snapping may have moved an edge.
        let side = PIXEL + 1;
        let extra = (raster.extra_overestimation.clamp(0.0, MAX_EXTRA_OVERESTIMATION) * PIXEL as f32).ceil() as i32;
        let drawn = if raster.conservative == ConservativeMode::Overestimate { side + 2 * extra } else { -side };
        Self { drawn, full: -side }
    }
}

/// The convex hull of some points, clockwise on the screen (Andrew's monotone chain). Snapping can dent a polygon, and
/// a short edge that it has turned would cut off much of the rest.
fn convex_hull(mut points: Hull) -> Hull {
    points.sort_unstable();
    let mut hull = Hull::new();
    for _ in 0..2 {
        let start = hull.len();
        for &point in &points {
            while hull.len() >= start + 2 && doubled_area([hull[hull.len() - 2], hull[hull.len() - 1], point]) <= 0 {
                hull.pop();
            }
            hull.push(point);
        }
        // The last point of either half is the first of the other.
        hull.pop();
        points.reverse();
    }
    hull
}

impl Binner<'_> {
    /// Adds a polygon whose snapped `corners` have twice the signed `area`. `exact` has the same corners, or none.
    pub(super) fn add_hull(&mut self, original: &Original, corners: &[Corner], exact: &[PreciseCorner], area: i64) {
        let raster = self.plan.render.raster;
        let hull = convex_hull(corners.iter().map(|corner| corner.position).collect());
        let reach = Reaches::new(raster).drawn;
        // The first pixel whose centre is at or after a position in half subpixels.
        let pixel = |position: i32| (position + PIXEL - 1) >> (SUBPIXEL_BITS + 1);
        let along = |axis: usize| hull.iter().map(move |point| 2 * point[axis]);
        let min = [0, 1].map(|axis| pixel(along(axis).min().unwrap_or(0) - reach));
        let max = [0, 1].map(|axis| pixel(along(axis).max().unwrap_or(0) + reach + 1));
        let bounds = Bounds::new(min, max).intersection(self.transform.viewport_scissor);
        if bounds.is_empty() {
            return;
        }

        // The largest part gives the most accurate planes.
        let part = |index: usize| [0, index, index + 1];
        let size = |&index: &usize| doubled_area(part(index).map(|corner| corners[corner].position)) * area.signum();
        let (planes, precise) = match (1..corners.len() - 1).max_by_key(size).filter(|_| area != 0).map(part) {
            Some(part) => {
                (part.map(|corner| corners[corner]), (!exact.is_empty()).then(|| part.map(|corner| exact[corner])))
            }
            None => (level_planes(corners[0], raster.front_face), None),
        };
        let first = self.output.projected.len() as u32;
        self.output.projected.extend(hull.iter().map(|&position| Projected { position, ..Projected::default() }));
        self.output.hulls.resize(self.output.shapes.len(), 0..0);
        self.output.hulls.push(first..first + hull.len() as u32);
        self.push_shape(Entry { form: Form::Hull, bounds, ..original.entry }, planes, precise);
    }
}

/// The shape of a polygon with no area. It faces away, and has the values of its provoking vertex everywhere.
fn level_planes(mut first: Corner, front_face: FrontFace) -> [Corner; 3] {
    (first.values[Linear::Second as usize], first.values[Linear::Third as usize]) = (0.0, 0.0);
    let down = if front_face == FrontFace::Clockwise { -PIXEL } else { PIXEL };
    [[0, 0], [PIXEL, 0], [0, down]]
        .map(|[x, y]| Corner { position: [first.position[0] + x, first.position[1] + y], ..first })
}
