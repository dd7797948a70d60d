//! The perceptual difference of two pictures, by NVIDIA's FLIP.
//!
//! FLIP takes about a hundred bytes for each pixel, so it runs on one tile at a time. A pixel's error depends only on
//! its neighbourhood, which a margin around the tile supplies, so the result is that of the whole picture.

use std::ops::Range;

use anyhow::{Context, Result};
use flip_rs::{DEFAULT_PPD, RgbImage, ldr_flip};

use crate::picture::{Picture, Pixel, allocate};

const TILE: u32 = 512;
/// At [`DEFAULT_PPD`] the widest filter reaches 10 pixels.
const MARGIN: u32 = 12;

/// How visible a difference is to somebody who flips between the pictures, from 0 to 1.
#[derive(Clone, PartialEq)]
pub struct Flip {
    /// The mean error of all pixels.
    pub mean: f64,
    /// The error of the worst pixel.
    pub peak: f64,
    /// Each pixel's error in 255ths, row by row.
    pub map: Vec<u8>,
}

/// The columns and the rows of a rectangle.
type Area = [Range<u32>; 2];

/// Compares two pictures of one size.
pub(crate) fn measure(expected: &Picture, actual: &Picture) -> Result<Flip> {
    let (width, height) = expected.size;
    let mut map = allocate(width as usize * height as usize).context("cannot measure the FLIP error")?;
    let (mut sum, mut peak) = (0.0, 0.0f32);
    let spans = |length: u32| (0..length).step_by(TILE as usize).map(move |start| start..length.min(start + TILE));
    let widen = |span: &Range<u32>, length: u32| span.start.saturating_sub(MARGIN)..length.min(span.end + MARGIN);
    for (rows, columns) in spans(height).flat_map(|rows| spans(width).map(move |columns| (rows.clone(), columns))) {
        let area = [widen(&columns, width), widen(&rows, height)];
        let Some(errors) = errors_in(expected, actual, &area)? else { continue };
        for (y, x) in rows.flat_map(|y| columns.clone().map(move |x| (y, x))) {
            let error = errors[(y - area[1].start) as usize * area[0].len() + (x - area[0].start) as usize];
            sum += f64::from(error);
            peak = peak.max(error);
            map[y as usize * width as usize + x as usize] = (error * 255.0).round() as u8;
        }
    }
    Ok(Flip { mean: sum / map.len() as f64, peak: peak.into(), map })
}

/// The error of each pixel in an area, or `None` if the pictures are the same there.
fn errors_in(expected: &Picture, actual: &Picture, area: &Area) -> Result<Option<Vec<f32>>> {
    let (wanted, found) = (crop(expected, actual, area), crop(actual, expected, area));
    if wanted == found {
        return Ok(None);
    }
    let errors_over = |background: f32| -> Result<Vec<f32>> {
        let shown = |pixels| RgbImage::new(area[0].len(), area[1].len(), composite(pixels, background));
        Ok(ldr_flip(&shown(&wanted)?, &shown(&found)?, DEFAULT_PPD)?.into_pixels())
    };
    // FLIP knows no alpha. Any change in it shows over black or over white, so the worse of the two counts.
    let mut errors = errors_over(0.0)?;
    if wanted.iter().chain(&found).any(|[.., alpha]| *alpha != u16::MAX) {
        errors.iter_mut().zip(errors_over(1.0)?).for_each(|(error, over_white)| *error = error.max(over_white));
    }
    Ok(Some(errors))
}

/// The pixels of an area, at the precision that the picture shares with the `other`.
fn crop(picture: &Picture, other: &Picture, [columns, rows]: &Area) -> Vec<Pixel> {
    let (layout, size) = (picture.layout, picture.layout.pixel_bytes());
    let bytes = columns.start as usize * size..columns.end as usize * size;
    let pixels = rows.clone().flat_map(|y| layout.pixels(&picture.row(y)[bytes.clone()]));
    pixels.map(|pixel| layout.shared_precision(other.layout, pixel)).collect()
}

/// The red, green and blue that a viewer shows over a grey background.
fn composite(pixels: &[Pixel], background: f32) -> Vec<f32> {
    let show = |pixel: &Pixel| {
        let [red, green, blue, alpha] = pixel.map(|channel| f32::from(channel) / f32::from(u16::MAX));
        [red, green, blue].map(|colour| colour * alpha + background * (1.0 - alpha))
    };
    pixels.iter().flat_map(show).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_give_the_errors_of_the_whole_picture() {
        for (width, height) in [(TILE + 40, 30), (30, TILE + 40)] {
            let noise = |seed: u32| -> Vec<u8> {
                (0..width * height * 3)
                    .map(|index| (index.wrapping_mul(index).wrapping_mul(seed) >> 24) as u8)
                    .collect()
            };
            let (first, second) = (noise(2_654_435_761), noise(40_503_001));
            let whole = |bytes: &[u8]| RgbImage::new(width as usize, height as usize, bytes.to_vec()).unwrap();
            let errors = ldr_flip(&whole(&first), &whole(&second), DEFAULT_PPD).unwrap().into_pixels();
            let [first, second] = [first, second].map(|bytes| Picture::new((width, height), 3, bytes).unwrap());
            let flip = measure(&first, &second).unwrap();
            assert!(flip.map.iter().copied().eq(errors.iter().map(|error| (error * 255.0).round() as u8)));
            let mean = errors.iter().copied().map(f64::from).sum::<f64>() / errors.len() as f64;
            assert!((flip.mean - mean).abs() < 1e-9 && mean > 0.1, "{} is not {mean}", flip.mean);
        }
    }
}
