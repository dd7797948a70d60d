//! Checks outputs where they leave the shader, and tells the next stage which of them are set.
//!
//! An output may be stored again, so only what it holds in the end counts. The report still names the store that put
//! it there. Whether anything uses an output is the draw's to say: see [`UsedOutputs`].

use std::mem::offset_of;

use swrast_ir::{Slot, Type, Value};
use swrast_state::checks::UsedOutputs;
use swrast_state::descriptor::Resources;
use swrast_state::shader::Stage;

use super::slots::SlotShadows;
use crate::analysis::interface::{InterfaceVariable, Source, invocation_words, set_word_bit, set_words};
use crate::error::{Place, Result};
use crate::module::Instruction;
use crate::reflection::{self, BuiltIn, InterfaceWord};
use crate::translate::Translator;
use crate::translate::memory::{Origin, Pointer};

/// What is kept for one output variable. In a tessellation control shader it is for the invocation's own vertex.
pub struct Output {
    pub shadows: SlotShadows,
    /// For each word, the position in the module of the latest store to it, or zero.
    positions: Slot,
    /// The stores that have been translated since the last vertex was emitted.
    stores: Vec<Place>,
}

/// What becomes of an output word if it is used.
struct Fate {
    /// Its name in a report.
    name: String,
    used_if: UsedOutputs,
    /// Whether it is a fault to leave it unset. If not, it has a default or is often not looked at.
    must_be_set: bool,
}

fn fate(stage: Stage, word: &InterfaceWord) -> Option<Fate> {
    let built_in = match word.slot {
        reflection::Slot::Location { location, component } if stage == Stage::Fragment => {
            let used_if = match word.index {
                0 => UsedOutputs::color(location, 1 << component),
                _ => UsedOutputs::second_source(1 << component),
            };
            return Some(Fate { name: format!("colour at location {location}"), used_if, must_be_set: true });
        }
        reflection::Slot::BuiltIn { built_in, .. } if word.stream == 0 => built_in,
        _ => return None,
    };
    let (used_if, must_be_set) = match built_in {
        BuiltIn::FragDepth => (UsedOutputs::DEPTH, true),
        BuiltIn::FragStencilRef => (UsedOutputs::STENCIL, true),
        BuiltIn::SampleMask | BuiltIn::Position | BuiltIn::ClipDistance | BuiltIn::CullDistance => {
            (UsedOutputs::built_ins(stage), true)
        }
        _ => (UsedOutputs::built_ins(stage), false),
    };
    Some(Fate { name: format!("{built_in:?}"), used_if, must_be_set })
}

fn is_patch(variable: &InterfaceVariable, stage: Stage) -> bool {
    stage == Stage::TessellationControl && !variable.per_vertex
}

impl<'a> Translator<'a> {
    fn output_variables(&self) -> impl Iterator<Item = &'a InterfaceVariable> + use<'a> {
        let is_followed = !self.shader.stage.has_workgroups();
        self.analysis.interface.iter().filter(move |variable| variable.is_output && is_followed)
    }

    pub(super) fn declare_output_shadows(&mut self) {
        for variable in self.output_variables().filter(|variable| !is_patch(variable, self.shader.stage)) {
            let words = variable.words.len() as u32;
            let output =
                Output { shadows: SlotShadows::new(self.b, words), positions: self.b.slot(words), stores: vec![] };
            self.tracking.outputs.insert(variable.id, output);
        }
        self.reset_outputs();
    }

    fn reset_outputs(&mut self) {
        let b = self.b;
        for variable in self.output_variables() {
            let Some(output) = self.tracking.outputs.get_mut(&variable.id) else { continue };
            output.shadows.reset(b, self.tracking.origins.of_variable(variable.id));
            (0..variable.words.len()).for_each(|index| b.store_local(output.positions, index, b.u32(0)));
            output.stores.clear();
        }
    }

    /// Remembers the instruction being translated as the latest store to some words, if they are an output's.
    pub(super) fn note_output_store(&mut self, pointer: &Pointer, values: &[Value]) {
        let (b, place) = (self.b, self.place);
        let Some(output) = self.tracking.outputs.get_mut(&pointer.variable) else { return };
        let words: u32 = values.iter().map(|&value| b.ty(value).words()).sum();
        (0..words).for_each(|word| b.store_local(output.positions, b.iadd(pointer.offset, word), b.u32(place.word)));
        // An initialiser has no place of its own.
        if place.word != 0 && output.stores.last() != Some(&place) {
            output.stores.push(place);
        }
    }

    /// Follows a store of a tessellation control shader, whose outputs the stage keeps.
    pub(super) fn track_patch_store(&mut self, pointer: &Pointer, values: &[Value]) {
        let Origin::Interface(place) = &pointer.origin else { return };
        let variable = &self.analysis.interface[place.variable];
        if let Some(output) = self.tracking.outputs.get(&variable.id) {
            // An invocation may store only its own vertex, except in an initialiser, which is the same for all.
            self.store_shadows(output.shadows, pointer.offset, &values[..values.len().min(variable.scalars.len())]);
        } else if let Some(Source::Stage(InterfaceWord { slot: reflection::Slot::BuiltIn { built_in, .. }, .. })) =
            variable.words.first()
            && values.len() == 1
        {
            // A whole array of levels may hold some that the domain does not have.
            self.report_use(&format!("{built_in:?}"), self.origin_of(values));
        }
    }

    /// Checks the outputs of one stream as a vertex is emitted. All outputs are undefined after that.
    pub(in crate::translate) fn check_emitted_outputs(&mut self, stream: u32) {
        if self.is_tracking() {
            self.check_outputs(Some(stream));
            self.reset_outputs();
        }
    }

    /// Checks the counts that a task or mesh shader gives, which are those of its first invocation.
    pub(in crate::translate) fn check_mesh_counts(&mut self, counts: &[Value]) {
        if self.is_tracking() {
            let (b, origin) = (self.b, self.origin_of(counts));
            let slot = reflection::Slot::BuiltIn { built_in: BuiltIn::LocalInvocationIndex, element: 0 };
            let index = self.io.load_input(b, &InterfaceWord { slot, ..set_words(0, false) }, None);
            self.report_use("count of a mesh", b.select(b.ieq(index, 0), origin, 0));
        }
    }

    /// Checks the outputs at the end of the shader.
    pub(in crate::translate) fn check_final_outputs(&mut self) -> Result<()> {
        if self.is_tracking() && !matches!(self.shader.stage, Stage::Geometry | Stage::Task | Stage::Mesh) {
            let blocks = &self.module.functions[self.analysis.function].blocks;
            self.place = Instruction::decode(self.module.words, blocks[blocks.len() - 1].body.end)?.place();
            self.check_outputs(None);
        }
        Ok(())
    }

    fn check_outputs(&mut self, stream: Option<u32>) {
        if self.shader.stage.precedes_rasterization() {
            self.publish_set_words();
        }
        // Only the first stream is checked against the rasteriser.
        if stream.is_none_or(|stream| stream == 0) {
            self.output_variables().for_each(|variable| self.check_output(variable));
        }
    }

    fn publish_set_words(&mut self) {
        let (b, stage) = (self.b, self.shader.stage);
        let mut masks = [b.u32(0); BuiltIn::SetWords.maximum_words() as usize];
        for variable in self.output_variables() {
            for (index, source) in variable.words.iter().enumerate() {
                let Source::Stage(word) = source else { continue };
                let Some(bit) = set_word_bit(word.slot) else { continue };
                // Any invocation may set an output of the patch, so one that the code names counts as set.
                let origin = self.tracking.outputs.get(&variable.id).map_or(b.u32(0), |it| it.shadows.origin(b, index));
                let mask = &mut masks[(bit / u32::BITS) as usize];
                *mask = b.or(*mask, b.select(b.ieq(origin, 0), 1u32 << (bit % u32::BITS), 0));
            }
        }
        let vertex = (stage == Stage::TessellationControl).then(|| {
            let (_, invocation) = invocation_words(stage).pop().expect("the invocation comes after the primitive");
            self.io.load_input(b, &invocation[0], None)
        });
        for (element, mask) in (0..).zip(masks) {
            self.io.store_output(b, &set_words(element, vertex.is_some()), vertex, mask);
        }
    }

    /// Makes a report for each store that left something undefined in a variable, and one for what was never stored.
    fn check_output(&mut self, variable: &InterfaceVariable) {
        let (b, end) = (self.b, self.place);
        let Some(output) = self.tracking.outputs.get(&variable.id) else { return };
        let used = b.field(Type::I64, self.environment.resources, offset_of!(Resources, checks.used_outputs));
        // For each name, the origin and the position of its first word that is undefined.
        let mut faults: Vec<(String, Value, Value)> = Vec::new();
        for (index, source) in variable.words.iter().enumerate().rev() {
            let Source::Stage(word) = source else { continue };
            let Some(Fate { name, used_if, must_be_set }) = fate(self.shader.stage, word) else { continue };
            let (origin, position) =
                (output.shadows.origin(b, index), b.load_local(Type::I32, output.positions, index));
            let counts = b.and(b.ine(b.and(used, used_if.bits()), 0), b.or(b.bool(must_be_set), b.ine(position, 0)));
            let is_fault = b.and(counts, b.ine(origin, 0));
            if faults.last().is_none_or(|(last, ..)| *last != name) {
                faults.push((name, b.u32(0), b.u32(0)));
            }
            if let Some((_, first_origin, first_position)) = faults.last_mut() {
                *first_origin = b.select(is_fault, origin, *first_origin);
                *first_position = b.select(is_fault, position, *first_position);
            }
        }
        let mut stores = output.stores.clone();
        stores.sort_unstable_by_key(|place| place.word);
        stores.dedup();
        for (name, origin, position) in faults {
            b.if_then(b.ine(origin, 0), || {
                let mut unreported = origin;
                for &store in &stores {
                    let is_here = b.ieq(position, store.word);
                    self.place = store;
                    self.report_use(&name, b.select(is_here, origin, 0));
                    unreported = b.select(is_here, 0, unreported);
                }
                self.place = end;
                self.report_use(&name, unreported);
            });
        }
    }
}
