//! Words the findings, and lets each place through once.

use std::collections::BTreeSet;

use swrast_platform::{Mutex, PerProcess};
use swrast_settings::finding::{Finding, Kind};
use swrast_state::races::{Access, Model, Operation, Place};

use super::roster::Agent;
use super::verdict::{Cause, Side};
use crate::findings::publish;

/// A line of a module, or an instruction where the line is not known.
type Key = ([u8; 8], String);

/// Two places, lower one first, with what a report on them is about.
type Topic = ([Key; 2], String);

static REPORTED: PerProcess<Mutex<BTreeSet<Topic>>> = PerProcess::new();

/// Whether this is the first report about `subject` between two places, whichever of them ran first.
fn is_new(places: [&Place; 2], subject: &str) -> bool {
    let line = |place: &Place| place.location.as_ref().map_or_else(|| place.instruction.clone(), ToString::to_string);
    let mut keys = places.map(|place| (place.module, line(place)));
    keys.sort();
    REPORTED.get().lock().insert((keys, subject.to_owned()))
}

fn describe_place(place: &Place) -> String {
    let line = place.location.as_ref().map(|location| format!("{location}; ")).unwrap_or_default();
    line + &place.instruction
}

fn describe_access(access: &Access) -> String {
    let verb = match access.operation {
        Operation::Load => "load",
        Operation::Store => "store",
        Operation::AtomicLoad => "atomic load",
        Operation::AtomicStore => "atomic store",
        Operation::AtomicUpdate => "atomic",
    };
    format!("{verb} of {}", access.subject)
}

fn describe_cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Unordered => "nothing orders the two",
        Cause::NoBarrier => "no barrier for this memory lies between the two",
        Cause::Commands => "no pipeline barrier lies between the two commands",
        Cause::NarrowAtomics => "the scope of one atomic leaves out the other",
        Cause::Incoherent(Model::Glsl) => "the two are in order, but the memory is not coherent",
        Cause::Incoherent(Model::Vulkan) => {
            "the two are in order, but one is private, or not made available or visible"
        }
    }
}

/// Reports a race. `position` says which memory the later access reached.
pub(super) fn race(earlier: Side, later: Side, position: &str, cause: Cause) {
    let (first, second) = (earlier.access, later.access);
    if !is_new([&first.place, &second.place], (&first.subject).min(&second.subject)) {
        return;
    }
    let is_one_launch = std::ptr::eq(earlier.agent.launch, later.agent.launch);
    let other_shader = if is_one_launch { String::new() } else { earlier.agent.shader() + ", " };
    let message = format!(
        "{} {}: {position}; {}, {}; {}; conflicts with {}; {other_shader}{}; {}; {}",
        Kind::DataRace.name(),
        describe_access(second),
        later.agent.shader(),
        later.agent.invocation(),
        describe_place(&second.place),
        describe_access(first),
        earlier.agent.invocation(),
        describe_place(&first.place),
        describe_cause(cause),
    );
    let (location, related) = (second.place.location.clone(), first.place.location.clone());
    publish(&Finding { kind: Kind::DataRace, message, location, related });
}

/// Reports a barrier that `arrived` of `invocations` reach, among them `agent`. Some of the rest wait at `other`.
pub(super) fn divergent_barrier(place: &Place, agent: Agent, [arrived, invocations]: [u32; 2], other: Option<&Place>) {
    if !is_new([place, other.unwrap_or(place)], Kind::DivergentBarrier.name()) {
        return;
    }
    let rest = other.map_or("the others pass it by, or have ended".into(), |other| {
        format!("others wait at {}", describe_place(other))
    });
    let message = format!(
        "{} reached by {arrived} of the workgroup's {invocations} invocations; {}, {}; {}; {rest}",
        Kind::DivergentBarrier.name(),
        agent.shader(),
        agent.invocation(),
        describe_place(place),
    );
    let (location, related) = (place.location.clone(), other.and_then(|other| other.location.clone()));
    publish(&Finding { kind: Kind::DivergentBarrier, message, location, related });
}
