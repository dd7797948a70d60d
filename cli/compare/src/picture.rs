//! A picture in memory.

use anyhow::{Context, Result, ensure};

/// One 8-bit level in 16-bit ones.
pub(crate) const LEVEL: u16 = 257;

/// Red, green, blue and straight alpha, in 16-bit levels.
pub(crate) type Pixel = [u16; 4];

/// How the pixels of a row are stored.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Layout {
    /// Grey, grey and alpha, RGB or RGBA.
    pub samples: usize,
    /// Whether a sample has 16 bits, with the high byte first.
    pub deep: bool,
}

impl Layout {
    fn sample_bytes(self) -> usize {
        if self.deep { 2 } else { 1 }
    }

    pub fn pixel_bytes(self) -> usize {
        self.samples * self.sample_bytes()
    }

    pub fn pixels(self, row: &[u8]) -> impl Iterator<Item = Pixel> {
        let (samples, width) = (self.samples, self.sample_bytes());
        row.chunks_exact(samples * width).map(move |bytes| {
            let sample = |index: usize| u16::from_be_bytes([bytes[index * width], bytes[index * width + width - 1]]);
            let [red, green, blue] = if samples < 3 { [sample(0); 3] } else { [sample(0), sample(1), sample(2)] };
            [red, green, blue, if samples % 2 == 0 { sample(samples - 1) } else { u16::MAX }]
        })
    }

    /// Brings a pixel to the precision that it shares with those of `other`. Dropping the low byte undoes both ways in
    /// which tools widen 8 bits to 16.
    pub fn shared_precision(self, other: Self, pixel: Pixel) -> Pixel {
        if self.deep == other.deep { pixel } else { pixel.map(|channel| (channel >> 8) * LEVEL) }
    }
}

/// Zeros, or an error if there is no memory for them.
pub(crate) fn allocate(bytes: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(bytes).with_context(|| format!("it needs {} MiB of memory", bytes >> 20))?;
    buffer.resize(bytes, 0);
    Ok(buffer)
}

/// A whole picture, whose colours are taken to be sRGB.
pub struct Picture {
    pub(crate) size: (u32, u32),
    pub(crate) layout: Layout,
    pub(crate) bytes: Vec<u8>,
}

impl Picture {
    /// Takes rows of 8-bit samples from the top down, with no gaps. A pixel has 1 to 4 `channels`: grey, grey and
    /// alpha, RGB or RGBA.
    pub fn new((width, height): (u32, u32), channels: usize, bytes: Vec<u8>) -> Result<Self> {
        ensure!((1..=4).contains(&channels), "a pixel has 1 to 4 channels, not {channels}");
        ensure!(width > 0 && height > 0, "a picture of {width}x{height} has no pixels");
        let needed = u128::from(width) * u128::from(height) * channels as u128;
        ensure!(needed == bytes.len() as u128, "{width}x{height} pixels take {needed} bytes, not {}", bytes.len());
        Ok(Self { size: (width, height), layout: Layout { samples: channels, deep: false }, bytes })
    }

    /// The width and the height.
    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    pub(crate) fn row(&self, y: u32) -> &[u8] {
        let pitch = self.size.0 as usize * self.layout.pixel_bytes();
        &self.bytes[y as usize * pitch..][..pitch]
    }

    pub(crate) fn pixels(&self) -> impl Iterator<Item = Pixel> {
        self.layout.pixels(&self.bytes)
    }
}
