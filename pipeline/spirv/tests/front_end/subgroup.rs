//! Operations across the lanes of a subgroup.

use crate::harness::*;

/// The results of an expression that runs in all invocations but 2 and 5.
fn with_gaps(expression: &str) -> Vec<u32> {
    run(&compute("", &format!("if (i != 2 && i != 5) data[i] = uint({expression});")), &[0; 8])
}

#[test]
fn reductions_and_scans_leave_out_inactive_invocations() {
    assert_eq!(with_gaps("subgroupAdd(i)"), [21, 21, 0, 21, 21, 0, 21, 21]);
    assert_eq!(with_gaps("subgroupInclusiveMul(float(i + 1))"), [1, 2, 0, 8, 40, 0, 280, 2240]);
    assert_eq!(with_gaps("subgroupExclusiveMax(int(i) - 9) + 9"), [i32::MIN as u32 + 9, 0, 0, 1, 3, 0, 4, 6]);
    assert_eq!(with_gaps("subgroupClusteredMin(10.0 - i, 2)"), [9, 9, 0, 7, 6, 0, 3, 3]);
}

#[test]
fn ballots_count_active_invocations() {
    assert_eq!(with_gaps("subgroupBallot(i > 0).x")[0], 0b1101_1010);
    assert_eq!(with_gaps("subgroupBallotExclusiveBitCount(subgroupBallot(true))"), [0, 1, 0, 2, 3, 0, 4, 5]);
    assert_eq!(with_gaps("gl_SubgroupGtMask.x"), [0xfe, 0xfc, 0, 0xf0, 0xe0, 0, 0x80, 0]);
}

#[test]
fn shuffles_and_quad_operations_name_lanes() {
    let main =
        "data[i] = subgroupShuffleXor(i, 5) + 10 * subgroupQuadSwapVertical(i) + 100 * subgroupQuadBroadcast(i, 1);";
    assert_eq!(run(&compute("", main), &[0; 8]), lanes(|i| (i ^ 5) + 10 * (i ^ 2) + 100 * (i & 4 | 1)));
}

#[test]
fn invocations_reconverge_at_the_merge_block_and_not_before() {
    let main = "uint inside;
        for (uint k = 0; ; k++) if (k == i / 2) { inside = subgroupBallot(true).x; break; }
        data[i] = inside << 8 | subgroupBallot(true).x;";
    assert_eq!(run(&compute("", main), &[0; 8]), lanes(|i| 3 << (i & 6) << 8 | 0xff));
}
