//! Compares two files or two folders, and writes what is asked for.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::diff::{self, Diff};
use crate::folders::{self, Contents};
use crate::page::Page;
use crate::picture::Picture;
use crate::pixels::Rows;
use crate::png_file::{PngFile, cannot_read};
use crate::update;
use crate::verdict::{self, Thresholds, Verdict};

/// What to compare, how closely, and what to write.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The golden PNG file, or a folder of them. It need not exist.
    pub expected: PathBuf,
    /// The same kind of thing. The files of folders are paired by their paths.
    pub actual: PathBuf,
    /// How close they have to be.
    pub thresholds: Thresholds,
    /// The file, or for folders the folder, that gets the wrong pixels of each picture in red.
    pub diff: Option<PathBuf>,
    /// The file that gets a [`Page`].
    pub html: Option<PathBuf>,
    /// Whether each picture that is new or fails becomes the golden one. No golden picture is ever deleted.
    pub update: bool,
}

/// One picture of a job.
pub struct Entry {
    /// Its path from the folders, which is empty if two files are compared.
    pub name: PathBuf,
    /// Where the golden picture is, or would be.
    pub expected: PathBuf,
    /// Where the other is, or would be.
    pub actual: PathBuf,
    /// What was found.
    pub outcome: Outcome,
}

/// What was found for a picture.
pub enum Outcome {
    /// It has no golden picture.
    New,
    /// There is only the golden picture.
    Missing,
    /// Both are there.
    Compared(Verdict),
}

/// The sum of a job.
#[derive(Debug, Default)]
pub struct Summary {
    /// The pictures that pass.
    pub passed: usize,
    /// Those that are on both sides and fail.
    pub failed: usize,
    /// Those that have no golden picture.
    pub new: usize,
    /// The golden pictures that have no counterpart.
    pub missing: usize,
    /// Whether [`Job::expected`] did not exist at all.
    pub first_run: bool,
    /// The golden pictures that have been written.
    pub updated: Vec<PathBuf>,
    /// The pictures in the folders that were left out because they are not PNG files.
    pub left_out: Vec<PathBuf>,
}

impl Summary {
    /// The number of all pictures.
    pub fn total(&self) -> usize {
        self.passed + self.failed + self.new + self.missing
    }
}

/// A picture that is yet to be compared.
struct Pair {
    name: PathBuf,
    has_expected: bool,
    has_actual: bool,
}

/// Unlike `join`, adds no slash to a file for an empty name.
fn within(root: &Path, name: &Path) -> PathBuf {
    if name.as_os_str().is_empty() { root.into() } else { root.join(name) }
}

impl Job {
    /// Does the job, and shows `observe` each picture as soon as it has been compared.
    pub fn run(&self, mut observe: impl FnMut(&Entry)) -> Result<Summary> {
        let mut summary = Summary::default();
        let pairs = self.pairs(&mut summary)?;
        self.clear_outputs(&pairs)?;
        let (expected, actual) = (self.expected.display(), self.actual.display());
        ensure!(!pairs.is_empty(), "neither {expected} nor {actual} has a PNG file");

        let mut page = self.html.as_ref().map(|_| Page::new(&format!("{actual} against {expected}")));
        let mut accepted = Vec::new();
        let compared: Result<()> = pairs.iter().try_for_each(|pair| {
            let entry = self.compare(pair, page.as_mut())?;
            observe(&entry);
            let (count, is_accepted) = match &entry.outcome {
                Outcome::Compared(verdict) if verdict.passes() => (&mut summary.passed, false),
                Outcome::Compared(_) => (&mut summary.failed, true),
                Outcome::New => (&mut summary.new, true),
                Outcome::Missing => (&mut summary.missing, false),
            };
            *count += 1;
            accepted.extend((is_accepted && self.update).then_some(pair));
            Ok(())
        });
        if let Some((mut page, path)) = page.zip(self.html.as_ref()) {
            // The page of an earlier comparison must not stay and pass for this one's.
            if let Err(error) = &compared {
                page.add_error(&format!("{error:#}"));
            }
            page.save(path)?;
        }
        compared?;
        summary.updated = self.accept(&accepted)?;
        Ok(summary)
    }

    /// Finds the pictures on both sides.
    fn pairs(&self, summary: &mut Summary) -> Result<Vec<Pair>> {
        let (expected, actual) = (&self.expected, &self.actual);
        let is_folder = |path: &Path| fs::metadata(path).map(|it| it.is_dir()).with_context(|| cannot_read(path));
        // A broken link is not a golden picture that has yet to be made.
        summary.first_run = fs::symlink_metadata(expected).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let are_folders = is_folder(actual)?;
        if !summary.first_run && is_folder(expected)? != are_folders {
            bail!("{} and {} must be two files or two folders", expected.display(), actual.display());
        }
        if !are_folders {
            return Ok(vec![Pair { name: PathBuf::new(), has_expected: !summary.first_run, has_actual: true }]);
        }
        // Any of the three folders may be inside another.
        let apart = [expected, actual].into_iter().chain(&self.diff).filter_map(|path| path.canonicalize().ok());
        let apart: Vec<_> = apart.collect();
        let mut golden = if summary.first_run { Contents::default() } else { folders::contents(expected, &apart)? };
        let mut found = folders::contents(actual, &apart)?;
        found.spell_like(&golden, actual);
        golden.spell_like(&found, expected);
        summary.left_out = golden.others.union(&found.others).cloned().collect();
        let pair = |name: &PathBuf| Pair {
            name: name.clone(),
            has_expected: golden.pictures.contains(name),
            has_actual: found.pictures.contains(name),
        };
        Ok(golden.pictures.union(&found.pictures).map(pair).collect())
    }

    /// Removes what could be taken for a difference that this comparison has found, unless an output would cost an
    /// input.
    fn clear_outputs(&self, pairs: &[Pair]) -> Result<()> {
        let roots = [&self.expected, &self.actual];
        let files = pairs.iter().flat_map(|pair| roots.map(|root| within(root, &pair.name)));
        let inputs: HashSet<_> = files.chain(roots.map(PathBuf::clone)).flat_map(|path| path.canonicalize()).collect();
        let protect = |output: &str, path: &Path| {
            let overwrites = path.canonicalize().is_ok_and(|path| inputs.contains(&path));
            ensure!(!overwrites, "{output} would overwrite {}, which is being compared", path.display());
            Ok(())
        };
        if let Some(path) = &self.html {
            protect("the page", path)?;
            ensure!(!folders::is_picture(path), "the page is HTML, and cannot be {}", path.display());
        }
        let Some(root) = &self.diff else { return Ok(()) };
        let mut stale: Vec<_> = pairs.iter().map(|pair| within(root, &pair.name)).collect();
        if self.actual.is_dir() {
            stale.extend(diff::earlier(root));
        }
        stale.iter().chain([root]).try_for_each(|path| protect("the difference", path))?;
        stale.iter().try_for_each(|path| diff::remove(path))
    }

    fn compare(&self, pair: &Pair, page: Option<&mut Page>) -> Result<Entry> {
        let (expected, actual) = (within(&self.expected, &pair.name), within(&self.actual, &pair.name));
        let title = if pair.name.as_os_str().is_empty() { &actual } else { &pair.name }.display().to_string();
        let outcome = match (pair.has_expected, pair.has_actual) {
            (false, _) => {
                page.map(|page| page.add_new(&title, &Picture::load(&actual)?)).transpose()?;
                Outcome::New
            }
            (_, false) => {
                page.map(|page| page.add_missing(&title, &Picture::load(&expected)?)).transpose()?;
                Outcome::Missing
            }
            _ => {
                let files = [PngFile::open(&expected)?, PngFile::open(&actual)?];
                Outcome::Compared(self.compare_files(files, &pair.name, page.map(|page| (page, title.as_str())))?)
            }
        };
        Ok(Entry { name: pair.name.clone(), expected, actual, outcome })
    }

    /// Compares two files, holding no more of them in memory than it takes, and writes their difference.
    fn compare_files(&self, files: [PngFile; 2], name: &Path, page: Option<(&mut Page, &str)>) -> Result<Verdict> {
        let [expected, actual] = files;
        let diff = self.diff.as_ref().filter(|_| expected.size == actual.size).map(|_| Diff::new(expected.size));
        let mut diff = diff.transpose().context("cannot make the difference")?;
        let mut judge = |expected, actual| verdict::judge(expected, actual, &self.thresholds, diff.as_mut());
        let streamed = |file| Rows::File(Box::new(file));
        let (wanted, found);
        let verdict = if page.is_some() || self.thresholds.needs_flip() {
            (wanted, found) = (expected.into_picture()?, actual.into_picture()?);
            let verdict = judge(Rows::Memory(&wanted), Rows::Memory(&found))?;
            page.map(|(page, title)| page.add(title, &wanted, &found, &verdict)).transpose()?;
            verdict
        } else {
            // The rows of an interlaced file come in another order, so it is held whole unless both are.
            match (expected.is_interlaced(), actual.is_interlaced()) {
                (true, false) => {
                    wanted = expected.into_picture()?;
                    judge(Rows::Memory(&wanted), streamed(actual))?
                }
                (false, true) => {
                    found = actual.into_picture()?;
                    judge(streamed(expected), Rows::Memory(&found))?
                }
                _ => judge(streamed(expected), streamed(actual))?,
            }
        };
        if let Some((diff, root)) = diff.zip(self.diff.as_ref()).filter(|_| !verdict.passes()) {
            let target = within(root, name);
            diff.write(&target, name).with_context(|| format!("cannot write {}", target.display()))?;
        }
        Ok(verdict)
    }

    /// Makes pictures the golden ones, but none unless all of them are sound. Gives the paths that it has written.
    fn accept(&self, pairs: &[&Pair]) -> Result<Vec<PathBuf>> {
        let paths = |pair: &Pair| (within(&self.actual, &pair.name), within(&self.expected, &pair.name));
        for (actual, golden) in pairs.iter().map(|pair| paths(pair)) {
            ensure!(actual.is_file(), "cannot update from {}: it is not a file", actual.display());
            PngFile::open(&actual)?.finish()?;
            update::check(&golden)?;
        }
        let write = |pair: &&Pair| {
            let (actual, golden) = paths(pair);
            update::accept(&actual, &golden, pair.has_expected).map(|()| golden)
        };
        pairs.iter().map(write).collect()
    }
}
