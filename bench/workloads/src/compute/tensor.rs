//! Cooperative matrices: a product of half floats with sums in singles, in the largest shape that the device offers.

use anyhow::Result;
use half::f16;
use swrast_client::vk::{self, ComponentTypeKHR as Component};
use swrast_client::{Gpu, Stage};

use crate::libraries::blas::Blas;
use crate::scenery::Random;
use crate::{Job, Output, Unsupported, Variant};

/// The rows and the columns of the product that one subgroup works out.
const BLOCK: u32 = 64;

fn factors(variant: &Variant) -> (u32, [Vec<f16>; 2]) {
    let size = variant.size(1024, 128);
    (size, [1, 2].map(|seed| Random(seed).floats(size * size).into_iter().map(f16::from_f32).collect()))
}

fn check(size: u32, [a, b]: &[Vec<f16>; 2], product: &[f32]) -> Result<Output> {
    let size = size as usize;
    // A stride that is prime reaches every place in a tile at a fraction of the cost.
    for index in (0..size * size).step_by(97) {
        let terms = (0..size).map(|k| a[index / size * size + k].to_f64() * b[k * size + index % size].to_f64());
        super::ensure_close(index, product[index], terms.sum(), 1e-3)?;
    }
    Ok(Output::checked(product))
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let suits = |it: &vk::CooperativeMatrixPropertiesKHR| {
        [it.a_type, it.b_type, it.c_type, it.result_type]
            == [[Component::FLOAT16; 2], [Component::FLOAT32; 2]].as_flattened()
    };
    let shape = gpu.matrix_products()?.into_iter().filter(suits).max_by_key(|it| it.m_size * it.n_size * it.k_size);
    let shape = shape.ok_or_else(|| Unsupported("products of half floats".into()))?;
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
    // SAFETY: the chain is valid, and the physical device belongs to the instance.
    unsafe { gpu.instance().get_physical_device_properties2(gpu.physical_device(), &mut properties) };

    let (size, factors) = factors(variant);
    let product = gpu.zeroed_buffer(4 * (size * size) as usize)?;
    let input = |halves: &[f16]| gpu.buffer(&halves.iter().map(|half| half.to_bits()).collect::<Vec<_>>());
    let set = gpu.descriptors(&[input(&factors[0])?.storage(), input(&factors[1])?.storage(), product.storage()])?;
    let macros: &[(_, &dyn std::fmt::Display)] = &[
        ("M", &shape.m_size),
        ("N", &shape.n_size),
        ("K", &shape.k_size),
        ("BLOCK", &BLOCK),
        ("SUBGROUP", &subgroups.subgroup_size),
    ];
    let shader = variant.shader_for("vulkan1.3", Stage::Compute, include_str!("../../shaders/tensor.comp"), macros)?;
    let pipeline = gpu.compute(&shader, &[&set])?;
    let commands =
        gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&size).dispatch([size / BLOCK, size / BLOCK, 1]))?;
    super::kernel(commands, move || check(size, &factors, &product.read()))
}

/// OpenBLAS has no half floats, so it gets singles, which have been converted beforehand.
pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    let (blas, (size, factors)) = (Blas::load()?, factors(variant));
    let [a, b]: [Vec<f32>; 2] = factors.each_ref().map(|halves| halves.iter().map(|half| half.to_f32()).collect());
    super::native(
        vec![0.0; a.len()],
        Some(2 * u64::from(size).pow(3)),
        move |product| blas.multiply(size, &a, &b, product),
        move |product| check(size, &factors, product),
    )
}
