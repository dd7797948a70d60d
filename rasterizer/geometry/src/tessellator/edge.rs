//! Tessellator spacing: where a level divides an edge.

use swrast_stages::pre_raster::Spacing;
use swrast_state::vertex::MAX_TESSELLATION_LEVEL;

/// The length of an edge. Coordinates are whole multiples of its inverse, so `1 - x` is exact in an `f32`.
pub(super) const ONE: u32 = 1 << 23;
/// The shortest segment. It keeps the points of an edge distinct.
const SHORTEST: u32 = 1 << 7;

/// An edge divided by one level.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Edge {
    /// How many segments it has.
    pub(super) segments: u32,
    /// The length of an ordinary segment, as a share of the edge.
    length: f64,
}

impl Edge {
    /// Clamps and rounds a level. NaN counts as the lowest level.
    pub(super) fn new(level: f32, spacing: Spacing) -> Self {
        let highest = MAX_TESSELLATION_LEVEL as f32;
        // On ARM64, `max` would pass a signalling NaN on.
        let clamp = |low: f32, high: f32| if level.is_nan() { low } else { level.clamp(low, high) };
        let level = match spacing {
            Spacing::Equal => clamp(1.0, highest).ceil(),
            Spacing::FractionalEven => clamp(2.0, highest),
            Spacing::FractionalOdd => clamp(1.0, highest - 1.0),
        };
        let whole = level.ceil() as u32;
        let segments = match spacing {
            Spacing::Equal => whole,
            Spacing::FractionalEven => whole.next_multiple_of(2),
            Spacing::FractionalOdd => whole | 1,
        };
        // Between two whole levels, the length moves evenly from that of the lower one to that of the higher one.
        let (higher, lower) = (f64::from(segments), f64::from(segments.max(3) - 2));
        let length = 1.0 / higher + (1.0 / lower - 1.0 / higher) * (higher - f64::from(level)) / 2.0;
        Self { segments, length }
    }

    /// An inner level of one counts as slightly more when any other level is above one.
    pub(super) fn subdivided(self, spacing: Spacing) -> Self {
        match (self.segments, spacing) {
            // The middle segment is the whole edge, so the inner points lie on the outer edges. Otherwise the outer levels
            // would decide whether the patch has an interior triangle.
            (1, Spacing::FractionalOdd) => Self { segments: 3, length: 1.0 },
            (1, _) => Self::new(1f32.next_up(), spacing),
            _ => self,
        }
    }

    /// The point at which the first of the two short segments of fractional spacing starts.
    ///
    /// Vulkan leaves the place open. This is Direct3D's, which GPUs use and programs are drawn for: as the level rises,
    /// every second segment is split in turn, so that new points spread along the edge.
    fn short_segment(self) -> u32 {
        match (self.segments / 2).saturating_sub(1) {
            0 => 0,
            ordinary => 2 * (ordinary - (1 << ordinary.ilog2())) + 1,
        }
    }

    /// The position of a point, from 0 to [`ONE`]. The second half mirrors the first exactly.
    pub(super) fn at(self, point: u32) -> u32 {
        let whole_segments = |count: f64| (count * self.length * f64::from(ONE)).round() as u32;
        match 2 * point {
            0 => 0,
            twice if twice > self.segments => ONE - self.at(self.segments - point),
            twice if twice == self.segments => ONE / 2,
            _ if self.length == 1.0 => 0,
            _ if point <= self.short_segment() => whole_segments(point.into()).min(ONE / 2 - SHORTEST),
            twice => {
                let from_middle = whole_segments(f64::from(self.segments - twice) / 2.0);
                (ONE / 2 - from_middle).max(self.at(self.short_segment()) + SHORTEST)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_and_a_signalling_nan_are_the_lowest_level() {
        for bits in [0x7fc0_0000, 0x7f80_0001, 0xff80_0001] {
            let segments = |spacing| Edge::new(std::hint::black_box(f32::from_bits(bits)), spacing).segments;
            assert_eq!([Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd].map(segments), [1, 2, 1]);
        }
    }
}
