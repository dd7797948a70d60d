//! The routine that combines a fragment routine's colours with one attachment of a tile.

mod advanced;
mod factors;

use std::mem::offset_of;

use swrast_format::{Format, Numeric};
use swrast_ir::{Builder, Function, Half, Memory, Type, Value, Width};
use swrast_state::blend::{Blend, BlendKey, LogicOp};
use swrast_state::fragment::{BlendArguments, PLANE_BYTES, Quad, ROW_BYTES};
use swrast_texel::codec;

use crate::quads::{Cursor, has_first_sample};

/// Red, green, blue and alpha.
type Color = [Value; 4];

/// Builds the blend routine of a [simplified](BlendKey::simplified) key.
///
/// If the routine reads the destination, the two quads of a batch must not share a sample.
pub fn build(key: &BlendKey) -> Function {
    let b = Builder::new();
    let samples = b.field(Type::I32, b.param(2), offset_of!(BlendArguments, samples));
    b.begin_if(b.ieq(samples, 1));
    write_batches(&b, key, None);
    b.begin_else();
    write_batches(&b, key, Some(samples));
    b.end_if();
    b.finish()
}

fn write_batches(b: &Builder, key: &BlendKey, samples: Option<Value>) {
    let planes = b.field(Type::I64, b.param(2), offset_of!(BlendArguments, planes));
    let cursor = Cursor::new(b, b.u64(0), b.field(Type::I32, b.param(2), offset_of!(BlendArguments, stride)));
    let done = b.begin_block();
    b.begin_loop();
    let pair = cursor.pair(b);
    let fragment = Fragment::load(b, key, cursor.rows(b));
    let quads = pair.fields(b, offset_of!(Quad, offset), Width::W16).map(|offset| b.address(planes, offset));
    let coverage = pair.coverage(b);
    match samples {
        None => {
            let [first, second] = pair.fields(b, offset_of!(Quad, coverage), Width::W32);
            let words = fragment.combine(b, key, quads);
            // Most batches are covered whole, and their stores need no mask.
            b.begin_if(b.ieq(b.and(first, second), 0xf));
            store(b, quads, &words, b.bool(true));
            b.begin_else();
            store(b, quads, &words, has_first_sample(b, coverage));
            b.end_if();
        }
        Some(samples) => b.for_range(0, samples, 1, |sample| {
            let offset = b.imul(sample, key.format.words() as u32 * PLANE_BYTES);
            let quads = quads.map(|quad| b.address(quad, offset));
            let covered = has_first_sample(b, b.lshr(coverage, b.shl(sample, 2)));
            store(b, quads, &fragment.combine(b, key, quads), covered);
        }),
    }
    cursor.advance(b, 1, done);
    b.end_loop();
    b.end_block();
}

/// What is the same for every sample of a batch.
struct Fragment {
    /// Both sources, clamped as blending wants them.
    sources: [Color; 2],
    /// The first source in the attachment's format.
    words: Vec<Value>,
}

impl Fragment {
    fn load(b: &Builder, key: &BlendKey, rows: Value) -> Self {
        let ty = if key.format.is_integer() { Type::I32 } else { Type::F32 };
        let sources = [0, 1].map(|index| {
            let first =
                b.field(Type::I64, b.param(2), offset_of!(BlendArguments, sources) + index * size_of::<usize>());
            let address = b.address(first, rows);
            let mut color = [0, 1, 2, 3].map(|row: u32| {
                b.load(ty, b.pointer(b.address(address, row * ROW_BYTES), b.shl(b.lane_index(), 2), Memory::ReadOnly))
            });
            if key.alpha_to_one {
                color[3] = b.f32(1.0);
            }
            color
        });
        let words = codec::encode(b, key.format, sources[0]);
        Self { sources: sources.map(|color| color.map(|value| clamp_to_format(b, key.format, value))), words }
    }

    /// The words of one sample of both quads that change, each after the offset of its plane.
    fn combine(&self, b: &Builder, key: &BlendKey, quads: [Value; 2]) -> Vec<(u32, Value)> {
        let format = key.format;
        let planes = (0..format.words() as u32).map(|word| word * PLANE_BYTES);
        let old: Vec<Value> = planes.clone().map(|plane| b.quad_load(Type::I32, quads[0], quads[1], plane)).collect();
        let new = match key.blend {
            Blend::Replace => self.words.clone(),
            Blend::Logic(op) => self.words.iter().zip(&old).map(|(&src, &dst)| logic(b, op, src, dst)).collect(),
            Blend::Factors { color, alpha } => factors::blend(b, format, [color, alpha], self.sources, &old),
            Blend::Advanced(blend) => codec::encode(
                b,
                format,
                advanced::blend(b, format, blend, self.sources[0], codec::decode(b, format, &old)),
            ),
        };
        let (written, all) = (codec::write_masks(format, key.write_mask), codec::write_masks(format, 0b1111));
        let merged = |word: usize| match written[word] == all[word] {
            true => new[word],
            false => b.or(b.and(new[word], written[word]), b.and(old[word], !written[word])),
        };
        planes.enumerate().filter(|&(word, _)| written[word] != 0).map(|(word, plane)| (plane, merged(word))).collect()
    }
}

fn store(b: &Builder, quads: [Value; 2], words: &[(u32, Value)], covered: Value) {
    for &(plane, value) in words {
        b.quad_store(Half::Low, quads[0], plane, value, covered);
        b.quad_store(Half::High, quads[1], plane, value, covered);
    }
}

/// Blending clamps its inputs to the range of a fixed-point attachment. NaN gives 0, as it does when it is stored.
fn clamp_to_format(b: &Builder, format: Format, value: Value) -> Value {
    match format.numeric() {
        Numeric::Unorm | Numeric::Srgb => b.fclamp(value, 0.0, 1.0),
        Numeric::Snorm => b.select(b.is_nan(value), 0.0, b.fclamp(value, -1.0, 1.0)),
        _ => value,
    }
}

/// The sum of the minterms that the operation's truth table names.
fn logic(b: &Builder, op: LogicOp, src: Value, dst: Value) -> Value {
    let minterms = [(src, dst), (src, b.not(dst)), (b.not(src), dst), (b.not(src), b.not(dst))];
    let chosen = minterms.into_iter().enumerate().filter(|(bit, _)| op as u8 >> bit & 1 != 0);
    chosen.fold(b.u32(0), |sum, (_, (left, right))| b.or(sum, b.and(left, right)))
}
