//! The routine around a fragment shader: it interpolates inputs and leaves outputs in rows for the rasteriser.

mod barycentrics;
mod footprint;
mod inputs;
mod interpolation;
mod participants;

use std::cell::Cell;
use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use swrast_ir::{Builder, Function, Memory, Type, Value, Var, Width};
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
use footprint::Footprint;
use inputs::Inputs;
use interpolation::{Point, Primitives};
use participants::Participants;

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
    /// The words of those that its code loads.
    pub consumed: Components,
    /// For each component, a bit for each location at which it is interpolated with perspective.
    pub perspective: [u32; 4],
    /// The same without perspective. The remaining components are flat or unused.
    pub linear: [u32; 4],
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

/// Builds the routine of a fragment shader.
pub fn build(shader: &Shader, key: &FragmentKey) -> Result<(Function, FragmentInfo)> {
    let entry_point = EntryPoint::load(shader)?;
    let reflection = entry_point.reflection();
    let mut info = describe(reflection, key);
    let (asked_for_helpers, consumed) = Default::default();
    let routine = Routine { entry_point: &entry_point, key: *key, info, asked_for_helpers, consumed };
    let function = routine.by_primitives()?;
    info.sees_coverage |= routine.asked_for_helpers.get();
    info.consumed = routine.consumed.get();
    let gains_from_pairs = Optimization::Pairing.is_enabled()
        && reflection.uses.loops
        && !info.side_effects
        && function.waits_on_latency();
    Ok((if gains_from_pairs { routine.by_pairs_of_batches()? } else { function }, info))
}

/// Writes the loop around a shader.
struct Routine<'a> {
    entry_point: &'a EntryPoint<'a>,
    key: FragmentKey,
    info: FragmentInfo,
    /// Whether the shader, as far as it is translated, tells helper invocations from others.
    asked_for_helpers: Cell<bool>,
    /// The inputs that the shader, as far as it is translated, loads.
    consumed: Cell<Components>,
}

impl Routine<'_> {
    fn cursor(&self, b: &Builder) -> Cursor {
        let outputs = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, outputs));
        Cursor::new(b, outputs, b.u32(self.info.outputs.stride.into()))
    }

    /// An inner loop runs while the two primitives stay the same, so what depends on them alone is hoisted out of it.
    fn by_primitives(&self) -> Result<Function> {
        let (b, info) = (Builder::new(), self.info);
        let cursor = self.cursor(&b);
        b.repeat(|done| {
            let offsets = primitive_offsets(&b, &cursor.pair(&b));
            let primitives = Primitives::new(&b, offsets, info.used_locations);
            let point_of = |pair| Footprint::new(&b, &pair, &info).shaded_point(&b, &primitives);
            let ahead = point_of(cursor.pair(&b)).map(|value| b.var_with(value));
            b.repeat(|changed| {
                // Working one batch ahead keeps the long chain of operations that ends in the weights off the shader's path.
                let point = ahead.map(|var| b.get(var));
                ahead.set(&b, point_of(cursor.peek(&b)));
                self.shade(&b, &cursor.pair(&b), &primitives, point, cursor.rows(&b))?;
                cursor.advance(&b, done);
                let next = primitive_offsets(&b, &cursor.pair(&b));
                b.jump_if(b.not(b.ieq(b.or(b.xor(next[0], offsets[0]), b.xor(next[1], offsets[1])), 0)), changed);
                Result::<()>::Ok(())
            })
        })?;
        Ok(b.finish())
    }

    /// Two batches run at once. A last one that has no partner is shaded twice.
    fn by_pairs_of_batches(&self) -> Result<Function> {
        let (b, info) = (Builder::new(), self.info);
        let cursor = self.cursor(&b);
        b.repeat(|done| {
            let [(first, first_rows), (second, second_rows)] = cursor.take_two(&b);
            b.subgroups(2, |index| {
                let is_first = b.ieq(index, 0);
                let pair = QuadPair::at(&b, b.select(is_first, first, second));
                let primitives = Primitives::new(&b, primitive_offsets(&b, &pair), info.used_locations);
                let point = Footprint::new(&b, &pair, &info).shaded_point(&b, &primitives);
                self.shade(&b, &pair, &primitives, point, b.select(is_first, first_rows, second_rows))
            })?;
            cursor.advance(&b, done);
            Result::<()>::Ok(())
        })?;
        Ok(b.finish().with_subgroups(swrast_ir::InStep::Paired))
    }

    /// Runs the shader on one batch, and leaves its outputs at `rows`.
    fn shade(&self, b: &Builder, pair: &QuadPair, primitives: &Primitives, point: Point, rows: Value) -> Result<()> {
        let reflection = self.entry_point.reflection();
        let resources = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, resources));
        let inputs = Inputs::new(b, pair, primitives, point, reflection, &self.info);
        let mut invocation = Invocation::new(b, inputs, reflection, self.info.outputs, self.key);
        let mut translate = || self.entry_point.translate(b, &Environment::new(resources), &mut invocation);
        match Participants::of(reflection).lanes(b, pair) {
            Some(lanes) => b.if_then(lanes, translate)?,
            None => translate()?,
        }
        self.asked_for_helpers.set(invocation.asked_for_helpers);
        self.consumed.set(invocation.consumed);
        invocation.write_rows(b, rows);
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
    inputs: Inputs<'a>,
    layout: OutputLayout,
    /// The bits of each output row.
    rows: Vec<Var>,
    discarded: Var,
    asked_for_helpers: bool,
    consumed: Components,
}

impl<'a> Invocation<'a> {
    fn new(b: &Builder, inputs: Inputs<'a>, reflection: &Reflection, layout: OutputLayout, key: FragmentKey) -> Self {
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
        Self { key, inputs, layout, rows, discarded, asked_for_helpers: false, consumed: Components::NONE }
    }

    fn write_rows(&self, b: &Builder, address: Value) {
        if let Some(mask) = self.layout.mask {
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
        self.consumed.insert(word);
        self.inputs.load(b, word, vertex)
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, _vertex: Option<Value>, value: Value) {
        if let Some(row) = self.layout.row(word).filter(|_| b.ty(value) != Type::Bool) {
            // Where it cannot show which NaN a colour is, the shader need not make it the canonical one.
            let is_color = matches!(word.slot, Slot::Location { .. }) && b.ty(value) == Type::F32;
            let hides_nans = is_color && self.key.normalized_colors;
            b.set(self.rows[row], if hides_nans { b.number_bits(value) } else { b.bitcast(value, Type::I32) });
        }
    }

    fn interpolate(&mut self, b: &Builder, word: &InterfaceWord, at: InterpolateAt) -> Result<Value> {
        self.consumed.insert(word);
        Ok(self.inputs.interpolate(b, word, at))
    }

    fn discard(&mut self, b: &Builder) -> Result<()> {
        b.set(self.discarded, b.bool(true));
        Ok(())
    }

    fn is_helper(&mut self, b: &Builder) -> Option<Value> {
        self.asked_for_helpers = true;
        Some(b.or(self.inputs.uncovered, b.get(self.discarded)))
    }

    fn input_attachment_position(&mut self, _b: &Builder) -> Result<[Value; 3]> {
        Ok(self.inputs.attachment_position)
    }
}
