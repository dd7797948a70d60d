//! Vertex fetch. An attribute that does not lie wholly within its buffer reads as all zero bits.

use std::mem::offset_of;

use swrast_format::Format;
use swrast_ir::{Builder, Memory, Pointer, Type, Value, Width};
use swrast_settings::finding::Kind;
use swrast_spirv::Report;
use swrast_state::pre_raster::VertexRun;
use swrast_state::shader::Shader;
use swrast_state::vertex::{InputRate, VertexAttribute, VertexBuffer};
use swrast_texel::codec;

use super::run_record;

/// The bytes of a buffer that can be reached, leaving room for a stride so that offsets never wrap.
const REACH: u64 = (1 << 32) - (1 << 20);

/// The locations that an attribute fills.
pub(super) fn locations(attribute: &VertexAttribute) -> std::ops::Range<u32> {
    attribute.location..attribute.location + attribute.format.block_size().div_ceil(16)
}

/// Where an attribute of one vertex lies.
struct Place {
    pointer: Pointer,
    /// The bytes of the buffer from the pointer's base on.
    limit: Value,
    element: Value,
    /// The size of the buffer, which is zero if it is null.
    size: Value,
}

/// Reports an attribute that is out of bounds in the lanes where `wanted` holds.
pub(super) fn check(
    b: &Builder,
    shader: &Shader,
    attribute: &VertexAttribute,
    [vertex, instance]: [Value; 2],
    wanted: Value,
) {
    let Place { pointer, limit, element, size } = place(b, attribute, vertex, instance);
    let bytes = attribute.format.block_size();
    let beyond = b.and(b.ugt(b.iadd(pointer.offset, bytes), limit), b.ine(size, 0));
    let base_instance = b.field(Type::I32, run_record(b), offset_of!(VertexRun, base_instance));
    Report::new(Kind::OutOfBounds)
        .text(format_args!("fetch of Input location {} (vertex binding {}): ", attribute.location, attribute.binding))
        .numbers("element", &[element])
        .text(format_args!(", offset {} within it, size {bytes}", attribute.offset))
        .numbers(", in a range of", &[size])
        .text(" bytes")
        .stage(shader)
        .numbers(", vertex", &[vertex])
        .numbers(", instance", &[b.iadd(base_instance, instance)])
        .emit(b, shader, b.param(0), b.and(wanted, beyond));
}

fn place(b: &Builder, attribute: &VertexAttribute, vertex: Value, instance: Value) -> Place {
    let buffers = b.field(Type::I64, run_record(b), offset_of!(VertexRun, buffers));
    let field = |ty, offset| b.field(ty, buffers, attribute.binding as usize * size_of::<VertexBuffer>() + offset);
    let element = match attribute.rate {
        InputRate::Vertex => vertex,
        InputRate::Instance => {
            let divisor = field(Type::I32, offset_of!(VertexBuffer, divisor));
            let base = b.field(Type::I32, run_record(b), offset_of!(VertexRun, base_instance));
            b.iadd(base, b.select(b.ieq(divisor, 0), 0, b.udiv(instance, divisor)))
        }
    };
    let size = b.low(b.umin(field(Type::I64, offset_of!(VertexBuffer, size)), REACH));
    let stride = field(Type::I32, offset_of!(VertexBuffer, stride));
    let offset = b.imul(b.umin(element, b.iadd(b.udiv(size, stride), 1)), stride);
    // The attribute's own offset goes in the base, so that the attributes of a binding share `offset`.
    let base = b.address(field(Type::I64, offset_of!(VertexBuffer, address)), attribute.offset);
    let limit = b.isub(b.umax(size, attribute.offset), attribute.offset);
    Place { pointer: b.pointer(base, offset, Memory::ReadOnly), limit, element, size }
}

/// The words of an attribute, four for each of its locations. `instance` is counted from the base instance.
pub(super) fn fetch(b: &Builder, attribute: &VertexAttribute, vertex: Value, instance: Value) -> Vec<Value> {
    let Place { pointer, limit, .. } = place(b, attribute, vertex, instance);
    let words = load_words(b, attribute.format, pointer, limit);

    let channels = codec::decode(b, attribute.format, &words);
    if attribute.format.is_64_bit() {
        let bits = channels.map(|channel| b.bitcast(channel, Type::I64));
        return bits.into_iter().flat_map(|bits| [b.low(bits), b.high(bits)]).collect();
    }
    channels.to_vec()
}

fn load_words(b: &Builder, format: Format, pointer: Pointer, limit: Value) -> Vec<Value> {
    let size = format.block_size();
    if size.is_multiple_of(4) {
        let vectors = (0..size).step_by(16).flat_map(|at| {
            let bytes = (size - at).min(16);
            // Each part is in range only if the whole attribute is.
            let part = Pointer { base: b.address(pointer.base, at), ..pointer };
            let limit = b.isub(b.umax(limit, size - bytes), size - bytes);
            b.load_vector(Type::I32, Width::W32, bytes as usize / 4, part.within(limit))
        });
        return vectors.collect();
    }
    let width = if size.is_multiple_of(2) { Width::W16 } else { Width::W8 };
    let parts = b.load_vector(Type::I32, width, (size / width.bytes()) as usize, pointer.within(limit));
    let shifts = (0..32).step_by(8 * width.bytes() as usize);
    let join = |parts: &[Value]| {
        parts.iter().zip(shifts.clone()).fold(b.u32(0), |word, (&part, shift)| b.or(word, b.shl(part, shift)))
    };
    parts.chunks(4 / width.bytes() as usize).map(join).collect()
}
