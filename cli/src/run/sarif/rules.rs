//! What code scanning shows about each kind of finding.

use serde_json::{Value, json};
use swrast_settings::finding::Kind;

/// The `reportingDescriptor` of a kind.
pub fn rule(kind: Kind) -> Value {
    let (name, title, description, remedy) = match kind {
        Kind::OutOfBounds => (
            "OutOfBounds",
            "A shader accesses memory out of bounds",
            "An index, coordinate or address lies outside its array, buffer or image. A GPU may read or overwrite \
             other data, or lose the device.",
            "Compare the index with the size before the access, or bind a range that is large enough.",
        ),
        Kind::InvalidDescriptor => (
            "InvalidDescriptor",
            "A shader uses an invalid descriptor",
            "The descriptor was never written, or its buffer or image has been destroyed.",
            "Write the descriptor before its set is used, and keep its object until the work has finished.",
        ),
        Kind::DataRace => (
            "DataRace",
            "Two invocations race for the same memory",
            "Two invocations access one location, at least one of them writes, and the Vulkan memory model does not \
             order the two. The result depends on the GPU's schedule.",
            "Put a barrier between the accesses, make both atomic, or give each invocation a location of its own.",
        ),
        Kind::DivergentBarrier => (
            "DivergentBarrier",
            "Only part of a workgroup reaches a barrier",
            "Every invocation of a workgroup has to execute the same control barrier. Otherwise a GPU may hang.",
            "Move the barrier out of the branch or loop, or make the condition the same for the whole workgroup.",
        ),
        Kind::UndefinedValue => (
            "UndefinedValue",
            "A shader uses a value that was never set",
            "A value that was never set decides a branch, an address or a stored result. On a GPU it is whatever was \
             left in the register or memory.",
            "Set the variable on every path to its use, or have the earlier stage write the input.",
        ),
    };
    let help = format!("{description} {remedy} `swrast run --check-{}` makes this check.", kind.check().name());
    json!({
        "id": kind.name(),
        "name": name,
        "shortDescription": { "text": title },
        "fullDescription": { "text": description },
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": ["correctness", "shader"], "precision": "very-high", "problem.severity": "error" },
    })
}
