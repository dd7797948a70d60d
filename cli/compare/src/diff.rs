//! The pictures that show the wrong pixels in red, and the removal of those from earlier comparisons.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::picture::allocate;

/// The keyword of a text chunk that holds the name under which the picture was written. It tells this command's files
/// from the user's, which include the differences that the user has moved or renamed.
const KEYWORD: &str = "swrast difference";
/// The shade that stands for red. The greys are all pale.
const WRONG: u8 = 0;

/// The wrong pixels in red, over a pale grey copy of the expected picture.
pub struct Diff {
    size: (u32, u32),
    shades: Vec<u8>,
}

impl Diff {
    pub fn new(size: (u32, u32)) -> Result<Self> {
        Ok(Self { size, shades: allocate(size.0 as usize * size.1 as usize)? })
    }

    pub fn set(&mut self, x: u32, y: u32, [red, green, blue, _]: [u16; 4], wrong: bool) {
        let grey = (red >> 8) + 2 * (green >> 8) + (blue >> 8);
        self.shades[(y * self.size.0 + x) as usize] = if wrong { WRONG } else { 192 + (grey / 16) as u8 };
    }

    /// `name` is the path from the folder of differences, or empty if there is no such folder.
    pub fn write(&self, path: &Path, name: &Path) -> Result<()> {
        fs::create_dir_all(path.with_file_name(""))?;
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), self.size.0, self.size.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_itxt_chunk(KEYWORD.into(), name.to_string_lossy().into())?;
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer()?;
        for shades in self.shades.chunks(self.size.0 as usize) {
            let row = shades.iter().flat_map(|&shade| if shade == WRONG { [255, 0, 0] } else { [shade; 3] });
            stream.write_all(&row.collect::<Vec<_>>())?;
        }
        stream.finish()?;
        Ok(writer.finish()?)
    }
}

fn was_written_as(path: &Path, name: &Path) -> bool {
    let reader = File::open(path).ok().and_then(|file| png::Decoder::new(BufReader::new(file)).read_info().ok());
    reader.is_some_and(|reader| {
        let mut marks = reader.info().utf8_text.iter().filter(|chunk| chunk.keyword == KEYWORD);
        marks.any(|chunk| chunk.get_text().is_ok_and(|text| text == name.to_string_lossy()))
    })
}

/// The files that earlier comparisons wrote into `folder`.
pub fn earlier(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let paths = files.map(walkdir::DirEntry::into_path).filter(|path| crate::folders::is_picture(path));
    paths.filter(move |path| path.strip_prefix(folder).is_ok_and(|name| was_written_as(path, name)))
}

/// Removes a plain file, if there is one. A link such as `/dev/stdout` stays.
pub fn remove(path: &Path) -> Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file()) {
        fs::remove_file(path).with_context(|| format!("cannot remove the earlier {}", path.display()))?;
    }
    Ok(())
}
