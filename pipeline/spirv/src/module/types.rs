//! Type declarations, and how each type flattens into scalars.

use rspirv::spirv::{Dim, ImageFormat, Op, StorageClass};
use swrast_state::ray_query::RayQuery;

use super::layout::{MatrixLayout, Sizes};
use super::{Id, Instruction, Meaning, Module};
use crate::error::{Error, Result};
use crate::limits::Limit;

/// The index of a type in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(u32);

impl TypeId {
    /// An 8-bit integer, which every module has without declaring it. An untyped pointer counts in these.
    pub const BYTE: Self = Self(0);
    /// Likewise a 32-bit one.
    pub const WORD: Self = Self(1);
}

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: ScalarKind,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl Scalar {
    /// Booleans take a word wherever they are stored.
    pub const BOOL: Self = Self { kind: ScalarKind::Bool, bits: 32 };
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);

    pub const fn unsigned(bits: u8) -> Self {
        Self { kind: ScalarKind::Unsigned, bits }
    }

    pub const fn float(bits: u8) -> Self {
        Self { kind: ScalarKind::Float, bits }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, ScalarKind::Signed | ScalarKind::Unsigned)
    }

    pub fn is_float(self) -> bool {
        self.kind == ScalarKind::Float
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.bits) / 8
    }

    /// The bits that a value of this type has.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// `bits` of this width, read as a signed number.
    pub fn sign_extend(self, bits: u64) -> i64 {
        (bits << (64 - self.bits)) as i64 >> (64 - self.bits)
    }
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug)]
pub struct ImageType {
    pub sampled_type: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: ImageFormat,
}

/// The most rows or columns of a cooperative matrix.
const MAX_MATRIX_SIDE: u64 = 64;

/// `OpTypeCooperativeMatrixKHR`. In an invocation it is like a long vector.
#[derive(Clone, Copy, Debug)]
pub struct CooperativeMatrix {
    pub element: TypeId,
    pub scalar: Scalar,
    pub rows: u32,
    pub columns: u32,
    /// The elements that each invocation has.
    pub length: u32,
}

/// A member of a struct.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: TypeId,
    /// Where it starts in each implicit layout, and among the struct's scalars.
    pub start: Sizes,
    /// The `Offset` decoration.
    pub offset: Option<u32>,
    pub matrix: MatrixLayout,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// `OpTypeVoid` and function types.
    Empty,
    Scalar(Scalar),
    Vector {
        element: TypeId,
        scalar: Scalar,
        count: u32,
    },
    Matrix {
        column: TypeId,
        scalar: Scalar,
        rows: u32,
        columns: u32,
    },
    CooperativeMatrix(CooperativeMatrix),
    /// The length of a runtime array is `None`.
    Array {
        element: TypeId,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct(Vec<Member>),
    /// The pointee is an id because a forward pointer is used before its pointee exists.
    Pointer {
        class: StorageClass,
        pointee: Id,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    AccelerationStructure,
    /// The descriptor of a buffer, in a heap.
    Buffer,
    RayQuery,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub id: Id,
    pub kind: TypeKind,
    pub size: Sizes,
    /// The alignment in the packed layout.
    pub alignment: u32,
    /// Whether it is or contains an opaque object or a logical pointer.
    pub holds_handles: bool,
    depth: u32,
    /// Whether it is a matrix or an array of them, of any rank.
    holds_matrices: bool,
}

impl TypeKind {
    /// The scalars that stand for a pointer or an opaque object; empty for other types.
    pub fn handle_scalars(&self) -> &'static [Scalar] {
        match self {
            Self::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } | Self::Image(_) | Self::Sampler => {
                &[Scalar::U64]
            }
            // The address and size of a buffer, and an offset into it.
            Self::Pointer { .. } => &[Scalar::U64, Scalar::U32, Scalar::U32],
            Self::SampledImage(_) => &[Scalar::U64, Scalar::U64],
            Self::AccelerationStructure | Self::Buffer => &[Scalar::U64],
            Self::RayQuery => &[Scalar::U32; size_of::<RayQuery>() / 4],
            _ => &[],
        }
    }
}

impl Module<'_> {
    pub fn ty(&self, ty: TypeId) -> &Type {
        &self.types[ty.0 as usize]
    }

    /// The type that `id` declares.
    pub fn type_id(&self, id: Id) -> Result<TypeId> {
        match self.meaning(id) {
            Meaning::Type(ty) => Ok(ty),
            _ => Err(Error::bad_id(id.0, "a type")),
        }
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: Id) -> Result<TypeId> {
        self.type_id(self.definition(id).result_type).map_err(|_| Error::bad_id(id.0, "a value"))
    }

    /// The scalar and the number of scalars, if this is a scalar, vector or matrix type.
    pub fn as_numeric(&self, ty: TypeId) -> Option<(Scalar, usize)> {
        match self.ty(ty).kind {
            TypeKind::Scalar(scalar) => Some((scalar, 1)),
            TypeKind::Vector { scalar, count, .. } => Some((scalar, count as usize)),
            TypeKind::Matrix { scalar, rows, columns, .. } => Some((scalar, (rows * columns) as usize)),
            TypeKind::CooperativeMatrix(matrix) => Some((matrix.scalar, matrix.length as usize)),
            _ => None,
        }
    }

    pub fn as_cooperative(&self, ty: TypeId) -> Option<CooperativeMatrix> {
        if let TypeKind::CooperativeMatrix(matrix) = self.ty(ty).kind { Some(matrix) } else { None }
    }

    /// Like [`Module::as_numeric`], where any other type is an error.
    pub fn numeric(&self, ty: TypeId) -> Result<(Scalar, usize)> {
        self.as_numeric(ty).ok_or_else(|| Error::bad_id(self.ty(ty).id.0, "a scalar, vector or matrix type"))
    }

    /// The storage class and pointee of a pointer type.
    pub fn pointee(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        match self.ty(ty).kind {
            TypeKind::Pointer { class, pointee: Id::UNTYPED, .. } => Ok((class, TypeId::BYTE)),
            TypeKind::Pointer { class, pointee, .. } => Ok((class, self.type_id(pointee)?)),
            _ => Err(Error::bad_id(self.ty(ty).id.0, "a pointer type")),
        }
    }

    /// Whether a value is an untyped pointer.
    pub fn is_untyped(&self, id: Id) -> bool {
        self.has_untyped_pointers
            && self
                .type_of(id)
                .is_ok_and(|ty| matches!(self.ty(ty).kind, TypeKind::Pointer { pointee: Id::UNTYPED, .. }))
    }

    /// The type that a variable is declared to hold, or that any other pointer points to.
    pub fn declared(&self, id: Id) -> Result<(StorageClass, TypeId)> {
        match self.meaning(id) {
            Meaning::Global(global) => Ok((global.class, global.pointee)),
            _ => self.pointee(self.type_of(id)?),
        }
    }

    /// The type of the image that an instruction reaches through its pointer, and the instruction as if that pointer
    /// had the type. It is an `OpImageTexelPointer`, or the untyped form of that.
    pub fn texel_pointer<'i>(&self, instruction: &Instruction<'i>) -> Result<(TypeId, Instruction<'i>)> {
        if instruction.op == Op::ImageTexelPointer {
            return Ok((self.declared(instruction.id(0)?)?.1, *instruction));
        }
        Ok((self.type_id(instruction.id(0)?)?, Instruction { op: Op::ImageTexelPointer, ..instruction.skip(1) }))
    }

    /// The element type and length of a vector, matrix or array. A runtime array has the largest length.
    pub fn elements(&self, ty: TypeId) -> Option<(TypeId, u32)> {
        match self.ty(ty).kind {
            TypeKind::Vector { element, count, .. } => Some((element, count)),
            TypeKind::Matrix { column, columns, .. } => Some((column, columns)),
            TypeKind::CooperativeMatrix(matrix) => Some((matrix.element, matrix.length)),
            TypeKind::Array { element, length, .. } => Some((element, length.unwrap_or(u32::MAX))),
            _ => None,
        }
    }

    /// The number of scalars in an object that is about to be handled whole.
    pub fn scalar_count(&self, ty: TypeId) -> Result<usize> {
        let count = self.ty(ty).size.scalars;
        Limit::ObjectScalars.check(count.into())?;
        self.ensure_room(count as usize)?;
        Ok(count as usize)
    }

    /// The part of a composite that literal `indices` select, as a range of its scalars.
    pub fn composite_part(&self, mut ty: TypeId, indices: &[u32]) -> Result<std::ops::Range<usize>> {
        self.scalar_count(ty)?;
        let mut start = 0;
        for &index in indices {
            let part = match (&self.ty(ty).kind, self.elements(ty)) {
                (TypeKind::Struct(members), _) => members.get(index as usize).map(|it| (it.ty, it.start.scalars)),
                (TypeKind::Array { length: None, .. }, _) | (_, None) => None,
                (_, Some((element, length))) => {
                    (index < length).then(|| (element, index * self.ty(element).size.scalars))
                }
            };
            let (part, offset) = part.ok_or_else(|| Error::malformed("an index is outside its composite"))?;
            (ty, start) = (part, start + offset as usize);
        }
        Ok(start..start + self.ty(ty).size.scalars as usize)
    }

    /// Makes [`TypeId::BYTE`] and [`TypeId::WORD`].
    pub(super) fn add_implicit_types(&mut self) {
        for kind in [8, 32].map(|bits| TypeKind::Scalar(Scalar::unsigned(bits))) {
            let ((size, alignment), id) = (self.measure(&kind), Id::NONE);
            self.types.push(Type { id, kind, size, alignment, holds_handles: false, depth: 0, holds_matrices: false });
        }
    }

    /// Reads a type declaration.
    pub(super) fn read_type(&mut self, instruction: &Instruction) -> Result<()> {
        self.has_untyped_pointers |= instruction.op == Op::TypeUntypedPointerKHR;
        if instruction.op == Op::TypeForwardPointer {
            let (id, class) = (instruction.id(0)?, instruction.enumerant(1, StorageClass::from_u32)?);
            return match self.type_id(id).map(|ty| &self.ty(ty).kind) {
                // A pointer may be announced more than once.
                Ok(&TypeKind::Pointer { class: declared, .. }) if declared == class => Ok(()),
                _ => self.add_type(id, TypeKind::Pointer { class, pointee: Id::NONE, stride: None }),
            };
        }
        let kind = self.type_kind(instruction)?;
        if let Meaning::Type(forward) = self.meaning(instruction.result)
            && let TypeKind::Pointer { class: declared, pointee: Id::NONE, .. } = self.ty(forward).kind
            && matches!(kind, TypeKind::Pointer { class, .. } if class == declared)
        {
            self.types[forward.0 as usize].kind = kind;
            return Ok(());
        }
        self.add_type(instruction.result, kind)
    }

    fn add_type(&mut self, id: Id, kind: TypeKind) -> Result<()> {
        let depth = match &kind {
            TypeKind::Array { element, .. } => self.ty(*element).depth + 1,
            TypeKind::Struct(members) => members.iter().map(|it| self.ty(it.ty).depth).max().unwrap_or(0) + 1,
            _ => 0,
        };
        Limit::TypeNesting.check(depth.into())?;
        let holds_matrices = match kind {
            TypeKind::Array { element, .. } => self.ty(element).holds_matrices,
            _ => matches!(kind, TypeKind::Matrix { .. }),
        };
        let holds_handles = match &kind {
            TypeKind::Array { element, .. } => self.ty(*element).holds_handles,
            TypeKind::Struct(members) => members.iter().any(|member| self.ty(member.ty).holds_handles),
            TypeKind::Pointer { class, .. } => *class != StorageClass::PhysicalStorageBuffer,
            other => !other.handle_scalars().is_empty(),
        };
        if let TypeKind::CooperativeMatrix(matrix) = kind {
            self.largest_matrix = self.largest_matrix.max(matrix.rows * matrix.columns);
        }
        let (size, alignment) = self.measure(&kind);
        self.define(id, Id::NONE, Meaning::Type(TypeId(self.types.len() as u32)))?;
        self.types.push(Type { id, kind, size, alignment, holds_handles, depth, holds_matrices });
        Ok(())
    }

    fn type_kind(&self, instruction: &Instruction) -> Result<TypeKind> {
        let inner = || self.type_id(instruction.id(0)?);
        let decorations = self.decorations.of(instruction.result);
        let stride = self.literal_or_constant(decorations.array_stride, decorations.array_stride_id)?;
        let count = || match instruction.word(1)? {
            count @ 2..=4 => Ok(count),
            count => Err(Error::unsupported(format!("a size of {count}"))),
        };
        Ok(match instruction.op {
            Op::TypeVoid | Op::TypeFunction => TypeKind::Empty,
            Op::TypeBool => TypeKind::Scalar(Scalar::BOOL),
            Op::TypeInt => match (instruction.word(0)?, instruction.word(1)?) {
                (bits @ (8 | 16 | 32 | 64), 0) => TypeKind::Scalar(Scalar::unsigned(bits as u8)),
                (bits @ (8 | 16 | 32 | 64), _) => {
                    TypeKind::Scalar(Scalar { kind: ScalarKind::Signed, bits: bits as u8 })
                }
                (bits, _) => return Err(Error::unsupported(format!("a {bits}-bit integer"))),
            },
            Op::TypeFloat => match *instruction.operands {
                [bits @ (16 | 32 | 64)] => TypeKind::Scalar(Scalar::float(bits as u8)),
                _ => return Err(Error::unsupported("this floating-point encoding")),
            },
            Op::TypeVector => match self.ty(inner()?).kind {
                TypeKind::Scalar(scalar) => TypeKind::Vector { element: inner()?, scalar, count: count()? },
                _ => return Err(Error::bad_id(instruction.word(0)?, "a scalar type")),
            },
            Op::TypeMatrix => match self.ty(inner()?).kind {
                TypeKind::Vector { scalar, count: rows, .. } if scalar.is_float() => {
                    TypeKind::Matrix { column: inner()?, scalar, rows, columns: count()? }
                }
                _ => return Err(Error::bad_id(instruction.word(0)?, "a floating-point vector type")),
            },
            Op::TypeArray => {
                let length = u32::try_from(self.constant_integer(instruction.id(1)?)?).unwrap_or(u32::MAX);
                TypeKind::Array { element: inner()?, length: Some(length), stride }
            }
            Op::TypeRuntimeArray => TypeKind::Array { element: inner()?, length: None, stride },
            Op::TypeStruct => TypeKind::Struct(self.members(instruction)?),
            Op::TypePointer => {
                let class = instruction.enumerant(0, StorageClass::from_u32)?;
                self.type_id(instruction.id(1)?)?;
                TypeKind::Pointer { class, pointee: instruction.id(1)?, stride }
            }
            Op::TypeUntypedPointerKHR => TypeKind::Pointer {
                class: instruction.enumerant(0, StorageClass::from_u32)?,
                pointee: Id::UNTYPED,
                stride,
            },
            Op::TypeBufferEXT => TypeKind::Buffer,
            Op::TypeImage => TypeKind::Image(ImageType {
                sampled_type: self.numeric(inner()?)?.0,
                dim: instruction.enumerant(1, Dim::from_u32)?,
                arrayed: instruction.word(3)? != 0,
                multisampled: instruction.word(4)? != 0,
                storage: instruction.word(5)? == 2,
                format: instruction.enumerant(6, ImageFormat::from_u32)?,
            }),
            Op::TypeCooperativeMatrixKHR => TypeKind::CooperativeMatrix(self.cooperative_matrix(instruction)?),
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeAccelerationStructureKHR => TypeKind::AccelerationStructure,
            Op::TypeRayQueryKHR => TypeKind::RayQuery,
            _ => match self.ty(inner()?).kind {
                TypeKind::Image(image) => TypeKind::SampledImage(image),
                _ => return Err(Error::bad_id(instruction.word(0)?, "an image type")),
            },
        })
    }

    fn cooperative_matrix(&self, instruction: &Instruction) -> Result<CooperativeMatrix> {
        let element = self.type_id(instruction.id(0)?)?;
        let scalar = match self.ty(element).kind {
            TypeKind::Scalar(scalar) if scalar != Scalar::BOOL && scalar.bits <= 32 => scalar,
            _ => return Err(Error::unsupported("a cooperative matrix of this component type")),
        };
        if self.scope(instruction.id(1)?)? != swrast_ir::Scope::Subgroup {
            return Err(Error::unsupported("a cooperative matrix of another scope than the subgroup"));
        }
        let side = |index| match self.constant_integer(instruction.id(index)?)? {
            side @ 1..=MAX_MATRIX_SIDE if side.is_multiple_of(swrast_ir::LANES as u64) => Ok(side as u32),
            side => Err(Error::unsupported(format!("a cooperative matrix with a side of {side}"))),
        };
        let (rows, columns) = (side(2)?, side(3)?);
        Ok(CooperativeMatrix { element, scalar, rows, columns, length: rows * columns / self.subgroup_size.get() })
    }

    /// The value of a decoration that may also be given by the id of a constant.
    fn literal_or_constant(&self, literal: Option<u32>, constant: Option<Id>) -> Result<Option<u32>> {
        constant.map_or(Ok(literal), |id| Ok(Some(self.constant_integer(id)? as u32)))
    }

    fn members(&self, instruction: &Instruction) -> Result<Vec<Member>> {
        let mut end = Sizes::default();
        let mut members = Vec::with_capacity(instruction.operands.len());
        for (index, id) in (0..).zip(instruction.ids(0)) {
            let ty = self.type_id(id)?;
            let decorations = self.decorations.of_member(instruction.result, index);
            let start = end.aligned(self.ty(ty).alignment);
            end = start.plus(self.ty(ty).size);
            // Some producers put `RowMajor` on members that hold no matrix.
            let row_major = decorations.row_major.is_some() && self.ty(ty).holds_matrices;
            let matrix = MatrixLayout { stride: decorations.matrix_stride, row_major };
            let offset = self.literal_or_constant(decorations.offset, decorations.offset_id)?;
            members.push(Member { ty, start, offset, matrix });
        }
        Ok(members)
    }
}
