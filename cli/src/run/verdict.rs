//! Reads what the program's processes have logged, and decides whether the job did what was asked of it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use swrast_settings::finding::Check;
use swrast_settings::log::Event;
use swrast_settings::{Reports, Settings, report};

use super::clients;

/// How long the processes that use the driver may outlive the program's first one. Some, such as a compositor that a
/// script has left running, would never end.
const GRACE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The file that `SWRAST_LOG` names for the job.
pub struct Log(PathBuf);

/// The sum of a log.
#[derive(Default)]
struct Totals {
    devices: u64,
    /// The devices that checked no bounds.
    unchecked: u64,
    has_commands: bool,
    /// The processes that presented, and those of them that reached the limit.
    presenters: u64,
    finishers: u64,
    /// The most frames of one process.
    most_frames: u64,
    captures: u64,
    /// The reports of each check or output, once each and in the order of arrival.
    failures: BTreeMap<String, Vec<String>>,
}

impl Log {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join("log");
        File::create(&path).context("cannot write to the temporary folder")?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Adds the lines to another log, in one write so that they stay whole among those of other writers.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        File::options().create(true).append(true).open(path)?.write_all(&fs::read(&self.0)?)
    }

    /// Says on stderr what went wrong or did not happen, and gives whether the job has passed.
    pub fn judge(&self, asked: &Settings, succeeded: bool, display_hint: &str) -> bool {
        let demands = demands(asked);
        // The driver's files go when this process ends, and a later report would be lost.
        let complete = demands.is_empty() || !succeeded || self.wait_for_writers();
        let totals = match self.totals(asked) {
            Ok(totals) => totals,
            Err(error) => {
                report(format_args!("cannot read the driver's log {}: {error}", self.0.display()));
                return demands.is_empty();
            }
        };
        if totals.devices == 0 {
            let undone = if demands.is_empty() { String::new() } else { format!(", so {}", demands.join(" and ")) };
            report(format_args!("no process opened a swrast device{undone}{display_hint}"));
            clients::advice(asked).iter().for_each(|line| report(format_args!("  {line}")));
            return demands.is_empty();
        }
        totals.remarks(asked).iter().for_each(report);
        let mut faults = totals.faults(asked, display_hint);
        if !complete {
            faults.push("a process still uses swrast after the program's end: make the program wait for it".into());
        }
        faults.iter().for_each(report);
        faults.is_empty()
    }

    /// Whether every process that has written to the log has ended. Each holds a shared lock on it.
    fn wait_for_writers(&self) -> bool {
        let is_held = || {
            let file = File::options().append(true).open(&self.0);
            file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
        };
        let start = Instant::now();
        while is_held() {
            if start.elapsed() > GRACE {
                return false;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        true
    }

    fn totals(&self, asked: &Settings) -> io::Result<Totals> {
        let (mut totals, mut reported) = (Totals::default(), HashSet::new());
        for line in BufReader::new(File::open(&self.0)?).split(b'\n') {
            match Event::parse(&String::from_utf8_lossy(&line?)) {
                Some((Event::Device, checks)) => {
                    totals.devices += 1;
                    totals.unchecked += u64::from(!checks.split(' ').any(|check| check == Check::Bounds.name()));
                }
                Some((Event::Commands, _)) => totals.has_commands = true,
                Some((Event::Frame, number)) => {
                    let number: u64 = number.parse().unwrap_or_default();
                    totals.presenters += u64::from(number == 1);
                    totals.finishers += u64::from(asked.frames.is_some_and(|limit| number == limit.get()));
                    totals.most_frames = totals.most_frames.max(number);
                }
                Some((Event::Capture, _)) => totals.captures += 1,
                Some((Event::Failure, text)) if reported.insert(text.to_owned()) => {
                    let (source, words) = text.split_once(' ').unwrap_or(("", text));
                    totals.failures.entry(source.into()).or_default().push(words.into());
                }
                Some((Event::Failure | Event::Finding | Event::Incomplete, _)) | None => {}
            }
        }
        Ok(totals)
    }
}

/// For each thing that was asked for and that takes a device, what is the case without one.
fn demands(asked: &Settings) -> Vec<&'static str> {
    let all = [
        (asked.check_bounds != Reports::Off, "no shader was checked for accesses out of bounds"),
        (asked.frames.is_some(), "no frame was presented"),
        (asked.capture.is_some(), "nothing was captured"),
        (asked.trace.is_some(), "nothing was traced"),
    ];
    all.into_iter().filter_map(|(wanted, lack)| wanted.then_some(lack)).collect()
}

impl Totals {
    /// The lines that make the job fail.
    fn faults(&self, asked: &Settings, display_hint: &str) -> Vec<String> {
        let mut lines = Vec::new();
        // The processes have printed these too, but test runners swallow the stderr of a test that passes.
        for (source, reports) in &self.failures {
            if source == Check::Bounds.name() {
                lines.push("a shader has accessed memory out of bounds:".into());
            }
            lines.extend(reports.iter().cloned());
        }
        if asked.check_bounds != Reports::Off && self.unchecked == self.devices {
            lines.push("the program turned SWRAST_CHECK_BOUNDS off, so no shader was checked".into());
        }
        if self.most_frames == 0 && (asked.capture.is_some() || asked.frames.is_some()) {
            let consequence = if asked.capture.is_some() { ", so nothing was captured" } else { "" };
            lines.push(format!("the program presented no frame{consequence}{display_hint}"));
        } else if let Some(limit) = asked.frames.filter(|limit| self.most_frames < limit.get()) {
            lines.push(format!("the program presented only {} of {limit} frames", self.most_frames));
        } else if asked.capture.is_some() && self.captures == 0 && self.failures.is_empty() {
            lines.push("the program turned SWRAST_CAPTURE off, so nothing was captured".into());
        }
        if let Some(path) = asked.trace.as_ref().filter(|path| !fs::metadata(path).is_ok_and(|file| file.len() > 0)) {
            lines.push(format!("nothing was traced: {} is empty", path.display()));
        }
        lines
    }

    /// The lines about a job that did less than the user may think.
    fn remarks(&self, asked: &Settings) -> Vec<String> {
        let mut lines = Vec::new();
        if asked.check_bounds != Reports::Off && self.unchecked < self.devices {
            if self.unchecked > 0 {
                lines.push(format!("SWRAST_CHECK_BOUNDS was off for {} of {} devices", self.unchecked, self.devices));
            }
            if !self.has_commands {
                lines.push("the program opened a device but recorded no commands, so no shader ran".into());
            }
        }
        if let Some(limit) = asked.frames.filter(|_| (1..self.presenters).contains(&self.finishers)) {
            let short = self.presenters - self.finishers;
            lines.push(format!("{short} of {} processes presented fewer than {limit} frames", self.presenters));
        }
        lines
    }
}
