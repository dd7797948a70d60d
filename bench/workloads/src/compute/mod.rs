//! The workloads that run a kernel. Each result is checked against the host's own.

pub(crate) mod blur;
pub(crate) mod matmul;
pub(crate) mod nbody;
pub(crate) mod quantized;
pub(crate) mod reduce;
pub(crate) mod saxpy;
pub(crate) mod sort;
pub(crate) mod sparse;
pub(crate) mod tensor;

use anyhow::{Result, ensure};
use swrast_client::Commands;

use crate::{Job, Output};

struct Kernel<Check> {
    commands: Commands,
    check: Check,
}

/// A job that runs `commands`, and whose output `check` reads and checks.
fn kernel(commands: Commands, check: impl Fn() -> Result<Output> + 'static) -> Result<Box<dyn Job>> {
    Ok(Box::new(Kernel { commands, check }))
}

impl<Check: Fn() -> Result<Output>> Job for Kernel<Check> {
    fn step(&mut self) -> Result<()> {
        self.commands.run()
    }

    fn output(&mut self) -> Result<Output> {
        (self.check)()
    }
}

/// A kernel in native code, which `step` runs on `state`.
struct Native<State, Step, Check> {
    state: State,
    step: Step,
    check: Check,
    operations: Option<u64>,
}

fn native<State: 'static>(
    state: State,
    operations: Option<u64>,
    step: impl Fn(&mut State) + 'static,
    check: impl Fn(&State) -> Result<Output> + 'static,
) -> Result<Box<dyn Job>> {
    Ok(Box::new(Native { state, step, check, operations }))
}

impl<State, Step: Fn(&mut State), Check: Fn(&State) -> Result<Output>> Job for Native<State, Step, Check> {
    fn step(&mut self) -> Result<()> {
        (self.step)(&mut self.state);
        Ok(())
    }

    fn output(&mut self) -> Result<Output> {
        (self.check)(&self.state)
    }

    fn operations(&self) -> Option<u64> {
        self.operations
    }
}

/// Adds one thread's sums to another's.
fn add_up(mut sums: Vec<u32>, others: Vec<u32>) -> Vec<u32> {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum = sum.wrapping_add(other));
    sums
}

fn ensure_close(index: usize, got: f32, expected: f64, tolerance: f64) -> Result<()> {
    ensure!((f64::from(got) - expected).abs() <= tolerance, "element {index} is {got}, not {expected}");
    Ok(())
}
