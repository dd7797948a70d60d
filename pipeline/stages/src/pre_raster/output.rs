//! Lays out a stage's outputs in a vertex record, and writes them there sixteen bytes at a time.

use swrast_ir::{Builder, Pointer, Type, Value, Width};
use swrast_settings::Optimization;
use swrast_spirv::{BuiltIn, InterfaceWord, Reflection, Slot};
use swrast_state::vertex::{Distances, LocationPlaces, VertexLayout};

use super::{BufferCapture, CaptureSpan, StageInfo};
use crate::Components;

/// The bytes of a location.
const VECTOR: u32 = LocationPlaces::BYTES;

/// Places the locations of some words, and the built-ins that a shader writes.
pub(super) fn lay_out<'a>(reflection: &Reflection, words: impl Iterator<Item = &'a InterfaceWord>) -> VertexLayout {
    let present = locations(words);
    let mut end = VECTOR * (1 + present.count_ones());
    let mut place = |built_in| {
        let count = reflection.output_words(built_in);
        end += 4 * count;
        Distances { offset: if count == 0 { 0 } else { end - 4 * count }, count }
    };
    let (clip, cull) = (place(BuiltIn::ClipDistance), place(BuiltIn::CullDistance));
    let [point_size, layer, viewport_index, primitive_id] =
        [BuiltIn::PointSize, BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::PrimitiveId].map(|id| place(id).offset);
    let [shading_rate, set_words] = [BuiltIn::PrimitiveShadingRate, BuiltIn::SetWords].map(|id| place(id).offset);
    let (stride, locations) = (end.next_multiple_of(VECTOR), LocationPlaces::packed(present));
    VertexLayout {
        stride,
        point_size,
        layer,
        viewport_index,
        primitive_id,
        shading_rate,
        clip,
        cull,
        locations,
        set_words,
    }
}

/// A bit for the location of each of some words.
pub(super) fn locations<'a>(words: impl Iterator<Item = &'a InterfaceWord>) -> u32 {
    words
        .fold(0, |bits, word| if let Slot::Location { location, .. } = word.slot { bits | 1 << location } else { bits })
}

/// Notes the optimisation, if a shader has an output that is not among those `kept`.
pub(super) fn note_trimming(reflection: &Reflection, kept: Components) {
    if !reflection.outputs.iter().all(|word| kept.contains(word)) {
        Optimization::Trimming.note();
    }
}

/// The byte offset of an output in a record, if it has a place in one.
pub(super) fn offset_in(layout: &VertexLayout, slot: Slot) -> Option<u32> {
    let (built_in, element) = match slot {
        Slot::Location { location, component } => return Some(layout.locations.offset(location)? + 4 * component),
        Slot::BuiltIn { built_in, element } => (built_in, element),
    };
    let start = match built_in {
        BuiltIn::Position => return Some(4 * element),
        BuiltIn::PointSize => layout.point_size,
        BuiltIn::Layer => layout.layer,
        BuiltIn::ViewportIndex => layout.viewport_index,
        BuiltIn::PrimitiveId => layout.primitive_id,
        BuiltIn::PrimitiveShadingRate => layout.shading_rate,
        BuiltIn::ClipDistance => layout.clip.offset,
        BuiltIn::CullDistance => layout.cull.offset,
        BuiltIn::SetWords => layout.set_words,
        _ => 0,
    };
    (start != 0).then_some(start + 4 * element)
}

/// An interface value as the bits that a record holds.
pub(super) fn to_bits(b: &Builder, value: Value) -> Value {
    if b.ty(value) == Type::Bool { b.select(value, 1, 0) } else { b.bitcast(value, Type::I32) }
}

/// The outputs of one invocation, held in a local slot shaped like the record until they are written.
pub(super) struct Outputs {
    pub(super) layout: VertexLayout,
    kept: Components,
    words: swrast_ir::Slot,
    /// For each vector of the record, whether it is written.
    written: Vec<bool>,
}

impl Outputs {
    /// Makes room for the outputs that are `wanted` by the next stage, and for those that transform feedback captures.
    pub(super) fn new(b: &Builder, reflection: &Reflection, wanted: Components) -> Self {
        let mut kept = wanted;
        reflection.outputs.iter().filter(|word| word.capture.is_some()).for_each(|word| kept.insert(word));
        note_trimming(reflection, kept);

        let kept_words = || reflection.outputs.iter().filter(|word| kept.contains(word));
        let layout = lay_out(reflection, kept_words());
        let mut written = vec![false; (layout.stride / VECTOR) as usize];
        // The rasteriser reads the position whether the shader writes it or not.
        for offset in kept_words().filter_map(|word| offset_in(&layout, word.slot)).chain([0]) {
            written[(offset / VECTOR) as usize] = true;
        }
        Self { layout, kept, words: b.slot(layout.stride / 4), written }
    }

    /// Starts a vertex, with every output zero.
    pub(super) fn clear(&self, b: &Builder) {
        self.vectors().flat_map(|at| at / 4..at / 4 + 4).for_each(|word| b.store_local(self.words, word, b.u32(0)));
    }

    pub(super) fn set(&self, b: &Builder, word: &InterfaceWord, value: Value) {
        if let Some(offset) = offset_in(&self.layout, word.slot).filter(|_| self.kept.contains(word)) {
            b.store_local(self.words, offset / 4, to_bits(b, value));
        }
    }

    pub(super) fn write(&self, b: &Builder, record: Pointer) {
        for at in self.vectors() {
            let words = [0, 1, 2, 3].map(|word| b.load_local(Type::I32, self.words, at / 4 + word));
            b.store_vector(Width::W32, Pointer { base: b.address(record.base, at), ..record }, &words);
        }
    }

    fn vectors(&self) -> impl Iterator<Item = u32> {
        (0..).step_by(VECTOR as usize).zip(&self.written).filter_map(|(at, &written)| written.then_some(at))
    }

    /// The facts about a stage with these outputs.
    pub(super) fn info(&self, reflection: &Reflection) -> StageInfo {
        let mut info = StageInfo { layout: self.layout, ..Default::default() };
        for word in reflection.outputs.iter().filter(|_| reflection.modes.transform_feedback) {
            let Some((capture, from)) = word.capture.zip(offset_in(&self.layout, word.slot)) else { continue };
            let Some(buffer) = info.captures.get_mut(capture.buffer as usize) else { continue };
            let buffer =
                buffer.get_or_insert(BufferCapture { stream: word.stream.into(), stride: 0, spans: Vec::new() });
            buffer.stride = buffer.stride.max(capture.stride).max(capture.offset.saturating_add(4));
            match buffer.spans.last_mut() {
                Some(span) if (span.from + span.size, span.to.wrapping_add(span.size)) == (from, capture.offset) => {
                    span.size += 4;
                }
                _ => buffer.spans.push(CaptureSpan { from, to: capture.offset, size: 4 }),
            }
        }
        info
    }
}
