//! Every form that the CPU has gives, for every operation, the bits of a plain scalar statement of it.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod choice;
mod floats;
mod integers;
mod memory;
mod shuffles;

use swrast_platform::FloatMode;
use swrast_simd::{I32x8, LANES, Simd, outline};

type Lanes = [i32; LANES];

/// Every pair of `edges` with some third operand, and then random bits with edges among them.
fn operands(edges: &[i32]) -> Vec<[Lanes; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut triples = Vec::new();
    for &a in edges {
        triples.extend(edges.iter().map(|&b| [a, b, edges[random.usize(..edges.len())]]));
    }
    let mut wild = || if random.u8(..4) == 0 { edges[random.usize(..edges.len())] } else { random.i32(..) };
    triples.extend((0..2000).map(|_| [wild(), wild(), wild()]));
    in_vectors(&triples)
}

/// Puts the operands of eight cases side by side.
fn in_vectors(triples: &[[i32; 3]]) -> Vec<[Lanes; 3]> {
    let vectors =
        |cases: &[[i32; 3]]| [0, 1, 2].map(|operand| std::array::from_fn(|i| cases[i % cases.len()][operand]));
    triples.chunks(LANES).map(vectors).collect()
}

/// Runs an operation on all inputs in a float mode. `is_right` judges one lane: it gets the inputs, the lane's number
/// and its result.
fn check<S: Simd>(
    name: &str,
    mode: FloatMode,
    inputs: &[[Lanes; 3]],
    operation: fn([I32x8<S>; 3]) -> I32x8<S>,
    is_right: &dyn Fn([Lanes; 3], usize, i32) -> bool,
) {
    let compute = || inputs.iter().map(|input| outline::<S, _>(|| operation(input.map(I32x8::from_array)))).collect();
    // SAFETY: no address depends on a float.
    let results: Vec<I32x8<S>> = unsafe { mode.run(compute) };
    for (&input, result) in inputs.iter().zip(results) {
        for (lane, found) in result.to_array().into_iter().enumerate() {
            let form = S::FORM;
            assert!(is_right(input, lane, found), "{name}, {form:?}, {mode:?}: lane {lane} of {input:x?} is {found:x}");
        }
    }
}
