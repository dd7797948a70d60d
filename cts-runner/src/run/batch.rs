//! Divides cases among processes, and starts a new process for what a crashed one has left.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use anyhow::Result;
use deqp_runner::deqp_command::DeqpCommand;
use deqp_runner::{Caselist, RunnerStatus, TestCase, TestCommand};

use crate::process::{End, follow};
use crate::report::{Record, group};

/// The most cases in one process. It bounds the process's log and memory.
const MAX_BATCH: usize = 10_000;
/// So many batches for each job let the jobs end at about the same time.
const BATCHES_PER_JOB: usize = 4;

/// How much the suite logs.
#[derive(Clone, Copy)]
pub enum Detail {
    /// No images or shaders: writing them costs more than many cases do.
    Brief,
    /// Everything, flushed so that it survives a crash.
    Full,
}

type Sink<'a> = &'a (dyn Fn(String, Record) + Sync);

pub struct Runner<'a> {
    pub command: &'a DeqpCommand,
    pool: rayon::ThreadPool,
    interrupted: &'a AtomicBool,
    processes: AtomicU32,
}

/// A process builds the tree of every top-level group that its cases touch, so a batch stays within one.
/// The largest batches come first.
fn batches(cases: &[String], jobs: usize) -> Vec<&[String]> {
    let limit = cases.len().div_ceil(if jobs > 1 { jobs * BATCHES_PER_JOB } else { 1 }).clamp(1, MAX_BATCH);
    let groups = cases.chunk_by(|first, second| group(first) == group(second));
    let mut batches: Vec<_> =
        groups.flat_map(|all| all.chunks(all.len().div_ceil(all.len().div_ceil(limit)))).collect();
    batches.sort_by_key(|batch| std::cmp::Reverse(batch.len()));
    batches
}

impl<'a> Runner<'a> {
    pub fn new(command: &'a DeqpCommand, jobs: usize, interrupted: &'a AtomicBool) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
        Ok(Self { command, pool, interrupted, processes: AtomicU32::new(0) })
    }

    /// Gives `sink` one record for each of the sorted `cases`, unless the run is interrupted.
    pub fn run(&self, cases: &[String], detail: Detail, sink: Sink) -> Result<()> {
        let (batches, next) = (batches(cases, self.pool.current_num_threads()), AtomicUsize::new(0));
        let work = self.pool.broadcast(|_| {
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.run_batch(batch.iter().cloned().collect(), detail, sink)?;
            }
            Ok(())
        });
        work.into_iter().collect()
    }

    fn run_batch(&self, mut pending: BTreeSet<String>, detail: Detail, sink: Sink) -> Result<()> {
        while !pending.is_empty() && !self.interrupted.load(Ordering::Relaxed) {
            let before = pending.len();
            let end = self.run_process(&mut pending, detail, sink)?;
            let (status, message) = match &end {
                End::Interrupted => break,
                _ if pending.len() < before => continue,
                // The process died before its first case, so the culprit has to be searched for.
                End::Crashed if before > 1 => {
                    let middle = pending.iter().nth(before / 2).cloned().unwrap_or_default();
                    self.run_batch(pending.split_off(&middle), detail, sink)?;
                    continue;
                }
                End::Crashed => (RunnerStatus::Crash, "deqp-vk crashed before it started the case"),
                End::Refused(words) => (RunnerStatus::Crash, words.as_str()),
                End::TimedOut => (RunnerStatus::Timeout, "deqp-vk hung before it started the case"),
                End::Finished => (RunnerStatus::Missing, "this deqp-vk has no such case"),
            };
            for case in std::mem::take(&mut pending) {
                let expected = self.command.baseline_status(&case) == Some(status);
                let status = if expected { RunnerStatus::ExpectedFail } else { status };
                let record = Record::new(self.command, &case, status, message);
                sink(case, record);
            }
        }
        Ok(())
    }

    /// deqp-runner's command with our options. The suite refuses an option that comes twice, so the user's replace
    /// ours, and ours replace deqp-runner's.
    fn process(&self, caselist: &Caselist, detail: Detail) -> Result<Command> {
        let ours: &[&str] = match detail {
            Detail::Brief => &["--deqp-log-images=disable", "--deqp-log-shader-sources=disable"],
            Detail::Full => &["--deqp-log-flush=enable"],
        };
        let prepared = self.command.prepare(caselist)?;
        let mut arguments = self.command.args.clone();
        let theirs = prepared.get_args().skip(arguments.len()).filter_map(OsStr::to_str);
        for argument in ours.iter().copied().chain(theirs) {
            if !arguments.iter().any(|given| given.split('=').next() == argument.split('=').next()) {
                arguments.push(argument.into());
            }
        }
        let mut process = Command::new(&self.command.deqp);
        process.args(arguments).envs(&self.command.config.env).current_dir(self.command.deqp.with_file_name(""));
        Ok(process)
    }

    /// Runs one process and takes the cases that it finishes out of `pending`.
    fn run_process(&self, pending: &mut BTreeSet<String>, detail: Detail, sink: Sink) -> Result<End> {
        let tests = pending.iter().cloned().map(TestCase::Named).collect();
        let caselist = Caselist { caselist_id: self.processes.fetch_add(1, Ordering::Relaxed), run_id: 1, tests };
        let process = self.process(&caselist, detail)?;
        let mut failures = Vec::new();
        let end = follow(process, self.command.config.timeout, self.interrupted, &mut |outcome| {
            let Some(case) = pending.take(&outcome.result.name) else { return };
            let status = self.command.translate_result(&outcome.result, &caselist);
            let record = Record::new(self.command, &case, status, &outcome.message);
            let seconds = outcome.result.duration.as_secs_f32();
            if record.has_log() {
                failures.push((outcome, status));
            }
            sink(case, Record { seconds, ..record });
        })?;
        for (outcome, status) in failures {
            self.command.handle_result(&caselist, &outcome.result, &status)?;
            // A few names are too long for a file. The summary still has their message and command.
            let path = self.command.config.output_dir.join(format!("{}.txt", outcome.result.name));
            let _ = fs::write(path, outcome.output);
        }
        for suffix in ["qpa", "caselist.txt"] {
            // A process that dies early leaves no log.
            let _ = fs::remove_file(self.command.caselist_file_path(&caselist, suffix));
        }
        Ok(end)
    }
}
