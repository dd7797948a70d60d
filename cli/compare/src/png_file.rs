//! Reads any kind of PNG file, a row at a time or whole.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use png::{BitDepth, Decoder, Reader, Transformations};

use crate::picture::{Layout, Picture, allocate};

/// The most pixels in a picture: the driver's largest image.
const MAX_PIXELS: u64 = 16384 * 16384;

/// How the files start that most often stand in for a picture, and what to say of them.
const IMPOSTORS: [(&[u8], &str); 4] = [
    (b"version https://git-lfs", "it is a Git LFS pointer; fetch the picture with `git lfs pull`"),
    (b"\x89PNG\n", "its line ends were converted; mark *.png as binary in .gitattributes"),
    (b"\x89PNG\r\n\x1a\r\n", "its line ends were converted; mark *.png as binary in .gitattributes"),
    (b"\xff\xd8\xff", "it is a JPEG file"),
];

/// A file whose header has been read.
pub struct PngFile {
    pub size: (u32, u32),
    pub layout: Layout,
    path: PathBuf,
    reader: Reader<BufReader<File>>,
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn invalid(path: &Path) -> String {
    format!("{} is not a valid PNG file", path.display())
}

impl Picture {
    /// Reads a PNG file of any kind.
    pub fn load(path: &Path) -> Result<Self> {
        PngFile::open(path)?.into_picture()
    }
}

impl PngFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).with_context(|| cannot_read(path))?);
        let start = file.fill_buf().with_context(|| cannot_read(path))?;
        ensure!(!start.is_empty(), "{}: it is empty", invalid(path));
        if let Some((_, cause)) = IMPOSTORS.iter().find(|(signature, _)| start.starts_with(signature)) {
            bail!("{}: {cause}", invalid(path));
        }
        let mut decoder = Decoder::new(file);
        decoder.set_transformations(Transformations::EXPAND);
        let reader = decoder.read_info().with_context(|| invalid(path))?;
        let (info, (colour, depth)) = (reader.info(), reader.output_color_type());
        let (size @ (width, height), name) = (info.size(), path.display());
        ensure!(u64::from(width) * u64::from(height) <= MAX_PIXELS, "{name}: {width}x{height} pixels are too many");
        // The first frame would pass for the whole.
        let animated = info.animation_control.is_some_and(|it| it.num_frames > 1 || info.frame_control.is_none());
        ensure!(!animated, "{name} is animated: save each frame as a file of its own");
        let layout = Layout { samples: colour.samples(), deep: depth == BitDepth::Sixteen };
        Ok(Self { size, layout, path: path.into(), reader })
    }

    /// Whether the rows come in seven passes.
    pub fn is_interlaced(&self) -> bool {
        self.reader.info().interlaced
    }

    pub fn into_picture(mut self) -> Result<Picture> {
        let bytes = self.reader.output_buffer_size().context("it is too large").and_then(allocate);
        let mut bytes = bytes.with_context(|| cannot_read(&self.path))?;
        self.reader.next_frame(&mut bytes).with_context(|| invalid(&self.path))?;
        Ok(Picture { size: self.size, layout: self.layout, bytes })
    }

    pub fn next_row(&mut self) -> Result<&[u8]> {
        let row = self.reader.next_row().with_context(|| invalid(&self.path))?;
        row.map(|row| row.data()).with_context(|| invalid(&self.path))
    }

    /// Reads the rows that are left, and the checksum that follows them.
    pub fn finish(mut self) -> Result<()> {
        while self.reader.next_row().with_context(|| invalid(&self.path))?.is_some() {}
        Ok(())
    }
}
