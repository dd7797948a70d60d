//! Every form of the codec, compiled or in Rust, against the specification, bit for bit and for every format.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod reference;

use std::array::from_fn;
use std::collections::HashSet;

use swrast_format::{Channel, Format, Numeric};
use swrast_image::Codec;
use swrast_ir::{Builder, Memory, Type, Width};
use swrast_jit::{Compiler, Error, Options, Scratch};
use swrast_simd::{I32x8, LANES, Simd, in_every_form};
use swrast_texel::codec;

use reference::{Words, largest, small_float, srgb_to_linear};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Direction {
    Decode,
    Encode,
}

/// One format for each layout of channels. Those of 64 bits are not converted.
fn formats() -> impl Iterator<Item = Format> {
    let is_plain = |format: &Format| format.planes().len() == 1 && format.block_extent() == [1, 1];
    let mut layouts = HashSet::new();
    let converted = Format::ALL.iter().copied().filter(move |format| is_plain(format) && !format.is_64_bit());
    converted.filter(move |format| layouts.insert(format.channels()))
}

fn on_vectors<S: Simd>(format: Format, direction: Direction, texels: &mut [Words]) {
    let codec = Codec::new(format);
    for texels in texels.as_chunks_mut::<LANES>().0 {
        let input = from_fn(|word| I32x8::<S>::from_array(texels.map(|texel| texel[word] as i32)));
        let output = if direction == Direction::Decode { codec.decode(input) } else { codec.encode(input) };
        let output = output.map(I32x8::to_array);
        *texels = from_fn(|lane| output.map(|word| word[lane] as u32));
    }
}

fn compiled(compiler: &Compiler, format: Format, direction: Direction, texels: &mut [Words]) {
    let build = || {
        let b = Builder::new();
        b.for_range(0, texels.len() as u32, LANES as u32, |first| {
            let pointer = b.pointer(b.param(0), b.shl(b.iadd(first, b.lane_index()), 4), Memory::Exclusive);
            let input = b.load_vector(Type::I32, Width::W32, 4, pointer);
            let mut output = match direction {
                Direction::Decode => codec::decode(&b, format, &input).map(|it| b.bitcast(it, Type::I32)).to_vec(),
                _ => codec::encode(&b, format, from_fn(|index| b.bitcast(input[index], codec::channel_type(format)))),
            };
            output.resize(4, b.u32(0));
            b.store_vector(Width::W32, pointer, &output);
        });
        Ok::<_, Error>((b.finish(), ()))
    };
    let routine = compiler.routine("codec", &(format, direction as u8), build).unwrap();
    // SAFETY: the routine reads and writes just these texels, of which there are whole vectors.
    unsafe { routine.call(&mut Scratch::default(), [texels.as_mut_ptr() as u64, 0, 0, 0]) };
}

/// Converts the texels that `inputs` gives for each format in every way.
fn assert_every_form_follows_the_reference(direction: Direction, inputs: fn(Format) -> Vec<Words>) {
    type Convert = fn(Format, Direction, &mut [Words]);
    let forms = in_every_form!(S -> Convert => on_vectors::<S>);
    let compilers = [false, true].map(|narrow| Compiler::with_options(Options { narrow, ..Options::default() }));
    assert!(formats().count() > 100);
    for format in formats() {
        let mut inputs = inputs(format);
        inputs.resize(inputs.len().next_multiple_of(LANES), [0; 4]);
        let convert = if direction == Direction::Decode { reference::decode } else { reference::encode };
        let expected: Vec<_> = inputs.iter().map(|&texel| convert(format, texel)).collect();
        let check = |form: &str, convert: &dyn Fn(&mut [Words])| {
            let mut found = inputs.clone();
            convert(&mut found);
            if found != expected {
                let index = (0..inputs.len()).find(|&index| found[index] != expected[index]).unwrap();
                let [input, found, expected] = [&inputs, &found, &expected].map(|texels| texels[index]);
                panic!("{form}, {format:?}: {input:x?} gives {found:x?}, not {expected:x?}");
            }
        };
        forms.iter().for_each(|form| check("Rust", &|texels| form(format, direction, texels)));
        compilers.iter().for_each(|it| check("compiled", &|texels| compiled(it, format, direction, texels)));
    }
}

fn noise(seed: usize) -> u32 {
    (seed as u32).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b)
}

/// Every code of a channel of up to 16 bits. For a wider one, those around each power of two and some others.
fn codes(bits: u32) -> Vec<u32> {
    if bits <= 16 {
        return (0..=largest(bits)).collect();
    }
    let around_powers = (0..=bits).flat_map(|power| [0, 1, 2].map(|step| largest(power).wrapping_add(step)));
    around_powers.chain((0..4096).map(noise)).map(|code| code & largest(bits)).collect()
}

/// Texels in which each channel takes every item of its list. Neighbouring channels are out of step.
fn interleave(format: Format, list: fn(&Channel) -> Vec<u32>) -> Vec<Words> {
    let lists = format.channels().map(|channel| channel.as_ref().map_or(vec![u32::MAX], list));
    let count = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..count).map(|index| from_fn(|channel| lists[channel][(index + 77 * channel) % lists[channel].len()])).collect()
}

#[test]
fn every_code_decodes_to_the_nearest_float() {
    assert_every_form_follows_the_reference(Direction::Decode, |format| {
        let pack = |(index, codes): (usize, Words)| {
            // Padding and whatever lies beyond the texel are noise. So is a shared exponent.
            let mut words: Words = from_fn(|word| noise(4 * index + word));
            for (channel, code) in format.channels().iter().zip(codes) {
                let Some(Channel { offset, bits, .. }) = *channel else { continue };
                let word = &mut words[offset as usize / 32];
                *word = *word & !(largest(bits) << (offset % 32)) | code << (offset % 32);
            }
            words
        };
        interleave(format, |channel| codes(channel.bits)).into_iter().enumerate().map(pack).collect()
    });
}

/// The values halfway between each code and the next.
fn boundaries(channel: &Channel) -> Vec<f64> {
    let bits = channel.bits;
    let halves = codes(bits).into_iter().map(|code| f64::from(code) + 0.5);
    let between = |code: u32, mantissa| (small_float(code, mantissa) + small_float(code + 1, mantissa)) / 2.0;
    let (unsigned, signed) = (f64::from(largest(bits)), f64::from(largest(bits - 1)));
    match channel.numeric {
        Numeric::Unorm => halves.map(|half| half / unsigned).collect(),
        Numeric::Snorm => halves.map(|half| (half - signed - 1.0) / signed).collect(),
        Numeric::Uscaled => halves.collect(),
        Numeric::Sscaled => halves.map(|half| half - signed - 1.0).collect(),
        Numeric::Srgb => halves.map(|half| srgb_to_linear(half / 255.0)).collect(),
        Numeric::Sfloat if bits == 16 => (0..31 << 10).map(|code| between(code, 10)).collect(),
        Numeric::Ufloat if bits == 9 => {
            halves.flat_map(|half| [-24, -23, -9, 7].map(|it| half * 2f64.powi(it))).collect()
        }
        Numeric::Ufloat => (0..31 << (bits - 5)).map(|code| between(code, bits - 5)).collect(),
        Numeric::Uint | Numeric::Sint | Numeric::Sfloat => Vec::new(),
    }
}

#[test]
fn encoding_rounds_and_clamps_at_every_boundary() {
    assert_every_form_follows_the_reference(Direction::Encode, |format| {
        interleave(format, |channel| {
            let floats = [0.0, 1e-45, 1e-39, f32::MIN_POSITIVE, 0.5, 1.0, 2.0, 65408.0, 65536.0, f32::MAX];
            let not_finite = [0x7f80_0000, 0x7f80_0001, 0x7fa0_0000, 0x7fc0_0000, 0x7fff_ffff];
            let special = floats.map(f32::to_bits).into_iter().chain(not_finite).flat_map(|it| [it, it | 1 << 31]);
            let integers = (0..32).flat_map(|power| [largest(power), 1 << power]).flat_map(|it| [it, !it]);
            let around =
                |boundary: f64| [-2, -1, 0, 1, 2].map(|step| (boundary as f32).to_bits().wrapping_add_signed(step));
            special
                .chain(integers)
                .chain((0..512).map(noise))
                .chain(boundaries(channel).into_iter().flat_map(around))
                .collect()
        })
    });
}
