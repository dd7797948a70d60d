//! Shared memory and barriers: the textbook tiled matrix product.

use anyhow::Result;
use swrast_client::{Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (size, tile) = (variant.size(384, 64), variant.workgroup(gpu)?.isqrt());
    let (a, b) = (Random(1).floats(size * size), Random(2).floats(size * size));
    let product = gpu.zeroed_buffer(size_of_val(&a[..]))?;
    let set = gpu.descriptors(&[gpu.buffer(&a)?.storage(), gpu.buffer(&b)?.storage(), product.storage()])?;
    let shader = variant.shader(Stage::Compute, include_str!("../../shaders/matmul.comp"), &[("TILE", &tile)])?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&size).dispatch([size / tile, size / tile, 1]))?;
    super::kernel(commands, move || {
        let (values, size) = (product.read::<f32>(), size as usize);
        for (a_row, (row, got)) in a.chunks(size).zip(values.chunks(size).enumerate()) {
            let mut expected = vec![0.0; size];
            for (&factor, b_row) in a_row.iter().zip(b.chunks(size)) {
                expected.iter_mut().zip(b_row).for_each(|(sum, &value)| *sum += f64::from(factor) * f64::from(value));
            }
            (0..size)
                .try_for_each(|column| super::ensure_close(row * size + column, got[column], expected[column], 2e-4))?;
        }
        Ok(Output::checked(&values))
    })
}
