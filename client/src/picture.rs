//! 8-bit RGBA pictures and their PNG files.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A picture in host memory.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
    /// RGBA pixels, row by row.
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// The pixel in column `x` of row `y`.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels[(y * self.width + x) as usize]
    }

    /// Writes a PNG file.
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut encoder = png::Encoder::new(BufWriter::new(file), self.width, self.height);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }

    /// Reads a PNG file with RGB, RGBA or palette colours.
    pub fn load(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut decoder = png::Decoder::new(BufReader::new(file));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info()?;
        ensure!(reader.output_color_type().0 == png::ColorType::Rgba, "{} is not in colour", path.display());
        let (width, height) = reader.info().size();
        let mut pixels = vec![[0; 4]; width as usize * height as usize];
        reader.next_frame(pixels.as_flattened_mut())?;
        Ok(Self { width, height, pixels })
    }
}
