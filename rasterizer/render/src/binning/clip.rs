//! Clips polygons and lines, and draws polygons in each polygon mode.
//!
//! A polygon is cut by one plane after another (Sutherland and Hodgman). No attribute is clipped: a new vertex keeps
//! only its position and its weights in the original primitive, whose records the fragment routine goes on using.
//!
//! Polygons are cut at the guard band and not at the sides of the view volume, where the scissor does the same for less.

use smallvec::SmallVec;
use swrast_state::fragment::Linear;
use swrast_state::raster::{ConservativeMode, FrontFace, MAX_DISTANCES, PolygonMode};

use super::precise::{self, PreciseCorner};
use super::transform::GUARD_BAND;
use super::triangles::drawn_windings;
use super::{Binner, Corner, Distance, Form, Original, Stream, doubled_area};
use crate::tile::{depth_bias, gradients};

/// The smallest w that is drawn, which keeps its reciprocal finite.
const SMALLEST_W: f64 = 1e-30;

/// A point of a primitive. Double precision keeps new vertices accurate when the old ones are far away.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClipVertex {
    pub(super) position: [f64; 4],
    /// The weights of the primitive's second and third vertex.
    pub(super) weights: [f64; 2],
}

/// A half space: the weighted sum of a vertex's position, its weights and 1 must not be negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Plane {
    position: [f64; 4],
    weights: [f64; 2],
    constant: f64,
}

type Planes = SmallVec<[Plane; 7 + MAX_DISTANCES]>;
type Polygon = SmallVec<[ClipVertex; 12]>;

impl ClipVertex {
    /// A vertex of a primitive.
    #[inline(always)]
    pub(super) fn of(original: &Original, corner: usize) -> Self {
        let position = original.records[corner].position().map(f64::from);
        Self { position, weights: [1, 2].map(|index| f64::from(u8::from(corner == index))) }
    }

    #[inline(always)]
    pub(super) fn is_finite(&self) -> bool {
        self.position.iter().all(|value| value.is_finite())
    }
}

impl Plane {
    pub(super) fn distance(&self, vertex: &ClipVertex) -> f64 {
        let terms = self.position.iter().zip(vertex.position).chain(self.weights.iter().zip(vertex.weights));
        terms.fold(self.constant, |sum, (factor, value)| sum + factor * value)
    }

    /// Where an edge leaves the half space. Starting from the inside gives neighbours the same point.
    pub(super) fn crossing(&self, inside: &ClipVertex, outside: &ClipVertex) -> ClipVertex {
        let (near, far) = (self.distance(inside), self.distance(outside));
        let mix = |from: f64, to: f64| (to * near - from * far) / (near - far);
        ClipVertex {
            position: [0, 1, 2, 3].map(|index| mix(inside.position[index], outside.position[index])),
            weights: [0, 1].map(|index| mix(inside.weights[index], outside.weights[index])),
        }
    }

    /// The part of a convex polygon that is inside.
    fn clip(&self, polygon: &Polygon) -> Polygon {
        let mut kept = Polygon::new();
        for (index, from) in polygon.iter().enumerate() {
            let to = &polygon[(index + 1) % polygon.len()];
            let (from_distance, to_distance) = (self.distance(from), self.distance(to));
            if from_distance >= 0.0 {
                kept.push(*from);
            }
            // A vertex right on the plane is its own crossing, and must not be added twice.
            if from_distance > 0.0 && to_distance < 0.0 {
                kept.push(self.crossing(from, to));
            } else if from_distance < 0.0 && to_distance > 0.0 {
                kept.push(self.crossing(to, from));
            }
        }
        kept
    }
}

impl Binner<'_> {
    /// The planes that bound a primitive. Its sides are those of the guard band, or of the view volume if `tight`.
    pub(super) fn planes(&self, original: &Original, tight: bool) -> Planes {
        let mut planes = Planes::new();
        // The two planes of low * w <= coordinate <= high * w.
        let mut add_range = |axis: usize, low: f64, high: f64| {
            for (sign, limit) in [(1.0, low), (-1.0, high)] {
                let mut position = [0.0, 0.0, 0.0, -sign * limit];
                position[axis] = sign;
                planes.push(Plane { position, ..Plane::default() });
            }
        };
        if let Some(near) = self.transform.near {
            add_range(2, near.into(), 1.0);
        }
        for axis in 0..2 {
            let (scale, offset) = (f64::from(self.transform.scale[axis]), f64::from(self.transform.offset[axis]));
            // The guard band in normalised device coordinates. A viewport of negative height swaps its sides.
            let [start, end] = GUARD_BAND.map(|side| (f64::from(side) - offset) / scale);
            let reach = if tight { 1.0 } else { f64::from(f32::MAX) };
            add_range(axis, start.min(end).max(-reach), start.max(end).min(reach));
        }
        planes.push(Plane { position: [0.0, 0.0, 0.0, 1.0], constant: -SMALLEST_W, ..Plane::default() });
        // A clip distance is linear in the weights of the original vertices, so new vertices need none of their own.
        for plane in 0..self.plan.layout.clip.count {
            let [first, second, third] =
                original.records.map(|record| f64::from(record.distance(Distance::Clip, plane)));
            planes.push(Plane { weights: [second - first, third - first], constant: first, ..Plane::default() });
        }
        planes
    }

    /// Clips one triangle of the stream and draws it in the polygon mode.
    #[inline(never)]
    pub(super) fn add_polygon(&mut self, primitives: Stream, index: usize) {
        let Some(original) = self.select(primitives, index, primitives.corners.map(|corners| corners[index])) else {
            return;
        };
        let mut polygon: Polygon = (0..3).map(|corner| ClipVertex::of(&original, corner)).collect();
        if !polygon.iter().all(ClipVertex::is_finite) {
            return;
        }
        let mut clipped = false;
        for plane in self.planes(&original, false) {
            if !polygon.iter().all(|vertex| plane.distance(vertex) >= 0.0) {
                (polygon, clipped) = (plane.clip(&polygon), true);
            }
        }
        if polygon.len() < 3 {
            return;
        }

        // Facing comes from the area of the whole snapped polygon, so that all its parts agree on it.
        let mut corners: SmallVec<[Corner; 12]> = polygon.iter().map(|vertex| self.transform.corner(vertex)).collect();
        let fan: SmallVec<[[Corner; 3]; 10]> =
            corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]).collect();
        let area = |part: &[Corner; 3]| doubled_area(part.map(|corner| corner.position));
        let total: i64 = fan.iter().map(area).sum();
        let raster = self.plan.render.raster;
        // A polygon with no area faces away.
        let front = if raster.front_face == FrontFace::Clockwise { total > 0 } else { total < 0 };
        let clockwise = front == (raster.front_face == FrontFace::Clockwise);
        if !drawn_windings(raster)[usize::from(clockwise)] {
            return;
        }
        // What is left of a clipped triangle says nothing about how large the whole is.
        let mut exact = SmallVec::<[PreciseCorner; 12]>::new();
        if clipped || precise::triangle_needs_it(&fan[0], total) {
            let pairs = polygon.iter().zip(&corners);
            exact.extend(pairs.map(|(vertex, corner)| PreciseCorner::new(&self.transform, vertex, corner)));
        }
        let is_precise = !exact.is_empty();
        let scissor = self.transform.viewport_scissor;
        if raster.polygon_mode == PolygonMode::Fill {
            if raster.conservative != ConservativeMode::Disabled {
                return self.add_hull(&original, &corners, &exact, total);
            }
            // Snapping can turn a sliver over.
            for (index, part) in fan.iter().enumerate().filter(|(_, part)| area(part).signum() == total.signum()) {
                let precise = is_precise.then(|| [exact[0], exact[index + 1], exact[index + 2]]);
                self.add_shape(&original, *part, precise, Form::Part, scissor);
            }
            return;
        }

        // Edges and points take the depth bias of their polygon, which tiles never see. The largest part gives the
        // most accurate slope.
        if let (Some(bias), Some(format)) = (&raster.depth_bias, self.framebuffer.depth_format) {
            let largest = fan.iter().max_by_key(|part| area(part).abs()).expect("a polygon has a triangle");
            let gradients = if total == 0 { [[0.0; 4]; 2] } else { gradients(largest, area(largest)) };
            let offset = depth_bias(bias, format, largest.map(Corner::depth), gradients);
            corners.iter_mut().for_each(|corner| corner.values[Linear::Depth as usize] += offset);
            exact.iter_mut().for_each(|corner| corner.values[Linear::Depth as usize] += f64::from(offset));
        }
        let form = if front { Form::Parallelogram } else { Form::BackParallelogram };
        self.stipple = 0;
        for (index, corner) in corners.iter().enumerate() {
            if raster.polygon_mode == PolygonMode::Line {
                let next = (index + 1) % corners.len();
                let precise = is_precise.then(|| [exact[index], exact[next]]);
                self.add_segment(&original, [*corner, corners[next]], precise.as_ref(), form);
            } else {
                let size = self.point_size(&original, polygon[index].weights);
                self.add_square(&original, [*corner; 3], exact.get(index), size, form);
            }
        }
    }
}
