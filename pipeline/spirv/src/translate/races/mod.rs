//! The check for races: tells the detector of each subgroup that starts, of each access to memory that invocations
//! share, and of each barrier. All that is known when the shader is compiled goes into tables, so the calls are small.

mod access;
mod barrier;
mod coherence;

use std::mem::offset_of;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;
use swrast_ir::{Builder, Effect, LANES, Memory, Type, Value, Values};
use swrast_state::checks::CheckHelper;
use swrast_state::descriptor::Resources;
use swrast_state::races::{Place, Program, Semantics};
use swrast_state::shader::Stage;

use super::Translator;
use crate::analysis::interface::invocation_words;
use crate::analysis::races::RaceFacts;
use crate::module::Id;
use crate::reflection::{BuiltIn, DerivativeGroup, InterfaceWord, Slot};
use crate::report::check_helper;

/// What all the calls of an invocation need.
#[derive(Clone, Copy)]
struct Link<'a> {
    facts: &'a RaceFacts,
    detector: Value,
    /// The subgroup's number in its workgroup, as a uniform `I32`.
    subgroup: Value,
    /// See [`swrast_state::races::Watched`].
    watched: Value,
    /// Whether the detector checks this command, as a uniform `Bool`.
    is_running: Value,
}

/// The state of the check while an entry point is translated.
#[derive(Default)]
pub struct Races<'a> {
    /// Present if the shader is checked.
    link: Option<Link<'a>>,
    /// The memory barriers that stand directly before the next control barrier, and are part of it.
    leading_fences: Semantics,
    /// The words of those that stand directly after the last one.
    trailing_fences: Range<u32>,
    has_begun_interlock: bool,
    has_ended_interlock: bool,
    /// The variable and the coordinates behind the address of each texel pointer.
    texels: FxHashMap<Value, (Id, Values)>,
}

impl Translator<'_> {
    /// Tells the detector that a subgroup starts, if the shader is checked.
    pub(super) fn begin_watching(&mut self) {
        let (b, resources, stage) = (self.b, self.environment.resources, self.shader.stage);
        let Some(facts) = &self.analysis.races else { return };
        let detector = b.field(Type::I64, resources, offset_of!(Resources, checks.races));
        let load_watched = || b.load(Type::I32, b.pointer(detector, 0, Memory::Shared));
        let is_compute = stage == Stage::Compute;
        // A draw is checked only if one of its shaders writes, which need not be this one.
        let is_running = if is_compute { b.bool(true) } else { b.ine(load_watched(), 0) };
        // The detector can work out the identifiers of compute invocations.
        let names: Vec<Value> =
            if is_compute { Vec::new() } else { self.invocation().into_iter().flat_map(|it| it.1).collect() };
        let subgroup = match stage {
            Stage::Task | Stage::Mesh | Stage::Compute => {
                let slot = Slot::BuiltIn { built_in: BuiltIn::SubgroupId, element: 0 };
                self.io.load_input(b, &InterfaceWord { slot, ..invocation_words(stage)[0].1[0] }, None)
            }
            Stage::TessellationControl => b.udiv(b.first_active(names[1]), LANES),
            _ => b.u32(0),
        };
        b.if_then(if is_compute { b.ieq(subgroup, 0) } else { is_running }, || {
            let rows = [0, 1].map(|row| names.get(row).copied().unwrap_or_else(|| b.u32(0)));
            let uniforms = [detector, table(b, &self.program(facts)), resources, subgroup];
            b.call(check_helper(b, resources, CheckHelper::BeginSubgroup), &uniforms, &rows, &[], Effect::Writes);
        });
        self.races.link = Some(Link { facts, detector, subgroup, watched: load_watched(), is_running });
    }

    fn program(&self, facts: &RaceFacts) -> Program {
        let reflection = &self.analysis.reflection;
        let labels = invocation_words(self.shader.stage).into_iter();
        // The detector keeps two numbers for an invocation whose identifier it cannot work out.
        let most = if self.shader.stage == Stage::Compute { 3 } else { 2 };
        Program {
            stage: self.shader.stage,
            model: facts.model,
            workgroup_size: reflection.modes.local_size,
            subgroup_size: reflection.joined_size,
            quads: reflection.modes.derivative_group == Some(DerivativeGroup::Quads),
            subgroup_operations: reflection.uses.subgroups,
            reads_atomics: facts.reads_atomics,
            labels: labels.map(|(label, words)| (label.to_owned(), words.len().min(most) as u8)).collect(),
            sources: facts.sources.clone(),
            targets: facts.targets.clone(),
        }
    }

    /// The instruction being translated.
    fn watched_place(&self) -> Place {
        let module = std::array::from_fn(|index| self.shader.code.digest[index]);
        Place { module, instruction: self.place.to_string(), location: self.location(self.place.word) }
    }
}

/// The address of a description, in the form that [`swrast_state::races`] gives.
fn table(b: &Builder, description: &impl Serialize) -> Value {
    let mut bytes = postcard::to_stdvec(description).expect("descriptions are plain data");
    let length = bytes.len() as u32;
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
    b.table(&std::iter::once(length).chain(words).collect::<Vec<_>>()).base
}
