//! The `run` command.

mod batch;
mod folder;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use deqp_runner::deqp_command::DeqpCommand;
use deqp_runner::{Expectation, RunnerResult, RunnerResults, RunnerStatus, TestCommand, TestConfiguration};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::report::{self, Record};
use crate::{Verdict, lists, select, suite};
use batch::{Detail, Runner};
use folder::Folder;

/// The default output folder.
pub const OUTPUT: &str = "cts-results";
/// The subfolder that has the logs of failed cases.
pub const LOGS: &str = "logs";

/// What to run, on what, and what to expect.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    selection: select::Options,
    /// The manifest of the driver to test [default: swrast]
    #[arg(long, value_name = "MANIFEST", alias = "icd")]
    driver: Option<PathBuf>,
    /// The folder for results and logs
    #[arg(long, value_name = "DIR", default_value = OUTPUT)]
    output: PathBuf,
    /// Expected results, as lines of case,status. Later files override earlier ones
    #[arg(long, value_name = "FILE[:COLUMN]")]
    baseline: Vec<String>,
    /// A file of regular expressions for cases not to run
    #[arg(long, value_name = "FILE")]
    skips: Vec<PathBuf>,
    /// A file of regular expressions for cases whose failures do not count
    #[arg(long, value_name = "FILE")]
    flakes: Vec<PathBuf>,
    /// Processes to run at once [default: one for each CPU]
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
    /// Seconds that one case may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
    /// Does not run failed cases a second time to tell flakes apart
    #[arg(long)]
    no_retry: bool,
    /// Keeps the results that are in the output folder and runs the other cases
    #[arg(long)]
    resume: bool,
    /// Further arguments for deqp-vk
    #[arg(last = true)]
    arguments: Vec<String>,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(text.parse()?).ok().filter(|time| !time.is_zero()).context("it must be above zero")
}

impl Options {
    fn expected_results(&self) -> Result<RunnerResults> {
        let mut merged = lists::Results::new();
        for source in &self.baseline {
            let mut results = lists::results(source)?;
            // Such a baseline would match no case, and so catch no lost pass.
            let is_foreign = !results.is_empty() && !results.keys().any(|case| case.starts_with(lists::ROOT));
            ensure!(!is_foreign, "no case in the baseline {source} starts with {}", lists::ROOT);
            merged.append(&mut results);
        }
        let mut baseline = RunnerResults::new();
        for (test, status) in merged {
            let status = match status {
                RunnerStatus::UnexpectedImprovement(status) => RunnerStatus::from_deqp(status),
                RunnerStatus::Warn => RunnerStatus::Pass,
                status => status,
            };
            baseline.record_result(RunnerResult { test, status, duration: 0.0, subtest: false });
        }
        Ok(baseline)
    }

    fn command(&self, logs: PathBuf, shader_cache: &Path, manifest: &Path) -> Result<DeqpCommand> {
        let expressions = |paths: &[PathBuf]| {
            let lines = paths.iter().map(|path| lists::lines(path)).collect::<Result<Vec<_>>>()?;
            deqp_runner::parse_regex_set(lines.into_iter().flatten())
                .with_context(|| format!("a regular expression in {paths:?} is invalid"))
        };
        let config = TestConfiguration {
            output_dir: logs,
            shader_cache_dir: shader_cache.into(),
            skips: expressions(&self.skips)?,
            flakes: expressions(&self.flakes)?,
            single_thread: expressions(&[])?,
            baseline: self.expected_results()?,
            timeout: self.timeout,
            fraction: 1,
            fraction_start: 1,
            env: suite::driver_environment(manifest).into(),
            save_xfail_logs: false,
            max_fails: None,
            prefix: String::new(),
            includes: Vec::new(),
            expectation: Expectation { name: "dEQP-VK".into(), baseline: None, flakes: Vec::new(), skips: Vec::new() },
        };
        let deqp = suite::locate(&self.selection.deqp)?;
        Ok(DeqpCommand { deqp, args: self.arguments.clone(), vk_device_ids: Vec::new(), config, qpa_to_xml: None })
    }
}

/// The results so far. Each is also appended to `results.csv` at once, so that even a killed run keeps them.
struct Journal {
    records: BTreeMap<String, Record>,
    regressions: usize,
    file: File,
    bar: ProgressBar,
}

impl Journal {
    /// The file starts with the results of `others`, which were not selected.
    fn new(path: &Path, cases: usize, others: &lists::Results) -> Result<Self> {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} {elapsed}, {eta} left")?;
        let kept: String = others.iter().map(|(case, status)| format!("{case},{status},0\n")).collect();
        let file = File::create(path).and_then(|mut file| file.write_all(kept.as_bytes()).map(|()| file));
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            records: BTreeMap::new(),
            regressions: 0,
            file,
            bar: ProgressBar::new(cases as u64).with_style(style),
        })
    }

    fn add(&mut self, case: String, record: Record) {
        // A full disk is reported when the file is written again at the end.
        let _ = self.file.write_all(format!("{case},{},{}\n", record.status, record.seconds).as_bytes());
        self.regressions += usize::from(record.regression);
        self.records.insert(case, record);
        self.bar.set_message(format!("({} regressions)", self.regressions));
        self.bar.inc(1);
        // Without a terminal, progress is a line for each tenth of a long run.
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or_default());
        if self.bar.is_hidden() && total >= 100 && done.is_multiple_of(total / 10) {
            note!("{done}/{total} cases, {} regressions, {:.0?}", self.regressions, self.bar.elapsed());
        }
    }
}

/// Runs the selected cases and writes their results.
pub fn run(options: &Options) -> Result<Verdict> {
    suite::locate(&options.selection.deqp)?;
    let output = std::path::absolute(&options.output)?;
    let folder = Folder::claim(&output)?;
    let driver = suite::Driver::find(options.driver.as_deref(), &output)?;
    let shader_cache = tempfile::tempdir_in(&output)?;
    let command = options.command(output.join(LOGS), shader_cache.path(), &driver.manifest)?;
    let device = suite::device_name(&command, &driver.manifest)?;
    let cases = options.selection.cases()?;
    let identity = format!("{device}\n{}\n", driver.fingerprint()?);
    let mut others = if options.resume { folder.earlier_results(&identity)? } else { lists::Results::new() };
    folder.start(&identity, &others)?;
    let earlier = cases.iter().filter_map(|case| others.remove_entry(case)).collect();
    say!("Running {} cases on {device}", cases.len());

    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let jobs = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let runner = Runner::new(&command, jobs, &interrupted)?;
    let journal = Journal::new(&output.join(report::RESULTS), cases.len(), &others)?;
    let mut records = first_pass(options, &runner, journal, &cases, &earlier)?;
    if !options.no_retry {
        retry(&runner, &mut records)?;
    }

    report::write_files(&output, &device, &records, &others)?;
    let verdict = report::summarise(&records, &command, &options.output);
    if interrupted.load(Ordering::Relaxed) {
        say!("Interrupted after {} of {} cases. Add --resume to go on.", records.len(), cases.len());
        return Ok(Verdict::Interrupted);
    }
    Ok(verdict)
}

/// Runs each case that has no `earlier` result and is not to be skipped.
fn first_pass(
    options: &Options,
    runner: &Runner,
    mut journal: Journal,
    cases: &[String],
    earlier: &lists::Results,
) -> Result<BTreeMap<String, Record>> {
    let mut pending = Vec::new();
    for case in cases {
        if runner.command.skip_test(case) {
            let record = Record::new(runner.command, case, RunnerStatus::Skip, "it is on the skip list");
            journal.add(case.clone(), Record { regression: false, ..record });
        } else if let Some(&status) = earlier.get(case) {
            journal.add(case.clone(), Record::new(runner.command, case, status, "in the run that was resumed"));
        } else {
            pending.push(case.clone());
        }
    }
    let journal = Mutex::new(journal);
    let detail = if options.no_retry { Detail::Full } else { Detail::Brief };
    runner.run(&pending, detail, &|case, record| journal.lock().expect("a worker has panicked").add(case, record))?;
    let journal = journal.into_inner().expect("a worker has panicked");
    journal.bar.finish_and_clear();
    Ok(journal.records)
}

/// Runs the failed cases again, with full logs. Those that now pass are flakes.
fn retry(runner: &Runner, records: &mut BTreeMap<String, Record>) -> Result<()> {
    let failed = records.iter().filter(|(_, record)| record.has_log()).map(|(case, _)| case.clone());
    let failed: Vec<_> = failed.collect();
    if !failed.is_empty() {
        note!("Running {} failed cases again", failed.len());
    }
    let records = Mutex::new(records);
    runner.run(&failed, Detail::Full, &|case, second| {
        if let Some(first) = records.lock().expect("a worker has panicked").get_mut(&case)
            && !second.regression
            && second.status != RunnerStatus::Skip
        {
            (first.status, first.regression) = (RunnerStatus::Flake, false);
        }
    })
}
