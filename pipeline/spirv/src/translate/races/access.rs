//! Tells the detector of loads, stores and atomics, by the bytes that they reach.

use std::ops::Range;

use rspirv::spirv::Op;
use swrast_ir::{Effect, Value, Values};
use swrast_state::checks::CheckHelper;
use swrast_state::races::{Access, Class, Model, NOWHERE, Operation, Position, Scope, UNLISTED_SOURCES};
use swrast_state::shader::Stage;
use swrast_texel::image::{self, Dim, Image, TexelPosition};

use super::coherence::by_barriers;
use super::{Link, table};
use crate::analysis::is_atomic;
use crate::analysis::races::{is_observed, scope};
use crate::error::Result;
use crate::module::{Id, Instruction};
use crate::policy::Storage;
use crate::report::check_helper;
use crate::translate::Translator;
use crate::translate::memory::{Origin, Pointer};

/// What an access is made to.
struct Target {
    variable: Id,
    storage: Storage,
    class: Class,
    /// The texel, where that is known.
    coordinates: Values,
}

/// An access whose call is ready but for its address.
struct Announcement<'a> {
    link: Link<'a>,
    table: Value,
    /// Whether the detector wants the call, as a uniform `Bool`.
    is_wanted: Value,
    /// The lanes whose access counts.
    counts: Value,
    coordinates: Values,
}

impl<'a> Translator<'a> {
    /// Goes with a plain or atomic load from memory.
    pub(in crate::translate) fn watch_load(&mut self, pointer: &Pointer) -> Result<()> {
        self.watch_pointer(pointer, if pointer.is_atomic { Operation::AtomicLoad } else { Operation::Load }, &[], None)
    }

    /// Goes with a plain or atomic store of `values`.
    pub(in crate::translate) fn watch_store(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        self.watch_pointer(
            pointer,
            if pointer.is_atomic { Operation::AtomicStore } else { Operation::Store },
            values,
            None,
        )
    }

    /// Follows a read-modify-write that has found `old`. With a `comparator`, it is only a load where the two differ.
    pub(in crate::translate) fn watch_update(
        &mut self,
        pointer: &Pointer,
        old: Value,
        comparator: Option<Value>,
    ) -> Result<()> {
        let has_written =
            comparator.filter(|_| self.races.link.is_some()).map(|comparator| self.b.ieq(old, comparator));
        self.watch_pointer(pointer, Operation::AtomicUpdate, &[], has_written)?;
        has_written.map_or(Ok(()), |it| self.watch_pointer(pointer, Operation::AtomicLoad, &[], Some(self.b.not(it))))
    }

    /// Goes with a read or, if there is a `texel`, a write of an image. Sampled images are left out: no shader can
    /// write them through that descriptor, and the filters do not say which texels they take.
    pub(in crate::translate) fn watch_texel(
        &mut self,
        operand: Id,
        image: &Image,
        position: &TexelPosition,
        texel: Option<&[Value]>,
    ) -> Result<()> {
        let Some(link) = self.races.link.filter(|_| image.storage || image.dim == Dim::Buffer) else { return Ok(()) };
        let (variable, coordinates) = (self.image_variable(operand)?, Values::from_slice(position.coordinate));
        let target = Target { variable, storage: Storage::Image, class: Class::Image, coordinates };
        let operation = if texel.is_some() { Operation::Store } else { Operation::Load };
        let announcement = self.announcement(link, target, operation, texel.unwrap_or_default(), None)?;
        self.b.if_then(announcement.is_wanted, || {
            let (start, size) = image::texel_bytes(self.b, image, position);
            self.announce(&announcement, start, size);
        });
        Ok(())
    }

    /// Remembers which texel of which image is at `address`, for the reports about atomics.
    pub(in crate::translate) fn note_texel_pointer(
        &mut self,
        address: Value,
        operand: Id,
        position: &TexelPosition,
    ) -> Result<()> {
        if self.races.link.is_some() {
            self.races.texels.insert(address, (self.image_variable(operand)?, Values::from_slice(position.coordinate)));
        }
        Ok(())
    }

    /// `values` are those that it stores, and `lanes` those that make the access, unless all do.
    fn watch_pointer(
        &mut self,
        pointer: &Pointer,
        operation: Operation,
        values: &[Value],
        lanes: Option<Value>,
    ) -> Result<()> {
        let (b, Some(link), &Origin::Memory { base, .. }) = (self.b, self.races.link, &pointer.origin) else {
            return Ok(());
        };
        let class = match pointer.storage {
            Storage::Workgroup | Storage::WorkgroupBlock => Class::Workgroup,
            Storage::UniformBuffer if self.shader.stage == Stage::Compute => Class::Buffer,
            Storage::ReadOnlyBuffer | Storage::StorageBuffer | Storage::PhysicalStorageBuffer => Class::Buffer,
            Storage::Image => Class::Image,
            _ => return Ok(()),
        };
        if class == Class::Workgroup && operation == Operation::Load && link.facts.is_quiet_load(self.place.word) {
            return Ok(());
        }
        let (variable, coordinates) =
            self.races.texels.get(&base).cloned().unwrap_or((pointer.variable, Values::new()));
        let target = Target { variable, storage: pointer.storage, class, coordinates };
        let (announcement, spans) = (self.announcement(link, target, operation, values, lanes)?, self.spans(pointer)?);
        let announce_all = |start| {
            for span in &spans {
                self.announce(&announcement, b.advance(start, span.start), b.u32(span.end - span.start));
            }
            Values::new()
        };
        b.if_then(announcement.is_wanted, || self.through(pointer, announce_all).map(drop))
    }

    /// The bytes of the object behind a pointer, without its padding, in as few pieces as possible.
    fn spans(&self, pointer: &Pointer) -> Result<Vec<Range<u32>>> {
        let mut runs = self.runs(pointer)?;
        runs.sort_unstable_by_key(|run| run.offset);
        let mut spans: Vec<Range<u32>> = Vec::new();
        for run in runs {
            let end = run.offset.saturating_add(run.count * run.scalar.bytes());
            match spans.last_mut() {
                Some(last) if run.offset <= last.end => last.end = last.end.max(end),
                _ => spans.push(run.offset..end),
            }
        }
        Ok(spans)
    }

    fn announcement(
        &mut self,
        link: Link<'a>,
        target: Target,
        operation: Operation,
        values: &[Value],
        lanes: Option<Value>,
    ) -> Result<Announcement<'a>> {
        let b = self.b;
        let table = table(b, &self.describe_access(link, &target, operation, values)?);
        // A dispatch knows when it starts which of the memory that it loads from can change at all.
        let is_wanted = if operation == Operation::Load && target.class != Class::Workgroup {
            let bit = link.facts.source_numbers.get(&target.variable).copied().unwrap_or(UNLISTED_SOURCES);
            b.ine(b.and(link.watched, 1u32 << bit), 0)
        } else {
            link.is_running
        };
        // A helper invocation writes nothing, and what it reads reaches nothing but derivatives.
        let counts = b.and(b.not(self.is_helper()), lanes.unwrap_or_else(|| b.bool(true)));
        Ok(Announcement { link, table, is_wanted, counts, coordinates: target.coordinates })
    }

    fn describe_access(&self, link: Link, target: &Target, operation: Operation, values: &[Value]) -> Result<Access> {
        let instruction = Instruction::decode(self.module.words, self.place.word)?;
        let (facts, class, writes) = (link.facts, target.class, operation.writes());
        let has_interlock = self.analysis.reflection.modes.interlock;
        let mut access = Access {
            place: self.watched_place(),
            subject: self.describe(target.variable, target.storage),
            position: match target.storage {
                Storage::Image => Position::Texel(target.coordinates.len() as u8),
                Storage::PhysicalStorageBuffer => Position::Address,
                _ => Position::Offset,
            },
            class,
            operation,
            coherence: Scope::Device,
            atomicity: Scope::Invocation,
            semantics: Default::default(),
            is_observed: false,
            constant: None,
            follows_interlock: has_interlock && self.races.has_begun_interlock,
            precedes_interlock: has_interlock && !self.races.has_ended_interlock,
        };
        if !is_atomic(instruction.op) {
            access.coherence = self.coherence(facts, &instruction, target.variable, class, writes)?;
            access.constant =
                values.iter().map(|&value| self.b.as_const(value)).collect::<Option<_>>().filter(|_| writes);
            return Ok(access);
        }
        // A comparison that fails has semantics of its own.
        let has_failed = !writes && instruction.op != Op::AtomicLoad;
        access.atomicity = scope(self.module, instruction.id(1)?)?;
        access.semantics = self.semantics(instruction.id(1)?, instruction.id(2 + usize::from(has_failed))?)?;
        access.is_observed = is_observed(self.module, self.frame.function(), &instruction);
        if facts.model == Model::Vulkan {
            access.coherence = access.atomicity.max(by_barriers(facts, class, writes)).max(Scope::Subgroup);
        }
        Ok(access)
    }

    /// Calls the detector for `size` bytes from `start`.
    fn announce(&self, announcement: &Announcement, start: swrast_ir::Pointer, size: Value) {
        let (b, Announcement { link, table, counts, coordinates, .. }) = (self.b, announcement);
        let is_inside = |limit| b.and(b.uge(limit, size), b.uge(b.isub(limit, size), start.offset));
        let counts = start.limit.map_or(*counts, |limit| b.and(*counts, is_inside(limit)));
        let mut rows = Values::from_slice(&[b.select(counts, start.offset, NOWHERE)]);
        rows.extend_from_slice(coordinates);
        let uniforms = [link.detector, *table, start.base, b.join(link.subgroup, size)];
        b.call(check_helper(b, self.environment.resources, CheckHelper::Access), &uniforms, &rows, &[], Effect::Writes);
    }
}
