//! Reads what the program's processes have logged.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use swrast_settings::Settings;
use swrast_settings::finding::{Check, Finding};
use swrast_settings::log::Event;

/// How long the processes that use the driver may outlive the program's first one. Some, such as a compositor that a
/// script has left running, would never end.
const GRACE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The file that `SWRAST_LOG` names for the job.
pub struct Log(PathBuf);

/// The sum of a log. A line that several processes have written counts once among the reports.
#[derive(Default)]
pub struct Totals {
    pub devices: u64,
    /// The devices that made each check.
    pub checked: BTreeMap<Check, u64>,
    pub has_commands: bool,
    /// The processes that presented, and those of them that reached the limit.
    pub presenters: u64,
    pub finishers: u64,
    /// The most frames of one process.
    pub most_frames: u64,
    pub captures: u64,
    /// The reports of each check or output, in the order of arrival.
    pub failures: BTreeMap<String, Vec<String>>,
    /// Those of the checks again, with their places.
    pub findings: Vec<Finding>,
    /// What the checks have left out at their limits.
    pub gaps: Vec<String>,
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

    /// Whether every process that has written to the log has ended. Each marks it as in use.
    pub fn wait_for_writers(&self) -> bool {
        let start = Instant::now();
        while swrast_platform::in_use::is_marked(&self.0) {
            if start.elapsed() > GRACE {
                return false;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        true
    }

    pub fn totals(&self, asked: &Settings) -> io::Result<Totals> {
        let (mut totals, mut reported) = (Totals::default(), HashSet::new());
        for line in BufReader::new(File::open(&self.0)?).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            let Some((event, text)) = Event::parse(&line) else { continue };
            let (source, words) = text.split_once(' ').unwrap_or(("", text));
            match event {
                Event::Device => {
                    totals.devices += 1;
                    for check in Check::ALL.into_iter().filter(|check| text.split(' ').any(|it| it == check.name())) {
                        *totals.checked.entry(check).or_default() += 1;
                    }
                }
                Event::Commands => totals.has_commands = true,
                Event::Frame => {
                    let number: u64 = text.parse().unwrap_or_default();
                    totals.presenters += u64::from(number == 1);
                    totals.finishers += u64::from(asked.frames.is_some_and(|limit| number == limit.get()));
                    totals.most_frames = totals.most_frames.max(number);
                }
                Event::Capture => totals.captures += 1,
                _ if !reported.insert(line.clone()) => {}
                Event::Failure => totals.failures.entry(source.into()).or_default().push(words.into()),
                Event::Finding => totals.findings.extend(Finding::parse(text)),
                Event::Incomplete => totals.gaps.push(words.into()),
            }
        }
        Ok(totals)
    }
}
