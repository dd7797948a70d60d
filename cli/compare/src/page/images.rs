//! The pictures on a page, as PNG files.

use std::io::Write;

use anyhow::Result;
use flip_rs::MAGMA;
use png::{ColorType, Compression, Encoder};

use crate::picture::Picture;
use crate::pixels;

/// The darkest shade that stands for a difference. One level has to stand out from none, which is black.
const FAINTEST: f32 = 80.0;

/// The picture as it was compared, without the gamma and the colour profile that a browser would apply.
pub fn plain(picture: &Picture) -> Result<Vec<u8>> {
    let colours = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    let high_bytes = picture.bytes.iter().copied().step_by(if picture.layout.deep { 2 } else { 1 });
    encode(picture.size, colours[picture.layout.samples - 1], high_bytes)
}

/// Each pixel's largest difference in a channel, in the colour of its [`shade`].
pub fn heat_map(expected: &Picture, actual: &Picture) -> Result<Vec<u8>> {
    let shades: [u8; 256] = std::array::from_fn(|levels| shade(levels as u8));
    let distances = |(wanted, found)| pixels::distances((expected.layout, actual.layout), wanted, found);
    let levels = expected.pixels().zip(actual.pixels()).map(distances).map(pixels::largest);
    shaded(expected.size, levels.map(|levels| shades[usize::from(levels)]))
}

/// A picture that has the [`colour`] of each shade.
#[allow(clippy::disallowed_methods, reason = "the shade is only shown")]
pub fn shaded(size: (u32, u32), shades: impl Iterator<Item = u8>) -> Result<Vec<u8>> {
    encode(size, ColorType::Indexed, shades)
}

/// The place of a difference on the colour scale. The scale is logarithmic, since rounding and real faults are two
/// orders of magnitude apart, and it is the same for every picture.
#[allow(clippy::disallowed_methods, reason = "the shade is only shown")]
pub fn shade(levels: u8) -> u8 {
    if levels == 0 { 0 } else { (FAINTEST + (255.0 - FAINTEST) * f32::from(levels).log(255.0)).round() as u8 }
}

/// From black through purple and orange to pale yellow, with the brightness rising all the way.
pub fn colour(shade: u8) -> [u8; 3] {
    MAGMA[usize::from(shade)].map(|channel| (channel * 255.0).round() as u8)
}

fn encode((width, height): (u32, u32), kind: ColorType, mut bytes: impl Iterator<Item = u8>) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(kind);
    encoder.set_compression(Compression::Fast);
    if kind == ColorType::Indexed {
        encoder.set_palette((0..=u8::MAX).flat_map(colour).collect::<Vec<_>>());
    }
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer()?;
    for _ in 0..height {
        stream.write_all(&bytes.by_ref().take(width as usize * kind.samples()).collect::<Vec<_>>())?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(file)
}
