//! Finds the files that shaders were compiled from.
//!
//! A module has the name that its compiler was given. That is often relative to a build folder, or absolute on another
//! machine, while code scanning needs the path from the top of the repository.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::system::comparable_name;

/// The source files of some findings.
pub struct Sources {
    /// By the name in a module, the path from the root, or else the best other path.
    paths: HashMap<String, PathBuf>,
    /// By the same name, the lines of each file that could be read.
    lines: HashMap<String, Vec<String>>,
}

impl Sources {
    /// Looks for the files of these names in the canonical folder `root`.
    pub fn find<'a>(root: &Path, names: impl Iterator<Item = &'a str>) -> Self {
        // The module may have been compiled on Windows.
        let given: HashMap<_, _> = names.map(|name| (name, PathBuf::from(name.replace('\\', "/")))).collect();
        let inside = |path: &Path| Some(root.join(path).canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
        let lost = given.values().filter(|path| inside(path).is_none());
        let namesakes = files_named(root, &lost.filter_map(|path| path.file_name()).map(comparable_name).collect());
        let locate = |path: &PathBuf| {
            // A file that is there under its absolute name is that file, whatever else shares the name.
            let elsewhere = || path.canonicalize().ok().filter(|_| path.is_absolute());
            inside(path).or_else(elsewhere).or_else(|| best_match(path, &namesakes)).unwrap_or_else(|| path.clone())
        };
        let paths: HashMap<_, _> = given.iter().map(|(&name, path)| (name.to_owned(), locate(path))).collect();
        let read = |(name, path): (&String, &PathBuf)| {
            let bytes = fs::read(Some(root.join(path)).filter(|path| path.is_file())?).ok()?;
            Some((name.clone(), String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()))
        };
        Self { lines: paths.iter().filter_map(read).collect(), paths }
    }

    /// The path for one of the names: from the root if the file is there.
    pub fn path(&self, name: &str) -> &Path {
        &self.paths[name]
    }

    /// A line of a file, counted from 1.
    pub fn line(&self, name: &str, number: u32) -> Option<&str> {
        self.lines.get(name)?.get((number as usize).checked_sub(1)?).map(String::as_str)
    }
}

/// The paths from `root` of the files that have one of the names. Hidden folders and Cargo's output are left out.
fn files_named(root: &Path, names: &HashSet<OsString>) -> Vec<PathBuf> {
    if names.is_empty() {
        return Vec::new();
    }
    let is_left_out = |entry: &DirEntry| {
        let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        entry.file_name().as_encoded_bytes().starts_with(b".") || is_cache()
    };
    let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| !is_left_out(entry)).flatten();
    let files =
        entries.filter(|entry| entry.file_type().is_file() && names.contains(&comparable_name(entry.file_name())));
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())).collect()
}

/// The candidate whose path ends most like `path`, unless another does as well.
fn best_match(path: &Path, candidates: &[PathBuf]) -> Option<PathBuf> {
    let likeness = |other: &&PathBuf| {
        let pairs = path.iter().rev().zip(other.iter().rev());
        pairs.take_while(|(a, b)| comparable_name(a) == comparable_name(b)).count()
    };
    let best = candidates.iter().max_by_key(likeness).filter(|best| likeness(best) > 0)?;
    (candidates.iter().filter(|other| likeness(other) == likeness(&best)).count() == 1).then(|| best.clone())
}
