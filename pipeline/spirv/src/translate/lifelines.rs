//! Reports accesses through descriptors that were never written or whose objects are gone, and makes them harmless.
//!
//! Following a descriptor is quiet. One that is not valid gives an empty buffer, or an empty view or a default sampler,
//! whose address tells its [`Fate`]. So the fate travels wherever the pointer or the handle does, up to the access.

use std::mem::offset_of;

use rspirv::spirv::Op;
use swrast_ir::{Builder, Type, Value};
use swrast_settings::finding::Kind;
use swrast_state::descriptor::Resources;
use swrast_state::image::ViewRecord;
use swrast_state::lifeline::{ENTRIES, Entry, Fate, Token};
use swrast_state::sampler::SamplerRecord;

use super::Translator;
use super::memory::{Origin, Pointer};
use crate::error::Result;
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction, Meaning};
use crate::policy::Storage;
use crate::report::{Report, text_table};

/// With a fate added, the high word of the address of a buffer that is not there. No memory has such an address. The
/// low word is the descriptor's index.
const NO_BUFFER: u32 = 0xffff_ff00;
/// The bytes for each text in the table of fates.
const TEXT_BYTES: usize = 40;

/// What a handle points to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    View,
    Sampler,
}

impl Record {
    /// The token whose record is the first of the stand-ins, and the size of each.
    fn stand_ins(self) -> (Token, usize) {
        match self {
            Self::View => (Token::NULL, size_of::<ViewRecord>()),
            Self::Sampler => (Token::NULL_SAMPLER, size_of::<SamplerRecord>()),
        }
    }
}

/// The address of the text of a fate.
fn fate_text(b: &Builder, fate: Value) -> Value {
    let texts: String = Fate::ALL.iter().map(|fate| format!("{:\0<TEXT_BYTES$}", fate.text())).collect();
    b.address(text_table(b, &texts), b.imul(fate, TEXT_BYTES))
}

impl Translator<'_> {
    fn entry_field(&self, token: Value, ty: Type, field: usize) -> Value {
        let b = self.b;
        let table = b.field(Type::I64, self.environment.resources, offset_of!(Resources, checks.lifelines));
        b.field(ty, table, b.iadd(b.imul(b.and(token, ENTRIES - 1), size_of::<Entry>()), field))
    }

    fn fate(&self, token: Value) -> Value {
        let [latest, fate] =
            [offset_of!(Entry, token), offset_of!(Entry, fate)].map(|field| self.entry_field(token, Type::I32, field));
        self.b.select(self.b.ieq(latest, token), fate, Fate::Forgotten as u32)
    }

    fn first_stand_in(&self, record: Record) -> Value {
        self.entry_field(self.b.u32(record.stand_ins().0.0), Type::I64, offset_of!(Entry, record))
    }

    /// The address of the record that stands for an object with this [`Fate`].
    pub(super) fn stand_in(&self, record: Record, fate: Value) -> Value {
        self.b.address(self.first_stand_in(record), self.b.imul(fate, record.stand_ins().1))
    }

    /// The address and size of a buffer, given those in element `index` of its binding and the token beside them.
    pub(super) fn checked_buffer(&self, address: Value, size: Value, token: Value, index: Value) -> (Value, Value) {
        self.buffer_with_fate(address, size, self.fate(token), index)
    }

    /// The same, given the buffer's [`Fate`].
    pub(super) fn buffer_with_fate(&self, address: Value, size: Value, fate: Value, index: Value) -> (Value, Value) {
        let b = self.b;
        let is_alive = b.ieq(fate, Fate::Alive as u32);
        (b.select(is_alive, address, b.join(index, b.or(fate, NO_BUFFER))), b.select(is_alive, size, 0))
    }

    /// The address of a record, given the `I64` token that its descriptor holds.
    pub(super) fn checked_record(&self, record: Record, token: Value) -> Value {
        let (b, token) = (self.b, self.b.low(token));
        let fate = self.fate(token);
        let stand_in = self.stand_in(record, fate);
        b.select(
            b.ieq(fate, Fate::Alive as u32),
            self.entry_field(token, Type::I64, offset_of!(Entry, record)),
            stand_in,
        )
    }

    /// Reports an access to a buffer that is not there.
    pub(super) fn check_buffer_descriptor(&mut self, pointer: &Pointer, access: &str) {
        use Storage::*;
        if let (UniformBuffer | ReadOnlyBuffer | StorageBuffer, &Origin::Memory { base, .. }) =
            (pointer.storage, &pointer.origin)
            && self.shader.checks.bounds
        {
            let fate = self.b.xor(self.b.high(base), NO_BUFFER);
            let subject = format!("{access} of {}", self.describe(pointer.variable, pointer.storage));
            self.report_fate(&subject, pointer.variable, self.b.low(base), fate);
        }
    }

    /// Reports an instruction whose first operand, `handles`, is a view or a view with a sampler that is not there.
    pub(super) fn check_image_descriptor(&mut self, instruction: &Instruction, handles: &[Value]) -> Result<()> {
        if !self.shader.checks.bounds {
            return Ok(());
        }
        let b = self.b;
        let access = match instruction.op {
            Op::ImageFetch | Op::ImageRead => "load",
            Op::ImageWrite => "store",
            Op::ImageTexelPointer => "atomic",
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => "query",
            _ => "sampling",
        };
        let mut unwritten_variable = None;
        for (record, &handle) in [Record::View, Record::Sampler].into_iter().zip(handles) {
            let (size, distance) = (record.stand_ins().1, b.isub(handle, self.first_stand_in(record)));
            let is_stand_in = b.and(b.ieq(b.high(distance), 0), b.ult(b.low(distance), size * Fate::ALL.len()));
            let mut fate = b.select(is_stand_in, b.udiv(b.low(distance), size), Fate::Alive as u32);
            let (variable, index) = self.descriptor_of(instruction.id(0)?, record)?;
            // A combined descriptor that was never written is one fault.
            if let Some((_, is_unwritten)) = unwritten_variable.filter(|&(earlier, _)| earlier == variable) {
                fate = b.select(is_unwritten, Fate::Alive as u32, fate);
            }
            unwritten_variable = Some((variable, b.ieq(fate, Fate::Unwritten as u32)));
            let description = self.describe(variable, Storage::Image);
            let subject = match record {
                Record::View => format!("{access} of {description}"),
                Record::Sampler => format!("{access} with {}", description.replacen("Image", "Sampler", 1)),
            };
            self.report_fate(&subject, variable, index, fate);
        }
        Ok(())
    }

    /// The variable and the element that a handle was loaded from, as far as the instructions before it say.
    fn descriptor_of(&self, mut id: Id, record: Record) -> Result<(Id, Value)> {
        while let Meaning::Result(position) = self.module.meaning(id) {
            let definition = Instruction::decode(self.module.words, position)?;
            id = match definition.op {
                Op::SampledImage if record == Record::Sampler => definition.id(1)?,
                Op::Load | Op::Image | Op::SampledImage | Op::CopyObject => definition.id(0)?,
                _ => break,
            };
        }
        Ok(self.pointer(id).map_or((Id::NONE, self.b.u32(0)), |pointer| (pointer.variable, pointer.offset)))
    }

    /// Reports where `fate` is a [`Fate`] other than `Alive`.
    fn report_fate(&mut self, subject: &str, variable: Id, index: Value, fate: Value) {
        let (b, module) = (self.b, self.module);
        let pointee = module.declared(variable);
        let mut report = Report::new(Kind::InvalidDescriptor).text(subject);
        if pointee.is_ok_and(|(_, ty)| matches!(module.ty(ty).kind, TypeKind::Array { .. })) {
            report = report.numbers(", element", &[index]);
        }
        self.report(report.text(": ").text_at(b, fate_text(b, fate)), b.ult(b.isub(fate, 1), Fate::ALL.len() - 1));
    }
}
