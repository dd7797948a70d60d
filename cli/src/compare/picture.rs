//! Reads any kind of PNG file as RGBA, a row at a time.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use png::{BitDepth, Decoder, Reader, Transformations};

/// The most pixels in a picture: the driver's largest image.
const MAX_PIXELS: u64 = 16384 * 16384;

/// One 8-bit level in 16-bit ones.
pub const LEVEL: u16 = 257;

/// The first column and row of each pass of an interlaced file, and the steps between its columns and rows.
const INTERLACED_PASSES: [[u32; 4]; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];
const SINGLE_PASS: [[u32; 4]; 1] = [[0, 0, 1, 1]];

/// How the pixels of a row are stored.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    samples: usize,
    /// Whether a sample has 16 bits.
    pub deep: bool,
}

/// Where the pixels of a row belong.
#[derive(Clone, Copy)]
pub struct Place {
    pub y: u32,
    pub first_x: u32,
    pub step: u32,
}

pub struct Picture {
    pub size: (u32, u32),
    pub layout: Layout,
    path: PathBuf,
    reader: Reader<BufReader<File>>,
    /// The whole picture and the number of rows that have been given, once it has been put in order.
    whole: Option<(Vec<u8>, usize)>,
}

impl Layout {
    pub fn pixels(self, row: &[u8]) -> impl Iterator<Item = [u16; 4]> {
        let (samples, width) = (self.samples, if self.deep { 2 } else { 1 });
        row.chunks_exact(samples * width).map(move |bytes| {
            let sample = |index: usize| u16::from_be_bytes([bytes[index * width], bytes[index * width + width - 1]]);
            let [red, green, blue] = if samples < 3 { [sample(0); 3] } else { [sample(0), sample(1), sample(2)] };
            [red, green, blue, if samples % 2 == 0 { sample(samples - 1) } else { u16::MAX }]
        })
    }
}

/// Zeros, or an error if there is no memory for them.
pub fn allocate(bytes: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(bytes).with_context(|| format!("it needs {} MiB of memory", bytes >> 20))?;
    buffer.resize(bytes, 0);
    Ok(buffer)
}

fn invalid(path: &Path) -> String {
    format!("{} is not a valid PNG file", path.display())
}

impl Picture {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut decoder = Decoder::new(BufReader::new(file));
        decoder.set_transformations(Transformations::EXPAND);
        let reader = decoder.read_info().with_context(|| invalid(path))?;
        let (info, (colour, depth)) = (reader.info(), reader.output_color_type());
        let (size @ (width, height), name) = (info.size(), path.display());
        ensure!(u64::from(width) * u64::from(height) <= MAX_PIXELS, "{name}: {width}x{height} pixels are too many");
        // The first frame would pass for the whole.
        let animated = info.animation_control.is_some_and(|it| it.num_frames > 1 || info.frame_control.is_none());
        ensure!(!animated, "{name} is animated: save each frame as a file of its own");
        let layout = Layout { samples: colour.samples(), deep: depth == BitDepth::Sixteen };
        Ok(Self { size, layout, path: path.into(), reader, whole: None })
    }

    /// Whether the rows come in the seven passes of an interlaced file.
    pub fn is_interlaced(&self) -> bool {
        self.reader.info().interlaced && self.whole.is_none()
    }

    /// Makes the rows come from top to bottom, for which an interlaced file has to be held whole.
    pub fn put_in_order(&mut self) -> Result<()> {
        if self.is_interlaced() {
            let bytes = self.reader.output_buffer_size().context("it is too large").and_then(allocate);
            let mut bytes = bytes.with_context(|| format!("cannot read the interlaced {}", self.path.display()))?;
            self.reader.next_frame(&mut bytes).with_context(|| invalid(&self.path))?;
            self.whole = Some((bytes, 0));
        }
        Ok(())
    }

    /// The places of the rows, in the order in which they come. A pass without pixels has no rows.
    pub fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let (width, height) = self.size;
        let passes: &[_] = if self.is_interlaced() { &INTERLACED_PASSES } else { &SINGLE_PASS };
        passes.iter().filter(move |[first_x, ..]| *first_x < width).flat_map(move |&[first_x, first_y, step, down]| {
            (first_y..height).step_by(down as usize).map(move |y| Place { y, first_x, step })
        })
    }

    pub fn next_row(&mut self) -> Result<&[u8]> {
        let row = match &mut self.whole {
            Some((bytes, given)) => {
                *given += 1;
                bytes.chunks_exact(bytes.len() / self.size.1 as usize).nth(*given - 1)
            }
            None => self.reader.next_row().with_context(|| invalid(&self.path))?.map(|row| row.data()),
        };
        row.with_context(|| invalid(&self.path))
    }

    /// Reads what follows the last row, which has the checksum of the pixels.
    pub fn finish(mut self) -> Result<()> {
        if self.whole.is_none() {
            self.reader.next_row().with_context(|| invalid(&self.path))?;
        }
        Ok(())
    }
}
