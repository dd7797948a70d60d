//! The rules for NaNs and denormals, in every form of the code.

use std::hint::black_box;

use swrast_ir::{Binary, Builder, Denormals, Effect, Flushing, Function, LANES, Memory, Op, Type, Unary, Value};

use super::assert_agreement;
use crate::{Compiler, Error, Options, Scratch};

const NAN: u32 = 0x7fc0_0000;
const PAYLOAD: u32 = 0xffc1_2345;
const SIGNALLING: u32 = 0x7f81_2345;
const ONE: u32 = 0x3f80_0000;
const BELOW_ONE: u32 = ONE - 1;
const LEAST_NORMAL: u32 = 1 << 23;
const DENORMAL: u32 = 0x0012_3456;
const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xff << 23;

/// Singles at which something can go wrong.
pub(super) const AWKWARD: [u32; 16] = [
    0,
    SIGN,
    1,
    SIGN | DENORMAL,
    LEAST_NORMAL,
    LEAST_NORMAL + 1,
    SIGN | (2 * LEAST_NORMAL - 1),
    BELOW_ONE,
    BELOW_ONE - 1,
    ONE,
    0x4000_0000,
    0x7f7f_ffff,
    SIGN | INFINITY,
    PAYLOAD,
    SIGNALLING,
    0x7fd5_4321,
];

const METHODS: [Flushing; 3] = [Flushing::None, Flushing::ByCpu, Flushing::ByCode];

/// Starts a function that will flush by `method`. It may use the last eight bytes of its memory.
fn builder(method: Flushing) -> Builder {
    let b = Builder::new();
    b.set_denormals(if method == Flushing::None { Denormals::Kept } else { Denormals::Flushed });
    if method == Flushing::ByCode {
        let last = b.pointer(b.param(0), b.isub(b.low(b.param(1)), 8), Memory::Exclusive);
        b.store(last, b.fmul(b.load(Type::F64, last), 2.0));
    }
    b
}

/// A function that replaces the first of each three singles in memory by `body` of them.
fn on_triples(method: Flushing, body: impl FnOnce(&Builder, [Value; 3]) -> Value) -> Function {
    let b = builder(method);
    b.for_range(0, b.isub(b.low(b.param(1)), 8), 12 * LANES, |start| {
        let pointer = b.pointer(b.param(0), b.iadd(start, b.imul(b.lane_index(), 12)), Memory::Exclusive);
        b.store(pointer, body(&b, [0, 4, 8].map(|offset| b.load(Type::F32, b.advance(pointer, offset)))));
    });
    b.finish()
}

/// The results of [`on_triples`], on which the interpreter and all code agree. The denormal double must be kept.
fn results(method: Flushing, triples: &[[u32; 3]], body: impl FnOnce(&Builder, [Value; 3]) -> Value) -> Vec<u32> {
    let mut words = triples.as_flattened().to_vec();
    words.resize(triples.len().next_multiple_of(LANES) * 3, 0);
    words.extend([3, 0]);
    let memory = assert_agreement("floats", &on_triples(method, body), bytemuck::cast_slice(&words));
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&memory);
    assert_eq!(words[words.len() - 2..], [if method == Flushing::ByCode { 6 } else { 3 }, 0]);
    words.into_iter().step_by(3).take(triples.len()).collect()
}

#[test]
fn each_way_to_flush_is_chosen_where_it_should_be() {
    for method in METHODS {
        let function = on_triples(method, |b, [x, y, _]| b.fadd(x, y));
        assert_eq!(swrast_ir::optimize(function, |_, _| {}).flushing(), method);
    }
}

#[test]
fn every_operation_on_awkward_singles_agrees_with_the_interpreter() {
    use {Binary::*, Unary::*};
    let pairs: Vec<[u32; 3]> = AWKWARD.iter().flat_map(|&x| AWKWARD.map(|y| [x, y, 0])).collect();
    let triples: Vec<[u32; 3]> = pairs.iter().flat_map(|&[x, y, _]| AWKWARD.map(|z| [x, y, z])).collect();
    for method in METHODS {
        for op in [FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven] {
            results(method, &pairs, |b, [x, ..]| b.unary(op, Type::F32, x));
        }
        for op in [FAdd, FSub, FMul, FDiv, FMin, FMax] {
            results(method, &pairs, |b, [x, y, _]| b.binary(op, x, y));
        }
        for op in [FEq, FLt, FLe] {
            results(method, &pairs, |b, [x, y, _]| b.select(b.binary(op, x, y), x, y));
        }
        results(method, &pairs, |b, [x, y, _]| {
            let double = b.bitcast(b.join(b.bitcast(y, Type::I32), b.bitcast(x, Type::I32)), Type::F64);
            b.float_to_float(double, Type::F32)
        });
        if super::has_fma() {
            results(method, &triples, |b, [x, y, z]| b.fma(x, y, b.fneg(z)));
        }
    }
}

#[test]
fn arithmetic_gives_one_nan_and_moves_keep_theirs() {
    for method in METHODS {
        let inputs = [[PAYLOAD, SIGNALLING, 0], [SIGNALLING, ONE, ONE], [INFINITY, 0, 0], [INFINITY, 0, ONE]];
        assert_eq!(results(method, &inputs, |b, [x, y, z]| b.fma(x, y, b.fneg(z))), [NAN; 4]);
        assert_eq!(results(method, &inputs, |b, [x, y, _]| b.fneg(b.fmul(x, y))), [SIGN | NAN; 4]);
        let either = |b: &Builder, [x, y, z]: [Value; 3]| b.select(b.feq(z, 0.0), x, b.fmul(x, y));
        assert_eq!(results(method, &inputs, either), [PAYLOAD, NAN, INFINITY, NAN]);
        let identities: [fn(&Builder, Value) -> Value; 4] =
            [|b, x| b.fmul(x, 1.0), |b, x| b.fdiv(x, 1.0), |b, x| b.fsub(x, 0.0), |b, x| b.fmin(x, x)];
        for identity in identities {
            let denormal = if method == Flushing::None { DENORMAL } else { 0 };
            let inputs = [PAYLOAD, SIGNALLING, DENORMAL].map(|x| [x; 3]);
            assert_eq!(results(method, &inputs, |b, [x, ..]| identity(b, x)), [NAN, NAN, denormal]);
        }
    }
}

#[test]
fn a_result_is_flushed_if_it_is_below_the_least_normal_number_at_full_precision() {
    // The first product is 2^-126 (1 - 2^-24), and the second 2^-126 (1 - 2^-46).
    let inputs = [[BELOW_ONE, SIGN | LEAST_NORMAL, 0], [BELOW_ONE - 1, LEAST_NORMAL + 1, 0], [DENORMAL, 0x7f << 24, 0]];
    let product = |b: &Builder, [x, y, _]: [Value; 3]| b.fmul(x, y);
    assert_eq!(results(Flushing::None, &inputs, product), [SIGN | LEAST_NORMAL, LEAST_NORMAL, 0x3e91_a2b0]);
    for method in [Flushing::ByCpu, Flushing::ByCode] {
        assert_eq!(results(method, &inputs, product), [SIGN, LEAST_NORMAL, 0]);
        // The same two results from a multiply-add and from a conversion, where no other operand hides them.
        if super::has_fma() {
            assert_eq!(results(method, &inputs[..2], |b, [x, y, z]| b.fma(x, y, z)), [SIGN, LEAST_NORMAL]);
        }
        let doubles =
            [-1.0 + 0.5f64.powi(24), 1.0 - 0.5f64.powi(25)].map(|x| (x * f64::from(f32::MIN_POSITIVE)).to_bits());
        let converted =
            results(method, &doubles.map(|bits| [bits as u32, (bits >> 32) as u32, 0]), |b, [low, high, _]| {
                b.float_to_float(
                    b.bitcast(b.join(b.bitcast(low, Type::I32), b.bitcast(high, Type::I32)), Type::F64),
                    Type::F32,
                )
            });
        assert_eq!(converted, [SIGN, LEAST_NORMAL]);
        let folded = |b: &Builder, _| b.fmul(b.f32(f32::from_bits(BELOW_ONE)), -f32::MIN_POSITIVE);
        assert_eq!(results(method, &inputs[..1], folded), [SIGN]);
    }
}

/// Squares the first single as often as the bits of the second say.
fn squarings(b: &Builder, [x, count, _]: [Value; 3]) -> Value {
    let (x, left) = (b.var_with(x), b.var_with(b.bitcast(count, Type::I32)));
    b.repeat(|done| {
        b.jump_if(b.ieq(b.get(left), 0), done);
        b.set(x, b.fmul(b.get(x), b.get(x)));
        b.set(left, b.isub(b.get(left), 1));
    });
    b.get(x)
}

#[test]
fn a_loop_keeps_the_nan_that_it_never_touches_and_pays_only_at_its_exit() {
    let inputs = [[PAYLOAD, 0, 0], [PAYLOAD, 1, 0], [SIGNALLING, 0, 0], [SIGNALLING, 3, 0]];
    assert_eq!(results(Flushing::ByCpu, &inputs, squarings), [PAYLOAD, NAN, SIGNALLING, NAN]);

    let function = swrast_ir::optimize(on_triples(Flushing::ByCpu, squarings), |_, _| {});
    let mut carried = Vec::new();
    function.walk(Function::BODY, &mut |node| {
        if let swrast_ir::Node::Loop(inner) = node {
            carried.extend(inner.nexts.iter().map(|&next| function.inst(next)).filter(|inst| inst.ty == Type::F32));
        }
    });
    assert_eq!(carried.iter().map(|inst| inst.op).collect::<Vec<_>>(), [Op::Binary(Binary::FMul)], "{function}");
}

#[test]
fn every_half_float_is_moved_with_all_its_bits() {
    let halves: Vec<[u32; 3]> = (0..0x8000).map(|half| [half | (half << 15 & 0x8000), ONE, 0]).collect();
    let moved = results(Flushing::ByCpu, &halves, |b, [half, one, zero]| {
        let held = b.widen_half(b.bitcast(half, Type::I32));
        b.narrow_half(b.select(b.flt(zero, one), held, b.fmul(held, held)))
    });
    assert!(moved.into_iter().eq(halves.iter().map(|triple| triple[0])));
}

#[test]
fn helpers_follow_the_routine_and_its_caller_keeps_denormals() {
    fn doubled_denormal() -> u32 {
        (black_box(f32::from_bits(DENORMAL)) * 2.0).to_bits()
    }
    swrast_platform::helper!(
        unsafe fn helper(block: *mut [u32; LANES], _: u32, addend: u64, _: u64, _: u64, _: u64) {
            // SAFETY: a helper's block has a first row.
            unsafe { *block = [doubled_denormal() + addend as u32; LANES] };
        }
    );
    for (method, narrow) in METHODS.into_iter().flat_map(|method| [(method, false), (method, true)]) {
        let function = on_triples(method, |b, _| b.call(b.param(2), &[b.u32(5)], &[], &[Type::I32], Effect::Reads)[0]);
        let compiler = Compiler::with_options(Options { narrow, ..Options::default() });
        let routine = compiler.routine("test", &(), || Ok::<_, Error>((function, ()))).unwrap();
        let mut words = [0u32; 3 * LANES + 2];
        let params = [words.as_mut_ptr() as u64, size_of_val(&words) as u64, helper as *const () as u64, 0];
        // SAFETY: the routine keeps to the words that it is given.
        unsafe { routine.call(&mut Scratch::default(), params) };
        assert_eq!(words[0], if method == Flushing::None { 2 * DENORMAL + 5 } else { 5 }, "{method:?}");
        assert_eq!(doubled_denormal(), 2 * DENORMAL);
    }
}
