//! The reporting mode of the storage policy: finds the accesses that are out of bounds, and says where they are.

use std::borrow::Cow;

use swrast_ir::{Effect, Type, Value};
use swrast_settings::finding::Kind;
use swrast_state::checks::CheckHelper;
use swrast_texel::image::{self, Dim, Image, TexelPosition};

use super::Translator;
use super::memory::{Descriptors, Origin, Pointer};
use crate::error::Result;
use crate::module::Id;
use crate::module::types::Scalar;
use crate::policy::{Layout, Storage};
use crate::report::{Report, check_helper};

/// The first index of an access chain that is beyond its array.
#[derive(Clone, Copy)]
pub struct Overrun {
    /// Whether there is one, as a `Bool`.
    happened: Value,
    index: Value,
    length: Value,
}

impl Translator<'_> {
    /// Notes an index that a pointer is about to take. In a buffer the bytes count and not the declared lengths,
    /// which programs use to mean "any length".
    pub(super) fn note_index(&self, pointer: &mut Pointer, index: Value) {
        let (b, Some((_, declared))) = (self.b, self.module.elements(pointer.object.ty)) else { return };
        let length = match pointer.origin {
            Origin::Binding(Descriptors::Set { set, binding }) => b.umin(self.binding_count(set, &binding), declared),
            Origin::Binding(Descriptors::Mapped(_)) => b.u32(declared),
            _ if is_buffer(pointer.storage) => return,
            _ => b.u32(declared),
        };
        let happened = b.uge(index, length);
        pointer.overrun = Some(pointer.overrun.map_or(Overrun { happened, index, length }, |earlier| Overrun {
            happened: b.or(earlier.happened, happened),
            index: b.select(earlier.happened, earlier.index, index),
            length: b.select(earlier.happened, earlier.length, length),
        }));
    }

    /// Reports an access through `pointer` where it is out of bounds, and gives a pointer with which it is harmless.
    pub(super) fn check_access<'p>(&mut self, pointer: &'p Pointer, access: &str) -> Result<Cow<'p, Pointer>> {
        self.check_address(pointer);
        self.check_buffer_descriptor(pointer, access);
        if !self.shader.checks.bounds {
            return Ok(Cow::Borrowed(pointer));
        }
        let b = self.b;
        let (unit, layout) = (if pointer.object.layout == Layout::Interleaved { 4 } else { 1 }, pointer.object.layout);
        let bytes = |scalar: Scalar| if layout == Layout::Interleaved { scalar.bytes().max(4) } else { scalar.bytes() };
        let subject = Report::new(Kind::OutOfBounds)
            .text(format_args!("{access} of {}: ", self.describe(pointer.variable, pointer.storage)));
        let size = match pointer.origin {
            Origin::Binding { .. } => 0,
            _ => self
                .runs(pointer)?
                .iter()
                .map(|run| run.offset.saturating_mul(unit).saturating_add(run.count * bytes(run.scalar)))
                .max()
                .unwrap_or(0),
        };
        let extent = |report: Report| {
            report.numbers("offset", &[b.imul(pointer.offset, unit)]).text(format_args!(", size {size}"))
        };
        if let Some(Overrun { happened, index, length }) = pointer.overrun {
            let report = subject.clone().numbers("index", &[index]).numbers(" of", &[length]);
            self.report(if size == 0 { report } else { extent(report.text(", ")) }, happened);
        }
        match (pointer.storage, &pointer.origin) {
            // A buffer that a mapping gives by its address has no size either.
            (storage, &Origin::Memory { base, size: limit })
                if storage == Storage::PhysicalStorageBuffer || b.as_const(limit) == Some(u32::MAX.into()) =>
            {
                let address = b.address(base, pointer.offset);
                let found = self.is_in_buffer(address, b.u32(size));
                self.report(
                    subject.address(b, "address", address).text(format_args!(", size {size}, in no buffer")),
                    b.not(found),
                );
                let origin = Origin::Memory { base: address, size: b.select(found, size, 0) };
                return Ok(Cow::Owned(Pointer { origin, offset: b.u32(0), ..pointer.clone() }));
            }
            // A null descriptor has size zero, and may be used. A texel pointer is checked where it is made.
            (storage, &Origin::Memory { size: limit, .. }) if storage != Storage::Image => {
                let beyond = b.or(b.ult(limit, size), b.ugt(pointer.offset, b.isub(limit, size)));
                let is_new = pointer.overrun.map_or(b.bool(true), |overrun| b.not(overrun.happened));
                let report = extent(subject).numbers(", in a range of", &[limit]).text(" bytes");
                self.report(report, b.and(b.and(beyond, is_new), b.ine(limit, 0)));
            }
            _ => {}
        }
        Ok(Cow::Borrowed(pointer))
    }

    /// Whether `size` bytes at a device address lie in one live buffer.
    pub(super) fn is_in_buffer(&self, address: Value, size: Value) -> Value {
        let b = self.b;
        let find_buffer = check_helper(b, self.environment.resources, CheckHelper::FindBuffer);
        b.call(find_buffer, &[size], &[b.low(address), b.high(address)], &[Type::Bool], Effect::Reads)[0]
    }

    /// Reports a texel that the image lacks. `operand` is the image, or a pointer to it.
    pub(super) fn check_texel(
        &mut self,
        operand: Id,
        image: &Image,
        position: &TexelPosition,
        access: &str,
    ) -> Result<()> {
        if !self.shader.checks.bounds {
            return Ok(());
        }
        let b = self.b;
        let mut extent = image::query_size(b, image, position.lod);
        if image.dim == Dim::Cube {
            let faces = b.imul(extent.get(2).copied().unwrap_or_else(|| b.u32(1)), 6);
            extent.splice(2.., [faces]);
        }
        let mut texel = position.coordinate.to_vec();
        texel
            .iter_mut()
            .zip(position.offset)
            .for_each(|(coordinate, &offset)| *coordinate = b.iadd(*coordinate, offset));
        let mut beyond = texel.iter().zip(&extent).fold(b.bool(false), |any, (&at, &size)| b.or(any, b.uge(at, size)));
        let subject = self.describe(self.image_variable(operand)?, Storage::Image);
        let mut report = Report::new(Kind::OutOfBounds)
            .text(format_args!("{access} of {subject}: "))
            .numbers("texel", &texel)
            .numbers(" of", &extent);
        let levels = position.lod.map(|lod| (", level", lod, image::query_levels(b, image)));
        let samples = position.sample.map(|sample| (", sample", sample, image::query_samples(b, image)));
        for (label, index, count) in levels.into_iter().chain(samples) {
            beyond = b.or(beyond, b.uge(index, count));
            report = report.numbers(label, &[index]).numbers(" of", &[count]);
        }
        let is_null = b.ieq(image::query_size(b, image, None)[0], 0);
        self.report(report, b.and(beyond, b.not(is_null)));
        Ok(())
    }
}

fn is_buffer(storage: Storage) -> bool {
    matches!(
        storage,
        Storage::UniformBuffer | Storage::ReadOnlyBuffer | Storage::StorageBuffer | Storage::PhysicalStorageBuffer
    )
}
