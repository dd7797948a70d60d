//! Irregular memory: a sparse matrix times a vector, and its transpose times another by scattered atomics.

use anyhow::{Result, ensure};
use swrast_client::{Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

/// The rows that a thread of the native code takes at a time.
const ROWS_AT_A_TIME: usize = 2048;

/// A square matrix in compressed rows, whose entries lie near the diagonal, and a vector. All are small whole numbers, so
/// sums are exact in any order.
struct Problem {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
    vector: Vec<f32>,
}

impl Problem {
    fn new(variant: &Variant) -> Self {
        let (size, mut random) = (variant.size(200_000, 3000), Random(11));
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in 0..size {
            columns.extend((0..4 + random.below(25)).map(|_| (row + random.below(20_000)) % size));
            starts.push(columns.len() as u32);
        }
        let mut numbers = |count| (0..count).map(|_| random.below(16) as f32).collect();
        Self { values: numbers(columns.len()), vector: numbers(size as usize), starts, columns }
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(&column, &value)| (column as usize, value))
    }

    fn gather(&self, row: usize) -> f32 {
        self.row(row).map(|(column, value)| value * self.vector[column]).sum()
    }

    fn scatter(&self, rows: std::ops::Range<usize>) -> Vec<u32> {
        let mut sums = vec![0; self.vector.len()];
        for row in rows {
            self.row(row).for_each(|(column, value)| sums[column] += (value * self.vector[row]) as i32 as u32);
        }
        sums
    }

    fn check_gathered(&self, got: &[f32]) -> Result<Output> {
        ensure!((0..self.vector.len()).map(|row| self.gather(row)).eq(got.iter().copied()), "the product is wrong");
        Ok(Output::checked(got))
    }

    fn check_scattered(&self, got: &[u32]) -> Result<Output> {
        ensure!(self.scatter(0..self.vector.len()) == got, "the product is wrong");
        Ok(Output::checked(got))
    }
}

fn set_up(gpu: &Gpu, variant: &Variant, scatters: bool) -> Result<Box<dyn Job>> {
    let (problem, workgroup) = (Problem::new(variant), variant.workgroup(gpu)?);
    let (size, product) = (problem.vector.len() as u32, gpu.zeroed_buffer(4 * problem.vector.len())?);
    let inputs = [
        gpu.buffer(&problem.starts)?,
        gpu.buffer(&problem.columns)?,
        gpu.buffer(&problem.values)?,
        gpu.buffer(&problem.vector)?,
    ];
    let set = gpu.descriptors(&inputs.iter().chain([&product]).map(|buffer| buffer.storage()).collect::<Vec<_>>())?;
    let macros: &[(_, &dyn std::fmt::Display)] = &[("WORKGROUP", &workgroup), ("SCATTERS", &u8::from(scatters))];
    let pipeline =
        gpu.compute(&variant.shader(Stage::Compute, include_str!("../../shaders/sparse.comp"), macros)?, &[&set])?;
    let commands = gpu.record(|cmd| {
        cmd.fill(&product, 0..product.size() as u64, 0).barrier();
        cmd.bind(&pipeline).sets(&[&set]).dispatch([size.div_ceil(workgroup), 1, 1])
    })?;
    super::kernel(commands, move || {
        if scatters { problem.check_scattered(&product.read()) } else { problem.check_gathered(&product.read()) }
    })
}

pub(crate) fn gather(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    set_up(gpu, variant, false)
}

pub(crate) fn scatter(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    set_up(gpu, variant, true)
}

pub(crate) fn native_gather(variant: &Variant) -> Result<Box<dyn Job>> {
    let step = |(problem, product): &mut (Problem, Vec<f32>)| {
        swrast_pool::for_each_item(product.chunks_mut(ROWS_AT_A_TIME).enumerate(), |(chunk, sums)| {
            (chunk * ROWS_AT_A_TIME..).zip(sums).for_each(|(row, sum)| *sum = problem.gather(row));
        });
    };
    let problem = Problem::new(variant);
    let product = problem.vector.clone();
    super::native((problem, product), None, step, |(problem, product)| problem.check_gathered(product))
}

/// Each thread has sums of its own, and so needs no atomics.
pub(crate) fn native_scatter(variant: &Variant) -> Result<Box<dyn Job>> {
    let step = |(problem, product): &mut (Problem, Vec<u32>)| {
        let (threads, size) = (swrast_pool::threads(), problem.vector.len());
        let shares =
            swrast_pool::map(threads, |thread| problem.scatter(thread * size / threads..(thread + 1) * size / threads));
        *product = shares.into_iter().reduce(super::add_up).unwrap_or_default();
    };
    super::native((Problem::new(variant), Vec::new()), None, step, |(problem, product)| {
        problem.check_scattered(product)
    })
}
