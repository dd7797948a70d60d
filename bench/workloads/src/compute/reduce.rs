//! Atomics and barriers: a tree reduction and a histogram, first in shared memory and then across workgroups.

use anyhow::{Result, ensure};
use swrast_client::{Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

const BINS: usize = 256;
const VALUES_PER_INVOCATION: u32 = 16;

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let ((values, expected), workgroup) = (problem(variant), variant.workgroup(gpu)?);
    let count = values.len() as u32;
    let totals = gpu.zeroed_buffer(size_of_val(&expected))?;
    let set = gpu.descriptors(&[gpu.buffer(&values)?.storage(), totals.storage()])?;
    let macros: &[(_, &dyn std::fmt::Display)] =
        &[("WORKGROUP", &workgroup), ("BINS", &BINS), ("VALUES", &VALUES_PER_INVOCATION)];
    let pipeline =
        gpu.compute(&variant.shader(Stage::Compute, include_str!("../../shaders/reduce.comp"), macros)?, &[&set])?;
    let groups = [count / (workgroup * VALUES_PER_INVOCATION), 1, 1];
    let commands = gpu.record(|cmd| {
        cmd.fill(&totals, 0..totals.size() as u64, 0).barrier().bind(&pipeline).sets(&[&set]).dispatch(groups)
    })?;
    super::kernel(commands, move || check(&expected, &totals.read()))
}

/// The values, and their sum followed by their histogram.
fn problem(variant: &Variant) -> (Vec<u32>, [u32; 1 + BINS]) {
    let mut random = Random(9);
    let values: Vec<u32> =
        (0..variant.size(1 << 22, 1 << 16)).map(|_| random.below(1 << 15) + random.below(1 << 15)).collect();
    let mut expected = [0u32; 1 + BINS];
    for &value in &values {
        expected[0] = expected[0].wrapping_add(value);
        expected[1 + (value >> 8) as usize] += 1;
    }
    (values, expected)
}

fn check(expected: &[u32], got: &[u32]) -> Result<Output> {
    ensure!(got == expected, "the sum and histogram are {got:?}, not {expected:?}");
    Ok(Output::checked(got))
}

/// Neighbours count in separate histograms, so that none waits for the last one's store.
fn count(values: &[u32]) -> Vec<u32> {
    let (mut sum, mut bins) = (0u32, [[0u32; BINS]; 4]);
    for four in values.as_chunks::<4>().0 {
        for (&value, bins) in four.iter().zip(&mut bins) {
            sum = sum.wrapping_add(value);
            bins[(value >> 8) as usize % BINS] += 1;
        }
    }
    [sum].into_iter().chain((0..BINS).map(|bin| bins.iter().map(|bins| bins[bin]).sum())).collect()
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    const PIECE: usize = 1 << 16;
    let (values, expected) = problem(variant);
    let step = move |totals: &mut Vec<u32>| {
        let pieces = swrast_pool::map(values.len() / PIECE, |piece| count(&values[piece * PIECE..][..PIECE]));
        *totals = pieces.into_iter().reduce(super::add_up).unwrap_or_default();
    };
    super::native(Vec::new(), None, step, move |totals| check(&expected, totals))
}
