//! Maps the target's texels to the source's along one axis of a blit.

use std::ops::Range;

use super::Filter;

/// The source texels that make one target texel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tap {
    /// The first of them.
    pub index: u32,
    /// The share of the one after it, below one. Where it is zero, that texel need not exist.
    pub weight: f32,
}

impl Tap {
    /// The first and the last texel that it reads.
    pub fn texels(self) -> [u32; 2] {
        [self.index, self.index + u32::from(self.weight > 0.0)]
    }
}

pub(super) struct Axis {
    /// The target texels that are written.
    pub target: Range<u32>,
    /// The source texels that are read.
    pub source: Range<u32>,
    /// One for each written texel, counting from the start of `source`.
    pub taps: Vec<Tap>,
}

impl Axis {
    /// Each of `source` and `target` is the region's two bounds, in either order, and the size of the image.
    pub fn new(source: ([i32; 2], u32), target: ([i32; 2], u32), filter: Filter) -> Self {
        let (([source_start, source_end], source_size), ([start, end], size)) = (source, target);
        let inside = |bound: i32| (bound.max(0) as u32).min(size);
        let target = inside(start.min(end))..inside(start.max(end));
        let (source_length, length) =
            (f64::from(source_end) - f64::from(source_start), f64::from(end) - f64::from(start));
        let tap = |texel: u32| {
            // As "Image Copies With Scaling" says, the texel's centre is scaled into the source's region, and the source
            // is sampled there with `CLAMP_TO_EDGE`.
            let centre = (f64::from(texel) + 0.5 - f64::from(start)) * source_length / length + f64::from(source_start);
            let position = match filter {
                Filter::Nearest => centre.floor(),
                Filter::Linear => centre - 0.5,
            };
            let position = position.clamp(0.0, f64::from(source_size - 1));
            Tap { index: position as u32, weight: position.fract() as f32 }
        };
        let mut taps: Vec<_> = target.clone().map(tap).collect();
        let first = taps.iter().map(|tap| tap.index).min().unwrap_or(0);
        let source = first..taps.iter().map(|tap| tap.index + 1 + u32::from(tap.weight > 0.0)).max().unwrap_or(0);
        taps.iter_mut().for_each(|tap| tap.index -= first);
        Self { target, source, taps }
    }

    /// Whether no texel is a mix of two.
    pub fn is_unfiltered(&self) -> bool {
        self.taps.iter().all(|tap| tap.weight == 0.0)
    }

    /// Whether texels map one to one, in order.
    pub fn is_identity(&self) -> bool {
        (0..).zip(&self.taps).all(|(index, &tap)| tap == Tap { index, weight: 0.0 })
    }

    /// Whether each texel is the mean of the next two.
    pub fn is_halving(&self) -> bool {
        (0..).zip(&self.taps).all(|(index, &tap)| tap == Tap { index: 2 * index, weight: 0.5 })
    }
}
