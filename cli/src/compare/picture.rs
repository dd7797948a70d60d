//! Reads any kind of PNG file as RGBA.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use png::{BitDepth, Decoder, Transformations};

/// The most pixels in a picture: the driver's largest image.
const MAX_PIXELS: u64 = 16384 * 16384;

/// One 8-bit level in 16-bit ones.
pub const LEVEL: u16 = 257;

pub struct Picture {
    pub size: (u32, u32),
    /// Whether the file has 16 bits to a channel.
    pub deep: bool,
    pub pixels: Vec<[u16; 4]>,
}

impl Picture {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::decode(file).with_context(|| format!("{} is not a valid PNG file", path.display()))
    }

    fn decode(file: File) -> Result<Self> {
        let mut decoder = Decoder::new(BufReader::new(file));
        decoder.set_transformations(Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let (size, (colour, depth)) = (reader.info().size(), reader.output_color_type());
        ensure!(u64::from(size.0) * u64::from(size.1) <= MAX_PIXELS, "{}x{} pixels are too many", size.0, size.1);
        let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
        reader.next_frame(&mut bytes)?;

        let deep = depth == BitDepth::Sixteen;
        let width = if deep { 2 } else { 1 };
        let pixel = |bytes: &[u8]| {
            let sample = |index: usize| u16::from_be_bytes([bytes[index * width], bytes[index * width + width - 1]]);
            let [red, green, blue] = if colour.samples() < 3 { [sample(0); 3] } else { [0, 1, 2].map(sample) };
            [red, green, blue, if colour.samples() % 2 == 0 { sample(colour.samples() - 1) } else { u16::MAX }]
        };
        Ok(Self { size, deep, pixels: bytes.chunks_exact(colour.samples() * width).map(pixel).collect() })
    }

    /// Drops the low byte of each channel. That undoes both ways in which tools widen 8 bits to 16.
    pub fn narrow(&mut self) {
        self.pixels.as_flattened_mut().iter_mut().for_each(|channel| *channel = (*channel >> 8) * LEVEL);
    }
}
