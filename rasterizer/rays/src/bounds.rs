//! Axis-aligned boxes.

use bytemuck::{Pod, Zeroable};

/// How far a box reaches beyond its contents, as a part of its largest coordinate. Each ray adds the same part of its
/// origin's. At 16 roundings, the sum covers the errors of the box test and of the triangle test together, so no box
/// hides a hit that the triangle test would find.
pub const MARGIN: f32 = 1.0 / (1 << 20) as f32;

/// A box with no NaN in it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Bounds {
    pub min: [f32; 3],
    pub max: [f32; 3],
}

impl Bounds {
    /// What no ray hits.
    pub const EMPTY: Self = Self { min: [f32::INFINITY; 3], max: [f32::NEG_INFINITY; 3] };

    /// A box from any six numbers. It is empty if one is NaN or they are out of order, and otherwise finite.
    pub fn checked(min: [f32; 3], max: [f32; 3]) -> Self {
        let finite = |corner: [f32; 3]| corner.map(|it| it.clamp(f32::MIN, f32::MAX));
        let is_valid = (0..3).all(|axis| min[axis] <= max[axis]);
        if is_valid { Self { min: finite(min), max: finite(max) } } else { Self::EMPTY }
    }

    pub fn of_point(point: [f32; 3]) -> Self {
        Self { min: point, max: point }
    }

    pub fn is_empty(&self) -> bool {
        self.min[0] > self.max[0]
    }

    /// It compares by hand, since `f32::min` may give either of two zeros.
    #[inline]
    pub fn union(mut self, other: Self) -> Self {
        for axis in 0..3 {
            self.min[axis] = if other.min[axis] < self.min[axis] { other.min[axis] } else { self.min[axis] };
            self.max[axis] = if other.max[axis] > self.max[axis] { other.max[axis] } else { self.max[axis] };
        }
        self
    }

    /// The box, grown on all sides by a part of its largest coordinate.
    pub fn padded(self, part: f32) -> Self {
        if self.is_empty() {
            return self;
        }
        let pad = part * self.min.iter().chain(&self.max).fold(0.0, |largest: f32, it| largest.max(it.abs()));
        Self::checked(self.min.map(|it| it - pad), self.max.map(|it| it + pad))
    }
}
