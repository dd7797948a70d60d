//! Follows the [raw descriptors](swrast_state::descriptor::raw) of descriptor buffers and heaps, whatever their bytes.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Pointer, Type, Value, Width};
use swrast_state::descriptor::raw::{ENTRIES, Entry, Kind, RawBuffer, RawImage, SEAL};
use swrast_state::descriptor::{DESCRIPTOR_SIZE, Resources, StructureDescriptor};
use swrast_state::image::{PlaneRecord, ViewRecord};
use swrast_state::lifeline::{Fate, Token};

use super::descriptor::Handle;
use crate::translate::Translator;
use crate::translate::lifelines::Record;

/// The bit that is set in the handle of a texel buffer if the rest is the address of a raw descriptor, and not that of
/// a record. One shader can have both, since pushed descriptors are never raw.
const IS_RAW: u64 = 1;

/// The address and size in a [`RawBuffer`], and the bits in which its seal is not theirs.
fn unseal(b: &Builder, descriptor: Pointer) -> [Value; 3] {
    const { assert!(offset_of!(RawBuffer, size) == 8 && offset_of!(RawBuffer, seal) == 12) };
    // One access has one check, and so never gives half of a descriptor.
    let words = b.load_vector(Type::I32, Width::W32, 4, descriptor);
    let (low, high, size, seal) = (words[0], words[1], words[2], words[3]);
    let expected = b.iadd(b.iadd(low, b.imul(high, SEAL[0])), b.iadd(b.imul(size, SEAL[1]), SEAL[2]));
    [b.join(low, high), size, b.xor(seal, expected)]
}

impl Translator<'_> {
    /// The address and size of a uniform or storage buffer. Reports know it as element `index`.
    pub(super) fn raw_buffer(&self, descriptor: Pointer, index: Value) -> (Value, Value) {
        let b = self.b;
        let [address, size, damage] = unseal(b, descriptor);
        let is_sealed = b.ieq(damage, 0);
        let size = b.select(is_sealed, size, 0);
        if !self.shader.checks.bounds {
            return (address, size);
        }
        let fate = b.select(self.is_gone(address, size), Fate::BufferDestroyed as u32, Fate::Alive as u32);
        self.buffer_with_fate(address, size, b.select(is_sealed, fate, Fate::Unwritten as u32), index)
    }

    /// Under the bounds check, whether a range has bytes and lies in no buffer.
    fn is_gone(&self, address: Value, size: Value) -> Value {
        let b = self.b;
        b.if_else(b.ieq(size, 0), || [b.bool(false)], || [b.not(self.is_in_buffer(address, size))])[0]
    }

    pub(super) fn raw_handle(&self, descriptor: Pointer, part: Handle) -> Value {
        let b = self.b;
        let field = |ty, offset: usize| b.load(ty, b.advance(descriptor, offset));
        match part {
            Handle::View => self.look_up(field(Type::I32, offset_of!(RawImage, view)), Kind::View).0,
            Handle::Sampler => self.look_up(field(Type::I32, offset_of!(RawImage, sampler)), Kind::Sampler).0,
            Handle::Structure => field(Type::I64, offset_of!(StructureDescriptor, address)),
            // It has too many parts for a handle, so they are read where it is used.
            Handle::TexelBuffer => {
                let limit = descriptor.limit.unwrap_or_else(|| b.u32(u32::MAX));
                let exists = b.ult(descriptor.offset, b.isub(b.umax(limit, DESCRIPTOR_SIZE - 1), DESCRIPTOR_SIZE - 1));
                let zeros = b.table(&[0; size_of::<RawBuffer>() / 4]).base;
                b.or(b.select(exists, b.address(descriptor.base, descriptor.offset), zeros), b.u64(IS_RAW))
            }
        }
    }

    /// The address of the record that a key of the catalogue stands for, and whether there is one.
    pub(super) fn look_up(&self, key: Value, kind: Kind) -> (Value, Value) {
        let b = self.b;
        let catalogue = b.field(Type::I64, self.environment.resources, offset_of!(Resources, catalogue));
        let field = |key: Value, field: usize| {
            b.field(Type::I64, catalogue, b.iadd(b.imul(b.and(key, ENTRIES - 1), size_of::<Entry>()), field))
        };
        let tag = field(key, offset_of!(Entry, tag));
        let is_listed = b.and(b.ieq(b.low(tag), key), b.ieq(b.high(tag), kind as u32));
        let mut held = field(b.select(is_listed, key, kind.null().0), offset_of!(Entry, reference));
        if self.shader.checks.bounds {
            held = b.select(is_listed, held, b.u64(Token::UNWRITTEN.0.into()));
        }
        (self.record(if kind == Kind::Sampler { Record::Sampler } else { Record::View }, held), is_listed)
    }

    /// For the handle of a texel buffer, a record with its format, and the address and number of its texels.
    pub(in crate::translate) fn open_texel_buffer(&self, handle: Value) -> (Value, [Value; 2]) {
        let b = self.b;
        let is_raw = b.ine(b.and(b.low(handle), IS_RAW as u32), 0);
        let plane = |ty, view, field: usize| {
            b.load(ty, b.pointer(view, offset_of!(ViewRecord, planes) + field, Memory::ReadOnly))
        };
        // A record is larger than a descriptor, so either can be read as one.
        let [address, texels, key] = unseal(b, b.pointer(b.and(handle, b.u64(!IS_RAW)), 0, Memory::ReadOnly));
        let (mut format, is_listed) = self.look_up(key, Kind::TexelFormat);
        let mut texels = b.select(is_listed, texels, 0);
        if self.shader.checks.bounds {
            let size = b.imul(texels, plane(Type::I32, format, offset_of!(PlaneRecord, texel_size)));
            let is_gone = self.is_gone(address, size);
            format = b.select(is_gone, self.stand_in(Record::View, b.u32(Fate::BufferDestroyed as u32)), format);
            texels = b.select(is_gone, 0, texels);
        }
        let view = b.select(is_raw, format, handle);
        let address = b.select(is_raw, address, plane(Type::I64, view, offset_of!(PlaneRecord, base)));
        (view, [address, b.select(is_raw, texels, plane(Type::I32, view, offset_of!(PlaneRecord, sizes)))])
    }
}
