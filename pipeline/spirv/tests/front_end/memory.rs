//! Block layouts, descriptor arrays, variable pointers and atomics.

use crate::harness::*;

#[test]
fn matrices_follow_their_stride_and_majorness() {
    let block = "layout(binding = 1, std140) uniform U { layout(row_major) mat3x2 r; layout(column_major) mat2x3 c; };";
    let shader = compute(
        block,
        "mat3x2 whole = r; data[i] = uint(r[i % 3][i & 1] + 100 * c[i & 1][i % 3] + 10000 * whole[2].y);",
    );
    let floats: Vec<u32> = (0..16).map(|word| (word as f32).to_bits()).collect();
    let expected = lanes(|i| (i % 2 * 4 + i % 3) + 100 * (8 + i % 2 * 4 + i % 3) + 60000);
    assert_eq!(Run::with(&[&[0; 8], &floats]).execute(&shader).buffers[0], expected);
}

#[test]
fn narrow_stores_leave_their_neighbours_alone() {
    let block = "layout(binding = 1, scalar) buffer B { uint8_t first; i8vec2 pair; uint8_t last; float16_t h[2]; };";
    let shader = compute(block, "pair = i8vec2(-2, 3); h[1] = float16_t(1.5);");
    assert_eq!(Run::with(&[&[], &[0x1111_1111; 2]]).execute(&shader).buffers[1], [0x1103_fe11, 0x3e00_1111]);
}

#[test]
fn each_invocation_may_index_its_own_descriptor_and_a_wild_index_takes_the_last() {
    let shader = compute(
        "layout(binding = 4) buffer B { uint b[]; } pair[2];",
        "data[i] = pair[nonuniformEXT(i)].b[0] + pair[nonuniformEXT(i)].b.length();",
    );
    let run = Run::with(&[&[0; 8], &[], &[], &[], &[10], &[20, 0, 0]]).execute(&shader);
    assert_eq!(run.buffers[0], [11, 23, 23, 23, 23, 23, 23, 23]);
}

#[test]
fn variable_pointers_keep_the_bounds_of_their_own_buffer() {
    let decorations =
        "OpDecorate %other DescriptorSet 0\nOpDecorate %other Binding 1\nOpDecorate %word_pointer ArrayStride 4";
    let main = "%low = OpULessThan %bool %i %c4
        %start = OpAccessChain %word_pointer %other %c0 %c0
        %chosen = OpSelect %word_pointer %low %start %own
        %step = OpSelect %uint %low %i %c0
        %moved = OpPtrAccessChain %word_pointer %chosen %step
        OpStore %moved %c10
        OpReturn";
    let shader = assembly(decorations, "%other = OpVariable %block_pointer StorageBuffer", main);
    assert_eq!(
        Run::with(&[&[0; 8], &[0; 2]]).execute(&shader).buffers,
        [vec![0, 0, 0, 0, 10, 10, 10, 10], vec![10; 2]]
    );
}

#[test]
fn atomics_of_each_width_take_turns_in_lane_order() {
    let block = "layout(binding = 1) buffer B { uint64_t wide; float real; int low; };";
    let shader = compute(
        block,
        "atomicAdd(wide, 0x80000000ul); data[i] = uint(atomicAdd(real, 2.0)); atomicMin(low, 3 - int(i));",
    );
    let run = Run::with(&[&[0; 8], &[0; 4]]).execute(&shader);
    assert_eq!(run.buffers, [lanes(|i| 2 * i), vec![0, 4, 16f32.to_bits(), -4i32 as u32]]);
}

#[test]
fn assigning_a_large_array_costs_little_code() {
    let declarations = "struct S { uint first; uvec2 rest[400]; }; S a; uint last(S s, uint i) { s.first++; return s.first + s.rest[i + 392].y; }";
    let shader = compute(declarations, "a.first = 100; a.rest[i + 392].y = i; data[i] = last(a, i) + a.first;");
    assert!(translate(&shader).unwrap().0.to_string().lines().count() < 150);
    assert_eq!(run(&shader, &[0; 8]), lanes(|i| 201 + i));
}

#[test]
fn a_large_null_initialiser_costs_little_code() {
    let declarations =
        "%length = OpConstant %uint 4096\n%array = OpTypeArray %uint %length\n%null = OpConstantNull %array
        %array_pointer = OpTypePointer Private %array\n%element_pointer = OpTypePointer Private %uint
        %large = OpVariable %array_pointer Private %null";
    let main = "%element = OpAccessChain %element_pointer %large %i\n%value = OpLoad %uint %element\nOpStore %own %value\nOpReturn";
    let shader = assembly("", declarations, main);
    assert!(translate(&shader).unwrap().0.to_string().lines().count() < 100);
    assert_eq!(run(&shader, &[9; 8]), [0; 8]);
}

#[test]
fn a_large_array_that_is_assigned_can_also_go_round_a_loop() {
    let declarations =
        "%length = OpConstant %uint 300\n%array = OpTypeArray %uint %length\n%null = OpConstantNull %array
        %array_pointer = OpTypePointer Private %array\n%element_pointer = OpTypePointer Private %uint
        %source = OpVariable %array_pointer Private %null\n%target = OpVariable %array_pointer Private";
    let main = "%element = OpAccessChain %element_pointer %source %c1
        OpStore %element %c10
        OpBranch %loop
        %loop = OpLabel
        %previous = OpPhi %array %null %entry %loaded %loop
        %k = OpPhi %uint %c0 %entry %next %loop
        %loaded = OpLoad %array %source
        OpStore %target %loaded
        %next = OpIAdd %uint %k %c1
        %again = OpULessThan %bool %k %i
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        %result = OpCompositeExtract %uint %previous 1
        OpStore %own %result
        OpReturn";
    assert_eq!(run(&assembly("", declarations, main), &[9; 8]), lanes(|i| if i == 0 { 0 } else { 10 }));
}

#[test]
fn a_variable_pointer_may_be_initialised_with_a_variable_that_nothing_else_uses() {
    let declarations = "%shared_pointer = OpTypePointer Workgroup %uint
        %first = OpVariable %shared_pointer Workgroup\n%second = OpVariable %shared_pointer Workgroup
        %private_holder = OpTypePointer Private %shared_pointer
        %function_holder = OpTypePointer Function %shared_pointer
        %outer = OpVariable %private_holder Private %first
        %getter = OpTypeFunction %shared_pointer
        %get = OpFunction %shared_pointer None %getter
        %start = OpLabel
        %inner = OpVariable %function_holder Function %second
        %held = OpLoad %shared_pointer %inner
        OpReturnValue %held
        OpFunctionEnd";
    let main = "%p = OpLoad %shared_pointer %outer\n%q = OpFunctionCall %shared_pointer %get
        OpStore %p %c10\nOpStore %q %c4
        %x = OpLoad %uint %p\n%y = OpLoad %uint %q
        %sum = OpIAdd %uint %x %y\nOpStore %own %sum\nOpReturn";
    assert_eq!(run(&assembly("", declarations, main), &[0; 8]), [14; 8]);
}

#[test]
fn a_pointer_walks_backwards_through_a_phi_and_knows_how_far_it_went() {
    let declarations = "%char = OpTypeInt 8 0\n%back = OpConstant %char 255\n%null = OpConstantNull %word_pointer";
    let main = "%first = OpAccessChain %word_pointer %data %c0 %c0
        OpBranch %loop
        %loop = OpLabel
        %p = OpPhi %word_pointer %own %entry %previous %loop
        %previous = OpPtrAccessChain %word_pointer %p %back
        %again = OpPtrNotEqual %bool %p %first
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        %distance = OpPtrDiff %uint %own %p
        %is_null = OpPtrEqual %bool %p %null
        %result = OpSelect %uint %is_null %c10 %distance
        OpStore %own %result
        OpReturn";
    assert_eq!(run(&assembly("OpDecorate %word_pointer ArrayStride 4", declarations, main), &[9; 8]), lanes(|i| i));
}

#[test]
fn indices_may_have_any_width_and_signedness() {
    for ty in ["8 1", "16 0", "64 1"] {
        let main = "%position = OpSConvert %integer %i\n%p = OpAccessChain %word_pointer %data %zero %position
            OpStore %p %i\nOpReturn";
        let declarations = format!("%integer = OpTypeInt {ty}\n%zero = OpConstantNull %integer");
        assert_eq!(run(&assembly("", &declarations, main), &[9; 8]), lanes(|i| i), "{ty}");
    }
}

#[test]
fn a_struct_is_copied_between_layouts_with_its_row_major_matrices() {
    let blocks = "struct S { uint tag; mat2 m[2]; }; layout(binding = 1, std140, row_major) uniform U { S from; };
        layout(binding = 2, scalar) buffer B { S to; };";
    let floats: Vec<u32> = (0..20).map(|word| (word as f32).to_bits()).collect();
    let run = Run::with(&[&[], &floats, &[1; 9]]).execute(&compute(blocks, "S s = from; to = s;"));
    assert_eq!(run.buffers[2], [0, 4, 8, 5, 9, 12, 16, 13, 17].map(|word| floats[word]));
}

#[test]
fn assigning_a_large_array_between_layouts_costs_little_code() {
    let blocks = "struct S { uint first; uint rest[300]; }; layout(binding = 1, std140) uniform U { S from; };
        layout(binding = 2) buffer B { S to; };";
    let shader = compute(blocks, "to = from;");
    assert!(translate(&shader).unwrap().0.to_string().lines().count() < 100);
    let words: Vec<u32> = (0..301 * 4).collect();
    let copied = Run::with(&[&[], &words, &[1; 301]]).execute(&shader).buffers.swap_remove(2);
    assert!(copied.into_iter().eq(words.into_iter().step_by(4)));
}
