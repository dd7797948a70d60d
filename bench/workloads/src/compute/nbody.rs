//! Arithmetic: the gravity of every body on every other.

use anyhow::Result;
use swrast_client::{Gpu, Stage};
use swrast_simd::{F32x8, dispatch, each};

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
    let (bodies, workgroup) = (bodies(variant), variant.workgroup(gpu)?);
    let count = bodies.len() as u32;
    let velocities = gpu.zeroed_buffer(size_of_val(&bodies[..]))?;
    let set = gpu.descriptors(&[gpu.buffer(&bodies)?.storage(), velocities.storage()])?;
    let shader =
        variant.shader(Stage::Compute, include_str!("../../shaders/nbody.comp"), &[("WORKGROUP", &workgroup)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let parameters = [count, SOFTENING.to_bits(), TIME_STEP.to_bits()];
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&parameters).dispatch([count / workgroup, 1, 1]))?;
    super::kernel(commands, move || check(&bodies, &velocities.read()))
}

fn bodies(variant: &Variant) -> Vec<[f32; 4]> {
    let mut random = Random(5);
    (0..variant.size(6144, 1024)).map(|_| [-1.0, -1.0, -1.0, 0.1].map(|least| random.between(least, 1.0))).collect()
}

fn check(bodies: &[[f32; 4]], values: &[[f32; 4]]) -> Result<Output> {
    // A stride that is prime reaches every lane and every workgroup at a fraction of the cost.
    for index in (0..bodies.len()).step_by(13) {
        let expected = velocity(bodies[index], bodies);
        (0..3).try_for_each(|axis| super::ensure_close(index, values[index][axis], expected[axis], 2e-3))?;
    }
    Ok(Output::checked(values))
}

dispatch! {
    /// Sixteen bodies at a time, with an exact square root and division, as the driver has.
    fn accelerate<S>(bodies: &[[f32; 4]], own: &[[f32; 4]; 16], velocities: &mut [[f32; 4]; 16]) {
        let positions =
            each!(half in 2 => each!(axis in 3 => F32x8::<S>::from_array(std::array::from_fn(|lane| own[8 * half + lane][axis]))));
        let mut sums = [[F32x8::<S>::ZERO; 3]; 2];
        for other in bodies {
            for (position, sum) in positions.iter().zip(&mut sums) {
                let [x, y, z] = each!(axis in 3 => F32x8::splat(other[axis]) - position[axis]);
                let squared = x.mul_add(x, y.mul_add(y, z.mul_add(z, F32x8::splat(SOFTENING))));
                let pull = F32x8::splat(other[3]) / (squared * squared.sqrt());
                *sum = [x.mul_add(pull, sum[0]), y.mul_add(pull, sum[1]), z.mul_add(pull, sum[2])];
            }
        }
        for (index, velocity) in velocities.iter_mut().enumerate() {
            velocity[..3].copy_from_slice(&sums[index / 8].map(|sum| sum.to_array()[index % 8] * TIME_STEP));
        }
    }
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    let step = |[bodies, velocities]: &mut [Vec<[f32; 4]>; 2]| {
        let groups = bodies.as_chunks().0.iter().zip(velocities.as_chunks_mut().0);
        swrast_pool::for_each_item(groups, |(own, velocities)| accelerate(bodies, own, velocities));
    };
    let bodies = bodies(variant);
    let velocities = vec![[0.0; 4]; bodies.len()];
    super::native([bodies, velocities], None, step, |[bodies, velocities]| check(bodies, velocities))
}
