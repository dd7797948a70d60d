//! Follows one `deqp-vk` process and reports each case as it ends.
//!
//! deqp-runner's own loop gives results only when a process has ended, and counts the suite's long start-up against
//! the first case. Batches here are large, so neither would do.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use deqp_runner::{TestResult, TestStatus};

/// How long the suite may take outside any case, where it builds its tree of cases.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How much of one case's output is kept.
const MAX_OUTPUT: usize = 64 << 10;

/// A case that has ended.
pub struct Outcome {
    pub result: TestResult,
    /// The suite's one-line verdict, or how the process ended.
    pub message: String,
    /// What the suite and the driver printed meanwhile.
    pub output: String,
}

/// Why the process is no longer running.
pub enum End {
    Finished,
    /// It gave up before its first case, with these words.
    Refused(String),
    Crashed,
    TimedOut,
    Interrupted,
}

fn status(line: &str) -> Option<TestStatus> {
    Some(match line.strip_prefix("  ")?.split_once(" (")?.0 {
        "Pass" => TestStatus::Pass,
        "NotSupported" => TestStatus::Skip,
        "QualityWarning" | "CompatibilityWarning" | "Waiver" => TestStatus::Warn,
        "Fail" | "Pending" | "ResourceError" | "InternalError" => TestStatus::Fail,
        "Crash" | "DeviceLost" => TestStatus::Crash,
        "Timeout" => TestStatus::Timeout,
        _ => return None,
    })
}

/// The latest case. It is reported when the next one starts, since a crash in its clean-up still belongs to it.
struct Tracker<'a> {
    case: Option<Outcome>,
    running: bool,
    /// The first line that looks like a complaint, if it came before any case.
    complaint: Option<String>,
    /// When the case started or ended.
    since: Instant,
    report: &'a mut dyn FnMut(Outcome),
}

impl Tracker<'_> {
    fn read(&mut self, line: &str) {
        if let Some(name) = line.strip_prefix("Test case '").and_then(|rest| rest.strip_suffix("'..")) {
            let result = TestResult {
                name: name.into(),
                status: TestStatus::Fail,
                duration: Duration::ZERO,
                subtests: Vec::new(),
            };
            let next = Outcome { result, message: "the case gave no result".into(), output: String::new() };
            self.case.replace(next).into_iter().for_each(&mut self.report);
            (self.running, self.since) = (true, Instant::now());
        } else if let Some(case) = &mut self.case
            && case.output.len() < MAX_OUTPUT
        {
            case.output.extend([line, "\n"]);
        } else if ["FATAL", "Command line", "Unrecognized"].iter().any(|start| line.starts_with(start)) {
            self.complaint.get_or_insert(line.into());
        }
        if let Some(status) = status(line).filter(|_| self.running) {
            self.conclude(status, line.trim().into());
        }
    }

    fn conclude(&mut self, status: TestStatus, message: String) {
        if let Some(case) = &mut self.case {
            case.result.duration += self.since.elapsed();
            (case.result.status, case.message) = (status, message);
        }
        (self.running, self.since) = (false, Instant::now());
    }
}

fn forward(stream: impl Read + Send + 'static, lines: SyncSender<String>) {
    std::thread::spawn(move || {
        let mut stream = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        stream.try_for_each(|line| lines.send(String::from_utf8_lossy(&line).trim_end().into()))
    });
}

/// Runs a command, and ends it if a case takes over `timeout` or `interrupted` is set.
pub fn follow(
    mut command: Command,
    timeout: Duration,
    interrupted: &AtomicBool,
    report: &mut dyn FnMut(Outcome),
) -> Result<End> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, it does not get the terminal's interrupt, which would look like a crash.
    let mut child = command.process_group(0).spawn().context("cannot start deqp-vk")?;
    let (sender, lines) = sync_channel(1024);
    forward(child.stdout.take().context("deqp-vk has no output")?, sender.clone());
    forward(child.stderr.take().context("deqp-vk has no error output")?, sender);

    let mut tracker = Tracker { case: None, running: false, complaint: None, since: Instant::now(), report };
    let stopped = loop {
        match lines.recv_timeout(POLL_INTERVAL) {
            Ok(line) => tracker.read(&line),
            Err(RecvTimeoutError::Disconnected) if child.try_wait()?.is_some() => break None,
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(1)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if interrupted.load(Ordering::Relaxed) {
            break Some(End::Interrupted);
        }
        if tracker.since.elapsed() > if tracker.running { timeout } else { timeout.max(IDLE_TIMEOUT) } {
            break Some(End::TimedOut);
        }
    };
    child.kill()?;
    let exit = child.wait()?;
    // The suite exits with 1 when some case has failed.
    let orderly = matches!(exit.code(), Some(0 | 1)) && !tracker.running;
    let end = match (stopped, exit.code()) {
        (Some(end), _) => end,
        (None, Some(1..)) if tracker.case.is_none() => {
            End::Refused(format!("deqp-vk ended with {exit} at once: {}", tracker.complaint.take().unwrap_or_default()))
        }
        (None, _) if orderly => End::Finished,
        (None, _) => End::Crashed,
    };
    match end {
        End::Crashed => tracker.conclude(TestStatus::Crash, format!("deqp-vk ended with {exit}")),
        End::TimedOut => {
            tracker.conclude(TestStatus::Timeout, format!("no result after {:.0?}", tracker.since.elapsed()))
        }
        End::Interrupted if tracker.running => tracker.case = None,
        End::Interrupted | End::Finished | End::Refused(_) => {}
    }
    tracker.case.into_iter().for_each(tracker.report);
    Ok(end)
}
