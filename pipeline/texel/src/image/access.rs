//! Instructions that name one texel by its integer position. All of them check their bounds.

use std::mem::offset_of;

use swrast_format::Format;
use swrast_ir::{Builder, Memory, Pointer, Type, Value, Width};
use swrast_state::image::{PlaneRecord, TexelClass, ViewRecord};
use swrast_state::image_call::{ImageRoutine, Operands};

use super::call::{Call, padded};
use super::{Dim, Image, SampledType, TexelPosition};
use crate::codec;

/// The format that a SPIR-V `ImageFormat` stands for.
pub fn storage_format(image_format: u32) -> Option<Format> {
    use Format as F;
    #[rustfmt::skip]
    const FORMATS: [Format; 41] = [
        F::R32G32B32A32_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT, F::R8G8B8A8_UNORM, F::R8G8B8A8_SNORM,
        F::R32G32_SFLOAT, F::R16G16_SFLOAT, F::B10G11R11_UFLOAT_PACK32, F::R16_SFLOAT,
        F::R16G16B16A16_UNORM, F::A2B10G10R10_UNORM_PACK32, F::R16G16_UNORM, F::R8G8_UNORM, F::R16_UNORM, F::R8_UNORM,
        F::R16G16B16A16_SNORM, F::R16G16_SNORM, F::R8G8_SNORM, F::R16_SNORM, F::R8_SNORM,
        F::R32G32B32A32_SINT, F::R16G16B16A16_SINT, F::R8G8B8A8_SINT, F::R32_SINT,
        F::R32G32_SINT, F::R16G16_SINT, F::R8G8_SINT, F::R16_SINT, F::R8_SINT,
        F::R32G32B32A32_UINT, F::R16G16B16A16_UINT, F::R8G8B8A8_UINT, F::R32_UINT, F::A2B10G10R10_UINT_PACK32,
        F::R32G32_UINT, F::R16G16_UINT, F::R8G8_UINT, F::R16_UINT, F::R8_UINT,
        F::R64_UINT, F::R64_SINT,
    ];
    FORMATS.get((image_format as usize).checked_sub(1)?).copied()
}

/// The column, and the row and slice where the image type has them.
fn coordinates(b: &Builder, image: &Image, position: &TexelPosition) -> [Option<Value>; 3] {
    let (coordinate, offset) = (padded::<3>(position.coordinate, b.u32(0)), padded::<3>(position.offset, b.u32(0)));
    let [x, y, z] = std::array::from_fn(|axis| Some(b.iadd(coordinate[axis], offset[axis])));
    match (image.dim, image.arrayed) {
        (Dim::D1, true) => [x, None, y],
        (Dim::D1 | Dim::Buffer, _) => [x, None, None],
        (Dim::D2, false) => [x, y, None],
        _ => [x, y, z],
    }
}

/// The declared format of a storage image, if its channels have the type that the shader uses.
fn inline_format(image: &Image) -> Option<Format> {
    let format = image.format.filter(|_| image.storage)?;
    let sampled_type = match (format.is_64_bit(), format.is_integer()) {
        (true, _) => SampledType::Int64,
        (_, true) => SampledType::Int,
        _ => SampledType::Float,
    };
    (sampled_type == image.sampled_type).then_some(format)
}

/// The offset of a texel that is not there. No image is that large.
const NOWHERE: u32 = u32::MAX;

/// Where a texel of `size` bytes lies in a storage image.
fn locate(b: &Builder, image: &Image, position: &TexelPosition, size: Value) -> Pointer {
    let field = |offset| image.plane_field(b, Type::I32, offset);
    let [x, y, z] = coordinates(b, image, position);
    // A view whose texels have another size than the shader expects counts as empty.
    let width = b.select(b.ieq(field(offset_of!(PlaneRecord, inline_size)), size), image.extent(b, 0), 0);
    let (mut offset, mut inside) = (b.u32(0), b.bool(true));
    let mut step = |index: Option<Value>, count: Value, pitch: Value| {
        if let Some(index) = index {
            (offset, inside) = (b.iadd(offset, b.imul(index, pitch)), b.and(inside, b.ult(index, count)));
        }
    };
    let slice_pitch = field(offset_of!(PlaneRecord, slice_pitches));
    step(z, image.extent(b, 2), slice_pitch);
    step(position.sample, super::query_samples(b, image), field(offset_of!(PlaneRecord, sample_pitch)));
    step(y, image.extent(b, 1), b.imul(field(offset_of!(PlaneRecord, row_texels)), size));
    // The other coordinates are often the same in every lane, so their checks go into the column's limit.
    let (x, last) = (x.unwrap_or(b.u32(0)), b.select(inside, b.isub(width, 1), -1));
    let offset = b.or(b.iadd(offset, b.imul(x, size)), b.ashr(b.or(b.isub(last, x), x), 31));
    let mut base = image.plane_field(b, Type::I64, offset_of!(PlaneRecord, base));
    if z.is_some() {
        base = b.address(base, b.imul(image.field(b, offset_of!(ViewRecord, storage_first_slice)), slice_pitch));
    }
    b.pointer(base, offset, Memory::Shared)
}

/// A pointer to each lane's texel that reaches nothing where there is none.
fn checked_pointer(b: &Builder, image: &Image, position: &TexelPosition, format: Format) -> Pointer {
    locate(b, image, position, b.u32(format.block_size())).within(b.u32(NOWHERE))
}

/// Such a pointer for a view of any format, and the size of its texels. That is zero if they are in tiles.
pub fn texel_bytes(b: &Builder, image: &Image, position: &TexelPosition) -> (Pointer, Value) {
    let size = image.plane_field(b, Type::I32, offset_of!(PlaneRecord, inline_size));
    (locate(b, image, position, size).within(b.u32(NOWHERE)), size)
}

fn word_width(format: Format) -> Width {
    match format.block_size() {
        1 => Width::W8,
        2 => Width::W16,
        _ => Width::W32,
    }
}

fn call_at(b: &Builder, image: &Image, position: &TexelPosition) -> Call {
    let [x, y, z] = coordinates(b, image, position);
    let mut call = Call::default();
    call.add(Operands::XY, &[x, y].map(|index| index.unwrap_or(b.u32(0))));
    call.add_optional(Operands::Z, z);
    call.add_optional(Operands::LOD, position.lod.filter(|&lod| b.as_const(lod) != Some(0)));
    call.add_optional(Operands::SAMPLE, position.sample);
    if image.storage {
        call.add(Operands::STORAGE, &[]);
    }
    call
}

/// Whether the view has the format that the shader declares, and is stored by rows.
///
/// The view decides where they differ, as it does on GPUs. Applications declare `rgba8` for a BGRA swapchain image, and
/// HLSL compilers declare `rgba32f` for any `RWTexture2D<float4>`.
fn has_format(b: &Builder, image: &Image, format: Format) -> Value {
    b.ieq(image.plane_field(b, Type::I32, offset_of!(PlaneRecord, inline_format)), format.raw())
}

/// `OpImageFetch` and `OpImageRead`.
pub fn read(b: &Builder, image: &Image, position: &TexelPosition) -> [Value; 4] {
    let Some(format) = inline_format(image) else { return read_any_format(b, image, position) };
    // A null view has no format of its own, so the declared one says whether there is an alpha.
    let is_null = b.ieq(image.plane_field(b, Type::I32, offset_of!(PlaneRecord, texel_size)), 0);
    let inline = || {
        let pointer = checked_pointer(b, image, position, format);
        codec::decode(b, format, &b.load_vector(Type::I32, word_width(format), format.words(), pointer))
    };
    b.if_else(b.not(b.or(has_format(b, image, format), is_null)), || read_any_format(b, image, position), inline)
}

fn read_any_format(b: &Builder, image: &Image, position: &TexelPosition) -> [Value; 4] {
    let rows = call_at(b, image, position).emit(b, image, ImageRoutine::Read, &[image.row_type(); 4]);
    image.texel_from_rows(b, &rows)
}

/// `OpImageWrite`.
pub fn write(b: &Builder, image: &Image, position: &TexelPosition, texel: &[Value]) {
    let texel: [Value; 4] = padded(texel, b.constant(b.ty(texel[0]), 0));
    let Some(format) = inline_format(image) else { return write_any_format(b, image, position, texel) };
    b.begin_if(b.not(has_format(b, image, format)));
    write_any_format(b, image, position, texel);
    b.begin_else();
    let mut pointer = checked_pointer(b, image, position, format);
    if let Some(space) = image.space.filter(|_| image.dim == Dim::Buffer) {
        pointer.base = space.writable(b, pointer.base);
    }
    b.store_vector(word_width(format), pointer, &codec::encode(b, format, texel));
    b.end_if();
}

fn write_any_format(b: &Builder, image: &Image, position: &TexelPosition, texel: [Value; 4]) {
    let rows = match image.sampled_type {
        SampledType::Int64 => [b.low(texel[0]), b.high(texel[0]), b.low(texel[1]), b.high(texel[1])],
        _ => texel,
    };
    let mut call = call_at(b, image, position);
    call.add(Operands::TEXEL, &rows);
    call.emit(b, image, ImageRoutine::Write, &[]);
}

/// `OpImageTexelPointer`: the address of a texel, and whether it may be used.
pub fn texel_pointer(b: &Builder, image: &Image, position: &TexelPosition) -> (Value, Value) {
    let size = if image.sampled_type == SampledType::Int64 { size_of::<u64>() } else { size_of::<u32>() };
    let pointer = locate(b, image, position, b.u32(size as u32));
    let by_rows = [b.address(pointer.base, pointer.offset), b.ine(pointer.offset, NOWHERE)];
    if matches!(image.dim, Dim::Buffer | Dim::D1) {
        return by_rows.into();
    }
    let field = |offset| image.plane_field(b, Type::I32, offset);
    let in_tiles = || {
        let words = call_at(b, image, position).emit(b, image, ImageRoutine::Locate, &[Type::I32; 2]);
        let fits = b.ieq(field(offset_of!(PlaneRecord, texel_size)), size as u32);
        [b.join(words[0], words[1]), b.and(fits, b.ine(b.or(words[0], words[1]), 0))]
    };
    b.if_else(b.ieq(field(offset_of!(PlaneRecord, class)), TexelClass::Blocks as u32), in_tiles, || by_rows).into()
}

/// The address of each lane's texel in a texel buffer, and whether it has one there.
pub(super) fn buffer_texel(b: &Builder, image: &Image, position: &TexelPosition) -> (Value, Value) {
    let (pointer, _) = texel_bytes(b, image, position);
    (b.address(pointer.base, pointer.offset), b.ine(pointer.offset, NOWHERE))
}
