//! Decides whether two conflicting accesses race, by the rules of "Location-Ordered" and "Data Race" in the memory model.

use swrast_state::races::{Access, Model, Operation, Scope};
use swrast_state::shader::Stage;

use super::order::Order;
use super::record::Record;
use super::roster::Agent;

/// One of the two accesses.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub record: Record,
    pub access: &'a Access,
    pub agent: Agent<'a>,
}

/// Why two accesses race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Neither happens before the other.
    Unordered,
    /// The same within a workgroup, where a control barrier would do.
    NoBarrier,
    /// They belong to two commands with no barrier between them.
    Commands,
    /// Both are atomic, but not for each other.
    NarrowAtomics,
    /// One happens before the other, but the write is not made available or not made visible.
    Incoherent(Model),
}

/// Gives the cause, unless the two are ordered. `later` is being made, by another invocation than `earlier`.
pub(super) fn judge(earlier: Side, later: Side, order: &Order) -> Option<Cause> {
    let (first, second) = (earlier.access, later.access);
    let distance = if earlier.agent.workgroup != later.agent.workgroup {
        Scope::Device
    } else if earlier.record.invocation() / order.subgroup_size() != later.record.invocation() / order.subgroup_size() {
        Scope::Workgroup
    } else {
        Scope::Subgroup
    };
    let are_mutually_ordered = first.atomicity >= distance && second.atomicity >= distance;
    // No order of two such stores can be told from the other, on any device and with any data.
    let store_one_constant = first.constant.is_some() && first.constant == second.constant;
    if are_mutually_ordered || store_one_constant || earlier.agent.is_repeat_of(&later.agent) {
        return None;
    }

    let has_seen = |access: &Access| {
        order.classes[access.class as usize].has_seen(
            later.record.invocation(),
            earlier.agent.workgroup,
            earlier.record,
        )
    };
    // The end of a critical section synchronises with its beginning in each later fragment of the pixel.
    let is_interlocked = first.precedes_interlock && second.follows_interlock && earlier.agent.name == later.agent.name;
    if has_seen(second) || has_seen(first) || is_interlocked {
        return (!is_coherent(first, second, distance)).then_some(Cause::Incoherent(order.model));
    }
    Some(if first.operation.is_atomic() && second.operation.is_atomic() {
        Cause::NarrowAtomics
    } else if earlier.agent.launch.command != later.agent.launch.command {
        Cause::Commands
    } else if distance < Scope::Device
        && matches!(
            later.agent.launch.program.stage,
            Stage::Compute | Stage::TessellationControl | Stage::Task | Stage::Mesh
        )
    {
        Cause::NoBarrier
    } else {
        Cause::Unordered
    })
}

/// Whether happening before is enough for `first` to be location-ordered before `second`.
fn is_coherent(first: &Access, second: &Access, distance: Scope) -> bool {
    let are_non_private = first.coherence > Scope::Invocation && second.coherence > Scope::Invocation;
    let is_available = first.coherence >= distance;
    let is_visible =
        second.coherence >= distance || matches!(second.operation, Operation::Store | Operation::AtomicStore);
    are_non_private && (!first.operation.writes() || (is_available && is_visible))
}
