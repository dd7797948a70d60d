//! Memory bandwidth: two loads, one multiply-add and a store for each element.

use anyhow::Result;
use swrast_client::{Buffer, Gpu, Stage};

use crate::{Job, Output, Variant};

const FACTOR: f32 = 1.5;

fn count(variant: &Variant) -> u32 {
    variant.size(8_000_000, 50_001)
}

fn x(index: u32) -> f32 {
    (index % 1021) as f32
}

fn y(index: u32) -> f32 {
    (index % 4093) as f32 * 0.25
}

/// Fills a buffer piece by piece, so that no copy of it counts towards peak memory.
fn filled(gpu: &Gpu, count: u32, element: fn(u32) -> f32) -> Result<Buffer> {
    const PIECE: u32 = 4096;
    let buffer = gpu.zeroed_buffer(4 * count as usize)?;
    for start in (0..count).step_by(PIECE as usize) {
        buffer.write(4 * start as usize, &(start..count.min(start + PIECE)).map(element).collect::<Vec<_>>());
    }
    Ok(buffer)
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (count, workgroup) = (count(variant), variant.workgroup(gpu)?);
    let result = gpu.zeroed_buffer(4 * count as usize)?;
    let set =
        gpu.descriptors(&[filled(gpu, count, x)?.storage(), filled(gpu, count, y)?.storage(), result.storage()])?;
    let shader =
        variant.shader(Stage::Compute, include_str!("../../shaders/saxpy.comp"), &[("WORKGROUP", &workgroup)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    // Two rows of workgroups keep the count along x within the least limit that a device may have.
    let groups = [count.div_ceil(2 * workgroup), 2, 1];
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&[FACTOR.to_bits(), count]).dispatch(groups))?;
    super::kernel(commands, move || check(&result.read()))
}

fn check(values: &[f32]) -> Result<Output> {
    for (index, &got) in (0..).zip(values) {
        super::ensure_close(index as usize, got, f64::from(FACTOR * x(index) + y(index)), 0.0)?;
    }
    Ok(Output::checked(values))
}

swrast_simd::dispatch! {
    fn scale_and_add<S>(x: &[f32], y: &[f32], z: &mut [f32]) {
        for ((z, x), y) in z.iter_mut().zip(x).zip(y) {
            *z = FACTOR * x + y;
        }
    }
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    const PIECE: usize = 1 << 16;
    let [x, y] = [x, y].map(|element| (0..count(variant)).map(element).collect::<Vec<_>>());
    let step = |z: &mut Vec<f32>, x: &[f32], y: &[f32]| {
        let pieces = z.chunks_mut(PIECE).zip(x.chunks(PIECE).zip(y.chunks(PIECE)));
        swrast_pool::for_each_item(pieces, |(z, (x, y))| scale_and_add(x, y, z));
    };
    super::native(vec![0.0; x.len()], None, move |z| step(z, &x, &y), |z| check(z))
}
