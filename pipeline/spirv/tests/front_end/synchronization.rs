//! The fences and ordered accesses that barriers and atomics become.

use crate::harness::*;

/// The instructions of the optimised shader that order anything, without their operands.
fn ordered(main: &str) -> Vec<String> {
    let shader = compute("#extension GL_KHR_memory_scope_semantics : enable\nshared uint local;", main);
    let text = swrast_ir::optimize(translate(&shader).unwrap().0, |_, _| {}).to_string();
    let operation = |line: &str| line.rsplit("= ").next()?.trim().split_inclusive(']').next().map(str::to_owned);
    let orders = |operation: &String| ["Fence", "Barrier", "Atomic"].iter().any(|word| operation.contains(word));
    text.lines().filter_map(operation).filter(orders).collect()
}

#[test]
fn barriers_keep_their_scopes_and_semantics() {
    let cases: [(&str, &[&str]); 8] = [
        ("barrier()", &["Fence[AcquireRelease Workgroup WORKGROUP]", "Barrier"]),
        ("memoryBarrierBuffer()", &["Fence[AcquireRelease Device BUFFER]"]),
        ("groupMemoryBarrier()", &["Fence[AcquireRelease Workgroup BUFFER WORKGROUP IMAGE]"]),
        ("subgroupBarrier()", &["Fence[AcquireRelease Subgroup BUFFER WORKGROUP IMAGE]"]),
        (
            "memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsImage, gl_SemanticsAcquire)",
            &["Fence[Acquire Device IMAGE]"],
        ),
        (
            "memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease)",
            &["Fence[Release Device BUFFER]"],
        ),
        (
            "controlBarrier(gl_ScopeWorkgroup, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)",
            &["Fence[AcquireRelease Device BUFFER]", "Barrier"],
        ),
        ("controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)", &["Barrier"]),
    ];
    for (call, expected) in cases {
        assert_eq!(ordered(&format!("{call};")), expected, "{call}");
    }
}

#[test]
fn atomic_loads_and_stores_are_ordered_where_other_threads_can_tell() {
    let copy = |from: &str, to: &str| {
        let load = format!("atomicLoad({from}, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire)");
        ordered(&format!("atomicStore({to}, {load}, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);"))
    };
    assert_eq!(copy("data[i]", "local"), ["Load[Atomic 1xW32 checked +0]"]);
    assert_eq!(copy("local", "data[i]"), ["Store[Atomic 1xW32 checked +0]"]);
}
