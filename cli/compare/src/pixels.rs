//! Compares two pictures of one size pixel by pixel.
//!
//! Files are read side by side, a row at a time, so that memory does not grow with their height.

use anyhow::Result;

use crate::diff::Diff;
use crate::picture::{LEVEL, Layout, Picture, Pixel};
use crate::png_file::PngFile;

/// The first column and row of each pass of an interlaced file, and the steps between its columns and rows.
const INTERLACED_PASSES: [[u32; 4]; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];
const SINGLE_PASS: [[u32; 4]; 1] = [[0, 0, 1, 1]];

/// The pixels that are off by more than a tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Their number.
    pub count: usize,
    /// The largest difference in a channel, in levels of 255, rounded up.
    pub most: u8,
    /// The column and the row of the first, in reading order.
    pub first: (u32, u32),
}

/// What going through the pixels finds.
pub(crate) struct Tally {
    pub mismatch: Option<Mismatch>,
    /// The peak signal-to-noise ratio in decibels, which is infinite for equal pictures.
    pub psnr: f64,
}

/// Where rows come from.
pub(crate) enum Rows<'a> {
    File(Box<PngFile>),
    Memory(&'a Picture),
}

impl Rows<'_> {
    pub fn size(&self) -> (u32, u32) {
        match self {
            Self::File(file) => file.size,
            Self::Memory(picture) => picture.size,
        }
    }

    fn layout(&self) -> Layout {
        match self {
            Self::File(file) => file.layout,
            Self::Memory(picture) => picture.layout,
        }
    }

    fn is_interlaced(&self) -> bool {
        matches!(self, Self::File(file) if file.is_interlaced())
    }

    /// For each row in the order in which they come: its y, its first x, and the step between its pixels.
    fn places(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let (width, height) = self.size();
        let passes: &[_] = if self.is_interlaced() { &INTERLACED_PASSES } else { &SINGLE_PASS };
        // A pass without pixels has no rows.
        passes.iter().filter(move |[first_x, ..]| *first_x < width).flat_map(move |&[first_x, first_y, step, down]| {
            (first_y..height).step_by(down as usize).map(move |y| [y, first_x, step])
        })
    }

    /// The next row, whose place has this `y`.
    fn next(&mut self, y: u32) -> Result<&[u8]> {
        match self {
            Self::File(file) => file.next_row(),
            Self::Memory(picture) => Ok(picture.row(y)),
        }
    }

    /// Fails if the rest of a file is damaged.
    fn finish(self) -> Result<()> {
        match self {
            Self::File(file) => file.finish(),
            Self::Memory(_) => Ok(()),
        }
    }
}

/// How far apart two pixels are in each channel, in 16-bit levels.
pub(crate) fn distances((expected, actual): (Layout, Layout), wanted: Pixel, found: Pixel) -> [u16; 4] {
    let (wanted, found) = (expected.shared_precision(actual, wanted), actual.shared_precision(expected, found));
    std::array::from_fn(|channel| wanted[channel].abs_diff(found[channel]))
}

/// The largest of the distances in levels of 255, rounded up so that none is lost.
pub(crate) fn largest(distances: [u16; 4]) -> u8 {
    distances.into_iter().fold(0, u16::max).div_ceil(LEVEL) as u8
}

/// Goes through two pictures that have the same size, and are both interlaced or both not.
#[allow(clippy::disallowed_methods, reason = "the figure is only shown")]
pub(crate) fn tally(mut expected: Rows, mut actual: Rows, tolerance: u8, mut diff: Option<&mut Diff>) -> Result<Tally> {
    assert!(expected.size() == actual.size() && expected.is_interlaced() == actual.is_interlaced());
    let (layouts, (width, height)) = ((expected.layout(), actual.layout()), expected.size());
    let (mut count, mut most, mut first_y_x) = (0, 0, (u32::MAX, u32::MAX));
    let mut squares = [0u128; 4];
    for [y, first_x, step] in expected.places() {
        let rows = (expected.next(y)?, actual.next(y)?);
        if diff.is_none() && layouts.0 == layouts.1 && rows.0 == rows.1 {
            continue;
        }
        let columns = (first_x..).step_by(step as usize);
        for ((wanted, found), x) in layouts.0.pixels(rows.0).zip(layouts.1.pixels(rows.1)).zip(columns) {
            let distances = distances(layouts, wanted, found);
            for (sum, distance) in squares.iter_mut().zip(distances) {
                *sum += u128::from(u32::from(distance).pow(2));
            }
            let levels = largest(distances);
            if levels > tolerance {
                count += 1;
                most = most.max(levels);
                first_y_x = first_y_x.min((y, x));
            }
            if let Some(diff) = &mut diff {
                diff.set(x, y, wanted, levels > tolerance);
            }
        }
    }
    expected.finish()?;
    actual.finish()?;

    // The mean is over three channels, as other tools have it, so that it does not depend on whether a file stores an
    // opaque alpha. Differences in alpha add to the sum all the same.
    let mean_square = squares.iter().sum::<u128>() as f64 / (3.0 * f64::from(width) * f64::from(height));
    Ok(Tally {
        mismatch: (count > 0).then_some(Mismatch { count, most, first: (first_y_x.1, first_y_x.0) }),
        psnr: 10.0 * (f64::from(u16::MAX).powi(2) / mean_square).log10(),
    })
}
