//! Decides whether two pictures are close enough.

use std::fmt;

use anyhow::Result;

use crate::diff::Diff;
use crate::flip::{self, Flip};
use crate::picture::Picture;
use crate::pixels::{self, Mismatch, Rows};

/// How far pixels may be off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PixelLimit {
    /// How far a channel may be off, in levels of 255.
    pub tolerance: u8,
    /// How many pixels may be further off than that.
    pub max_pixels: usize,
}

/// How close two pictures have to be. Each threshold that is set must hold, and with none the pixels must be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thresholds {
    /// A limit on single pixels.
    pub pixels: Option<PixelLimit>,
    /// The largest [`Flip::mean`].
    pub flip: Option<f64>,
    /// The largest [`Flip::peak`].
    pub flip_peak: Option<f64>,
    /// The lowest peak signal-to-noise ratio, in decibels.
    pub psnr: Option<f64>,
}

impl Thresholds {
    pub(crate) fn needs_flip(&self) -> bool {
        self.flip.is_some() || self.flip_peak.is_some()
    }

    /// Whether a picture is judged as a whole, and not only by single pixels.
    pub fn is_perceptual(&self) -> bool {
        self.needs_flip() || self.psnr.is_some()
    }

    fn pixel_limit(&self) -> Option<PixelLimit> {
        self.pixels.or((!self.is_perceptual()).then(PixelLimit::default))
    }
}

/// How far apart two pictures of one size are.
#[derive(Clone, PartialEq)]
pub struct Measures {
    /// The width and the height.
    pub size: (u32, u32),
    /// The pixels beyond the tolerance, if there are any.
    pub mismatch: Option<Mismatch>,
    /// The peak signal-to-noise ratio in decibels, which is infinite for equal pictures.
    pub psnr: f64,
    /// The perceptual error, if a threshold asks for it.
    pub flip: Option<Flip>,
    /// What they were held to.
    pub thresholds: Thresholds,
}

/// The result of comparing two pictures. It displays as one line that says how they differ.
#[derive(Clone, PartialEq)]
pub enum Verdict {
    /// They differ in size.
    Resized {
        /// The golden picture's width and height.
        expected: (u32, u32),
        /// The other's.
        actual: (u32, u32),
    },
    /// They have the same size.
    Measured(Measures),
}

/// Compares a picture with the golden one.
pub fn compare(expected: &Picture, actual: &Picture, thresholds: &Thresholds) -> Result<Verdict> {
    judge(Rows::Memory(expected), Rows::Memory(actual), thresholds, None)
}

/// Compares rows, which have to be in memory if a threshold needs FLIP.
pub(crate) fn judge(expected: Rows, actual: Rows, thresholds: &Thresholds, diff: Option<&mut Diff>) -> Result<Verdict> {
    let size = expected.size();
    if size != actual.size() {
        return Ok(Verdict::Resized { expected: size, actual: actual.size() });
    }
    let flip = match (&expected, &actual) {
        _ if !thresholds.needs_flip() => None,
        (Rows::Memory(expected), Rows::Memory(actual)) => Some(flip::measure(expected, actual)?),
        _ => unreachable!("FLIP needs whole pictures"),
    };
    let tally = pixels::tally(expected, actual, thresholds.pixels.unwrap_or_default().tolerance, diff)?;
    Ok(Verdict::Measured(Measures { size, mismatch: tally.mismatch, psnr: tally.psnr, flip, thresholds: *thresholds }))
}

/// A figure for the whole picture, with its threshold.
struct Figure {
    name: &'static str,
    value: f64,
    unit: &'static str,
    threshold: Option<f64>,
    higher_is_better: bool,
}

impl Figure {
    fn missed_threshold(&self) -> Option<f64> {
        self.threshold.filter(|&limit| if self.higher_is_better { self.value < limit } else { self.value > limit })
    }
}

impl Measures {
    fn figures(&self) -> Vec<Figure> {
        let Thresholds { flip: mean, flip_peak: peak, psnr, .. } = self.thresholds;
        let error = |name, value, threshold| Figure { name, value, unit: "", threshold, higher_is_better: false };
        let errors = self.flip.iter().flat_map(|it| [error("FLIP", it.mean, mean), error("FLIP peak", it.peak, peak)]);
        let psnr = Figure { name: "PSNR", value: self.psnr, unit: " dB", threshold: psnr, higher_is_better: true };
        errors.chain([psnr]).collect()
    }
}

impl Verdict {
    /// Whether every threshold holds.
    pub fn passes(&self) -> bool {
        let Self::Measured(measures) = self else { return false };
        let wrong = measures.mismatch.map_or(0, |mismatch| mismatch.count);
        measures.thresholds.pixel_limit().is_none_or(|limit| wrong <= limit.max_pixels)
            && measures.figures().iter().all(|figure| figure.missed_threshold().is_none())
    }

    /// Whether every pixel is the same.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Measured(measures) if measures.psnr.is_infinite())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let measures = match self {
            Self::Resized { expected, actual } => {
                return write!(out, "the size is {}x{}, expected {}x{}", actual.0, actual.1, expected.0, expected.1);
            }
            _ if self.is_exact() => return out.write_str("the same"),
            Self::Measured(measures) => measures,
        };
        let total = u64::from(measures.size.0) * u64::from(measures.size.1);
        match measures.mismatch {
            Some(Mismatch { count, most, first }) => {
                write!(out, "{count} of {total} pixels differ, by up to {most} levels, first at {first:?}")?;
            }
            None => out.write_str("every pixel is within the tolerance")?,
        }
        for figure in measures.figures().iter().filter(|_| measures.thresholds.is_perceptual()) {
            let (decimals, side) = if figure.higher_is_better { (2, "below") } else { (5, "above") };
            write!(out, "; {} {:.decimals$}{}", figure.name, figure.value, figure.unit)?;
            if let Some(threshold) = figure.missed_threshold() {
                write!(out, " is {side} {threshold}")?;
            }
        }
        Ok(())
    }
}
