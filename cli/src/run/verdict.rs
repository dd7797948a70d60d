//! Decides from the log whether the job did what was asked of it.

use std::fs;
use std::process::ExitStatus;

use swrast_settings::finding::Check;
use swrast_settings::{Settings, report};

use super::clients;
use super::log::{Log, Totals};
use super::sarif::Results;
use crate::system;

/// Says on stderr what went wrong or did not happen. Gives whether the job has passed, and the same for a report.
pub fn judge(log: &Log, asked: &Settings, status: ExitStatus, display_hint: &str) -> (bool, Results) {
    let demands = demands(asked);
    let not_checked = |reason: String| {
        report(&reason);
        (demands.is_empty(), Results { errors: vec![reason], ..Results::default() })
    };
    // The driver's files go when this process ends, and a later report would be lost.
    let complete = demands.is_empty() || !status.success() || log.wait_for_writers();
    let totals = match log.totals(asked) {
        Ok(totals) => totals,
        Err(error) => return not_checked(format!("cannot read the driver's log {}: {error}", log.path().display())),
    };
    if totals.devices == 0 {
        let undone = if demands.is_empty() { String::new() } else { format!(", so {}", demands.join(" and ")) };
        let verdict = not_checked(format!("no process opened a swrast device{undone}{display_hint}"));
        clients::advice(asked).iter().for_each(|line| report(format_args!("  {line}")));
        return verdict;
    }
    let (warnings, mut errors) = (remarks(&totals, asked), shortfalls(&totals, asked, display_hint));
    if !complete {
        errors.push("a process still uses swrast after the program's end: make the program wait for it".into());
    }
    // The processes have printed their reports too, but test runners swallow the stderr of a test that passes.
    warnings.iter().chain(&failures(&totals)).chain(&errors).for_each(report);
    let passed = errors.is_empty() && totals.failures.is_empty();
    errors.extend((!status.success()).then(|| format!("the program ended with {}", system::describe_end(status))));
    (passed, Results { findings: totals.findings, warnings, errors })
}

fn checks(asked: &Settings) -> impl Iterator<Item = Check> {
    Check::ALL.into_iter().filter(|&check| asked.is_checking(check))
}

/// For each thing that was asked for and that takes a device, what is the case without one.
fn demands(asked: &Settings) -> Vec<&'static str> {
    let all = [
        (checks(asked).next().is_some(), "no shader was checked"),
        (asked.frames.is_some(), "no frame was presented"),
        (asked.capture.is_some(), "nothing was captured"),
        (asked.trace.is_some(), "nothing was traced"),
    ];
    all.into_iter().filter_map(|(wanted, lack)| wanted.then_some(lack)).collect()
}

/// The reports of the checks, each check's under a heading, and those of the outputs.
fn failures(totals: &Totals) -> Vec<String> {
    let heading = |check| match check {
        Check::Bounds => "a shader has accessed memory out of bounds:",
        Check::Races => "a shader's invocations are not synchronised:",
        Check::Undefined => "a shader has used a value that was never set:",
    };
    let mut lines = Vec::new();
    for (source, reports) in &totals.failures {
        lines.extend(Check::ALL.into_iter().find(|check| check.name() == source).map(|it| heading(it).to_owned()));
        lines.extend(reports.iter().cloned());
    }
    lines
}

/// What was asked for and did not come about. Any of it makes the job fail.
fn shortfalls(totals: &Totals, asked: &Settings, display_hint: &str) -> Vec<String> {
    let never_made = checks(asked).filter(|check| !totals.checked.contains_key(check));
    let mut lines: Vec<_> = never_made
        .map(|check| format!("the program turned {} off, so no shader was checked", check.variable()))
        .collect();
    let presented = totals.most_frames;
    let needed = asked.frames_to_capture().filter(|_| asked.capture.is_some());
    if presented == 0 && (asked.capture.is_some() || asked.frames.is_some()) {
        let consequence = if asked.capture.is_some() { ", so nothing was captured" } else { "" };
        lines.push(format!("the program presented no frame{consequence}{display_hint}"));
    } else if let Some(limit) = asked.frames.filter(|limit| presented < limit.get()) {
        lines.push(format!("the program presented only {presented} of {limit} frames"));
    } else if let Some(needed) = needed.filter(|&needed| presented < needed) {
        lines.push(format!("frame {needed} was to be captured, but the program presented only {presented}"));
    } else if asked.capture.is_some() && totals.captures == 0 && totals.failures.is_empty() {
        lines.push("the program turned SWRAST_CAPTURE off, so nothing was captured".into());
    }
    if let Some(path) = asked.trace.as_ref().filter(|path| !fs::metadata(path).is_ok_and(|file| file.len() > 0)) {
        lines.push(format!("nothing was traced: {} is empty", path.display()));
    }
    lines
}

/// The lines about a job that did less than the user may think.
fn remarks(totals: &Totals, asked: &Settings) -> Vec<String> {
    let mut lines = totals.gaps.clone();
    let made: Vec<_> = checks(asked).filter_map(|check| Some((check, *totals.checked.get(&check)?))).collect();
    for (check, devices) in made.iter().filter(|(_, devices)| *devices < totals.devices) {
        lines.push(format!(
            "{} was off for {} of {} devices",
            check.variable(),
            totals.devices - devices,
            totals.devices
        ));
    }
    if !made.is_empty() && !totals.has_commands {
        lines.push("the program opened a device but recorded no commands, so no shader ran".into());
    }
    if let Some(limit) = asked.frames.filter(|_| (1..totals.presenters).contains(&totals.finishers)) {
        let short = totals.presenters - totals.finishers;
        lines.push(format!("{short} of {} processes presented fewer than {limit} frames", totals.presenters));
    }
    lines
}
