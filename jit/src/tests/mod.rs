//! Compiled code, in each form that the CPU runs, against the interpreter running the unoptimised function.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod behaviour;
mod floats;
mod growth;
mod instructions;
mod random;
#[cfg(target_arch = "x86_64")]
mod widening;
#[cfg(windows)]
mod windows;

use swrast_ir::interpret::Machine;
use swrast_ir::{Function, Helper, LANES};
use swrast_platform::{InstructionSet, pool};

use self::random::Order;
use crate::{Compiler, Error, Options, Scratch};

/// Without it a multiply-add rounds twice, which the interpreter does not.
fn has_fma() -> bool {
    crate::target::instruction_set(false).has_fma()
}

/// A bit of the helper's argument, for pooled calls.
const IGNORES_LANES: u32 = 4;

/// Adds the uniform argument to row 0 and puts the mask in row 1.
fn helper_body(block: &mut [[u32; LANES]], mask: u32, uniform: u64) {
    block[0] = block[0].map(|word| word.wrapping_add(uniform as u32));
    block[1] = [if uniform as u32 & IGNORES_LANES == 0 { mask } else { 7 }; LANES];
}

swrast_platform::helper!(
    unsafe fn helper(block: *mut [u32; LANES], mask: u32, uniform: u64, _: u64, _: u64, _: u64) {
        for index in (0..pool::MOST_BLOCKS).filter(|index| pool::blocks(mask) >> index & 1 != 0) {
            // SAFETY: the call has this block, which has more than two rows.
            helper_body(
                unsafe { std::slice::from_raw_parts_mut(block.byte_add(index * pool::PITCH), 2) },
                mask,
                uniform,
            );
        }
    }
);

/// The memory after a run. Parameter 0 is its address, 1 its size and 2 a helper.
fn interpreted(function: &Function, memory: &[u8]) -> Vec<u8> {
    let mut machine = Machine::default();
    machine.helpers = Some(Box::new(|_, block, mask, uniforms| helper_body(block, mask, uniforms[0])));
    let address = machine.add_memory(memory.to_vec());
    machine.run(function, [address, memory.len() as u64, 0, 0]);
    machine.memory(address).to_vec()
}

fn compiled(function: &Function, narrow: bool, memory: &[u8]) -> Vec<u8> {
    let compiler =
        Compiler::with_options(Options { narrow, dumps: swrast_settings::get().debug, ..Options::default() });
    let routine = compiler.routine("test", &(), || Ok::<_, Error>((function.clone(), ()))).unwrap();
    let mut memory = memory.to_vec();
    let params = [memory.as_mut_ptr() as u64, memory.len() as u64, helper as Helper as usize as u64, 0];
    // SAFETY: the test functions keep to the memory that they are given.
    unsafe { routine.call(&mut Scratch::default(), params) };
    memory
}

fn first_difference(expected: &[u8], actual: &[u8]) -> Option<(usize, u8, u8)> {
    expected.iter().zip(actual).position(|(a, b)| a != b).map(|at| (at, expected[at], actual[at]))
}

fn assert_agreement(name: &str, function: &Function, memory: &[u8]) -> Vec<u8> {
    let expected = interpreted(function, memory);
    let optimized = swrast_ir::optimize(function.clone(), |pass, function| {
        assert_eq!(swrast_ir::verify(function), Ok(()), "{name} after {pass:?}:\n{function}");
    });
    assert_eq!(first_difference(&expected, &interpreted(&optimized, memory)), None, "{name} optimised:\n{optimized}");
    let reread: Function = optimized.to_string().parse().unwrap_or_else(|error| panic!("{name}: {error}\n{optimized}"));
    assert_eq!(reread.to_string(), optimized.to_string(), "{name} as text");
    // The two forms differ only where there is AVX2.
    let best = crate::target::instruction_set(false);
    for narrow in [false].into_iter().chain((best == InstructionSet::Avx2).then_some(true)) {
        let actual = compiled(function, narrow, memory);
        assert_eq!(first_difference(&expected, &actual), None, "{name}, narrow: {narrow}\n{optimized}");
    }
    expected
}

fn assert_random_programs_agree(order: Order, usual_count: u64) {
    let count = std::env::var("RANDOM_PROGRAMS").map_or(usual_count, |count| count.parse().unwrap());
    let fails = |&seed: &u64| {
        let (function, memory) = random::program(seed, order);
        std::panic::catch_unwind(|| assert_agreement(&format!("seed {seed}"), &function, &memory)).is_err()
    };
    assert_eq!((0..count).filter(fails).take(20).collect::<Vec<_>>(), [0; 0], "the seeds that fail");
}

#[test]
fn random_programs_agree_with_the_interpreter() {
    assert_random_programs_agree(Order::InTurn, 400);
}

#[test]
fn pairing_subgroups_changes_no_result() {
    assert_random_programs_agree(Order::InPairs, 150);
}

#[test]
fn pooling_calls_changes_no_result() {
    assert_random_programs_agree(Order::Pooled, 240);
}
