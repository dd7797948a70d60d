//! Finds the pictures in a folder and its subfolders.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// The extensions of pictures that the user may believe to be compared.
const OTHER_FORMATS: [&str; 12] =
    ["avif", "bmp", "exr", "gif", "hdr", "jpeg", "jpg", "ppm", "tga", "tif", "tiff", "webp"];

/// Paths from the folder.
#[derive(Default)]
pub struct Contents {
    pub pictures: BTreeSet<PathBuf>,
    /// The pictures that are not PNG files.
    pub others: BTreeSet<PathBuf>,
}

impl Contents {
    /// Gives the pictures of `folder` the spelling that they have in `other`, where its file system takes both.
    pub fn spell_like(&mut self, other: &Self, folder: &Path) {
        let key = |name: &Path| name.to_string_lossy().to_lowercase();
        let mut lone: HashMap<_, _> =
            self.pictures.difference(&other.pictures).map(|it| (key(it), it.clone())).collect();
        for wanted in &other.pictures {
            if !self.pictures.contains(wanted)
                && let Some(own) = lone.remove(&key(wanted)).filter(|_| folder.join(wanted).is_file())
            {
                self.pictures.remove(&own);
                self.pictures.insert(wanted.clone());
            }
        }
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_picture(path: &Path) -> bool {
    has_extension(path, "png")
}

/// Follows links. Leaves out what is hidden, and the subfolders whose canonical paths are in `apart`.
pub fn contents(folder: &Path, apart: &[PathBuf]) -> Result<Contents> {
    let is_left_out = |entry: &DirEntry| {
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        hidden || entry.file_type().is_dir() && entry.path().canonicalize().is_ok_and(|path| apart.contains(&path))
    };
    let mut contents = Contents::default();
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1);
    for entry in walk.into_iter().filter_entry(|entry| !is_left_out(entry)) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            // A link to a folder above leads to nothing new.
            Err(error) if error.loop_ancestor().is_some() => continue,
            // A broken link counts by its name. If that is a picture's, reading it fails.
            Err(error) => match (error.io_error().map(std::io::Error::kind), error.path()) {
                (Some(ErrorKind::NotFound), Some(path)) => path.to_owned(),
                _ => return Err(error).with_context(|| crate::png_file::cannot_read(folder)),
            },
        };
        let name = path.strip_prefix(folder)?.to_owned();
        if is_picture(&name) {
            contents.pictures.insert(name);
        } else if OTHER_FORMATS.iter().any(|format| has_extension(&name, format)) {
            contents.others.insert(name);
        }
    }
    Ok(contents)
}
