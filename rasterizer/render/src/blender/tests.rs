//! The ready-made writers against the compiled routine, which is the general form.

use swrast_format::Format;
use swrast_jit::{Compiler, Error, Options, Scratch};
use swrast_state::blend::BlendFactor::{self, *};
use swrast_state::blend::{Blend, BlendKey, BlendOp, Equation};
use swrast_state::fragment::{BlendArguments, PLANE_BYTES, QUAD_BYTES, Quad, ROW_BYTES};

use super::Writer;

const BATCHES: usize = 300;
const SAMPLES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
#[repr(align(64))]
struct Line([u32; 16]);

/// Seeded numbers.
struct Noise(u64);

impl Noise {
    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 32) as u32
    }

    /// A channel's bits: often one, halfway between two codes, or out of range.
    fn channel(&mut self) -> u32 {
        let special = [0.0, -0.0, -0.3, 1.7, 1e-40, 3e38, -3e38, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN];
        match self.word() % 8 {
            0 => special[self.word() as usize % special.len()].to_bits(),
            1 | 2 => 1f32.to_bits(),
            3..6 => (((self.word() % 255) as f32 + 0.5) / 255.0).to_bits() + self.word() % 3 - 1,
            _ => (self.word() as f32 / u32::MAX as f32).to_bits(),
        }
    }

    /// Two quads that share no sample. They come from few places, so that batches often meet again.
    fn batch(&mut self, samples: u32) -> [Quad; 2] {
        let all = u32::MAX >> (32 - 4 * samples);
        let [first, mut second] = [(); 2].map(|()| Quad {
            offset: (self.word() % 150 * QUAD_BYTES) as u16,
            coverage: if self.word().is_multiple_of(2) { all } else { self.word() & all | 1 },
            ..Quad::default()
        });
        if first.offset == second.offset || self.word().is_multiple_of(8) {
            second = Quad { offset: first.offset, coverage: second.coverage & !first.coverage, ..second };
        }
        [first, second]
    }
}

fn assert_same_bits(compiler: &Compiler, key: BlendKey, noise: &mut Noise) {
    let key = key.simplified();
    let writer = Writer::ready_made(&key).expect("the key needs no routine");
    let routine = compiler.routine("blend", &key, || Ok::<_, Error>((swrast_stages::blend::build(&key), ()))).unwrap();
    let sources: Vec<_> = (0..2 * BATCHES).map(|_| Line([(); 16].map(|()| noise.channel()))).collect();
    let lines = SAMPLES * key.format.words() * PLANE_BYTES as usize / size_of::<Line>();
    let before: Vec<_> = (0..lines).map(|_| Line([(); 16].map(|()| noise.word()))).collect();
    for samples in [1, SAMPLES as u32] {
        let quads: Vec<_> = (0..BATCHES).flat_map(|_| noise.batch(samples)).collect();
        let (mut fast, mut general) = (before.clone(), before.clone());
        let [to_fast, to_general] = [&mut fast, &mut general].map(|planes| BlendArguments {
            planes: planes.as_mut_ptr() as usize,
            sources: [sources.as_ptr() as usize; 2],
            stride: 4 * ROW_BYTES,
            samples,
            constants: [0.0; 4],
        });
        // SAFETY: each batch has four rows, and each quad lies in planes that have these samples.
        unsafe {
            writer.write(&to_fast, &quads, &mut Scratch::default());
            routine.call(&mut Scratch::default(), Quad::parameters(&quads, &to_general));
        }
        assert!(fast == general && fast != before, "{key:?} with {samples} samples");
    }
}

/// Tries every pair of `factors` for colour, each with another pair for alpha.
fn assert_same_bits_with(formats: [Format; 2], factors: &[BlendFactor]) {
    let (compiler, mut noise) = (Compiler::with_options(Options::default()), Noise(1));
    let pairs = factors.iter().flat_map(|&src| factors.iter().map(move |&dst| Equation { src, dst, op: BlendOp::Add }));
    let pairs: Vec<_> = pairs.collect();
    let blends = (0..pairs.len()).map(|n| Blend::Factors { color: pairs[n], alpha: pairs[n * 7 % pairs.len()] });
    for (index, blend) in [Blend::Replace; 3].into_iter().chain(blends).enumerate() {
        let write_mask = if index % 5 == 2 && formats[0].words() == 1 { 0b1010 } else { 0b1111 };
        let key = BlendKey { format: formats[index % 2], blend, write_mask, alpha_to_one: false };
        assert_same_bits(&compiler, key, &mut noise);
    }
}

#[test]
fn unorm_bytes_get_the_bits_of_the_compiled_routine() {
    assert_same_bits_with([Format::R8G8B8A8_UNORM, Format::B8G8R8A8_UNORM], &[Zero, One, SrcAlpha, OneMinusSrcAlpha]);
}

#[test]
fn srgb_bytes_get_the_bits_of_the_compiled_routine() {
    let formats = [Format::R8G8B8A8_SRGB, Format::B8G8R8A8_SRGB];
    assert_same_bits_with(formats, &[Zero, One, SrcAlpha, OneMinusSrcAlpha]);
    assert_same_bits_with(formats, &[One, SrcColor, OneMinusDstColor, DstAlpha]);
    assert_same_bits_with(formats, &[Zero, OneMinusSrcColor, DstColor, OneMinusDstAlpha]);
}

#[test]
fn half_floats_get_the_bits_of_the_compiled_routine() {
    assert_same_bits_with([Format::R16G16B16A16_SFLOAT; 2], &[One, SrcAlpha, OneMinusSrcAlpha]);
}
