//! A radix sort, eight bits to a pass: counts for each block of keys, a scan of those, and a stable scatter.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};
use swrast_client::{Buffer, Gpu, Stage};

use crate::scenery::Random;
use crate::{Job, Output, Variant};

const DIGITS: usize = 256;
/// The keys that one workgroup has.
const BLOCK: u32 = 8192;

fn keys(variant: &Variant) -> Vec<u32> {
    let mut random = Random(12);
    (0..variant.size(1 << 20, 2 * BLOCK)).map(|_| random.bits()).collect()
}

fn check(mut keys: Vec<u32>, got: &[u32]) -> Result<Output> {
    keys.sort_unstable();
    ensure!(keys == got, "the keys are not sorted");
    Ok(Output::checked(got))
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let keys = keys(variant);
    let (unsorted, blocks) = (gpu.buffer(&keys)?, keys.len() as u32 / BLOCK);
    let (odd, even) = (gpu.zeroed_buffer(unsorted.size())?, gpu.zeroed_buffer(unsorted.size())?);
    let counts = gpu.zeroed_buffer(4 * DIGITS * blocks as usize)?;
    let set = |from: &Buffer, to: &Buffer| gpu.descriptors(&[from.storage(), to.storage(), counts.storage()]);
    let passes = [set(&unsorted, &odd)?, set(&odd, &even)?, set(&even, &odd)?, set(&odd, &even)?];
    let kernel = |part| {
        let shader =
            variant.shader(Stage::Compute, include_str!("../../shaders/sort.comp"), &[(part, &1), ("BLOCK", &BLOCK)]);
        gpu.compute(&shader?, &[&passes[0]])
    };
    let kernels = [(kernel("COUNT")?, blocks), (kernel("SCAN")?, 1), (kernel("SCATTER")?, blocks)];
    let commands = gpu.record(|cmd| {
        cmd.each((0..).zip(&passes), |cmd, (pass, set)| {
            cmd.each(&kernels, |cmd, (kernel, groups)| {
                cmd.bind(kernel).sets(&[set]).push(&[8 * pass, blocks]).dispatch([*groups, 1, 1]).barrier()
            })
        })
    })?;
    super::kernel(commands, move || check(keys.clone(), &even.read()))
}

/// Relaxed atomics are plain loads and stores, through which threads can fill one array.
fn sort_by_digit(from: &[AtomicU32], to: &[AtomicU32], shift: u32) {
    let shares: Vec<_> = from.chunks(from.len().div_ceil(swrast_pool::threads())).collect();
    let digit = |key: u32| (key >> shift) as usize % DIGITS;
    let mut places = swrast_pool::map(shares.len(), |share| {
        let mut counts = [0u32; DIGITS];
        shares[share].iter().for_each(|key| counts[digit(key.load(Relaxed))] += 1);
        counts
    });
    let mut next = 0;
    for digit in 0..DIGITS {
        places.iter_mut().for_each(|counts| next += std::mem::replace(&mut counts[digit], next));
    }
    swrast_pool::for_each_item(shares.into_iter().zip(places), |(keys, mut places)| {
        for key in keys.iter().map(|key| key.load(Relaxed)) {
            to[places[digit(key)] as usize].store(key, Relaxed);
            places[digit(key)] += 1;
        }
    });
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    let keys = keys(variant);
    let arrays = [(); 3].map(|()| keys.iter().copied().map(AtomicU32::new).collect::<Vec<_>>());
    let step = |[unsorted, odd, even]: &mut [Vec<AtomicU32>; 3]| {
        let passes = [(&*unsorted, &*odd), (odd, even), (even, odd), (odd, even)];
        (0..).zip(passes).for_each(|(pass, (from, to))| sort_by_digit(from, to, 8 * pass));
    };
    super::native(arrays, None, step, move |[.., even]| {
        check(keys.clone(), &even.iter().map(|key| key.load(Relaxed)).collect::<Vec<_>>())
    })
}
