//! Decides whether two drivers drew the same picture.
//!
//! Vulkan leaves filtering precision, level-of-detail estimates and the last bits of arithmetic open, so correct
//! drivers differ slightly nearly everywhere, and greatly at a few edges.

use swrast_client::Picture;

/// The greatest mean difference of a pixel's most different channel, out of 255.
const MEAN_LIMIT: f64 = 2.0;
/// A pixel is an outlier if a channel differs by more than this.
const OUTLIER: u8 = 32;
/// The greatest share of outliers.
const OUTLIER_LIMIT: f64 = 0.002;

/// How far apart two pictures are.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    mean: f64,
    outliers: f64,
}

impl Difference {
    /// Compares two pictures of one size.
    pub fn between(a: &Picture, b: &Picture) -> Self {
        let (mut sum, mut outliers) = (0u64, 0u64);
        for (a, b) in a.pixels.iter().zip(&b.pixels) {
            let difference = (0..4).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max);
            sum += u64::from(difference);
            outliers += u64::from(difference > OUTLIER);
        }
        let count = a.pixels.len() as f64;
        Self { mean: sum as f64 / count, outliers: outliers as f64 / count }
    }

    /// Whether two correct drivers can be this far apart.
    pub fn is_small(self) -> bool {
        self.mean <= MEAN_LIMIT && self.outliers <= OUTLIER_LIMIT
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "mean difference {:.2}, {:.3}% outliers", self.mean, self.outliers * 100.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(level: impl Fn(u32) -> u8) -> Picture {
        Picture { width: 100, height: 100, pixels: (0..10_000).map(|index| [level(index); 4]).collect() }
    }

    #[test]
    fn rounding_and_a_few_edge_pixels_are_tolerated() {
        let other = grey(|index| if index < 10 { 255 } else { 101 });
        assert!(Difference::between(&grey(|_| 100), &other).is_small());
    }

    #[test]
    fn a_missing_object_or_a_tint_is_not() {
        assert!(!Difference::between(&grey(|_| 100), &grey(|index| if index < 50 { 0 } else { 100 })).is_small());
        assert!(!Difference::between(&grey(|_| 100), &grey(|_| 104)).is_small());
    }
}
