//! Divergent control flow, phis and calls.

use crate::harness::*;

#[test]
fn loops_break_and_continue_per_invocation() {
    let main = "uint sum = 0;
        for (uint k = 0; ; k++) { if (k == i) break; if (k % 3 == 1) continue; uint j = 0; do { sum += k; } while (++j < k); }
        data[i] = sum;";
    assert_eq!(run(&compute("", main), &[0; 8]), lanes(|i| (0..i).filter(|k| k % 3 != 1).map(|k| k * k).sum()));
}

#[test]
fn switch_cases_fall_through_also_from_and_into_the_default() {
    let main = "uint r = 0;
        switch (i) { case 5: r += 1; case 1: case 2: r += 10; default: r += 100; case 0: r += 1000; break; case 7: r = 7; }
        data[i] = r;";
    assert_eq!(run(&compute("", main), &[0; 8]), [1000, 1110, 1110, 1100, 1100, 1111, 1100, 7]);
}

#[test]
fn a_return_inside_a_loop_leaves_only_its_own_call() {
    let find = "uint root(uint x, inout uint steps) { for (uint k = 0; ; k++) { steps++; if (k * k >= x) return k; } }";
    let main = "uint steps = 0; uint r = root(i, steps) + 10 * root(i * 9, steps); if (i == 6) return; data[i] = r + 100 * steps;";
    let root = |x: u32| (0..).find(|k| k * k >= x).unwrap();
    let expected = lanes(|i| if i == 6 { 0 } else { root(i) + 10 * root(i * 9) + 100 * (root(i) + root(i * 9) + 2) });
    assert_eq!(run(&compute(find, main), &[0; 8]), expected);
}

#[test]
fn phis_swap_at_once_and_keep_the_values_of_the_last_turn() {
    let main = "OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %uint %c1 %entry %b %loop
        %b = OpPhi %uint %c10 %entry %a %loop
        %k = OpPhi %uint %c0 %entry %next %loop
        %next = OpIAdd %uint %k %c1
        %again = OpULessThan %bool %k %i
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        %product = OpIMul %uint %a %next
        OpStore %own %product
        OpReturn";
    assert_eq!(run(&assembly("", "", main), &[0; 8]), lanes(|i| (i + 1) * if i % 2 == 0 { 1 } else { 10 }));
}

#[test]
fn arms_may_join_before_their_merge_block() {
    let main = "%low = OpULessThan %bool %i %c4
        OpSelectionMerge %merge None
        OpBranchConditional %low %then %join
        %then = OpLabel
        OpBranch %join
        %join = OpLabel
        %p = OpPhi %uint %c1 %then %c2 %entry
        %q = OpIAdd %uint %p %c10
        OpBranch %merge
        %merge = OpLabel
        OpStore %own %q
        OpReturn";
    assert_eq!(run(&assembly("", "", main), &[0; 8]), lanes(|i| if i < 4 { 11 } else { 12 }));
}

#[test]
fn unreachable_merge_blocks_and_continue_targets_are_skipped() {
    let main = "OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %merge %continue None
        OpBranch %body
        %body = OpLabel
        OpStore %own %i
        OpReturn
        %continue = OpLabel
        OpBranch %loop
        %merge = OpLabel
        OpUnreachable";
    assert_eq!(run(&assembly("", "", main), &[9; 8]), lanes(|i| i));
}

#[test]
fn specialisation_sizes_arrays_and_chooses_branches() {
    let declarations = "layout(constant_id = 3) const int N = 1; layout(constant_id = 4) const bool ON = false;
        const int M = (N * 7 - 1) / 2 % 6; uint a[M];";
    let mut shader = compute(declarations, "data[i] = ON ? a.length() : 99;");
    assert_eq!(run(&shader, &[0; 8]), [99; 8]);
    shader.specialization.constants = vec![(3, 3), (4, 1)];
    assert_eq!(run(&shader, &[0; 8]), [4; 8]);
}

#[test]
fn a_wide_selector_is_compared_whole() {
    let declarations = "%ulong = OpTypeInt 64 0\n%step = OpConstant %ulong 0x80000000";
    let main = "%wide = OpUConvert %ulong %i\n%selector = OpIMul %ulong %wide %step
        OpSelectionMerge %merge None
        OpSwitch %selector %merge 0 %zero 0x100000000 %high 0x280000000 %high
        %zero = OpLabel\nOpBranch %merge
        %high = OpLabel\nOpBranch %merge
        %merge = OpLabel
        %result = OpPhi %uint %c0 %entry %c1 %zero %c2 %high
        OpStore %own %result
        OpReturn";
    assert_eq!(run(&assembly("", declarations, main), &[9; 8]), [1, 0, 2, 0, 0, 2, 0, 0]);
}

#[test]
fn a_continue_construct_may_select_call_and_leave_the_loop() {
    let main = "uint k = 0, sum = 0;
        do { if (k == 2) continue; sum += 10; }
        while (k < i && (k % 2 == 0 ? advance(k, sum) : advance(k, sum) && k < 5));
        data[i] = sum;";
    let advance = "bool advance(inout uint k, inout uint sum) { k++; sum++; return true; }";
    assert_eq!(run(&compute(advance, main), &[0; 8]), [10, 21, 22, 33, 44, 55, 56, 56]);
}
