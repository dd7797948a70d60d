//! The `compare` command.

use anyhow::{Result, ensure};
use deqp_runner::RunnerStatus;

use crate::report::{group, passed, print_some, skipped};
use crate::table::Table;
use crate::{Verdict, lists};

/// The two result files. FILE:COLUMN takes one column of a table that has a header.
#[derive(clap::Args)]
pub struct Options {
    /// The results to measure against, such as an earlier run's or another driver's
    #[arg(value_name = "REFERENCE[:COLUMN]")]
    reference: String,
    /// The results to judge
    #[arg(value_name = "RESULTS[:COLUMN]")]
    results: String,
    /// Prints only the cases that regressed, all of them, as a case list
    #[arg(long)]
    list: bool,
}

/// Compares the cases that both files have. A lost pass is a regression, and so is a failure where there was none.
pub fn compare(options: &Options) -> Result<Verdict> {
    let (reference, results) = (lists::results(&options.reference)?, lists::results(&options.results)?);
    let pairs = results.iter().filter_map(|(case, &now)| Some((case, *reference.get(case)?, now)));
    let pairs: Vec<_> = pairs.collect();
    ensure!(!pairs.is_empty(), "{} and {} have no case in common", options.reference, options.results);
    let worse = |before, now| !passed(now) && (passed(before) || skipped(before) && !skipped(now));
    let regressions: Vec<_> = pairs.iter().filter(|&&(_, before, now)| worse(before, now)).collect();
    let nothing_ran = pairs.iter().all(|&(_, _, now)| skipped(now) || now == RunnerStatus::Missing);
    if nothing_ran {
        note!("Nothing ran: in {}, every common case was skipped, not supported or missing.", options.results);
    }
    let verdict = if regressions.is_empty() && !nothing_ran { Verdict::Clean } else { Verdict::Regression };
    if options.list {
        lists::print(regressions.iter().map(|(case, ..)| case))?;
        return Ok(verdict);
    }

    print_some("Regressions", regressions.iter().map(|(case, before, now)| format!("{case}: {before} -> {now}")));
    let mut table = Table::new(["Cases", "Reference passes", "Passes", "Gained", "Lost", "Regressions"]);
    for &(case, before, now) in &pairs {
        let (was, is) = (passed(before), passed(now));
        table.count(group(case), [true, was, is, is && !was, was && !is, worse(before, now)]);
    }
    say!("");
    table.print();
    let wanted: Vec<_> = pairs.iter().filter(|&&(_, before, _)| passed(before)).collect();
    let kept = wanted.iter().filter(|&&&(_, _, now)| passed(now)).count();
    if !wanted.is_empty() {
        let share = (kept * 10_000 / wanted.len()) as f64 / 100.0;
        say!("{kept} of the reference's {} passes ({share:.2}%) pass in {}", wanted.len(), options.results);
    }
    for (name, count) in [(&options.reference, reference.len()), (&options.results, results.len())] {
        if count > pairs.len() {
            say!("{} cases are only in {name}, and were left out", count - pairs.len());
        }
    }
    Ok(verdict)
}
