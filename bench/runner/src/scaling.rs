//! Measures what further CPUs gain.
//!
//! The speed of a shared machine's CPUs changes from second to second, and differs between them. So the processes that
//! are compared stay alive together and take turns, one step at a time.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::measure::{Printed, Step};
use crate::results::{Cell, Measurement};

/// The fewest turns in a round.
const TURNS: usize = 8;
/// The most CPUs that run alone in one turn. Later turns go on to the others.
const ALONE_IN_A_TURN: usize = 2;

/// Three measurements with one time for each turn.
pub struct Turns {
    /// One thread on an otherwise idle machine.
    pub alone: Cell,
    /// A process of one thread on each CPU at once.
    pub copies: Cell,
    /// One process with all threads.
    pub pooled: Cell,
}

/// A process that makes a step when it is told to.
struct Paced {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Paced {
    fn start(mut command: Command, cpu: Option<usize>) -> Result<Self> {
        command.arg("--paced").stdin(Stdio::piped()).stdout(Stdio::piped());
        if let Some(cpu) = cpu {
            let mut only = CpuSet::new();
            only.set(cpu);
            command.env("SWRAST_THREADS", "1").env("LP_NUM_THREADS", "1");
            // SAFETY: the closure makes one system call.
            unsafe { command.pre_exec(move || Ok(sched_setaffinity(None, &only)?)) };
        }
        let mut child = command.spawn()?;
        let output = BufReader::new(child.stdout.take().context("the output is a pipe")?);
        Ok(Self { child, output })
    }

    fn ask(&mut self) {
        // If the process has ended, reading from it says why.
        let _ = self.child.stdin.as_mut().map(|input| input.write_all(b"\n"));
    }

    fn read(&mut self) -> Result<Printed> {
        for line in (&mut self.output).lines() {
            if let Ok(printed) = serde_json::from_str(&line?) {
                return Ok(printed);
            }
        }
        bail!("{}", self.child.wait()?)
    }

    fn answer(&mut self) -> Result<Step> {
        match self.read()? {
            Printed::Step(step) => Ok(step),
            Printed::End(Cell::Failed(reason) | Cell::Unsupported(reason)) => bail!("{reason}"),
            Printed::End(_) => bail!("the process ended early"),
        }
    }

    fn step(&mut self) -> Result<Step> {
        self.ask();
        self.answer()
    }

    fn finish(&mut self) -> Result<Measurement> {
        drop(self.child.stdin.take());
        match self.read()? {
            Printed::End(Cell::Measured(measurement)) => Ok(measurement),
            Printed::End(Cell::Failed(reason)) => bail!("{reason}"),
            _ => bail!("the process gave no result"),
        }
    }
}

impl Drop for Paced {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

/// The step of a CPU whose speed is the mean of those that made `steps`.
fn at_mean_speed(steps: &[Step]) -> Step {
    let harmonic = |time: fn(&Step) -> f64| steps.len() as f64 / steps.iter().map(|it| time(it).recip()).sum::<f64>();
    Step { wall_ms: harmonic(|step| step.wall_ms), cpu_ms: harmonic(|step| step.cpu_ms) }
}

fn cell(steps: &[Step], ending: &Measurement) -> Cell {
    let (wall_ms, cpu_ms) = steps.iter().map(|step| (step.wall_ms, step.cpu_ms)).unzip();
    Cell::Measured(Measurement { wall_ms, cpu_ms, ..ending.clone() })
}

/// Runs the processes that `command` makes, so that each of the three measurements takes about `seconds` or more.
pub fn take_turns(command: impl Fn() -> Result<Command>, seconds: f64) -> Turns {
    try_turns(command, seconds).unwrap_or_else(|error| Turns {
        alone: Cell::Failed(format!("{error:#}")),
        copies: Cell::NotRun,
        pooled: Cell::NotRun,
    })
}

fn try_turns(command: impl Fn() -> Result<Command>, seconds: f64) -> Result<Turns> {
    let allowed = sched_getaffinity(None)?;
    let cpus =
        (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(std::thread::available_parallelism()?.get());
    let mut singles = cpus.map(|cpu| Paced::start(command()?, Some(cpu))).collect::<Result<Vec<_>>>()?;
    let mut whole = Paced::start(command()?, None)?;
    singles.iter_mut().chain([&mut whole]).try_for_each(|process| process.step().map(drop))?;

    let (mut alone, mut copies, mut pooled) = (Vec::new(), Vec::new(), Vec::new());
    let (start, count) = (Instant::now(), singles.len());
    let mut next = (0..count).cycle();
    while pooled.len() < TURNS || start.elapsed().as_secs_f64() < 8.0 * seconds {
        let steps = next.by_ref().take(ALONE_IN_A_TURN).map(|cpu| singles[cpu].step());
        alone.push(at_mean_speed(&steps.collect::<Result<Vec<_>>>()?));
        pooled.push(whole.step()?);
        singles.iter_mut().for_each(Paced::ask);
        copies.push(at_mean_speed(&singles.iter_mut().map(Paced::answer).collect::<Result<Vec<_>>>()?));
    }
    let endings = singles.iter_mut().map(Paced::finish).collect::<Result<Vec<_>>>()?;
    Ok(Turns {
        alone: cell(&alone, &endings[0]),
        copies: cell(&copies, &endings[count - 1]),
        pooled: cell(&pooled, &whole.finish()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unequal_cpus_count_by_their_speed() {
        // Together they make 1/10 + 1/30 steps in a millisecond, as two that take 15 ms do.
        let mean = at_mean_speed(&[10.0, 30.0].map(|time| Step { wall_ms: time, cpu_ms: time }));
        assert!((mean.wall_ms - 15.0).abs() < 1e-12);
    }
}
