//! `swrast compare`.

mod picture;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use picture::{LEVEL, Picture};

/// What to compare, and how closely.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 the same, 1 different, 2 an error.")]
pub struct Options {
    /// A PNG file, or a folder of them
    expected: PathBuf,
    /// The same kind. Files in folders are paired by name
    actual: PathBuf,
    /// How far a channel may be off, in levels of 255
    #[arg(long, value_name = "LEVELS", default_value_t = 0)]
    tolerance: u8,
    /// How many pixels of a picture may be further off than that
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_pixels: usize,
    /// Where pictures differ, writes one with those pixels in red: to this file, or for folders into this folder
    #[arg(long, value_name = "PATH")]
    diff: Option<PathBuf>,
}

/// Prints each difference and a conclusion.
pub fn compare(options: &Options) -> Result<ExitCode> {
    let is_folder =
        |path: &Path| Ok::<_, anyhow::Error>(fs::metadata(path).with_context(|| cannot_read(path))?.is_dir());
    let (expected, actual) = (&options.expected, &options.actual);
    if let Some(diff) = options.diff.as_ref().and_then(|path| path.canonicalize().ok()) {
        let overwrites = [expected, actual].iter().any(|path| path.canonicalize().is_ok_and(|path| path == diff));
        ensure!(!overwrites, "--diff {} would overwrite what is being compared", diff.display());
    }
    let (differences, total) = match (is_folder(expected)?, is_folder(actual)?) {
        (true, true) => compare_folders(options)?,
        (false, false) => (Vec::from_iter(compare_files(options, expected, actual, options.diff.clone())?), 1),
        _ => bail!("{} and {} must be two files or two folders", expected.display(), actual.display()),
    };
    let conclusion = match (differences.len(), total) {
        (0, 1) => "the same".to_owned(),
        (0, _) => format!("all {total} pictures are the same"),
        (_, 1) => "different".to_owned(),
        (count, _) => format!("{count} of {total} pictures differ"),
    };
    for line in differences.iter().chain([&conclusion]) {
        // The exit status still answers if nobody reads the lines.
        let _ = writeln!(std::io::stdout(), "{}", line.replace(char::is_control, " "));
    }
    Ok(if differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// The names of a folder's PNG files, without hidden ones.
fn pictures(folder: &Path) -> Result<BTreeSet<OsString>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let names = entries.with_context(|| cannot_read(folder))?.into_iter().map(|entry| entry.file_name());
    let is_picture = |name: &str| name.to_lowercase().ends_with(".png") && !name.starts_with('.');
    Ok(names.filter(|name| is_picture(&name.to_string_lossy())).collect())
}

/// A line for each picture that differs, and the number of pictures.
fn compare_folders(options: &Options) -> Result<(Vec<String>, usize)> {
    let (expected, actual) = (pictures(&options.expected)?, pictures(&options.actual)?);
    let names: Vec<_> = expected.union(&actual).collect();
    ensure!(
        !names.is_empty(),
        "neither {} nor {} has a PNG file",
        options.expected.display(),
        options.actual.display()
    );
    let mut differences = Vec::new();
    for &name in &names {
        let missing = |folder: &Path| Some(format!("{}: missing from {}", name.display(), folder.display()));
        differences.extend(match (expected.contains(name), actual.contains(name)) {
            (false, _) => missing(&options.expected),
            (_, false) => missing(&options.actual),
            _ => {
                let diff = options.diff.as_ref().map(|folder| folder.join(name));
                compare_files(options, &options.expected.join(name), &options.actual.join(name), diff)?
            }
        });
    }
    Ok((differences, names.len()))
}

/// A line that says how the pictures differ, if they do.
fn compare_files(options: &Options, expected: &Path, path: &Path, diff: Option<PathBuf>) -> Result<Option<String>> {
    let (mut expected, mut actual) = (Picture::read(expected)?, Picture::read(path)?);
    let (path, (width, height)) = (path.display(), expected.size);
    if expected.size != actual.size {
        return Ok(Some(format!("{path}: the size is {}x{}, expected {width}x{height}", actual.size.0, actual.size.1)));
    }
    if expected.deep != actual.deep {
        expected.narrow();
        actual.narrow();
    }
    let distance =
        |(a, b): (&[u16; 4], &[u16; 4])| (0..4).fold(0, |most, channel| a[channel].abs_diff(b[channel]).max(most));
    let distances: Vec<_> = expected.pixels.iter().zip(&actual.pixels).map(distance).collect();
    let wrong: Vec<_> = distances.iter().map(|&distance| distance > u16::from(options.tolerance) * LEVEL).collect();
    let count = wrong.iter().filter(|&&wrong| wrong).count();
    if count <= options.max_pixels {
        return Ok(None);
    }
    if let Some(diff) = diff {
        write_difference(&diff, &expected, &wrong).with_context(|| format!("cannot write {}", diff.display()))?;
    }
    let first = wrong.iter().take_while(|&&wrong| !wrong).count() as u32;
    let most = distances.into_iter().fold(0, u16::max).div_ceil(LEVEL);
    let (x, y) = (first % width, first / width);
    Ok(Some(format!("{path}: {count} of {} pixels differ, by up to {most} levels, first at ({x}, {y})", wrong.len())))
}

/// The wrong pixels in red, over a pale grey copy of the expected picture.
fn write_difference(path: &Path, expected: &Picture, wrong: &[bool]) -> Result<()> {
    let pixel = |(&[red, green, blue, _], &wrong): (&[u16; 4], &bool)| {
        let grey = (red >> 8) + 2 * (green >> 8) + (blue >> 8);
        if wrong { [255, 0, 0] } else { [192 + (grey / 16) as u8; 3] }
    };
    let bytes: Vec<u8> = expected.pixels.iter().zip(wrong).flat_map(pixel).collect();
    fs::create_dir_all(path.with_file_name(""))?;
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), expected.size.0, expected.size.1);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes)?;
    Ok(writer.finish()?)
}
