//! Judges results against the baseline, and writes them to files and to the terminal.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use deqp_runner::deqp_command::DeqpCommand;
use deqp_runner::{RunnerResult, RunnerResults, RunnerStatus, TestCommand, TestStatus};
use xml::writer::{EmitterConfig, XmlEvent};

use crate::lists::Results;
use crate::table::Table;
use crate::{Verdict, suite};

/// The file that has every result of a run.
pub const RESULTS: &str = "results.csv";
/// The files that a run writes when it ends.
pub const FAILURES: &str = "failures.csv";
pub const JUNIT: &str = "junit.xml";
/// How many cases of one kind a summary names.
pub const LISTED: usize = 25;

/// The result of one case.
pub struct Record {
    pub status: RunnerStatus,
    pub regression: bool,
    pub seconds: f32,
    /// Kept only for failures.
    pub message: String,
}

impl Record {
    /// `status` has been through the baseline, which deqp-runner does not check for lost passes.
    pub fn new(command: &DeqpCommand, case: &str, status: RunnerStatus, message: &str) -> Self {
        let lost = status == RunnerStatus::Skip && command.baseline_status(case) == Some(RunnerStatus::Pass);
        let regression = lost || status.is_regression();
        let message = match (regression, lost) {
            (_, true) => format!("it passes in the baseline, but now: {message}"),
            (true, _) => message.into(),
            _ => String::new(),
        };
        Self { status, regression, seconds: 0.0, message }
    }

    /// Whether the case ran and failed unexpectedly.
    pub fn has_log(&self) -> bool {
        matches!(self.status, RunnerStatus::Fail | RunnerStatus::Crash | RunnerStatus::Timeout)
    }
}

/// The top-level group of a case.
pub fn group(case: &str) -> &str {
    case.split('.').nth(1).unwrap_or(case)
}

/// Whether a case ran and passed. Warnings count.
pub fn passed(status: RunnerStatus) -> bool {
    use RunnerStatus::{Pass, UnexpectedImprovement, Warn};
    matches!(status, Pass | Warn | UnexpectedImprovement(TestStatus::Pass | TestStatus::Warn))
}

/// Whether a case was not supported or was on a skip list.
pub fn skipped(status: RunnerStatus) -> bool {
    matches!(status, RunnerStatus::Skip | RunnerStatus::UnexpectedImprovement(TestStatus::Skip))
}

/// Writes `results.csv`, `failures.csv` and `junit.xml`. The results of `others`, which were not selected, stay in
/// the first.
pub fn write_files(output: &Path, device: &str, records: &BTreeMap<String, Record>, others: &Results) -> Result<()> {
    let (mut results, mut failures) = (RunnerResults::new(), String::new());
    for (case, &Record { status, seconds, regression, .. }) in records {
        results.record_result(RunnerResult { test: case.clone(), status, duration: seconds, subtest: false });
        if regression || !status.is_success() {
            failures += &format!("{case},{status}\n");
        }
    }
    for (case, &status) in others {
        results.record_result(RunnerResult { test: case.clone(), status, duration: 0.0, subtest: false });
    }
    let mut text = Vec::new();
    results.write_results(&mut text)?;
    let write = || {
        fs::write(output.join(RESULTS), &text)?;
        fs::write(output.join(FAILURES), &failures)?;
        write_junit(&output.join(JUNIT), device, records)
    };
    write().with_context(|| format!("cannot write the results to {}", output.display()))
}

fn write_junit(path: &Path, device: &str, records: &BTreeMap<String, Record>) -> Result<()> {
    let mut xml = EmitterConfig::new().perform_indent(true).create_writer(BufWriter::new(File::create(path)?));
    let count = |counted: fn(&Record) -> bool| records.values().filter(|record| counted(record)).count().to_string();
    let (tests, failures) = (count(|_| true), count(|record| record.regression));
    let skips = count(|record| !record.regression && !passed(record.status));
    xml.write(XmlEvent::start_element("testsuites"))?;
    let suite = XmlEvent::start_element("testsuite").attr("name", device);
    xml.write(suite.attr("tests", &tests).attr("failures", &failures).attr("skipped", &skips))?;
    for (case, record) in records {
        let (time, status) = (format!("{:.3}", record.seconds), record.status.to_string());
        let element = XmlEvent::start_element("testcase").attr("classname", group(case));
        xml.write(element.attr("name", case).attr("time", &time))?;
        if record.regression {
            let message = record.message.replace(char::is_control, " ");
            xml.write(XmlEvent::start_element("failure").attr("type", &status).attr("message", &message))?;
            xml.write(XmlEvent::end_element())?;
        } else if !passed(record.status) {
            xml.write(XmlEvent::start_element("skipped").attr("message", &status))?;
            xml.write(XmlEvent::end_element())?;
        }
        xml.write(XmlEvent::end_element())?;
    }
    xml.write(XmlEvent::end_element())?;
    xml.write(XmlEvent::end_element())?;
    Ok(xml.into_inner().flush()?)
}

/// Prints a heading and the first few of some lines, if there are any.
pub fn print_some(heading: &str, lines: impl Iterator<Item = String>) {
    let lines: Vec<_> = lines.collect();
    if !lines.is_empty() {
        say!("\n{heading} ({}):", lines.len());
        lines.iter().take(LISTED).for_each(|line| say!("  {line}"));
    }
    if lines.len() > LISTED {
        say!("  and {} more", lines.len() - LISTED);
    }
}

/// Prints the unexpected results and the table of groups.
pub fn summarise(records: &BTreeMap<String, Record>, command: &DeqpCommand, output: &Path) -> Verdict {
    use RunnerStatus as S;
    let those = |wanted: fn(&Record) -> bool| records.iter().filter(move |(_, record)| wanted(record));
    let describe = |(case, record): (&String, &Record)| format!("{case},{}", record.status);
    let improved = those(|record| matches!(record.status, S::UnexpectedImprovement(_)));
    print_some("Better than the baseline, which can be updated", improved.map(describe));
    print_some("Failed once and then passed", those(|record| record.status == S::Flake).map(describe));
    let log = command.config.output_dir.join("rerun.qpa");
    let regressions = those(|record| record.regression).map(|entry @ (case, record)| {
        format!("{}\n    {}\n    {}", describe(entry), record.message, suite::rerun_command(command, case, &log))
    });
    print_some("Regressions, each with the command that reruns it", regressions);
    if those(Record::has_log).next().is_some() {
        say!("For a case's log and images: cts-runner extract --output {} CASE", output.display());
    }

    let mut table =
        Table::new(["Pass", "Skip", "Fail", "Crash", "Timeout", "Missing", "Known", "Flake", "Regressions"]);
    for (case, &Record { status, regression, .. }) in records {
        let failed = matches!(status, S::Fail | S::UnexpectedImprovement(TestStatus::Fail));
        let [crash, timeout, missing, known] = [S::Crash, S::Timeout, S::Missing, S::ExpectedFail].map(|s| s == status);
        let flake = matches!(status, S::Flake | S::KnownFlake);
        let marks = [passed(status), skipped(status), failed, crash, timeout, missing, known, flake, regression];
        table.count(group(case), marks);
    }
    say!("");
    table.print();
    say!("Results are in {}", output.display());

    let is_missing = |case: &str, status| {
        status == S::Missing || status == S::ExpectedFail && command.baseline_status(case) == Some(S::Missing)
    };
    let nothing_ran = records.iter().all(|(case, record)| skipped(record.status) || is_missing(case, record.status));
    if nothing_ran {
        say!("Nothing ran: every case was skipped, not supported or missing.");
    }
    if nothing_ran || those(|record| record.regression).next().is_some() { Verdict::Regression } else { Verdict::Clean }
}
