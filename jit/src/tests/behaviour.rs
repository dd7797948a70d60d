//! Single behaviours, against values worked out in Rust.

use strum::IntoEnumIterator;
use swrast_ir::{Builder, Effect, Function, Memory, Packed, Type, Value, Width};

use super::{IGNORES_LANES, assert_agreement, compiled};
use crate::{CodeSet, Compiler, Error, Options, Scratch};

/// A function that replaces each word of memory by `body` of it.
fn mapping(body: impl FnOnce(&Builder, Value) -> Value) -> Function {
    let b = Builder::new();
    b.for_range(0, b.low(b.param(1)), 32, |row| {
        let pointer = b.pointer(b.param(0), b.iadd(row, b.imul(b.lane_index(), 4)), Memory::Exclusive);
        b.store(pointer, body(&b, b.load(Type::I32, pointer)));
    });
    b.finish()
}

fn assert_maps(inputs: &[u32], function: Function, expected: impl Fn(u32) -> u32) {
    let actual = assert_agreement("mapping", &function, bytemuck::cast_slice(inputs));
    for (&input, actual) in inputs.iter().zip(bytemuck::pod_collect_to_vec::<u8, u32>(&actual)) {
        assert_eq!(actual, expected(input), "for {input:#x}");
    }
}

fn awkward_words() -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..32)
        .flat_map(|bit| [1 << bit, (1 << bit) - 1, !0 << bit, !(1 << bit), rng.u32(..), rng.u32(..) >> bit])
        .collect()
}

#[test]
fn bit_counting_matches_the_standard_library() {
    let words = awkward_words();
    assert_maps(&words, mapping(Builder::count_ones), u32::count_ones);
    assert_maps(&words, mapping(Builder::reverse_bits), u32::reverse_bits);
    assert_maps(&words, mapping(Builder::highest_bit), |x| x.checked_ilog2().unwrap_or(!0));
    assert_maps(&words, mapping(Builder::lowest_bit), |x| if x == 0 { !0 } else { x.trailing_zeros() });
}

#[test]
fn division_is_exact_and_never_traps() {
    let words = awkward_words();
    for divisor in [3, 7, 10, 641, 0x7fff_ffff, 0xffff_fffb] {
        assert_maps(&words, mapping(|b, x| b.udiv(x, divisor)), |x| x / divisor);
        assert_maps(&words, mapping(|b, x| b.urem(b.lshr(x, 1), divisor)), |x| (x >> 1) % divisor);
        assert_maps(&words, mapping(|b, x| b.sdiv(x, divisor)), |x| (x as i32).wrapping_div(divisor as i32) as u32);
    }
    assert_maps(&words, mapping(|b, x| b.udiv(u32::MAX, x)), |x| u32::MAX / x.max(1));
    assert_maps(&words, mapping(|b, x| b.sdiv(i32::MIN, x)), |x| i32::MIN.wrapping_div(x.max(1) as i32) as u32);
}

#[test]
fn float_conversions_round_and_saturate() {
    let words = awkward_words();
    assert_maps(&words, mapping(|b, x| b.unsigned_to_float(x, Type::F32)), |x| (x as f32).to_bits());
    let to_unsigned = mapping(|b, x| b.float_to_unsigned(b.unsigned_to_float(x, Type::F32), Type::I32));
    assert_maps(&words, to_unsigned, |x| x as f32 as u32);
    // Rust's casts saturate, and give zero for NaN.
    let edges =
        [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2147483648.0, 2147483520.0, -2147483904.0, -0.9];
    let singles = [&words[..], &edges.map(f32::to_bits), &edges.map(|edge| (2.0 * edge).to_bits())].concat();
    let single = |b: &Builder, x| b.bitcast(x, Type::F32);
    assert_maps(&singles, mapping(|b, x| b.float_to_signed(single(b, x), Type::I32)), |x| {
        f32::from_bits(x) as i32 as u32
    });
    assert_maps(&singles, mapping(|b, x| b.float_to_unsigned(single(b, x), Type::I32)), |x| f32::from_bits(x) as u32);
}

#[test]
fn packed_arithmetic_agrees_with_the_interpreter_at_the_ends_of_each_range() {
    const HALVES: [u32; 8] = [0, 1, 0x00ff, 0x7f7f, 0x7fff, 0x8000, 0x8080, 0xffff];
    let words: Vec<u32> =
        HALVES.iter().flat_map(|low| HALVES.map(|high| high << 16 | low)).chain(awkward_words()).collect();
    for op in Packed::iter() {
        // Each word meets each of its row.
        for distance in 0..8 {
            let function = mapping(|b, x| {
                let other = b.shuffle(x, b.iadd(b.lane_index(), distance));
                b.packed(op, x, if op.is_shift() { b.u32(2 * distance + 1) } else { other })
            });
            assert_agreement(&format!("{op:?}"), &function, bytemuck::cast_slice(&words));
        }
    }
}

#[test]
fn a_store_that_starts_before_its_memory_writes_the_lanes_that_are_in_it() {
    let b = Builder::new();
    let offset = b.iadd(b.shl(b.lane_index(), 2), b.isub(b.low(b.param(1)), 44));
    b.store(b.pointer(b.address(b.param(0), 16), offset, Memory::Shared).within(b.u32(12)), b.lane_index());
    let memory = assert_agreement("store", &b.finish(), &[0; 32]);
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, u32>(&memory), [0, 0, 0, 0, 3, 4, 5, 0]);
}

#[test]
fn evenly_spaced_lanes_move_their_own_bytes_and_no_others() {
    const WORDS: usize = 32;
    let memory: Vec<u8> = (0..=u8::MAX).map(|byte| byte.wrapping_mul(37) ^ 0x55).collect();
    for (width, stride) in [Width::W8, Width::W16, Width::W32].into_iter().flat_map(|it| (1..10).map(move |n| (it, n)))
    {
        let size = width.bytes() as usize;
        let [source, copy] = [WORDS, 128];
        let b = Builder::new();
        let lanes = |start: usize, stride: usize| {
            b.pointer(b.param(0), b.iadd(b.imul(b.lane_index(), stride as u32), start as u32), Memory::Shared)
        };
        let values = b.load_vector(Type::I32, width, 1, lanes(source, stride));
        b.store(lanes(0, 4), values[0]);
        b.store_vector(width, lanes(copy, size), &[b.or(values[0], u32::MAX.unbounded_shl(8 * size as u32))]);

        let mut expected = memory.clone();
        expected[..WORDS].fill(0);
        for lane in 0..8 {
            let bytes = &memory[source + lane * stride..][..size];
            expected[4 * lane..][..size].copy_from_slice(bytes);
            expected[copy + lane * size..][..size].copy_from_slice(bytes);
        }
        assert_eq!(assert_agreement("strided", &b.finish(), &memory), expected, "{width:?}, {stride} bytes apart");
    }
}

#[test]
fn every_half_float_converts_alike_with_and_without_f16c() {
    let halves: Vec<u32> = (0..=0xffff).collect();
    assert_agreement("to single", &mapping(Builder::half_to_float), bytemuck::cast_slice(&halves));
    let ties =
        (0..1 << 16).map(|n: u32| (n << 16) | [0, 0x1000, 0x3000, 0x1001, 0xfff, 0xf000, 0x8000][n as usize % 7]);
    let to_half = mapping(|b, x| b.float_to_half(b.bitcast(x, Type::F32)));
    let ties: Vec<_> = ties.collect();
    assert_agreement("to half", &to_half, bytemuck::cast_slice(&ties));
    // Each chain of conversions that the optimiser shortens.
    for widen in [Builder::half_to_float, Builder::widen_half] {
        for narrow in [Builder::float_to_half, Builder::narrow_half] {
            let again = mapping(|b, x| b.widen_half(narrow(b, widen(b, x))));
            assert_agreement("to single again", &again, bytemuck::cast_slice(&halves));
            let again = mapping(|b, x| b.float_to_half(widen(b, narrow(b, b.bitcast(x, Type::F32)))));
            assert_agreement("to half again", &again, bytemuck::cast_slice(&ties));
        }
    }
    let rounding = mapping(|b, x| b.half_to_float(b.float_to_half(b.bitcast(x, Type::F32))));
    assert_agreement("there and back", &rounding, bytemuck::cast_slice(&ties));

    let b = Builder::new();
    b.for_range(0, b.low(b.param(1)), 32, |row| {
        let uniform = b.load(Type::I32, b.pointer(b.param(0), row, Memory::Exclusive));
        let lanes = b.pointer(b.param(0), b.iadd(row, b.imul(b.lane_index(), 4)), Memory::Exclusive);
        b.store(lanes, b.half_to_float(uniform));
    });
    let with_high_bits: Vec<u32> = (0..1 << 16).map(|n: u32| n.wrapping_mul(0x9e37_79b1)).collect();
    assert_agreement("uniform", &b.finish(), bytemuck::cast_slice(&with_high_bits));
}

#[test]
fn a_huge_frame_and_deep_nesting_need_little_of_the_callers_stack() {
    let run = || {
        let function = mapping(|b, x| {
            let (terms, total) = ((1..3000).map(|n| b.imul(x, 2 * n + 1)).collect::<Vec<_>>(), b.var_with(x));
            (0..400).for_each(|depth| b.begin_if(b.ugt(x, depth)));
            b.set(total, terms.into_iter().fold(x, |sum, term| b.iadd(sum, term)));
            (0..400).for_each(|_| b.end_if());
            b.get(total)
        });
        compiled(&function, false, bytemuck::cast_slice(&[400u32, 1, 2, 3, 4, 5, 6, 7]))
    };
    let memory = std::thread::Builder::new().stack_size(96 << 10).spawn(run).unwrap().join().unwrap();
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, u32>(&memory)[..2], [400 * 3000 * 3000, 1]);
}

#[test]
fn saved_code_runs_in_another_compiler_and_damage_only_loses_entries() {
    let (compiler, set) = (Compiler::with_options(Options::default()), CodeSet::default());
    for addend in [5u32, 6] {
        let build = || Ok::<_, Error>((mapping(|b, x| b.iadd(x, addend)), addend));
        set.insert(compiler.routine("add", &addend, build).unwrap().code());
    }
    let bytes = set.to_bytes();
    let found = |bytes: &[u8]| {
        let compiler = Compiler::with_options(Options::default());
        let _held = compiler.import(bytes);
        [5u32, 6].into_iter().filter_map(|addend| compiler.find::<_, u32>("add", &addend)).collect::<Vec<_>>()
    };
    let mut words = [1u32; 8];
    for routine in found(&bytes) {
        // SAFETY: the routine maps the 32 bytes that it is given.
        unsafe { routine.call(&mut Scratch::default(), [words.as_mut_ptr() as u64, 32, 0, 0]) };
    }
    assert_eq!(words, [12; 8]);
    assert_eq!(found(&bytes[..bytes.len() - 1]).len(), 1);
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x10;
        assert!(found(&damaged).len() < 2, "byte {at}");
    }
}

#[test]
fn an_interrupt_ends_an_endless_loop_and_names_it() {
    let compiler = Compiler::with_options(Options { interruptible: true, ..Options::default() });
    let b = Builder::new();
    b.repeat(|_| ());
    let routine = compiler.routine("endless", &(), || Ok::<_, Error>((b.finish(), ()))).unwrap();
    std::thread::scope(|scope| {
        // SAFETY: the routine touches no memory.
        scope.spawn(|| unsafe { routine.call(&mut Scratch::default(), [0; 4]) });
        compiler.interrupt();
    });
    assert_eq!(compiler.interrupted_routine(), Some(routine.code().key()));
}

#[test]
fn copies_of_a_subgroup_loop_keep_their_slots_apart_from_what_they_save() {
    let b = Builder::new();
    b.allow_pooling();
    let array = b.slot(4);
    let pointer = |at| b.pointer(b.param(0), b.shl(at, 2), Memory::Shared);
    for copy in 0..2u32 {
        b.subgroups(2, |index| {
            let invocation = b.iadd(b.imul(index, 8), b.lane_index());
            // The copies save different numbers of values before they first use the slot.
            let saved: Vec<_> =
                (0..1 + 3 * copy).map(|n| b.load(Type::I32, pointer(b.iadd(invocation, 16 * n)))).collect();
            (0..4u32).for_each(|word| b.store_local(array, word, b.iadd(invocation, 100 * word)));
            let called = b.call(b.param(2), &[b.u32(IGNORES_LANES)], &[invocation], &[Type::I32], Effect::Pools)[0];
            let sum =
                saved.into_iter().fold(b.load_local(Type::I32, array, b.and(called, 3)), |sum, it| b.iadd(sum, it));
            b.store(pointer(b.iadd(invocation, 64 + 16 * copy)), sum);
        });
    }
    let memory = assert_agreement("copies", &b.finish(), bytemuck::cast_slice(&[1u32; 96]));
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&memory);
    assert_eq!([words[64 + 5], words[80 + 10]], [105 + 1, 210 + 4]);
}

#[test]
fn a_loop_with_a_rare_call_gives_the_same_in_both_of_its_copies() {
    let b = Builder::new();
    let pointer = b.pointer(b.param(0), b.shl(b.lane_index(), 2), Memory::Shared);
    let (is_rare, sum) = (b.ine(b.load(Type::I32, b.pointer(b.param(0), 32, Memory::Shared)), 0), b.var_with(b.u32(0)));
    b.for_range(0, b.load(Type::I32, pointer), 1, |index| {
        let call = || [b.call(b.param(2), &[b.u32(100)], &[index], &[Type::I32], Effect::Reads)[0]];
        b.set(sum, b.iadd(b.get(sum), b.if_else(is_rare, call, || [index])[0]));
    });
    b.store(pointer, b.get(sum));
    let function = b.finish();
    let text = swrast_ir::optimize(function.clone(), |_, _| {}).to_string();
    assert_eq!([text.matches("loop").count(), text.matches("Call").count()], [2, 1], "{text}");
    for rare in [0, 1] {
        let memory = assert_agreement("rare", &function, bytemuck::cast_slice(&[0u32, 1, 2, 3, 4, 5, 6, 7, rare]));
        let expected: Vec<u32> = (0..8).map(|count| (0..count).map(|index| index + 100 * rare).sum()).collect();
        assert_eq!(bytemuck::pod_collect_to_vec::<u8, u32>(&memory)[..8], expected);
    }
}
