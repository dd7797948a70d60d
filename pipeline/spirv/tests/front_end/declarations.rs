//! Ways to declare things that are valid, but that glslang does not use.

use swrast_state::shader::{Shader, Stage};

use crate::harness::*;

#[test]
fn groups_decorate_ids_and_members() {
    let decorations = "OpDecorate %place DescriptorSet 0\nOpDecorate %place Binding 1\n%place = OpDecorationGroup
        OpDecorate %late Offset 8\n%late = OpDecorationGroup
        OpGroupDecorate %place %other\nOpGroupMemberDecorate %late %record 0\nOpDecorate %record Block";
    let declarations = "%record = OpTypeStruct %uint\n%record_pointer = OpTypePointer StorageBuffer %record
        %other = OpVariable %record_pointer StorageBuffer";
    let main = "%member = OpAccessChain %word_pointer %other %c0\nOpCopyMemory %own %member\nOpReturn";
    let run = Run::with(&[&[0; 8], &[5, 6, 7]]).execute(&assembly(decorations, declarations, main));
    assert_eq!(run.buffers[0], [7; 8]);
}

#[test]
fn a_pointer_may_be_announced_twice() {
    let decorations = "OpMemberDecorate %node 0 Offset 0\nOpMemberDecorate %node 1 Offset 8
        OpMemberDecorate %constants 0 Offset 248\nOpDecorate %constants Block";
    let declarations = "OpTypeForwardPointer %link PhysicalStorageBuffer
        %constants = OpTypeStruct %link
        OpTypeForwardPointer %link PhysicalStorageBuffer
        %node = OpTypeStruct %link %uint
        %link = OpTypePointer PhysicalStorageBuffer %node
        %value_pointer = OpTypePointer PhysicalStorageBuffer %uint
        %constants_pointer = OpTypePointer PushConstant %constants
        %pushed = OpVariable %constants_pointer PushConstant";
    let main = "%all = OpLoad %constants %pushed\n%head = OpCompositeExtract %link %all 0
        %value = OpAccessChain %value_pointer %head %c1\nOpStore %value %c10 Aligned 4\nOpReturn";
    assert_eq!(run(&assembly(decorations, declarations, main), &[0; 3]), [0, 0, 10]);
}

#[test]
fn any_composite_may_be_null_or_undefined() {
    let declarations = "%pair = OpTypeVector %float 2\n%matrix = OpTypeMatrix %pair 2\n%empty = OpTypeStruct
        %flags = OpTypeArray %bool %c2\n%mixed = OpTypeStruct %matrix %empty %flags %uint
        %no_matrix = OpUndef %matrix\n%nothing = OpConstantNull %empty\n%no_flags = OpConstantNull %flags
        %constant = OpConstantComposite %mixed %no_matrix %nothing %no_flags %c10";
    let main = "%undefined = OpUndef %mixed\n%filled = OpCompositeInsert %mixed %i %undefined 3
        %low = OpULessThan %bool %i %c4\n%chosen = OpSelect %mixed %low %filled %constant
        %flag = OpCompositeExtract %bool %constant 2 1\n%last = OpCompositeExtract %uint %chosen 3
        %result = OpSelect %uint %flag %c0 %last\nOpStore %own %result\nOpReturn";
    assert_eq!(run(&assembly("", declarations, main), &[9; 8]), [0, 1, 2, 3, 10, 10, 10, 10]);
}

#[test]
fn non_semantic_instructions_and_lines_change_nothing() {
    let imports = "%notes = OpExtInstImport \"NonSemantic.Notes\"\n%file = OpString \"a\"";
    let main = "%a = OpExtInst %void %notes 1 %own %global
        OpBranch %next
        OpLine %file 1 1
        %next = OpLabel
        OpLine %file 2 1
        %x = OpPhi %uint %i %entry
        OpNoLine
        %y = OpPhi %uint %c10 %entry
        %sum = OpIAdd %uint %x %y\nOpStore %own %sum\nOpReturn";
    let text = assembly_text(imports, "%global = OpExtInst %void %notes 2 %data", main);
    let shader = assemble(Stage::Compute, &format!("{text}\n%last = OpExtInst %void %notes 3 %main"));
    assert_eq!(run(&shader, &[0; 8]), lanes(|i| 10 + i));
}

#[test]
fn each_entry_point_has_its_own_modes() {
    let entry_point = "OpEntryPoint GLCompute %second \"second\"\nOpExecutionMode %second LocalSize 16 1 1";
    let function = "%second = OpFunction %void None %procedure\n%start = OpLabel\n%j = OpLoad %uint %index
        %word = OpAccessChain %word_pointer %data %c0 %j\nOpStore %word %c2\nOpReturn\nOpFunctionEnd";
    let first = assembly(entry_point, function, "OpStore %own %c1\nOpReturn");
    assert_eq!(run(&first, &[0; 16]), [[1; 8], [0; 8]].concat());
    assert_eq!(run(&Shader { entry_point: "second".into(), ..first }, &[0; 16]), [2; 16]);
}
