//! Damaged, unsupported and oversized modules give errors.

use swrast_spirv::{Error, ErrorKind, Limit};
use swrast_state::shader::{Shader, Stage};

use crate::harness::*;

fn refusal(shader: &Shader) -> Error {
    translate(shader).expect_err("the module is refused")
}

/// A module with many kinds of instruction.
fn varied_module() -> Vec<u32> {
    let declarations = "layout(constant_id = 0) const int N = 3; struct S { mat2x3 m; f16vec2 h; uint64_t w[N + 1]; };
        layout(binding = 1) buffer B { S s[]; }; layout(binding = 2) uniform sampler2DArray t; shared int counter[2];
        layout(binding = 3, r32ui) uniform uimage2D picture; const float table[2] = float[](1, 2);
        float f(inout vec3 v, int k) { switch (k) { case 1: v.x++; case 2: return v[k]; } return sin(length(v)); }";
    let main = "vec3 v = s[i].m * vec2(s[i].h);
        for (int k = 0; k < N && v.y > 0; k++) { v += textureLodOffset(t, v, table[k], ivec2(1)).xyz * f(v, k); barrier(); }
        s[i].w[1] += imageAtomicAdd(picture, ivec2(i), 1) + atomicMax(counter[i], int(subgroupAdd(v.z)));
        data[i] = packHalf2x16(inverse(mat2(s[0].m)) * v.xy) >> bitCount(i);";
    compute(declarations, main).code.words.to_vec()
}

#[test]
fn a_module_cut_at_any_word_is_refused() {
    let words = varied_module();
    assert!(translate(&shader(Stage::Compute, &words)).is_ok());
    for length in 0..words.len() {
        assert!(translate(&shader(Stage::Compute, &words[..length])).is_err(), "cut at {length}");
    }
}

#[test]
fn a_damaged_word_gives_an_error_or_valid_code() {
    let words = varied_module();
    let mut refused = 0;
    for (position, &word) in words.iter().enumerate() {
        let mut words = words.clone();
        words[position] = [word.wrapping_add(1), word.wrapping_sub(2), !0][position % 3];
        match translate(&shader(Stage::Compute, &words)) {
            Ok((function, _)) if position % 16 == 0 => {
                swrast_ir::verify(&swrast_ir::optimize(function, |_, _| {})).unwrap()
            }
            Ok(_) => {}
            Err(_) => refused += 1,
        }
    }
    assert!(refused > words.len() / 2);
}

#[test]
fn an_unsupported_instruction_is_named() {
    let message = refusal(&assembly("", "", "%x = OpIsFinite %bool %i\nOpReturn")).to_string();
    assert!(message.starts_with("SPIR-V OpIsFinite at word ") && message.ends_with("is not supported"), "{message}");
}

#[test]
fn a_missing_entry_point_is_named() {
    let shader = Shader { entry_point: "other".into(), ..assembly("", "", "OpReturn") };
    assert_eq!(refusal(&shader).kind(), &ErrorKind::NoEntryPoint("other".into()));
}

#[test]
fn a_use_that_its_definition_does_not_dominate_is_refused() {
    let main = "%low = OpULessThan %bool %i %c4\nOpSelectionMerge %merge None\nOpBranchConditional %low %then %merge
        %then = OpLabel\n%sum = OpIAdd %uint %i %i\nOpBranch %merge
        %merge = OpLabel\nOpStore %own %sum\nOpReturn";
    assert!(matches!(refusal(&assembly("", "", main)).kind(), ErrorKind::BadId { .. }));
}

#[test]
fn a_loop_without_a_header_is_refused() {
    let message = refusal(&assembly("", "", "OpBranch %a\n%a = OpLabel\nOpBranch %a")).to_string();
    assert!(message.contains("OpBranch") && message.ends_with("not structured"), "{message}");
}

#[test]
fn recursion_is_refused() {
    assert!(refusal(&assembly("", "", "%r = OpFunctionCall %void %main\nOpReturn")).to_string().ends_with("recursive"));
}

#[test]
fn exponential_inlining_is_refused() {
    let functions: String = (1..40).map(|k| format!("void f{k}() {{ f{0}(); f{0}(); }}\n", k - 1)).collect();
    let shader = compute(&format!("void f0() {{ data[0]++; }}\n{functions}"), "f39();");
    assert_eq!(refusal(&shader).kind(), &ErrorKind::OverLimit(Limit::InlinedSize));
}

#[test]
fn huge_variables_are_refused() {
    let over = |declaration| refusal(&compute(declaration, "a[i][i] = 1; data[i] = a[0][1];")).kind().clone();
    assert_eq!(over("uint a[100000][100000];"), ErrorKind::OverLimit(Limit::InvocationBytes));
    assert_eq!(over("shared uint a[100000][100000];"), ErrorKind::OverLimit(Limit::WorkgroupBytes));
}

#[test]
fn nesting_is_translated_without_recursion_up_to_its_limit() {
    let nested = |depth: u32| {
        let open = |k| format!("OpSelectionMerge %m{k} None\nOpBranchConditional %low %t{k} %m{k}\n%t{k} = OpLabel\n");
        let close = |k| format!("OpBranch %m{k}\n%m{k} = OpLabel\n");
        let body: String = (0..depth).map(open).chain((0..depth).rev().map(close)).collect();
        assembly("", "", &format!("%low = OpULessThan %bool %i %c4\n{body}OpReturn"))
    };
    let (deep, too_deep) = (nested(1023), nested(3000));
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let results = small_stack.spawn(move || (translate(&deep).is_ok(), refusal(&too_deep))).unwrap().join().unwrap();
    assert_eq!((results.0, results.1.kind()), (true, &ErrorKind::OverLimit(Limit::ControlNesting)));
}

#[test]
fn deeply_nested_types_are_refused() {
    let types: String = (1..300).map(|k| format!("%s{k} = OpTypeStruct %s{}\n", k - 1)).collect();
    let shader = assembly("", &format!("%s0 = OpTypeStruct %uint\n{types}"), "OpReturn");
    assert_eq!(refusal(&shader).kind(), &ErrorKind::OverLimit(Limit::TypeNesting));
}

#[test]
fn a_refusal_inside_a_loop_and_a_branch_names_its_instruction() {
    let main = "%low = OpULessThan %bool %i %c4\nOpBranch %loop
        %loop = OpLabel\nOpLoopMerge %end %continue None\nOpBranchConditional %low %body %end
        %body = OpLabel\nOpSelectionMerge %merge None\nOpSwitch %i %merge 1 %case
        %case = OpLabel\n%x = OpIsFinite %bool %i\nOpBranch %merge
        %merge = OpLabel\nOpBranch %continue\n%continue = OpLabel\nOpBranch %loop\n%end = OpLabel\nOpReturn";
    assert!(refusal(&assembly("", "", main)).to_string().starts_with("SPIR-V OpIsFinite"));
}

#[test]
fn copies_of_a_large_argument_are_counted_before_they_are_made() {
    const COUNT: usize = 255;
    let parameters: String = (0..COUNT).map(|k| format!("%p{k} = OpFunctionParameter %array\n")).collect();
    let declarations = format!(
        "%length = OpConstant %uint 65536\n%array = OpTypeArray %uint %length\n%null = OpConstantNull %array
        %signature = OpTypeFunction %void{}
        %f = OpFunction %void None %signature\n{parameters}%start = OpLabel\nOpReturn\nOpFunctionEnd",
        " %array".repeat(COUNT)
    );
    // The last argument is no value, so that reading all of them gives another error.
    let main =
        format!("%a = OpCopyObject %array %null\n%r = OpFunctionCall %void %f{} %f\nOpReturn", " %a".repeat(COUNT - 1));
    assert_eq!(refusal(&assembly("", &declarations, &main)).kind(), &ErrorKind::OverLimit(Limit::InlinedSize));
}

#[test]
fn a_group_cannot_decorate_without_end() {
    let members = |range: std::ops::Range<u32>| range.map(|member| format!(" %block {member}")).collect::<String>();
    let uses: String =
        (0..18).map(|k| format!("OpGroupMemberDecorate %g{}\n", members(k * 30_000..(k + 1) * 30_000))).collect();
    let shader = assembly(&format!("%g = OpDecorationGroup\n{uses}"), "", "OpReturn");
    assert_eq!(refusal(&shader).kind(), &ErrorKind::OverLimit(Limit::DecoratedTargets));
}

#[test]
fn variables_that_take_no_location_count_against_the_interface() {
    let each = |line: fn(u32) -> String| (0..600).map(line).collect::<String>();
    let shader = assembly(
        &each(|k| format!("OpDecorate %v{k} BuiltIn SubgroupSize\n")),
        &each(|k| format!("%v{k} = OpVariable %input_pointer Input\n")),
        &(each(|k| format!("%x{k} = OpLoad %uint %v{k}\n")) + "OpReturn"),
    );
    assert_eq!(refusal(&shader).kind(), &ErrorKind::OverLimit(Limit::InterfaceLocations));
}
