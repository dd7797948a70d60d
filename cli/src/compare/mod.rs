//! `swrast compare`.

mod diff;
mod folders;
mod picture;

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use swrast_settings::report;

use diff::Diff;
use picture::{LEVEL, Picture};

/// What to compare, and how closely.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 the same, 1 different, 2 an error.")]
pub struct Options {
    /// A PNG file, or a folder of them
    expected: PathBuf,
    /// The same kind. Files in folders are paired by name, in subfolders too
    actual: PathBuf,
    /// How far a channel may be off, in levels of 255
    #[arg(long, value_name = "LEVELS", default_value_t = 0)]
    tolerance: u8,
    /// How many pixels of a picture may be further off than that
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_pixels: usize,
    /// Where pictures differ, writes one with those pixels in red: to this file, or for folders into this folder.
    /// Those of an earlier comparison are removed
    #[arg(long, value_name = "PATH")]
    diff: Option<PathBuf>,
}

/// The pixels of a picture that are off by more than the tolerance.
struct Mismatch {
    count: usize,
    /// The largest difference in a channel, in 16-bit levels.
    most: u16,
    /// The row and the column of the first.
    first: (u32, u32),
}

/// Prints each difference and a conclusion.
pub fn compare(options: &Options) -> Result<ExitCode> {
    let is_folder =
        |path: &Path| Ok::<_, anyhow::Error>(fs::metadata(path).with_context(|| cannot_read(path))?.is_dir());
    let (expected, actual) = (&options.expected, &options.actual);
    let inputs = [expected, actual].into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    options.diff.as_deref().map(|diff| protect(&inputs, diff)).transpose()?;
    let (different, total) = match (is_folder(expected)?, is_folder(actual)?) {
        (true, true) => compare_folders(options)?,
        (false, false) => {
            options.diff.as_deref().map(diff::remove).transpose()?;
            let difference = compare_files(options, expected, actual, Path::new(""))?;
            (difference.iter().inspect(|line| print(line)).count(), 1)
        }
        _ => bail!("{} and {} must be two files or two folders", expected.display(), actual.display()),
    };
    print(&match (different, total) {
        (0, 1) => "the same".to_owned(),
        (0, _) => format!("all {total} pictures are the same"),
        (_, 1) => "different".to_owned(),
        (count, _) => format!("{count} of {total} pictures differ"),
    });
    Ok(if different == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The exit status still answers if nobody reads the lines.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", line.replace(char::is_control, " "));
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Fails if `diff` is one of the canonical paths of the `inputs`.
fn protect(inputs: &HashSet<PathBuf>, diff: &Path) -> Result<()> {
    let overwrites = diff.canonicalize().is_ok_and(|path| inputs.contains(&path));
    ensure!(!overwrites, "--diff would overwrite {}, which is being compared", diff.display());
    Ok(())
}

/// Prints a line for each picture that differs, and gives their number and the number of all.
fn compare_folders(options: &Options) -> Result<(usize, usize)> {
    let roots = [&options.expected, &options.actual];
    // Any of the three folders may be inside another.
    let apart: Vec<_> = roots.into_iter().chain(&options.diff).filter_map(|path| path.canonicalize().ok()).collect();
    let (expected, actual) = (folders::contents(roots[0], &apart)?, folders::contents(roots[1], &apart)?);
    let others: Vec<_> = expected.others.union(&actual.others).collect();
    if let Some(first) = others.first() {
        report(format_args!("only PNG files are compared; left out: {}, such as {}", others.len(), first.display()));
    }
    let names: Vec<_> = expected.pictures.union(&actual.pictures).collect();
    if let Some(folder) = &options.diff {
        clear_differences(folder, roots, &names)?;
    }
    ensure!(!names.is_empty(), "neither {} nor {} has a PNG file", roots[0].display(), roots[1].display());

    let mut different = 0;
    for &name in &names {
        let missing = |folder: &Path| Some(format!("{}: missing from {}", name.display(), folder.display()));
        let difference = match (expected.pictures.contains(name), actual.pictures.contains(name)) {
            (false, _) => missing(roots[0]),
            (_, false) => missing(roots[1]),
            _ => compare_files(options, &roots[0].join(name), &roots[1].join(name), name)?,
        };
        different += difference.iter().inspect(|line| print(line)).count();
    }
    Ok((different, names.len()))
}

/// Removes from `folder` what could be taken for a difference that this comparison has found.
fn clear_differences(folder: &Path, roots: [&PathBuf; 2], names: &[&PathBuf]) -> Result<()> {
    let inputs = names.iter().flat_map(|name| roots.map(|root| root.join(name)));
    let inputs = inputs.filter_map(|path| path.canonicalize().ok()).collect();
    let stale: Vec<_> = names.iter().map(|name| folder.join(name)).chain(diff::earlier(folder)).collect();
    stale.iter().try_for_each(|path| protect(&inputs, path))?;
    stale.iter().try_for_each(|path| diff::remove(path))
}

/// A line that says how the pictures differ, if they do. `name` is their path from the folders that are compared, and
/// empty for two single files.
fn compare_files(options: &Options, expected: &Path, path: &Path, name: &Path) -> Result<Option<String>> {
    let (expected, actual) = (Picture::open(expected)?, Picture::open(path)?);
    let (path, (width, height)) = (path.display(), expected.size);
    if expected.size != actual.size {
        return Ok(Some(format!("{path}: the size is {}x{}, expected {width}x{height}", actual.size.0, actual.size.1)));
    }
    let diff = options.diff.as_ref().map(|_| Diff::new(expected.size)).transpose();
    let mut diff = diff.with_context(|| format!("cannot make the difference for {path}"))?;
    let Mismatch { count, most, first: (y, x) } = compare_pixels(expected, actual, options.tolerance, diff.as_mut())?;
    if count <= options.max_pixels {
        return Ok(None);
    }
    if let Some((diff, root)) = diff.zip(options.diff.as_ref()) {
        let target: PathBuf = root.iter().chain(name).collect();
        diff.write(&target, name).with_context(|| format!("cannot write {}", target.display()))?;
    }
    let (total, most) = (width * height, most.div_ceil(LEVEL));
    Ok(Some(format!("{path}: {count} of {total} pixels differ, by up to {most} levels, first at ({x}, {y})")))
}

/// Reads two pictures of one size side by side, so that memory does not grow with their height.
fn compare_pixels(
    mut expected: Picture,
    mut actual: Picture,
    tolerance: u8,
    mut diff: Option<&mut Diff>,
) -> Result<Mismatch> {
    if expected.is_interlaced() != actual.is_interlaced() {
        expected.put_in_order()?;
        actual.put_in_order()?;
    }
    let layouts = (expected.layout, actual.layout);
    // Dropping the low byte undoes both ways in which tools widen 8 bits to 16.
    let level = |channel: u16| if layouts.0.deep == layouts.1.deep { channel } else { (channel >> 8) * LEVEL };
    let mut mismatch = Mismatch { count: 0, most: 0, first: (u32::MAX, u32::MAX) };
    for place in expected.places() {
        let rows = (expected.next_row()?, actual.next_row()?);
        if diff.is_none() && layouts.0 == layouts.1 && rows.0 == rows.1 {
            continue;
        }
        let columns = (place.first_x..).step_by(place.step as usize);
        for ((wanted, found), x) in layouts.0.pixels(rows.0).zip(layouts.1.pixels(rows.1)).zip(columns) {
            let distance =
                (0..4).map(|channel| level(wanted[channel]).abs_diff(level(found[channel]))).fold(0, u16::max);
            let wrong = distance > u16::from(tolerance) * LEVEL;
            if wrong {
                mismatch.count += 1;
                mismatch.most = mismatch.most.max(distance);
                mismatch.first = mismatch.first.min((place.y, x));
            }
            if let Some(diff) = &mut diff {
                diff.set(x, place.y, wanted, wrong);
            }
        }
    }
    expected.finish()?;
    actual.finish()?;
    Ok(mismatch)
}
