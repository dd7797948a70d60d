//! The shadows of inputs. The stage before says in [`BuiltIn::SetWords`] which of its outputs it has set.

use swrast_ir::Value;
use swrast_state::shader::Stage;

use super::shadow::Shadow;
use crate::analysis::interface::{Source, set_word_bit, set_words};
use crate::reflection::InterfaceWord;
use crate::translate::Translator;
use crate::translate::memory::InterfaceOrigin;

impl Translator<'_> {
    /// The scalar of an input that begins at word `index`, with its shadow. A stage may give one value for every load.
    pub(in crate::translate) fn track_input(&mut self, place: &InterfaceOrigin, index: u32, value: Value) -> Value {
        let origin = self.origin_of_input(place, index);
        origin.map_or(value, |origin| self.shadowed_copy(value, Shadow::whole(self.b, origin, self.b.ty(value))))
    }

    /// Selects between two scalars of an input that is indexed, and between their shadows.
    pub(in crate::translate) fn select_tracked(&self, condition: Value, yes: Value, no: Value) -> Value {
        let selected = self.b.select(condition, yes, no);
        if !self.is_tracking() {
            return selected;
        }
        self.shadowed_copy(selected, Shadow::select(self.b, condition, self.shadow(yes), self.shadow(no)))
    }

    /// The origin of one word of an input, if the stage before may have left it unset.
    fn origin_of_input(&mut self, place: &InterfaceOrigin, index: u32) -> Option<Value> {
        let (b, variable) = (self.b, &self.analysis.interface[place.variable]);
        // A vertex attribute that is missing has a default value.
        if !self.is_tracking() || variable.is_output || self.shader.stage == Stage::Vertex {
            return None;
        }
        // A fragment sees the bits of its vertices together, or those of the provoking one.
        if self.shader.stage.has_workgroups() || self.shader.stage == Stage::Fragment && variable.per_vertex {
            return None;
        }
        let Source::Stage(word) = variable.words.get(index as usize)? else { return None };
        let bit = set_word_bit(word.slot)?;
        // Every vertex of a patch speaks for the patch's own outputs too.
        let vertex = (self.shader.stage != Stage::Fragment).then(|| place.vertex.unwrap_or_else(|| b.u32(0)));
        let mask = InterfaceWord { interpolation: word.interpolation, ..set_words(bit / u32::BITS, vertex.is_some()) };
        let is_set = b.ine(b.and(self.io.load_input(b, &mask, vertex), 1u32 << (bit % u32::BITS)), 0);
        Some(b.select(is_set, 0, self.tracking.origins.of_variable(variable.id)))
    }
}
