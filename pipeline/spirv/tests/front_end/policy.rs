//! The cells of the storage policy, by what shaders observe. Image accesses are tested through the driver.

use swrast_spirv::policy::{OutOfBounds, Storage};
use swrast_state::shader::Stage;

use crate::harness::*;

const WILD: [u32; 8] = [4, 5, 64, 1000, 0x0fff_ffff, 0x1234_5678, 0xffff_0000, 0xffff_fff0];

fn fragment(declarations: &str, main: &str) -> swrast_state::shader::Shader {
    let head = "layout(binding = 0) buffer Data { uint data[]; }; layout(location = 0) out uint result;";
    glsl(Stage::Fragment, &format!("{head}{declarations} void main() {{ uint i = uint(gl_FragCoord.x); {main} }}"))
}

/// What eight words become when only the invocations that are not helpers write `value`.
fn without_helpers(value: u32) -> Vec<u32> {
    lanes(|i| if i % 2 == 0 { value } else { 0 })
}

#[test]
fn function_and_private_variables_belong_to_one_invocation() {
    let shader =
        compute("uint p[4];", "uint f[4]; f[i & 3] = i; p[3 - (i & 3)] = 10 * i; data[i] = f[i & 3] + p[3 - (i & 3)];");
    assert_eq!(run(&shader, &[0; 8]), lanes(|i| 11 * i));
}

#[test]
fn helpers_write_function_private_and_output_variables() {
    let shader = fragment("uint p[2];", "uint f[2]; f[i & 1] = i; p[i & 1] = 100; result = f[i & 1] + p[i & 1];");
    assert_eq!(Run::with(&[&[]]).execute(&shader).output(0), lanes(|i| 100 + i));
}

#[test]
fn wild_indices_into_function_and_private_arrays_leave_their_neighbours_alone() {
    let main = "uint f[4], after[4]; for (int k = 0; k < 4; k++) { after[k] = 1; before[k] = 2; f[k] = 9; p[k] = 9; }
        f[data[i]] = 9; p[data[i]] = 9;
        data[i] = after[i & 3] + 10 * before[i & 3] + 100 * f[data[i]] + 1000 * p[data[i]];";
    assert_eq!(run(&compute("uint before[4], p[4];", main), &WILD), [9921; 8]);
}

#[test]
fn a_constant_array_reads_zero_out_of_bounds() {
    let shader = compute(
        "const uint table[3] = uint[](7, 8, 9), other[3] = uint[](1, 2, 3);",
        "data[i] = table[i] + other[i % 3];",
    );
    assert_eq!(run(&shader, &[0; 8]), [8, 10, 12, 1, 2, 3, 1, 2]);
}

#[test]
fn inputs_follow_locations_and_wild_indices_stay_in_the_variable() {
    let shader = fragment("layout(location = 1) flat in uvec2 v[3];", "result = v[data[i]].y;");
    let results = Run::with(&[&[0, 1, 2, 3, 4, 1000, 1 << 30, !0]]).execute(&shader).output(0);
    assert_eq!(results[..3], [5, 9, 13]);
    assert!(results.iter().all(|result| [5, 9, 13].contains(result)), "{results:?}");
}

#[test]
fn a_wild_index_into_an_output_leaves_the_others_alone() {
    let shader = fragment(
        "layout(location = 1) out uint v[2]; layout(location = 3) out uint w;",
        "result = 1; w = 2; v[data[i]] = 9;",
    );
    let run = Run::with(&[&WILD]).execute(&shader);
    assert_eq!((run.output(0), run.output(12)), (vec![1; 8], vec![2; 8]));
}

#[test]
fn a_patch_shares_its_outputs_and_wild_indices_leave_the_others_alone() {
    let text = "layout(vertices = 8) out; layout(binding = 0) buffer Data { uint data[]; };
        layout(location = 0) out uint v[][2]; layout(location = 2) out uint w[];
        void main() {
            w[gl_InvocationID] = gl_InvocationID; v[gl_InvocationID][data[gl_InvocationID]] = 99;
            barrier();
            data[gl_InvocationID] = w[7 - gl_InvocationID];
        }";
    assert_eq!(run(&glsl(Stage::TessellationControl, text), &WILD), lanes(|i| 7 - i));
}

#[test]
fn workgroup_variables_are_shared_between_subgroups() {
    let text = "layout(local_size_x = 16) in; layout(binding = 0) buffer Data { uint data[]; };
        struct S { uint8_t small; double large; bool flag; }; shared S s[16];
        void main() {
            uint i = gl_LocalInvocationIndex; s[i] = S(uint8_t(i), double(i * 100), i == 3);
            barrier();
            S t = s[15 - i]; data[i] = uint(t.small) + uint(t.large) + (t.flag ? 10000 : 0);
        }";
    let expected: Vec<u32> = (0..16).rev().map(|i| 101 * i + if i == 3 { 10000 } else { 0 }).collect();
    assert_eq!(run(&glsl(Stage::Compute, text), &[0; 16]), expected);
}

#[test]
fn workgroup_blocks_have_an_explicit_layout_and_alias() {
    let blocks = "shared Words { uint words[8]; }; shared Pair { layout(offset = 8) uint third; layout(offset = 20) uint sixth; };";
    assert_eq!(run(&compute(blocks, "words[i] = i + 1; barrier(); data[i] = third * 10 + sixth;"), &[0; 8]), [36; 8]);
}

#[test]
fn workgroup_accesses_out_of_bounds_are_discarded() {
    let main = "a[i & 3] = 1; b[i] = 2; barrier(); a[data[i]] = 9; atomicAdd(a[data[i]], 9); barrier();
        data[i] = a[i & 3] + 10 * b[i] + 100 * a[data[i]];";
    assert_eq!(run(&compute("shared uint a[4], b[8];", main), &WILD), [21; 8]);
    assert_eq!(run(&compute("shared A { uint a[4]; };", "a[data[i]] = 9; data[i] = a[data[i]];"), &WILD), [0; 8]);
}

#[test]
fn push_constants_have_an_explicit_layout_and_read_zero_out_of_bounds() {
    let shader = compute("layout(push_constant) uniform P { layout(offset = 8) uint p[2]; };", "data[i] = p[data[i]];");
    let run = Run { push_constants: vec![1, 2, 3, 4], ..Run::with(&[&[0, 1, 62, 63, 64, 1000, 1 << 20, 1 << 29]]) };
    assert_eq!(run.execute(&shader).buffers[0], [3, 4, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn uniform_buffers_have_an_explicit_layout_and_read_zero_out_of_bounds() {
    let shader = compute("layout(binding = 1, std140) uniform U { uint u[8]; };", "data[i] = u[i];");
    let run = Run::with(&[&[9; 8], &[1, 2, 3, 4, 5, 6, 7, 8, 9]]).execute(&shader);
    assert_eq!(run.buffers[0], [1, 5, 9, 0, 0, 0, 0, 0]);
}

#[test]
fn read_only_buffers_read_zero_out_of_bounds() {
    let shader = compute("layout(binding = 1) readonly buffer R { uint first; uvec2 r[]; };", "data[i] = r[i].y;");
    assert_eq!(Run::with(&[&[9; 8], &[1, 2, 3, 4, 5, 6, 7]]).execute(&shader).buffers[0], [4, 6, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn storage_buffer_loads_stores_and_atomics_out_of_bounds_are_discarded() {
    let main = "s[i] = 5; data[i] = s[i] + 10 * atomicAdd(s[i], 1) + 100 * atomicCompSwap(s[i], 6, 7);";
    let run = Run::with(&[&[9; 8], &[0; 3]]).execute(&compute("layout(binding = 1) buffer S { uint s[]; };", main));
    assert_eq!(run.buffers, [vec![655, 655, 655, 0, 0, 0, 0, 0], vec![7; 3]]);
}

#[test]
fn helpers_do_not_store_to_storage_buffers() {
    assert_eq!(run(&fragment("", "data[i] = 3;"), &[0; 8]), without_helpers(3));
}

#[test]
fn helpers_do_no_atomics() {
    assert_eq!(run(&fragment("", "atomicAdd(data[i], 3);"), &[0; 8]), without_helpers(3));
}

#[test]
fn demoted_invocations_stop_writing_and_go_on_running() {
    let run = Run::with(&[&[0; 8]]).execute(&fragment("", "data[i] = 1; if (i < 4) demote; data[i] = 2; result = 5;"));
    assert_eq!((&run.buffers[0][..], run.output(0)), (&[1, 0, 1, 0, 2, 0, 2, 0][..], vec![5; 8]));
}

#[test]
fn helpers_do_not_copy_memory() {
    let declarations =
        "%private_pointer = OpTypePointer Private %uint\n%source = OpVariable %private_pointer Private %c4";
    let text = assembly_text("", declarations, "OpCopyMemory %own %source\nOpReturn")
        .replace("GLCompute", "Fragment")
        .replace("LocalSize 8 1 1", "OriginUpperLeft")
        .replace("LocalInvocationIndex", "PrimitiveId");
    assert_eq!(run(&assemble(Stage::Fragment, &text), &[0; 8]), without_helpers(4));
}

const REFERENCE: &str = "layout(buffer_reference) buffer R { layout(offset = 8) uint r[]; };
    layout(push_constant) uniform P { layout(offset = 248) R reference; };";

#[test]
fn device_addresses_have_an_explicit_layout_and_helpers_do_not_write_them() {
    assert_eq!(run(&fragment(REFERENCE, "reference.r[i] = 3;"), &[0; 10])[2..], without_helpers(3));
}

#[test]
fn device_addresses_are_unchecked_but_inactive_lanes_touch_nothing() {
    assert_eq!(Storage::PhysicalStorageBuffer.policy(Stage::Compute).out_of_bounds, OutOfBounds::Unchecked);
    assert_eq!(run(&compute(REFERENCE, "if (i < 2) reference.r[i] += 3;"), &[1; 4]), [1, 1, 4, 4]);
}

#[test]
fn writing_to_read_only_storage_is_refused() {
    for class in ["Input", "PushConstant", "Uniform"] {
        let declarations = format!("%p = OpTypePointer {class} %uint\n%v = OpVariable %p {class}");
        let error =
            translate(&assembly("OpDecorate %v Location 0", &declarations, "OpStore %v %i\nOpReturn")).err().unwrap();
        assert!(error.to_string().contains("OpStore") && error.to_string().ends_with("read-only"), "{class}: {error}");
    }
}

#[test]
fn a_buffer_that_is_written_although_it_is_declared_read_only_is_an_ordinary_one() {
    let main = "%before = OpLoad %uint %own
        OpStore %own %i
        %after = OpLoad %uint %own
        %sum = OpIAdd %uint %before %after
        OpStore %own %sum
        OpReturn";
    assert_eq!(run(&assembly("OpDecorate %data NonWritable", "", main), &[100; 8]), lanes(|i| 100 + i));
}

#[test]
fn an_aliased_read_only_buffer_sees_writes_through_its_alias() {
    let decorations = "OpDecorate %alias DescriptorSet 0\nOpDecorate %alias Binding 0
        OpDecorate %alias NonWritable\nOpDecorate %alias Aliased\nOpDecorate %data Aliased";
    let main = "%same = OpAccessChain %word_pointer %alias %c0 %i
        %before = OpLoad %uint %same
        OpStore %own %i
        %after = OpLoad %uint %same
        %sum = OpIAdd %uint %before %after
        OpStore %own %sum
        OpReturn";
    let shader = assembly(decorations, "%alias = OpVariable %block_pointer StorageBuffer", main);
    assert_eq!(run(&shader, &[100; 8]), lanes(|i| 100 + i));
}

#[test]
fn only_a_member_that_nothing_looks_at_is_summed_by_each_thread() {
    let summed = |qualifier: &str, main: &str| {
        let shader = compute(&format!("layout(binding = 1) {qualifier} buffer B {{ uint step; uint bins[]; }};"), main);
        swrast_spirv::EntryPoint::load(&shader).unwrap().reflection().summed_buffers.len()
    };
    assert_eq!(summed("", "atomicAdd(bins[data[i] % bins.length()], step);"), 1);
    assert_eq!(summed("coherent", "atomicAdd(bins[i], 1);"), 0);
    assert_eq!(summed("", "data[i] = atomicAdd(bins[i], 1);"), 0);
    assert_eq!(summed("", "atomicAdd(bins[i], 1); atomicMax(bins[0], i);"), 0);
    assert_eq!(summed("", "atomicAdd(bins[i], 1); bins[9] = 0;"), 0);
}

#[test]
fn atomics_and_coherent_memory_count_as_communication() {
    let communicates = |qualifier: &str, main: &str| {
        let shader = compute(&format!("layout(binding = 1) {qualifier} buffer B {{ uint flags[]; }};"), main);
        swrast_spirv::EntryPoint::load(&shader).unwrap().reflection().uses.communication
    };
    assert!(!communicates("", "data[i] = flags[i];"));
    assert!(communicates("coherent", "while (flags[i] == 0) {}"));
    assert!(communicates("volatile", "while (flags[i] == 0) {}"));
    assert!(communicates("", "while (atomicOr(flags[i], 0) == 0) {}"));
}
