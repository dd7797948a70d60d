//! Integer dot products: a matrix of 4-bit weights times a few vectors of 8-bit inputs, as a language model has them.

use anyhow::{Result, ensure};
use swrast_client::{Gpu, Stage};
use swrast_simd::{F32x8, I16x16, I32x8, dispatch};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

/// The weights or inputs that share a scale.
const BLOCK: usize = 32;
const VECTORS: usize = 4;

/// In a block of weights, each word holds four in its low nibbles, and four that are 16 further on in its high ones.
struct Layer {
    rows: usize,
    blocks: usize,
    weights: Vec<[u32; 4]>,
    weight_scales: Vec<f32>,
    inputs: Vec<[u32; 8]>,
    /// The scale of each block of inputs, and eight times their sum, since a weight is its nibble less eight.
    input_scales: Vec<[f32; 2]>,
}

impl Layer {
    fn new(variant: &Variant) -> Self {
        let (rows, blocks, mut random) =
            (variant.size(4096, 64) as usize, variant.size(4096, 512) as usize / BLOCK, Random(6));
        let inputs: Vec<[u32; 8]> = (0..VECTORS * blocks).map(|_| [(); 8].map(|()| random.bits())).collect();
        let sum = |block: &[u32; 8]| bytemuck::cast::<_, [i8; BLOCK]>(*block).into_iter().map(f32::from).sum::<f32>();
        Self {
            rows,
            blocks,
            weights: (0..rows * blocks).map(|_| [(); 4].map(|()| random.bits())).collect(),
            weight_scales: random.floats((rows * blocks) as u32),
            input_scales: inputs.iter().map(|block| [random.between(0.0, 0.01), 8.0 * sum(block)]).collect(),
            inputs,
        }
    }

    fn check(&self, products: &[f32]) -> Result<Output> {
        ensure!(products.len() == self.rows * VECTORS);
        for index in (0..products.len()).step_by(13) {
            let block = |block: usize| {
                let (own, other) = (index / VECTORS * self.blocks + block, index % VECTORS * self.blocks + block);
                let (nibbles, inputs): ([u8; 16], [i8; BLOCK]) =
                    (bytemuck::cast(self.weights[own]), bytemuck::cast(self.inputs[other]));
                let term =
                    |at: usize| (f64::from(nibbles[at % 16] >> (at / 16 * 4) & 15) - 8.0) * f64::from(inputs[at]);
                (0..BLOCK).map(term).sum::<f64>() * f64::from(self.weight_scales[own] * self.input_scales[other][0])
            };
            super::ensure_close(index, products[index], (0..self.blocks).map(block).sum(), 2e-3)?;
        }
        Ok(Output::checked(products))
    }
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let layer = Layer::new(variant);
    let products = gpu.zeroed_buffer(4 * layer.rows * VECTORS)?;
    let inputs = [
        gpu.buffer(&layer.weights)?,
        gpu.buffer(&layer.weight_scales)?,
        gpu.buffer(&layer.inputs)?,
        gpu.buffer(&layer.input_scales)?,
    ];
    let set = gpu.descriptors(&inputs.iter().chain([&products]).map(|buffer| buffer.storage()).collect::<Vec<_>>())?;
    let shader = variant.shader_for(
        "vulkan1.3",
        Stage::Compute,
        include_str!("../../shaders/quantized.comp"),
        &[("VECTORS", &VECTORS)],
    )?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let commands = gpu.record(|cmd| {
        cmd.bind(&pipeline).sets(&[&set]).push(&(layer.blocks as u32)).dispatch([layer.rows as u32, 1, 1])
    })?;
    super::kernel(commands, move || layer.check(&products.read()))
}

/// A block of inputs as 16-bit numbers: those in the even bytes, and those in the odd ones.
type Widened = [[i16; 16]; 2];

dispatch! {
    fn multiply_row<S>(layer: &Layer, inputs: &[[(Widened, f32); VECTORS]], row: usize, products: &mut [f32]) {
        let mut sums = [F32x8::<S>::ZERO; VECTORS];
        let weights = layer.weights[row * layer.blocks..].iter().zip(&layer.weight_scales[row * layer.blocks..]);
        for ((&words, &scale), inputs) in weights.zip(inputs) {
            let nibbles = I32x8::<S>::from_array(bytemuck::cast([words; 2])).shr_logical_by(I32x8::INDEX & 4);
            let (even, odd) = ((nibbles & 0x000f_000f).to_shorts() - 8, (nibbles >> 8 & 0x000f_000f).to_shorts() - 8);
            for (sum, &([evens, odds], input_scale)) in sums.iter_mut().zip(inputs) {
                let dots = even.dot_pairs(I16x16::from_array(evens)) + odd.dot_pairs(I16x16::from_array(odds));
                *sum = dots.to_float().mul_add(F32x8::splat(scale * input_scale), *sum);
            }
        }
        for (product, sum) in products.iter_mut().zip(sums) {
            *product = sum.to_array().iter().sum();
        }
    }
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    let layer = Layer::new(variant);
    let step = |(layer, products): &mut (Layer, Vec<f32>)| {
        let widen = |index: usize| {
            let bytes: [i8; BLOCK] = bytemuck::cast(layer.inputs[index]);
            ([0, 1].map(|first| std::array::from_fn(|at| bytes[first + 2 * at].into())), layer.input_scales[index][0])
        };
        let inputs: Vec<_> =
            (0..layer.blocks).map(|block| std::array::from_fn(|vector| widen(vector * layer.blocks + block))).collect();
        swrast_pool::for_each_item(products.chunks_mut(64 * VECTORS).enumerate(), |(chunk, products)| {
            for (row, products) in (64 * chunk..).zip(products.chunks_mut(VECTORS)) {
                multiply_row(layer, &inputs, row, products);
            }
        });
    };
    let products = vec![0.0; layer.rows * VECTORS];
    super::native((layer, products), None, step, |(layer, products)| layer.check(products))
}
