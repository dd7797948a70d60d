//! Turns lines into parallelograms, one for each dash.
//!
//! Every line mode is a [`Ribbon`], so tiles need no line algorithm. A Bresenham line becomes the parallelogram that
//! covers the pixel centres of its columns or rows, with its ends where the diamond-exit rule puts them.

use std::ops::Range;

use swrast_simd::{dispatch, each};
use swrast_state::raster::{LineMode, LineStipple, MAX_LINE_WIDTH};

use super::clip::ClipVertex;
use super::precise::{self, PreciseCorner};
use super::transform::snap;
use super::{Binner, Corner, Form, Original, Stream};
use crate::plan::PIXEL;

/// A point or direction in pixels.
type Vector = [f64; 2];

/// How a segment is laid out: a run of stipple steps along it, and a width across it.
struct Ribbon {
    /// The middle of the start of the first step.
    start: Vector,
    /// From one step to the next.
    step: Vector,
    /// The length in steps. The last step may be a short one.
    length: f64,
    /// How far each dash reaches past its ends, in steps.
    overhang: f64,
    /// From one long side to the other.
    across: Vector,
    /// The gradient of the interpolation parameter, which runs from 0 to 1 along the segment.
    gradient: Vector,
}

dispatch! {
    /// Bins the lines of a stream.
    pub(super) fn add<S>(binner: &mut Binner, primitives: Stream) {
        for index in 0..primitives.count {
            binner.add_line(primitives, index);
        }
    }
}

impl Binner<'_> {
    /// Clips and draws one line of the stream.
    #[inline(always)]
    fn add_line(&mut self, primitives: Stream, index: usize) {
        // The counter starts again with each segment of a list, and with each strip ("Line Stipple").
        if !primitives.continues[index] {
            self.stipple = 0;
        }
        let [start, end, provoking] = each!(corner in 3 => primitives.corners[corner][index]);
        // An entry lists the provoking vertex first, but the segment must still run from its start to its end.
        let reversed = provoking != start;
        let corners = if reversed { [end, start, end] } else { [start, end, start] };
        let Some(original) = self.select(primitives, index, corners) else { return };
        let mut ends = each!(end in 2 => ClipVertex::of(&original, end ^ usize::from(reversed)));
        if !ends.iter().all(ClipVertex::is_finite) {
            return;
        }
        let within_sides = self.transform.plainly_contains(&ends[0]) & self.transform.plainly_contains(&ends[1]);
        let mut clipped = false;
        if primitives.layout.clip.count != 0 || !within_sides {
            for plane in self.planes(&original, true) {
                match ends.map(|end| plane.distance(&end) >= 0.0) {
                    [true, true] => continue,
                    [true, false] => ends[1] = plane.crossing(&ends[0], &ends[1]),
                    [false, true] => ends[0] = plane.crossing(&ends[1], &ends[0]),
                    [false, false] => return,
                }
                clipped = true;
            }
        }
        let corners = each!(end in 2 => self.transform.corner(&ends[end]));
        if clipped || precise::line_needs_it(&corners) {
            self.add_precise_line(&original, ends, corners);
        } else {
            self.add_segment(&original, corners, None, Form::Parallelogram);
        }
    }

    #[inline(never)]
    fn add_precise_line(&mut self, original: &Original, ends: [ClipVertex; 2], corners: [Corner; 2]) {
        let precise = [0, 1].map(|end| PreciseCorner::new(&self.transform, &ends[end], &corners[end]));
        self.add_segment(original, corners, Some(&precise), Form::Parallelogram);
    }

    /// Draws a clipped segment.
    #[inline(always)]
    pub(super) fn add_segment(
        &mut self,
        original: &Original,
        ends: [Corner; 2],
        precise: Option<&[PreciseCorner; 2]>,
        form: Form,
    ) {
        if ends[0].position == ends[1].position {
            return;
        }
        let raster = self.plan.render.raster;
        let width = f64::from(raster.line_width.clamp(1.0, MAX_LINE_WIDTH));
        let [from, to] = each!(end in 2 => each!(axis in 2 => f64::from(ends[end].position[axis]) / f64::from(PIXEL)));
        let ribbon = match raster.line_mode {
            LineMode::Rectangular => Ribbon::rectangular(from, to, width, 0.0),
            LineMode::RectangularSmooth => Ribbon::rectangular(from, to, width, 0.5),
            LineMode::Bresenham => Ribbon::bresenham(from, to, (width + 0.5).floor()),
        };
        let steps = ribbon.length.ceil() as u32;
        let counter = self.stipple;
        if let Some(stipple) = raster.line_stipple {
            self.stipple = (counter + steps) % (stipple.factor.max(1) * u16::BITS);
        }
        let mut dashes = Dashes { stipple: raster.line_stipple, counter, rest: 0..steps };
        while let Some(dash) = dashes.take_next() {
            // The dash's ends, in steps along the ribbon.
            let first = f64::from(dash.start) - ribbon.overhang;
            let last = f64::from(dash.end).min(ribbon.length) + ribbon.overhang;
            let mut parameters = [0.0; 3];
            let corners = each!(corner in 3 => {
                let (along, side) = [(first, -0.5), (last, -0.5), (first, 0.5)][corner];
                let position = each!(axis in 2 => {
                    let pixels = ribbon.start[axis] + along * ribbon.step[axis] + side * ribbon.across[axis];
                    snap(pixels * f64::from(PIXEL))
                });
                // The values at a corner are those of its projection onto the segment, taken after snapping.
                let travelled =
                    |axis: usize| (f64::from(position[axis]) / f64::from(PIXEL) - from[axis]) * ribbon.gradient[axis];
                let t = travelled(0) + travelled(1);
                parameters[corner] = t;
                let mix = |from: f32, to: f32| (f64::from(from) + (f64::from(to) - f64::from(from)) * t) as f32;
                Corner { position, values: each!(index in 4 => mix(ends[0].values[index], ends[1].values[index])) }
            });
            let precise = precise.map(|ends| parameters.map(|t| PreciseCorner::between(ends, t)));
            self.add_shape(original, corners, precise, form, self.transform.viewport_scissor);
        }
    }
}

impl Ribbon {
    /// The rectangle around a segment, grown by `margin` on every side.
    #[inline(always)]
    fn rectangular(from: Vector, to: Vector, width: f64, margin: f64) -> Self {
        let delta = [to[0] - from[0], to[1] - from[1]];
        let length = (delta[0] * delta[0] + delta[1] * delta[1]).sqrt();
        let step = delta.map(|value| value / length);
        let across = [-step[1], step[0]].map(|value| value * (width + 2.0 * margin));
        Self { start: from, step, length, overhang: margin, across, gradient: step.map(|value| value / length) }
    }

    /// Whole columns or rows of `width` pixels, from the first to the last whose diamond the segment leaves.
    #[inline(always)]
    fn bresenham(from: Vector, to: Vector, width: f64) -> Self {
        let delta = [to[0] - from[0], to[1] - from[1]];
        let major = usize::from(delta[1].abs() > delta[0].abs());
        let minor = 1 - major;
        let direction = delta[major].signum();
        // The side of a column at which the line enters the first diamond that it has yet to leave at this point.
        let boundary = |point: Vector| {
            // The spec shifts the line by (ε, ε²) to settle ties, and a wide one by half its extra width ("Bresenham
            // Line Segment Rasterization").
            let mut point = [point[0] - 1e-5, point[1] - 1e-10];
            point[minor] -= (width - 1.0) / 2.0;
            let center = point.map(|value| value.floor() + 0.5);
            let inside = (point[0] - center[0]).abs() + (point[1] - center[1]).abs() < 0.5;
            let passed = !inside && (point[major] - center[major]) * direction > 0.0;
            center[major] + if passed { 0.5 } else { -0.5 } * direction
        };
        let (first, last) = (boundary(from), boundary(to));
        let step = delta.map(|value| value / delta[major].abs());
        let lead = (first - from[major]) * direction;
        let mut across = [0.0; 2];
        across[minor] = width;
        // The copies that make a line wide share the values of their column.
        let mut gradient = [0.0; 2];
        gradient[major] = 1.0 / delta[major];
        if width == 1.0 {
            gradient = delta.map(|value| value / (delta[0] * delta[0] + delta[1] * delta[1]));
        }
        let start = [from[0] + lead * step[0], from[1] + lead * step[1]];
        Self { start, step, length: ((last - first) * direction).max(0.0), overhang: 0.0, across, gradient }
    }
}

/// The runs of steps that a stipple keeps.
struct Dashes {
    stipple: Option<LineStipple>,
    /// The stipple counter at step 0.
    counter: u32,
    /// The steps that have not been looked at.
    rest: Range<u32>,
}

impl Dashes {
    #[inline(always)]
    fn take_next(&mut self) -> Option<Range<u32>> {
        let Range { mut start, mut end } = self.rest;
        if let Some(LineStipple { factor, pattern }) = self.stipple {
            let factor = factor.max(1);
            // The first step from `step` on whose bit is not `bit`.
            let skip = |mut step: u32, bit: u16| {
                while step < end && pattern >> ((self.counter + step) / factor % u16::BITS) & 1 == bit {
                    step = (self.counter + step + 1).next_multiple_of(factor) - self.counter;
                }
                step.min(end)
            };
            start = skip(start, 0);
            end = skip(start, 1);
        }
        self.rest.start = end;
        (start < end).then_some(start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stipple_keeps_the_runs_of_its_set_bits() {
        let mut dashes = Dashes { stipple: Some(LineStipple { factor: 2, pattern: 0b1011 }), counter: 1, rest: 0..34 };
        assert_eq!(std::iter::from_fn(|| dashes.take_next()).collect::<Vec<_>>(), [0..3, 5..7, 31..34]);
    }

    #[test]
    fn a_bresenham_line_between_pixel_centres_has_its_first_pixel_and_not_its_last() {
        let forward = Ribbon::bresenham([2.5, 1.5], [7.5, 3.5], 1.0);
        assert_eq!((forward.start[0], forward.length), (2.0, 5.0));
        let backward = Ribbon::bresenham([7.5, 3.5], [2.5, 1.5], 1.0);
        assert_eq!((backward.start[0], backward.length), (8.0, 5.0));
    }
}
