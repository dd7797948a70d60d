//! Where the parts of an object lie under each [`Layout`] of the storage policy.

use super::Module;
use super::types::{Member, Scalar, TypeId, TypeKind};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::policy::Layout;

/// A size or offset in each of the implicit layouts. The figures saturate, and users check them against limits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizes {
    pub scalars: u32,
    /// 32-bit words in the interleaved layout, where no scalar is smaller than a word.
    pub words: u32,
    /// Bytes in the packed layout.
    pub bytes: u32,
}

impl Sizes {
    fn of(scalar: Scalar) -> Self {
        Self { scalars: 1, words: scalar.bytes().div_ceil(4), bytes: scalar.bytes() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            scalars: self.scalars.saturating_add(other.scalars),
            words: self.words.saturating_add(other.words),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }

    fn times(self, count: u32) -> Self {
        Self {
            scalars: self.scalars.saturating_mul(count),
            words: self.words.saturating_mul(count),
            bytes: self.bytes.saturating_mul(count),
        }
    }

    pub fn aligned(self, alignment: u32) -> Self {
        Self { bytes: self.bytes.checked_next_multiple_of(alignment).unwrap_or(u32::MAX), ..self }
    }

    /// The figure in the unit of an implicit layout: words if interleaved, otherwise bytes.
    pub fn get(self, layout: Layout) -> u32 {
        if layout == Layout::Interleaved { self.words } else { self.bytes }
    }
}

/// The matrix decorations of the struct member that an object lies in.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatrixLayout {
    pub stride: Option<u32>,
    pub row_major: bool,
}

/// A type with what is needed to lay it out.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub ty: TypeId,
    pub layout: Layout,
    pub matrix: MatrixLayout,
}

/// Up to four scalars that follow each other in memory and in the flattened object.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub offset: u32,
    pub scalar: Scalar,
    pub count: u32,
}

impl Placed {
    pub fn new(ty: TypeId, layout: Layout) -> Self {
        Self { ty, layout, matrix: MatrixLayout::default() }
    }
}

impl Module<'_> {
    /// The sizes and the packed alignment of a new type.
    pub(super) fn measure(&self, kind: &TypeKind) -> (Sizes, u32) {
        match *kind {
            TypeKind::Scalar(scalar) => (Sizes::of(scalar), scalar.bytes()),
            TypeKind::Vector { scalar, count, .. } => (Sizes::of(scalar).times(count), scalar.bytes()),
            TypeKind::Matrix { scalar, rows, columns, .. } => (Sizes::of(scalar).times(rows * columns), scalar.bytes()),
            TypeKind::CooperativeMatrix(it) => (Sizes::of(it.scalar).times(it.length), it.scalar.bytes()),
            TypeKind::Array { element, length, .. } => {
                (self.ty(element).size.times(length.unwrap_or(0)), self.ty(element).alignment)
            }
            TypeKind::Struct(ref members) => {
                let alignment = members.iter().map(|member| self.ty(member.ty).alignment).max().unwrap_or(1);
                let end = members.last().map(|last| last.start.plus(self.ty(last.ty).size)).unwrap_or_default();
                (end.aligned(alignment), alignment)
            }
            _ => (kind.handle_scalars().iter().fold(Sizes::default(), |sum, &it| sum.plus(Sizes::of(it))), 8),
        }
    }

    /// A member of a struct, and its offset.
    pub fn place_member(&self, parent: Placed, member: &Member) -> Result<(Placed, u32)> {
        let mut placed = Placed::new(member.ty, parent.layout);
        if parent.layout != Layout::Explicit {
            return Ok((placed, member.start.get(parent.layout)));
        }
        placed.matrix = member.matrix;
        Ok((placed, member.offset.ok_or_else(|| Error::malformed("a block member has no Offset"))?))
    }

    /// The elements of a vector, matrix or array: their placement, stride and number.
    pub fn place_elements(&self, parent: Placed) -> Result<(Placed, u32, u32)> {
        let (element, length) =
            self.elements(parent.ty).ok_or_else(|| Error::malformed("there are too many indices"))?;
        let natural = self.ty(element).size.get(parent.layout);
        let MatrixLayout { stride: matrix_stride, row_major } = parent.matrix;
        let stride = match self.ty(parent.ty).kind {
            _ if parent.layout != Layout::Explicit => natural,
            TypeKind::Array { stride, .. } => stride.ok_or_else(|| Error::malformed("an array has no ArrayStride"))?,
            TypeKind::Matrix { scalar, .. } if row_major => scalar.bytes(),
            TypeKind::Matrix { .. } => matrix_stride.unwrap_or(natural),
            _ if row_major => matrix_stride.unwrap_or(natural),
            _ => natural,
        };
        Ok((Placed { ty: element, ..parent }, stride, length))
    }

    /// Appends the runs of an object at `offset`, in the order of its scalars.
    pub fn runs(&self, object: Placed, offset: u32, runs: &mut Vec<Run>) -> Result<()> {
        if self.scalar_count(object.ty)? == 0 {
            return Ok(());
        }
        let unit = |scalar| Sizes::of(scalar).get(object.layout);
        match &self.ty(object.ty).kind {
            &TypeKind::Scalar(scalar) => runs.push(Run { offset, scalar, count: 1 }),
            &TypeKind::Vector { scalar, count, .. } if self.place_elements(object)?.1 == unit(scalar) => {
                runs.push(Run { offset, scalar, count });
            }
            TypeKind::Array { length: None, .. } => {}
            TypeKind::Vector { .. }
            | TypeKind::Matrix { .. }
            | TypeKind::CooperativeMatrix(_)
            | TypeKind::Array { .. } => {
                let (element, stride, length) = self.place_elements(object)?;
                for index in 0..length {
                    self.runs(element, offset.saturating_add(index.saturating_mul(stride)), runs)?;
                }
            }
            TypeKind::Struct(members) => {
                for member in members {
                    self.spend(1)?;
                    let (member, start) = self.place_member(object, member)?;
                    self.runs(member, offset.saturating_add(start), runs)?;
                }
            }
            handle => {
                let mut offset = offset;
                for &scalar in handle.handle_scalars() {
                    runs.push(Run { offset, scalar, count: 1 });
                    offset = offset.saturating_add(unit(scalar));
                }
            }
        }
        self.spend(1)
    }

    /// The scalar types of an object, in order.
    pub fn scalars(&self, ty: TypeId) -> Result<Vec<Scalar>> {
        let mut runs = Vec::new();
        self.runs(Placed::new(ty, Layout::Packed), 0, &mut runs)?;
        Ok(runs.iter().flat_map(|run| std::iter::repeat_n(run.scalar, run.count as usize)).collect())
    }

    /// The number of bytes from the start of a Workgroup object to its end.
    pub fn extent(&self, object: Placed) -> Result<u32> {
        self.spend(1)?;
        let extent = match &self.ty(object.ty).kind {
            TypeKind::Struct(members) if object.layout == Layout::Explicit => {
                members.iter().try_fold(0, |end: u32, member| -> Result<u32> {
                    let (member, start) = self.place_member(object, member)?;
                    Ok(end.max(start.saturating_add(self.extent(member)?)))
                })?
            }
            _ if object.layout == Layout::Explicit && self.elements(object.ty).is_some() => {
                let (element, stride, length) = self.place_elements(object)?;
                length.saturating_sub(1).saturating_mul(stride).saturating_add(self.extent(element)?)
            }
            _ => self.ty(object.ty).size.bytes,
        };
        Limit::WorkgroupBytes.check(extent.into())?;
        Ok(extent)
    }
}
