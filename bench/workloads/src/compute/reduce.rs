//! Atomics and barriers: a tree reduction and a histogram, first in shared memory and then across workgroups.

use anyhow::{Result, ensure};
use swrast_client::{Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

const BINS: usize = 256;
const VALUES_PER_INVOCATION: u32 = 16;

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (count, workgroup) = (variant.size(1 << 22, 1 << 16), variant.workgroup(gpu)?);
    let mut random = Random(9);
    let values: Vec<u32> = (0..count).map(|_| random.below(1 << 15) + random.below(1 << 15)).collect();
    let mut expected = [0u32; 1 + BINS];
    for &value in &values {
        expected[0] = expected[0].wrapping_add(value);
        expected[1 + (value >> 8) as usize] += 1;
    }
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
    super::kernel(commands, move || {
        let got = totals.read::<u32>();
        ensure!(got == expected, "the sum and histogram are {got:?}, not {expected:?}");
        Ok(Output::checked(&got))
    })
}
