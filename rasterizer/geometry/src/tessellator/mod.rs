//! The fixed-function tessellator.
//!
//! Points on an outer edge depend only on that edge's level, and the triangles along it only on that level and the inner
//! ones, as the invariance rules demand.

mod edge;
#[cfg(test)]
mod tests;

use edge::{Edge, ONE};
use swrast_simd::LANES;
use swrast_stages::pre_raster::{Domain, Spacing, TessellationModes, VertexOrder};
use swrast_state::pre_raster::TessellationLevels;
use swrast_state::vertex::{DomainOrigin, MAX_TESSELLATION_LEVEL};

use crate::capacity_bytes;

/// The patterns that are kept, since neighbouring patches tend to have the same levels.
const KEPT_PATTERNS: usize = 8;

/// All that a pattern depends on.
#[derive(Clone, Copy, PartialEq)]
struct Recipe {
    domain: Domain,
    outer: [Edge; 4],
    inner: [Edge; 2],
    points_only: bool,
    /// Whether triangles have a negative area in (u, v).
    reversed: bool,
}

/// The points and primitives of one tessellated patch.
#[derive(Default)]
pub(crate) struct Pattern {
    recipe: Option<Recipe>,
    /// The three components of each point, padded to a whole batch.
    pub(crate) coordinates: [Vec<f32>; 3],
    /// How many points there are.
    pub(crate) points: u32,
    /// The point numbers of each primitive's corners.
    pub(crate) corners: Vec<u32>,
}

/// Counts that a patch's pattern does not exceed.
#[derive(Clone, Copy, Default)]
pub(crate) struct PatchSize {
    pub(crate) points: u32,
    pub(crate) primitives: u32,
}

impl PatchSize {
    /// It is much quicker than making the pattern.
    pub(crate) fn new(modes: TessellationModes, levels: &TessellationLevels) -> Self {
        // Spacing rounds a level up by less than two, and an inner level of one may become three segments.
        let segments = |level: f32| (level as u32).clamp(1, MAX_TESSELLATION_LEVEL - 2) + 2;
        let (outer, [across, up]) = (levels.outer.map(segments), levels.inner.map(segments));
        let (edges, border, inside) = match modes.domain.unwrap_or(Domain::Triangles) {
            Domain::Triangles => (3, outer[..3].iter().sum(), (across - 1) * (across - 1)),
            Domain::Quads => (4, outer.iter().sum(), (across - 1) * (up - 1)),
            Domain::Isolines => (2, outer[0] * (outer[1] + 1), 0),
        };
        if !levels.outer[..edges].iter().all(|&level| level > 0.0) {
            return Self::default();
        }
        // By Euler's formula, a triangulation has two triangles for each point inside and under one for each other.
        Self { points: border + inside, primitives: border + if modes.point_mode { inside } else { 2 * inside } }
    }
}

/// Makes patterns, and remembers the latest.
#[derive(Default)]
pub(crate) struct Tessellator {
    patterns: [Pattern; KEPT_PATTERNS],
    oldest: usize,
}

impl Tessellator {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        let bytes = |pattern: &Pattern| 3 * capacity_bytes(&pattern.coordinates[0]) + capacity_bytes(&pattern.corners);
        self.patterns.iter().map(bytes).sum()
    }

    /// The pattern for some levels, or `None` if they discard the patch.
    pub(crate) fn tessellate(
        &mut self,
        modes: TessellationModes,
        origin: DomainOrigin,
        levels: &TessellationLevels,
    ) -> Option<&Pattern> {
        let recipe = Recipe::new(modes, origin, levels)?;
        let slot = self.patterns.iter().position(|pattern| pattern.recipe == Some(recipe)).unwrap_or_else(|| {
            self.oldest = (self.oldest + 1) % KEPT_PATTERNS;
            self.patterns[self.oldest].make(recipe);
            self.oldest
        });
        Some(&self.patterns[slot])
    }
}

impl Recipe {
    fn new(modes: TessellationModes, origin: DomainOrigin, levels: &TessellationLevels) -> Option<Self> {
        let (domain, spacing) = (modes.domain.unwrap_or(Domain::Triangles), modes.spacing.unwrap_or(Spacing::Equal));
        let (outer_count, inner_count) = match domain {
            Domain::Triangles => (3, 1),
            Domain::Quads => (4, 2),
            Domain::Isolines => (2, 0),
        };
        if !levels.outer[..outer_count].iter().all(|&level| level > 0.0) {
            return None;
        }
        let (mut outer, mut inner) = ([Edge::default(); 4], [Edge::default(); 2]);
        outer.iter_mut().zip(&levels.outer[..outer_count]).for_each(|(edge, &level)| *edge = Edge::new(level, spacing));
        inner.iter_mut().zip(&levels.inner[..inner_count]).for_each(|(edge, &level)| *edge = Edge::new(level, spacing));
        if domain == Domain::Isolines {
            outer[0] = Edge::new(levels.outer[0], Spacing::Equal);
        } else if outer.iter().chain(&inner).any(|edge| edge.segments > 1) {
            inner = inner.map(|edge| edge.subdivided(spacing));
        }
        let reversed = (modes.vertex_order == Some(VertexOrder::Clockwise)) == (origin == DomainOrigin::LowerLeft);
        Some(Self { domain, outer, inner, points_only: modes.point_mode, reversed })
    }
}

/// A closed run of consecutively numbered points, anticlockwise in (u, v).
#[derive(Clone, Copy)]
struct Ring {
    first: u32,
    length: u32,
}

impl Ring {
    fn point(self, step: u32) -> u32 {
        self.first + if step >= self.length { step - self.length } else { step }
    }
}

impl Pattern {
    fn make(&mut self, recipe: Recipe) {
        self.recipe = Some(recipe);
        self.coordinates.iter_mut().for_each(Vec::clear);
        self.corners.clear();
        self.points = 0;
        match recipe.domain {
            Domain::Triangles => self.triangle(recipe.outer, recipe.inner[0]),
            Domain::Quads => self.quad(recipe.outer, recipe.inner),
            Domain::Isolines => self.isolines(recipe.outer[0], recipe.outer[1]),
        }
        if recipe.points_only {
            self.corners.clear();
            self.corners.extend(0..self.points);
        } else if recipe.reversed && recipe.domain != Domain::Isolines {
            self.corners.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        // Padding lanes repeat the last point. A shader might fault or hang at a point that the patch does not have.
        for list in &mut self.coordinates {
            list.extend([list[list.len() - 1]; LANES - 1]);
        }
    }

    fn point(&mut self, position: [u32; 3]) {
        for (list, component) in self.coordinates.iter_mut().zip(position) {
            list.push(component as f32 / ONE as f32);
        }
        self.points += 1;
    }

    /// Fills the band between a side of `outer_segments` and the parallel side of `inner_segments` inside it. Both are
    /// given as functions from a step along the side to a point, with the interior on the left.
    fn stitch(
        &mut self,
        outer: impl Fn(u32) -> u32,
        outer_segments: u32,
        inner: impl Fn(u32) -> u32,
        inner_segments: u32,
    ) {
        let (mut i, mut j) = (0, 0);
        while i < outer_segments || j < inner_segments {
            // Takes the segment whose middle comes first. The inner side lacks one segment at each end.
            let outer_first = (2 * i + 1) * (inner_segments + 2) < (2 * j + 3) * outer_segments;
            if j == inner_segments || (i < outer_segments && outer_first) {
                self.corners.extend([outer(i), outer(i + 1), inner(j)]);
                i += 1;
            } else {
                self.corners.extend([outer(i), inner(j + 1), inner(j)]);
                j += 1;
            }
        }
    }

    fn isolines(&mut self, lines: Edge, along: Edge) {
        for line in 0..lines.segments {
            let first = self.points;
            (0..=along.segments).for_each(|point| self.point([along.at(point), lines.at(line), 0]));
            self.corners.extend((first..first + along.segments).flat_map(|point| [point, point + 1]));
        }
    }

    fn quad(&mut self, [left, bottom, right, top]: [Edge; 4], [across, up]: [Edge; 2]) {
        (0..bottom.segments).for_each(|point| self.point([bottom.at(point), 0, 0]));
        (0..right.segments).for_each(|point| self.point([ONE, right.at(point), 0]));
        (0..top.segments).for_each(|point| self.point([ONE - top.at(point), ONE, 0]));
        (0..left.segments).for_each(|point| self.point([0, ONE - left.at(point), 0]));
        if across.segments == 1 {
            return self.corners.extend([0, 1, 3, 1, 2, 3]);
        }
        let ring = Ring { first: 0, length: self.points };
        for v in (1..up.segments).map(|row| up.at(row)) {
            (1..across.segments).for_each(|column| self.point([across.at(column), v, 0]));
        }
        let (width, height) = (across.segments - 2, up.segments - 2);
        let grid = |column: u32, row: u32| ring.length + row * (width + 1) + column;
        let mut start = 0;
        for (side, edge) in [bottom, right, top, left].into_iter().enumerate() {
            let inner = |step| match side {
                0 => grid(step, 0),
                1 => grid(width, step),
                2 => grid(width - step, height),
                _ => grid(0, height - step),
            };
            self.stitch(|step| ring.point(start + step), edge.segments, inner, [width, height][side % 2]);
            start += edge.segments;
        }
        for row in 0..height {
            for column in 0..width {
                let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(x, y)| grid(column + x, row + y));
                // Diagonals point to the centre, so that the triangles form concentric rings as on other devices.
                let rising = (2 * column + 1).cmp(&width) == (2 * row + 1).cmp(&height) && 2 * column + 1 != width;
                self.corners.extend(if rising { [a, b, c, a, c, d] } else { [a, b, d, b, c, d] });
            }
        }
    }

    fn triangle(&mut self, outer: [Edge; 4], inner: Edge) {
        // The sides run from w = 1 to u = 1, on to v = 1 and back.
        let on_side = |side: usize, [from, to, opposite]: [u32; 3]| match side {
            0 => [to, opposite, from],
            1 => [from, to, opposite],
            _ => [opposite, from, to],
        };
        let edges = [outer[1], outer[2], outer[0]];
        for (side, edge) in edges.into_iter().enumerate() {
            (0..edge.segments).for_each(|point| self.point(on_side(side, [ONE - edge.at(point), edge.at(point), 0])));
        }
        let mut ring = Ring { first: 0, length: self.points };
        let mut sides = edges.map(|edge| edge.segments);
        for depth in 1..=inner.segments / 2 {
            let (first, segments) = (self.points, inner.segments - 2 * depth);
            // The perpendiculars through the points at t of two sides meet at 2t/3 from both.
            let third = (inner.at(depth) + 1) / 3;
            for side in 0..3 {
                for step in 0..segments {
                    let to = if step == 0 { 2 * third } else { inner.at(depth + step) - third };
                    self.point(on_side(side, [ONE - to - 2 * third, to, 2 * third]));
                }
            }
            if segments == 0 {
                self.point([ONE - 4 * third, 2 * third, 2 * third]);
            }
            let next = Ring { first, length: self.points - first };
            let mut start = 0;
            for (side, length) in (0..).zip(sides) {
                self.stitch(
                    |step| ring.point(start + step),
                    length,
                    |step| next.point(side * segments + step),
                    segments,
                );
                start += length;
            }
            (ring, sides) = (next, [segments; 3]);
        }
        if inner.segments % 2 == 1 {
            self.corners.extend([0, 1, 2].map(|step| ring.point(step)));
        }
    }
}
