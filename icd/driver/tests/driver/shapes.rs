//! Shaders that are large in one way give the right values, which the benchmark's generator works out on the host.

use swrast_workloads::{Case, SHAPE_WORKLOADS};

use crate::harness::*;

/// Checks every `step`th shape from the `first`, with some modifiers. The tools that make SPIR-V take most of the time.
fn check(first: usize, step: usize, modifiers: &str) -> Result<()> {
    let gpu = options().validation(false).open()?;
    for shape in SHAPE_WORKLOADS.iter().skip(first).step_by(step) {
        let case: Case = format!("{}+small{modifiers}", shape.name).parse()?;
        let mut job = case.set_up(&gpu)?;
        job.step().and_then(|()| job.output()).map_err(|error| error.context(case.name))?;
    }
    Ok(())
}

#[test]
fn large_compute_shaders_give_the_right_values() -> Result<()> {
    check(0, 1, "")
}

#[test]
fn large_arrays_in_phis_give_the_right_values() -> Result<()> {
    let gpu = options().validation(false).open()?;
    for name in ["elements+tenth+opt", "elements+small+opt+uniform"] {
        let mut job = name.parse::<Case>()?.set_up(&gpu)?;
        job.step().and_then(|()| job.output())?;
    }
    Ok(())
}

#[test]
fn large_uniform_shaders_give_the_right_values() -> Result<()> {
    check(0, 2, "+uniform")
}

#[test]
fn large_fragment_shaders_give_the_right_values() -> Result<()> {
    check(1, 2, "+fragment")
}
