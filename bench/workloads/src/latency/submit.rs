//! Round trips: a tiny dispatch is submitted and waited for, over and over.

use anyhow::{Result, ensure};
use swrast_client::{Buffer, Commands, Gpu, Stage};

use crate::{Job, Output, Variant};

const COUNTERS: usize = 64;

struct RoundTrips {
    commands: Commands,
    counters: Buffer,
    count: u32,
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let counters = gpu.buffer(&[0u32; COUNTERS])?;
    let set = gpu.descriptors(&[counters.storage()])?;
    let shader =
        variant.shader(Stage::Compute, include_str!("../../shaders/count.comp"), &[("WORKGROUP", &COUNTERS)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let commands = gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    Ok(Box::new(RoundTrips { commands, counters, count: variant.amount(1000, 50) }))
}

impl Job for RoundTrips {
    fn step(&mut self) -> Result<()> {
        self.counters.write(0, &[0u32; COUNTERS]);
        (0..self.count).try_for_each(|_| self.commands.run())
    }

    fn output(&mut self) -> Result<Output> {
        let counters = self.counters.read::<u32>();
        ensure!(counters == [self.count; COUNTERS], "the counters are {counters:?}, not {}", self.count);
        Ok(Output::checked(&counters))
    }
}
