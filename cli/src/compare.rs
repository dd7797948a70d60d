//! `swrast compare`: the options, the lines and the exit status. The work is [`swrast_compare`]'s.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use swrast_compare::{Entry, Job, Outcome, PixelLimit, Summary, Thresholds};
use swrast_settings::report;

/// What to compare, and how closely.
#[derive(clap::Args)]
#[command(after_help = "Every threshold that is given must hold. With none, the pixels must be equal.\n\
                        Exit status: 0 the same, 1 different, 2 an error.")]
pub struct Options {
    /// The golden PNG file, or a folder of them
    expected: PathBuf,
    /// The same kind. Files in folders are paired by name, in subfolders too
    actual: PathBuf,
    /// How far a channel may be off, in levels of 255 [default: 0]
    #[arg(long, value_name = "LEVELS")]
    tolerance: Option<u8>,
    /// How many pixels of a picture may be further off than that [default: 0]
    #[arg(long, value_name = "N")]
    max_pixels: Option<usize>,
    /// The largest mean FLIP error, which says from 0 to 1 how visible the difference is. Try 0.02
    #[arg(long, value_name = "MEAN", value_parser = flip_error)]
    flip: Option<f64>,
    /// The largest FLIP error of any pixel, which catches a small fault in a large picture. Try 0.5
    #[arg(long, value_name = "ERROR", value_parser = flip_error)]
    flip_peak: Option<f64>,
    /// The lowest peak signal-to-noise ratio, in decibels. Try 40
    #[arg(long, value_name = "DB", value_parser = decibels)]
    psnr: Option<f64>,
    /// Where pictures differ, writes one with those pixels in red: to this file, or for folders into this folder.
    /// Those of an earlier comparison are removed
    #[arg(long, value_name = "PATH")]
    diff: Option<PathBuf>,
    /// Writes one page with the pictures that differ, a heat map, a slider and zoom
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Copies each picture that is new or differs to EXPECTED. Deletes nothing
    #[arg(long)]
    update: bool,
}

fn flip_error(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|error| (0.0..=1.0).contains(error));
    number.ok_or("expected a number from 0 to 1, such as 0.02")
}

fn decibels(text: &str) -> Result<f64, &'static str> {
    let text = text.to_lowercase();
    let number = text.trim().trim_end_matches("db").trim_end().parse().ok().filter(|ratio| *ratio >= 0.0);
    number.ok_or("expected a number of decibels, such as 40")
}

impl Options {
    fn job(&self) -> Job {
        let limit = PixelLimit {
            tolerance: self.tolerance.unwrap_or_default(),
            max_pixels: self.max_pixels.unwrap_or_default(),
        };
        let pixels = (self.tolerance.is_some() || self.max_pixels.is_some()).then_some(limit);
        Job {
            expected: self.expected.clone(),
            actual: self.actual.clone(),
            thresholds: Thresholds { pixels, flip: self.flip, flip_peak: self.flip_peak, psnr: self.psnr },
            diff: self.diff.clone(),
            html: self.html.clone(),
            update: self.update,
        }
    }
}

/// Prints each difference and a conclusion.
pub fn compare(options: &Options) -> Result<ExitCode> {
    let job = options.job();
    let has_goldens = job.expected.exists();
    let summary = job.run(|entry| describe(&job, entry).filter(|_| has_goldens).iter().for_each(|line| print(line)))?;
    if let Some(first) = summary.left_out.first() {
        let count = summary.left_out.len();
        report(format_args!("only PNG files are compared; left out: {count}, such as {}", first.display()));
    }
    let passed = if job.update { conclude_update(&summary) } else { conclude(&job, &summary)? };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The line for a picture, if it needs one.
fn describe(job: &Job, entry: &Entry) -> Option<String> {
    let (name, actual) = (entry.name.display(), entry.actual.display());
    match &entry.outcome {
        Outcome::New => Some(format!("{name}: missing from {}", job.expected.display())),
        Outcome::Missing => Some(format!("{name}: missing from {}", job.actual.display())),
        Outcome::Compared(verdict) if !verdict.passes() => Some(format!("{actual}: {verdict}")),
        // The figures of a picture that passes show how much room a threshold leaves.
        Outcome::Compared(verdict) if job.thresholds.is_perceptual() && !verdict.is_exact() => {
            Some(format!("{actual}: passes: {verdict}"))
        }
        Outcome::Compared(_) => None,
    }
}

/// Prints the conclusion of a comparison, and gives whether it has passed.
fn conclude(job: &Job, summary: &Summary) -> Result<bool> {
    if summary.first_run {
        let (expected, actual) = (job.expected.display(), job.actual.display());
        bail!("{expected} does not exist yet. If {actual} looks right, make it with: {}", command_that_updates());
    }
    let different = summary.total() - summary.passed;
    print(&match (different, summary.total()) {
        (0, 1) => "the same".to_owned(),
        (0, total) => format!("all {total} pictures are the same"),
        (_, 1) => "different".to_owned(),
        (count, total) => format!("{count} of {total} pictures differ"),
    });
    if summary.new + summary.failed > 0 {
        report(format_args!("if the new pictures are right, accept them with: {}", command_that_updates()));
    }
    Ok(different == 0)
}

/// Prints what an update has done, and gives whether the same comparison would now pass.
fn conclude_update(summary: &Summary) -> bool {
    summary.updated.iter().for_each(|path| print(&format!("wrote {}", path.display())));
    print(&format!("{} added, {} replaced, {} unchanged", summary.new, summary.failed, summary.passed));
    if summary.missing > 0 {
        let count = summary.missing;
        report(format_args!("golden pictures without a counterpart are kept: {count}. Delete those that are obsolete"));
    }
    summary.missing == 0
}

/// This command line with `--update`, as a shell takes it. It keeps the thresholds, which decide what is replaced.
fn command_that_updates() -> String {
    let quoted = std::env::args_os().skip(2).map(|argument| crate::system::quote(&argument.to_string_lossy()));
    format!("swrast compare --update {}", quoted.collect::<Vec<_>>().join(" "))
}

/// The exit status still answers if nobody reads the lines.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", line.replace(char::is_control, " "));
}
