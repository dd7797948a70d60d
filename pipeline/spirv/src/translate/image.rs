//! Decodes and checks the operands of image instructions for the emitters in `swrast_texel::image`.

use std::mem::offset_of;

use rspirv::spirv::{self, ImageOperands, Op};
use swrast_ir::{Type, Value, Values};
use swrast_state::descriptor::Resources;
use swrast_state::shader::Stage;
use swrast_texel::image::{self, Dim, Gather, GatherSource, Image, Lod, Sample, SampledType, TexelPosition};

use super::Translator;
use super::memory::Origin;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::math::integer;
use crate::module::types::{ImageType, Scalar, ScalarKind, TypeId, TypeKind};
use crate::module::{Id, Instruction};
use crate::policy::Storage;

/// An image operand.
struct Handle {
    image: Image,
    declared: ImageType,
    sampler: Option<Value>,
}

/// The optional image operands.
#[derive(Default)]
struct Extras {
    bias: Option<Id>,
    lod: Option<Id>,
    grad: Option<[Id; 2]>,
    offset: Option<Id>,
    offsets: Option<Id>,
    sample: Option<Id>,
    min_lod: Option<Id>,
}

impl Extras {
    /// Reads the mask at `index` and what follows it.
    fn read(instruction: &Instruction, index: usize) -> Result<Self> {
        let mask = ImageOperands::from_bits_retain(instruction.rest(index).first().copied().unwrap_or(0));
        let mut position = index;
        let mut take = |flag| {
            position += usize::from(mask.intersects(flag));
            mask.intersects(flag).then(|| instruction.id(position)).transpose()
        };
        let extras = Self {
            bias: take(ImageOperands::BIAS)?,
            lod: take(ImageOperands::LOD)?,
            grad: take(ImageOperands::GRAD)?.zip(take(ImageOperands::GRAD)?).map(Into::into),
            offset: take(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET)?,
            offsets: take(ImageOperands::CONST_OFFSETS)?,
            sample: take(ImageOperands::SAMPLE)?,
            min_lod: take(ImageOperands::MIN_LOD)?,
        };
        // The scopes of these two need no code.
        take(ImageOperands::MAKE_TEXEL_AVAILABLE)?;
        take(ImageOperands::MAKE_TEXEL_VISIBLE)?;
        Ok(Self { offsets: extras.offsets.or(take(ImageOperands::OFFSETS)?), ..extras })
    }
}

impl Handle {
    /// The number of coordinates within one layer.
    fn axes(&self) -> usize {
        match self.image.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }

    /// The sampler of an image that can be filtered.
    fn sampler(&self) -> Result<Value> {
        let filterable = self.image.dim != Dim::Buffer && !self.declared.multisampled;
        self.sampler.filter(|_| filterable).ok_or_else(|| Error::malformed("the image cannot be sampled"))
    }
}

impl Translator<'_> {
    /// The first operand of an instruction.
    fn handle(&mut self, instruction: &Instruction) -> Result<Handle> {
        let id = instruction.id(0)?;
        self.handle_from(instruction, self.module.type_of(id)?, &self.values(id)?)
    }

    fn handle_from(&mut self, instruction: &Instruction, ty: TypeId, values: &[Value]) -> Result<Handle> {
        let (TypeKind::Image(declared) | TypeKind::SampledImage(declared)) = self.module.ty(ty).kind else {
            return Err(Error::bad_id(self.module.ty(ty).id.0, "an image type"));
        };
        if values.iter().any(|&address| self.b.as_const(address).is_some()) {
            return Err(Error::malformed("the image or sampler does not come from a descriptor"));
        }
        let (mut values, mut range) = (Values::from_slice(values), None);
        if declared.dim == spirv::Dim::DimBuffer && self.shader.layout.has_raw_descriptors() {
            let (view, texels) = self.open_texel_buffer(values[0]);
            (values[0], range) = (view, Some(texels));
        }
        self.check_image_descriptor(instruction, &values)?;
        let dim = match declared.dim {
            spirv::Dim::Dim1D => Dim::D1,
            spirv::Dim::Dim2D | spirv::Dim::DimSubpassData => Dim::D2,
            spirv::Dim::Dim3D => Dim::D3,
            spirv::Dim::DimCube => Dim::Cube,
            spirv::Dim::DimBuffer => Dim::Buffer,
            other => return Err(Error::unsupported(format!("{other:?}"))),
        };
        if declared.arrayed && matches!(dim, Dim::D3 | Dim::Buffer) {
            return Err(Error::malformed("an image of this dimensionality has no layers"));
        }
        let is_attachment = declared.dim == spirv::Dim::DimSubpassData;
        let sampled_type = match declared.sampled_type.ir() {
            Type::F32 => SampledType::Float,
            Type::I32 => SampledType::Int,
            Type::I64 => SampledType::Int64,
            _ => return Err(Error::unsupported("this sampled type")),
        };
        let image = Image {
            view: values[0],
            records: self.records_memory(&values),
            range,
            space: (dim == Dim::Buffer).then(|| self.sparse_space(Storage::Image)).flatten(),
            helpers: self.b.field(Type::I64, self.environment.resources, offset_of!(Resources, helpers)),
            dim,
            arrayed: declared.arrayed || is_attachment,
            storage: declared.storage && !is_attachment,
            sampled_type,
            format: image::storage_format(declared.format as u32),
        };
        Ok(Handle { image, declared, sampler: values.get(1).copied() })
    }

    /// The first `count` components of an operand, with 32 bits each.
    fn leading(&self, id: Id, class: Class, count: usize) -> Result<Values> {
        let words = self.words(id, class)?;
        words.get(..count).map(Values::from_slice).ok_or_else(|| Error::bad_id(id.0, "a vector with enough components"))
    }

    fn optional(&self, id: Option<Id>, class: Class) -> Result<Option<Value>> {
        id.map(|id| self.word(id, class)).transpose()
    }

    fn texel_offset(&self, extras: &Extras, handle: &Handle) -> Result<Values> {
        extras.offset.map_or(Ok(Values::new()), |id| self.leading(id, Class::Signed, handle.axes()))
    }

    /// Defines the result from as many leading components as its type has.
    fn define_texel(&mut self, instruction: &Instruction, texel: &[Value]) -> Result<()> {
        let (_, count) = self.result_shape(instruction)?;
        self.define_narrowed(instruction, texel.get(..count).ok_or_else(type_mismatch)?)
    }

    /// The same for an instruction that has a sparse form, whose result is a residency code and then the texel.
    fn define_sparse(
        &mut self,
        instruction: &Instruction,
        texel: &[Value],
        code: impl FnOnce() -> Value,
    ) -> Result<()> {
        let ty = self.module.type_id(instruction.result_type)?;
        if self.module.as_numeric(ty).is_some() {
            return self.define_texel(instruction, texel);
        }
        let scalars = self.module.scalars(ty)?;
        let (first, rest) = scalars.split_first().filter(|(first, _)| first.is_integer()).ok_or_else(type_mismatch)?;
        let (code, texel) =
            (self.b.resize_unsigned(code(), first.ir()), texel.get(..rest.len()).ok_or_else(type_mismatch)?);
        self.define_narrowed(instruction, &[&[code], texel].concat())
    }

    pub(super) fn texels_resident(&mut self, instruction: &Instruction) -> Result<()> {
        let code = self.word(instruction.id(0)?, Class::Unsigned)?;
        self.define(instruction, &[self.b.ieq(code, 0)])
    }

    pub(super) fn sample(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let op = instruction.op;
        let projective =
            (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32).contains(&(op as u32));
        let compares = matches!(
            op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
        );
        let handle = self.handle(instruction)?;
        let extras = Extras::read(instruction, 2 + usize::from(compares))?;
        let count = handle.axes() + usize::from(handle.image.arrayed) + usize::from(projective);
        let gradient = |id| self.leading(id, Class::Float, handle.axes());
        let gradients = extras.grad.map(|[x, y]| Ok::<_, Error>((gradient(x)?, gradient(y)?))).transpose()?;
        let has_quads =
            self.shader.stage == Stage::Fragment || self.analysis.reflection.modes.derivative_group.is_some();
        let bias = self.optional(extras.bias, Class::Float)?;
        let lod = match (&gradients, self.optional(extras.lod, Class::Float)?) {
            (Some((x, y)), _) => Lod::Grad(x, y),
            (None, Some(lod)) => Lod::Explicit(lod),
            (None, None) if has_quads => Lod::Implicit(bias),
            (None, None) => Lod::Explicit(bias.unwrap_or_else(|| self.b.f32(0.0))),
        };
        let sample = Sample {
            sampler: handle.sampler()?,
            coordinate: &self.leading(instruction.id(1)?, Class::Float, count)?,
            projective,
            lod,
            dref: self.optional(compares.then(|| instruction.id(2)).transpose()?, Class::Float)?,
            offset: &self.texel_offset(&extras, &handle)?,
            min_lod: self.optional(extras.min_lod, Class::Float)?,
        };
        let (b, image) = (self.b, &handle.image);
        self.define_sparse(instruction, &image::sample(b, image, &sample), || {
            image::sample_residency(b, image, &sample)
        })
    }

    pub(super) fn gather(&mut self, instruction: &Instruction) -> Result<()> {
        let (handle, extras) = (self.handle(instruction)?, Extras::read(instruction, 3)?);
        if extras.lod.or(extras.bias).is_some() || !matches!(handle.image.dim, Dim::D2 | Dim::Cube) {
            return Err(Error::unsupported("this kind of gather"));
        }
        let offsets = match extras.offsets {
            Some(id) => {
                let scalars = self.module.scalars(self.module.type_of(id)?)?;
                if scalars.len() != 8 || !scalars.iter().all(|scalar| scalar.is_integer()) {
                    return Err(Error::bad_id(id.0, "an array of four offsets"));
                }
                let widen =
                    |(scalar, value)| self.b.resize_signed(integer::sign_extend(self.b, scalar, value), Type::I32);
                scalars.into_iter().zip(self.values(id)?).map(widen).collect()
            }
            None => self.texel_offset(&extras, &handle)?,
        };
        let gather = Gather {
            sampler: handle.sampler()?,
            coordinate: &self.leading(
                instruction.id(1)?,
                Class::Float,
                handle.axes() + usize::from(handle.image.arrayed),
            )?,
            source: match instruction.op {
                Op::ImageGather => GatherSource::Component(self.word(instruction.id(2)?, Class::Unsigned)?),
                _ => GatherSource::Dref(self.word(instruction.id(2)?, Class::Float)?),
            },
            offsets: offsets.as_chunks().0,
        };
        let (b, image) = (self.b, &handle.image);
        self.define_sparse(instruction, &image::gather(b, image, &gather), || {
            image::gather_residency(b, image, &gather)
        })
    }

    /// The instructions that address one texel by integers.
    pub(super) fn texel(&mut self, instruction: &Instruction) -> Result<()> {
        let is_pointer = matches!(instruction.op, Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT);
        let pointed = is_pointer.then(|| self.module.texel_pointer(instruction)).transpose()?;
        let instruction = pointed.as_ref().map_or(instruction, |(_, typed)| typed);
        let (b, op) = (self.b, instruction.op);
        let (handle, extras) = if let Some((ty, _)) = pointed {
            let pointer = self.typed_pointer(instruction.id(0)?, || Ok(ty))?;
            let values = self.load(&pointer)?;
            let handle = self.handle_from(instruction, pointer.object.ty, &values)?;
            let sample = Some(instruction.id(2)?).filter(|_| handle.declared.multisampled);
            (handle, Extras { sample, ..Extras::default() })
        } else {
            (self.handle(instruction)?, Extras::read(instruction, if op == Op::ImageWrite { 3 } else { 2 })?)
        };
        let coordinate = if handle.declared.dim == spirv::Dim::DimSubpassData {
            let (offset, [x, y, layer]) =
                (self.leading(instruction.id(1)?, Class::Signed, 2)?, self.io.input_attachment_position(b)?);
            Values::from_slice(&[b.iadd(x, offset[0]), b.iadd(y, offset[1]), layer])
        } else {
            let has_layer = handle.image.arrayed && handle.image.dim != Dim::Cube;
            self.leading(instruction.id(1)?, Class::Signed, handle.axes() + usize::from(has_layer))?
        };
        let position = TexelPosition {
            coordinate: &coordinate,
            offset: &self.texel_offset(&extras, &handle)?,
            lod: self.optional(extras.lod, Class::Signed)?,
            sample: self.optional(extras.sample, Class::Signed)?,
        };
        if handle.declared.dim != spirv::Dim::DimSubpassData {
            let access = match op {
                Op::ImageWrite => "store",
                Op::ImageTexelPointer => "atomic",
                _ => "load",
            };
            self.check_texel(instruction.id(0)?, &handle.image, &position, access)?;
        }
        match op {
            Op::ImageWrite => {
                let texel = self.written_texel(instruction.id(2)?, handle.declared.sampled_type)?;
                self.watch_texel(instruction.id(0)?, &handle.image, &position, Some(&texel))?;
                self.write(Storage::Image, &mut |_| {
                    image::write(b, &handle.image, &position, &texel);
                    Ok(())
                })
            }
            Op::ImageTexelPointer => {
                let (_, pointee) = self.module.pointee(self.module.type_id(instruction.result_type)?)?;
                let (base, in_bounds) = image::texel_pointer(b, &handle.image, &position);
                self.note_texel_pointer(base, instruction.id(0)?, &position)?;
                let size = b.select(in_bounds, handle.declared.sampled_type.bytes(), 0);
                self.define_pointer(
                    instruction.result,
                    self.pointer_to(Storage::Image, pointee, Origin::Memory { base, size }),
                )
            }
            _ => {
                self.watch_texel(instruction.id(0)?, &handle.image, &position, None)?;
                let texel = image::read(b, &handle.image, &position);
                self.define_sparse(instruction, &texel, || image::read_residency(b, &handle.image, &position))
            }
        }
    }

    fn written_texel(&self, id: Id, sampled_type: Scalar) -> Result<Values> {
        let class = match self.numeric(id)?.0.kind {
            ScalarKind::Signed => Class::Signed,
            ScalarKind::Unsigned => Class::Unsigned,
            _ => Class::Float,
        };
        let (scalar, texel) = self.operand(id, class)?;
        if scalar.ir() == sampled_type.ir() && texel.len() <= 4 { Ok(texel) } else { Err(type_mismatch()) }
    }

    pub(super) fn query_image(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, handle) = (self.b, self.handle(instruction)?);
        let results = match instruction.op {
            Op::ImageQueryLod => {
                let coordinate = self.leading(instruction.id(1)?, Class::Float, handle.axes())?;
                return self
                    .define_narrowed(instruction, &image::query_lod(b, &handle.image, handle.sampler()?, &coordinate));
            }
            Op::ImageQueryLevels => vec![image::query_levels(b, &handle.image)],
            Op::ImageQuerySamples => vec![image::query_samples(b, &handle.image)],
            _ => image::query_size(b, &handle.image, self.optional(instruction.id(1).ok(), Class::Signed)?),
        };
        let (scalar, _) = self.result_shape(instruction)?;
        self.define_texel(
            instruction,
            &results.into_iter().map(|it| b.resize_unsigned(it, scalar.ir_bits())).collect::<Values>(),
        )
    }
}
