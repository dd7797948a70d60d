//! The routine around a fragment shader: it provides inputs and leaves outputs in rows for the rasteriser.

mod barycentrics;
mod footprint;
mod inputs;
mod interpolation;
mod participants;
mod rows;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use swrast_ir::{Builder, Function, InStep, Memory, Type, Value, Var, Width};
use swrast_settings::Optimization;
use swrast_spirv::{
    BuiltIn, EntryPoint, Environment, InterfaceWord, InterpolateAt, Interpolation, Reflection, Result, Sampling, Slot,
    StageIo, WordKind,
};
use swrast_state::blend::MAX_COLOR_ATTACHMENTS;
use swrast_state::fragment::{FragmentArguments, Quad, ROW_BYTES};
use swrast_state::shader::Shader;

use crate::Components;
use crate::quads::{Cursor, QuadPair};
use inputs::Inputs;
use interpolation::Primitives;
use participants::Participants;
pub use rows::InputRows;
use rows::RowLoad;

/// The pipeline state that is compiled into a fragment routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct FragmentKey {
    /// Whether the pipeline asks for more than one invocation in a pixel.
    pub sample_shading: bool,
    /// Whether its shading rate may give fragments of several pixels.
    pub coarse: bool,
    /// Whether all colour attachments are known to have normalised formats, in which every NaN becomes zero.
    pub normalized_colors: bool,
}

/// The byte offsets of a batch's outputs. Each word is a row of eight lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputLayout {
    /// The four rows of each location that the shader writes.
    pub colors: [Option<u16>; MAX_COLOR_ATTACHMENTS],
    /// A bit for each of those that holds integers.
    pub integer_colors: u8,
    /// The four rows of the second source of dual-source blending.
    pub second_source: Option<u16>,
    /// `FragDepth`.
    pub depth: Option<u16>,
    /// `FragStencilRef`.
    pub stencil: Option<u16>,
    /// The samples that survive, if the shader can drop any: its `SampleMask`, or zero after a discard.
    pub mask: Option<u16>,
    /// The bytes from one batch to the next.
    pub stride: u16,
}

/// What the driver needs to know about a fragment routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FragmentInfo {
    /// A bit for each location of the input variables that it refers to.
    pub used_locations: u32,
    /// The words of those that its code uses.
    pub consumed: Components,
    /// For each component, a bit for each location at which it is interpolated with perspective.
    pub perspective: [u32; 4],
    /// The same without perspective. The remaining components are flat or unused.
    pub linear: [u32; 4],
    /// The inputs that it expects in rows.
    pub inputs: InputRows,
    /// Where its outputs go.
    pub outputs: OutputLayout,
    /// Whether each quad that it gets must hold a single sample.
    pub per_sample: bool,
    /// Whether it takes [coarse quads](Quad::RATE).
    pub coarse: bool,
    /// Whether it needs their [`CoarseCoverage`](swrast_state::fragment::CoarseCoverage).
    pub coarse_coverage: bool,
    /// Whether it needs the [`Barycentrics`](swrast_state::fragment::Barycentrics) of its primitives.
    pub barycentrics: bool,
    /// Whether it reads `FullyCoveredEXT`.
    pub fully_covered: bool,
    /// `PostDepthCoverage`.
    pub post_depth_coverage: bool,
    /// `EarlyFragmentTests`.
    pub early_tests: bool,
    /// Whether it writes to buffers or images, or may make a report.
    pub side_effects: bool,
    /// Whether it writes to buffers or images.
    pub writes_memory: bool,
    /// Whether invocations for one pixel must not share a batch.
    pub interlock: bool,
    /// Whether it reads input attachments.
    pub input_attachments: bool,
    /// Whether it has subgroup operations, whose results depend on which quads share a batch.
    pub subgroups: bool,
    /// Whether its results may depend on which samples of a quad are still alive.
    pub sees_coverage: bool,
}

/// How many batches pool their sampling calls.
pub const POOLED_BATCHES: u32 = 16;

/// Builds the routine of a fragment shader.
pub fn build(shader: &Shader, key: &FragmentKey) -> Result<(Function, FragmentInfo)> {
    let entry_point = EntryPoint::load(shader)?;
    let reflection = entry_point.reflection();
    let routine = Routine {
        entry_point: &entry_point,
        key: *key,
        info: Cell::new(describe(reflection, key)),
        row_loads: RefCell::default(),
    };
    // Both ways interleave the batches' accesses to memory.
    let uses = reflection.uses;
    let may_use = |optimization: Optimization| optimization.is_enabled() && !uses.side_effects;
    let pools = may_use(Optimization::Pooling) && (uses.sampling || uses.input_attachments);
    let mut function = if pools { routine.by_groups(POOLED_BATCHES, InStep::Alone)? } else { routine.by_batches()? };
    if may_use(Optimization::Pairing) && uses.loops && function.waits_on_latency() {
        routine.row_loads.take();
        function = routine.by_groups(if pools { POOLED_BATCHES } else { 2 }, InStep::Paired)?;
    }
    // Many shaders load whole vectors, or all their inputs, and use only some. A check may ask about the others too.
    // One routine speaks for those of other keys, so what is used must not depend on a built-in that the key bounds.
    let depends_on_key = [BuiltIn::ShadingRate, BuiltIn::SampleMask].iter().any(|&it| reflection.input_words(it) > 0);
    let trims = may_use(Optimization::Trimming) && !depends_on_key;
    let (mut info, is_observed) = (routine.info.get(), function.observed());
    for (word, value) in routine.row_loads.take() {
        if !trims || is_observed(value) {
            info.consumed.insert(&word);
            info.inputs.want(&word);
        }
    }
    Ok((function, info))
}

/// Writes the loop around a shader.
struct Routine<'a> {
    entry_point: &'a EntryPoint<'a>,
    key: FragmentKey,
    /// With what the shader has turned out to need, as far as it is translated.
    info: Cell<FragmentInfo>,
    row_loads: RefCell<Vec<RowLoad>>,
}

impl Routine<'_> {
    fn cursor(&self, b: &Builder) -> Cursor {
        let outputs = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, outputs));
        Cursor::new(b, outputs, b.u32(self.info.get().outputs.stride.into()))
    }

    fn by_batches(&self) -> Result<Function> {
        let b = Builder::new();
        let cursor = self.cursor(&b);
        b.repeat(|done| {
            self.shade(&b, &cursor.pair(&b), cursor.rows(&b))?;
            cursor.advance(&b, 1, done);
            Result::<()>::Ok(())
        })?;
        Ok(b.finish())
    }

    /// So many batches are the subgroups of one loop. Where those run in pairs, a last one with no partner runs twice.
    fn by_groups(&self, count: u32, in_step: InStep) -> Result<Function> {
        let b = Builder::new();
        if count > 2 {
            b.allow_pooling();
        }
        let cursor = self.cursor(&b);
        b.repeat(|done| {
            let last = b.isub(cursor.pairs_left(&b), 1);
            b.subgroups(count, |index| {
                let (exists, batch) = match in_step {
                    InStep::Alone => (b.not(b.ult(last, index)), index),
                    _ if count == 2 => (b.bool(true), b.umin(index, last)),
                    _ => (b.not(b.ult(b.lshr(last, 1), b.lshr(index, 1))), b.umin(index, last)),
                };
                b.if_then(exists, || {
                    let (pair, rows) = cursor.further(&b, batch);
                    self.shade(&b, &pair, rows)
                })
            })?;
            cursor.advance(&b, count, done);
            Result::<()>::Ok(())
        })?;
        Ok(b.finish().with_subgroups(in_step))
    }

    /// Runs the shader on one batch, and leaves its outputs at `rows`.
    fn shade(&self, b: &Builder, pair: &QuadPair, rows: Value) -> Result<()> {
        let (reflection, info) = (self.entry_point.reflection(), self.info.get());
        let resources = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, resources));
        let primitives = Primitives::new(b, primitive_offsets(b, pair), info.used_locations);
        let inputs = Inputs::new(b, pair, &primitives, reflection, &info);
        let mut invocation = Invocation::new(b, pair, inputs, reflection, info, self.key);
        let mut translate = || self.entry_point.translate(b, &Environment::new(resources), &mut invocation);
        match Participants::of(reflection).lanes(b, pair) {
            Some(lanes) => b.if_then(lanes, translate)?,
            None => translate()?,
        }
        self.info.set(invocation.info);
        invocation.write_rows(b, rows);
        self.row_loads.borrow_mut().extend(invocation.row_loads);
        Ok(())
    }
}

fn primitive_offsets(b: &Builder, pair: &QuadPair) -> [Value; 2] {
    pair.fields(b, offset_of!(Quad, primitive), Width::W32)
}

fn describe(reflection: &Reflection, key: &FragmentKey) -> FragmentInfo {
    let Reflection { modes, uses, .. } = reflection;
    let locations = reflection.inputs.iter().map(|word| match word.slot {
        Slot::Location { location, .. } => 1u32.unbounded_shl(location),
        Slot::BuiltIn { .. } => 0,
    });
    let interpolated = |how: Interpolation| {
        let mut locations = [0; 4];
        for word in reflection.inputs.iter().filter(|word| word.interpolation == how) {
            if let Slot::Location { location, component } = word.slot {
                locations[component as usize] |= 1u32.unbounded_shl(location);
            }
        }
        locations
    };
    let reads = |built_in| reflection.input_words(built_in) > 0;
    let per_sample = key.sample_shading || uses.sample_shading;
    // Either of these sets the rate to one pixel ("Combining the Fragment Shading Rates").
    let coarse = key.coarse && !per_sample && !modes.interlock;
    let has_centroid =
        uses.interpolation_functions || reflection.inputs.iter().any(|word| word.sampling == Sampling::Centroid);
    let coarse_coverage = coarse && (has_centroid || reads(BuiltIn::SampleMask));
    let has_vertices = reflection.inputs.iter().any(|word| word.per_vertex);
    FragmentInfo {
        used_locations: locations.fold(0, |all, bit| all | bit),
        consumed: Components::NONE,
        perspective: interpolated(Interpolation::Perspective),
        linear: interpolated(Interpolation::NoPerspective),
        inputs: InputRows::default(),
        outputs: OutputLayout::new(reflection),
        per_sample,
        coarse,
        coarse_coverage,
        barycentrics: has_vertices || reads(BuiltIn::BaryCoord) || reads(BuiltIn::BaryCoordNoPersp),
        fully_covered: reads(BuiltIn::FullyCovered),
        post_depth_coverage: modes.post_depth_coverage,
        early_tests: modes.early_fragment_tests || modes.post_depth_coverage,
        side_effects: uses.side_effects,
        writes_memory: reflection.writes_memory,
        interlock: modes.interlock,
        input_attachments: uses.input_attachments,
        subgroups: uses.subgroups,
        // A helper's centroid and full coverage are known only while some of its pixels' quad is alive.
        sees_coverage: uses.subgroups
            || modes.post_depth_coverage
            || coarse_coverage
            || coarse && reads(BuiltIn::FullyCovered),
    }
}

impl OutputLayout {
    fn new(reflection: &Reflection) -> Self {
        let mut layout = Self::default();
        let mut end = 0;
        let mut allocate = |place: &mut Option<u16>, rows: u16| {
            if place.is_none() {
                *place = Some(end);
                end += rows * ROW_BYTES as u16;
            }
        };
        for word in &reflection.outputs {
            if let Some(place) = layout.place(word) {
                allocate(place, if matches!(word.slot, Slot::Location { .. }) { 4 } else { 1 });
            }
            if let (Slot::Location { location, .. }, false) = (word.slot, word.kind == WordKind::Float) {
                layout.integer_colors |= 1u8.unbounded_shl(location);
            }
        }
        if reflection.uses.discard {
            allocate(&mut layout.mask, 1);
        }
        Self { stride: end, ..layout }
    }

    /// The rows of a location that holds floats. The specification skips the operations on alpha for integers.
    #[inline]
    pub fn float_color(&self, location: usize) -> Option<u16> {
        self.colors[location].filter(|_| self.integer_colors >> location & 1 == 0)
    }

    fn place(&mut self, word: &InterfaceWord) -> Option<&mut Option<u16>> {
        match word.slot {
            Slot::Location { location: 0, .. } if word.index == 1 => Some(&mut self.second_source),
            Slot::Location { location, .. } if word.index == 0 => self.colors.get_mut(location as usize),
            Slot::BuiltIn { built_in: BuiltIn::FragDepth, .. } => Some(&mut self.depth),
            Slot::BuiltIn { built_in: BuiltIn::FragStencilRef, .. } => Some(&mut self.stencil),
            Slot::BuiltIn { built_in: BuiltIn::SampleMask, element: 0 } => Some(&mut self.mask),
            _ => None,
        }
    }

    /// The number of the row that holds an output word.
    fn row(mut self, word: &InterfaceWord) -> Option<usize> {
        let first = row_number((*self.place(word)?)?);
        Some(if let Slot::Location { component, .. } = word.slot { first + component as usize } else { first })
    }
}

fn row_number(offset: u16) -> usize {
    usize::from(offset) / ROW_BYTES as usize
}

/// The shader's view of one fragment.
struct Invocation<'a> {
    key: FragmentKey,
    pair: &'a QuadPair,
    inputs: Inputs<'a>,
    info: FragmentInfo,
    /// The bits of each output row.
    rows: Vec<Var>,
    discarded: Var,
    row_loads: Vec<RowLoad>,
}

impl<'a> Invocation<'a> {
    fn new(
        b: &Builder,
        pair: &'a QuadPair,
        inputs: Inputs<'a>,
        reflection: &Reflection,
        info: FragmentInfo,
        key: FragmentKey,
    ) -> Self {
        let layout = info.outputs;
        let rows: Vec<Var> = (0..row_number(layout.stride)).map(|_| b.var_with(b.u32(0))).collect();
        // A colour with fewer than four components has an alpha of one.
        for word in &reflection.outputs {
            if let (Slot::Location { component, .. }, Some(row)) = (word.slot, layout.row(word)) {
                let one = if word.kind == WordKind::Float { 1f32.to_bits() } else { 1 };
                b.set(rows[row + 3 - component as usize], one);
            }
        }
        if let Some(mask) = layout.mask {
            b.set(rows[row_number(mask)], u32::MAX);
        }
        let discarded = b.var_with(b.bool(false));
        Self { key, pair, inputs, info, rows, discarded, row_loads: Vec::new() }
    }

    fn write_rows(&self, b: &Builder, address: Value) {
        if let Some(mask) = self.info.outputs.mask {
            let row = self.rows[row_number(mask)];
            b.set(row, b.select(b.get(self.discarded), b.u32(0), b.get(row)));
        }
        let lane = b.shl(b.lane_index(), 2);
        for (number, &row) in (0..).zip(&self.rows) {
            b.store(b.pointer(b.address(address, number * ROW_BYTES), lane, Memory::Exclusive), b.get(row));
        }
    }
}

impl StageIo for Invocation<'_> {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value {
        // The rasteriser interpolates at pixels and samples, and coarse fragments have their centres elsewhere.
        let from_row =
            if self.info.coarse { None } else { self.info.inputs.load(b, self.pair, word, &mut self.row_loads) };
        from_row.unwrap_or_else(|| {
            self.info.consumed.insert(word);
            self.inputs.load(b, word, vertex)
        })
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, _vertex: Option<Value>, value: Value) {
        if let Some(row) = self.info.outputs.row(word).filter(|_| b.ty(value) != Type::Bool) {
            // Where it cannot show which NaN a colour is, the shader need not make it the canonical one.
            let is_color = matches!(word.slot, Slot::Location { .. }) && b.ty(value) == Type::F32;
            let hides_nans = is_color && self.key.normalized_colors;
            b.set(self.rows[row], if hides_nans { b.number_bits(value) } else { b.bitcast(value, Type::I32) });
        }
    }

    fn interpolate(&mut self, b: &Builder, word: &InterfaceWord, at: InterpolateAt) -> Result<Value> {
        self.info.consumed.insert(word);
        Ok(self.inputs.interpolate(b, word, at))
    }

    fn discard(&mut self, b: &Builder) -> Result<()> {
        b.set(self.discarded, b.bool(true));
        Ok(())
    }

    fn is_helper(&mut self, b: &Builder) -> Option<Value> {
        self.info.sees_coverage = true;
        Some(b.or(self.inputs.uncovered, b.get(self.discarded)))
    }

    fn input_attachment_position(&mut self, _b: &Builder) -> Result<[Value; 3]> {
        Ok(self.inputs.attachment_position)
    }
}
