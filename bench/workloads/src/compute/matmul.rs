//! Shared memory and barriers: the textbook tiled matrix product.

use anyhow::Result;
use swrast_client::{Gpu, Stage};

use crate::libraries::blas::Blas;
use crate::scenery::Random;
use crate::{Job, Output, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let ((size, [a, b]), tile) = (factors(variant), variant.workgroup(gpu)?.isqrt());
    let product = gpu.zeroed_buffer(size_of_val(&a[..]))?;
    let set = gpu.descriptors(&[gpu.buffer(&a)?.storage(), gpu.buffer(&b)?.storage(), product.storage()])?;
    let shader = variant.shader(Stage::Compute, include_str!("../../shaders/matmul.comp"), &[("TILE", &tile)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&size).dispatch([size / tile, size / tile, 1]))?;
    super::kernel(commands, move || check(size as usize, &a, &b, &product.read()))
}

fn factors(variant: &Variant) -> (u32, [Vec<f32>; 2]) {
    let size = variant.size(384, 64);
    (size, [1, 2].map(|seed| Random(seed).floats(size * size)))
}

fn check(size: usize, a: &[f32], b: &[f32], values: &[f32]) -> Result<Output> {
    for (a_row, (row, got)) in a.chunks(size).zip(values.chunks(size).enumerate()) {
        let mut expected = vec![0.0; size];
        for (&factor, b_row) in a_row.iter().zip(b.chunks(size)) {
            expected.iter_mut().zip(b_row).for_each(|(sum, &value)| *sum += f64::from(factor) * f64::from(value));
        }
        (0..size)
            .try_for_each(|column| super::ensure_close(row * size + column, got[column], expected[column], 2e-4))?;
    }
    Ok(Output::checked(values))
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    let (blas, (size, [a, b])) = (Blas::load()?, factors(variant));
    super::native(
        [vec![0.0; a.len()], a, b],
        Some(2 * u64::from(size).pow(3)),
        move |[product, a, b]| blas.multiply(size, a, b, product),
        move |[product, a, b]| check(size as usize, a, b, product),
    )
}
