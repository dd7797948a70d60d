//! Arithmetic: the gravity of every body on every other.

use anyhow::Result;
use swrast_client::{Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

const SOFTENING: f32 = 0.01;
const TIME_STEP: f32 = 0.001;

/// The velocity that a step gives a body at rest.
fn velocity(body: [f32; 4], bodies: &[[f32; 4]]) -> [f64; 3] {
    bodies.iter().fold([0.0; 3], |sum, other| {
        let towards = [0, 1, 2].map(|axis| f64::from(other[axis] - body[axis]));
        let squared = towards.iter().map(|component| component * component).sum::<f64>() + f64::from(SOFTENING);
        let pull = f64::from(other[3] * TIME_STEP) / (squared * squared.sqrt());
        [0, 1, 2].map(|axis| sum[axis] + towards[axis] * pull)
    })
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (count, workgroup) = (variant.size(6144, 1024), variant.workgroup(gpu)?);
    let mut random = Random(5);
    let mut body = |_| [-1.0, -1.0, -1.0, 0.1].map(|least| random.between(least, 1.0));
    let bodies: Vec<_> = (0..count).map(&mut body).collect();
    let velocities = gpu.zeroed_buffer(size_of_val(&bodies[..]))?;
    let set = gpu.descriptors(&[gpu.buffer(&bodies)?.storage(), velocities.storage()])?;
    let shader =
        variant.shader(Stage::Compute, include_str!("../../shaders/nbody.comp"), &[("WORKGROUP", &workgroup)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let parameters = [count, SOFTENING.to_bits(), TIME_STEP.to_bits()];
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&parameters).dispatch([count / workgroup, 1, 1]))?;
    super::kernel(commands, move || {
        let values = velocities.read::<[f32; 4]>();
        // A stride that is prime reaches every lane and every workgroup at a fraction of the cost.
        for index in (0..bodies.len()).step_by(13) {
            let expected = velocity(bodies[index], &bodies);
            (0..3).try_for_each(|axis| super::ensure_close(index, values[index][axis], expected[axis], 2e-3))?;
        }
        Ok(Output::checked(&values))
    })
}
