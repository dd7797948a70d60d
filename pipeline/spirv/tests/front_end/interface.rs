//! What reflection says about an entry point.

use swrast_spirv::{BuiltIn, Capture, EntryPoint, Interpolation, Reflection, Slot};
use swrast_state::shader::Stage;

use crate::harness::*;

fn reflect(stage: Stage, text: &str) -> Reflection {
    EntryPoint::load(&glsl(stage, text)).unwrap().reflection().clone()
}

#[test]
fn locations_count_through_structs_matrices_and_doubles() {
    let text = "struct S { dvec3 d; mat2 m; }; layout(location = 2) out S s; layout(location = 0, component = 3) out float f[2];
        void main() { s.m[0].x = 1; f[0] = 1; }";
    let words = reflect(Stage::Vertex, text).outputs.into_iter().map(|word| match word.slot {
        Slot::Location { location, component } => location * 4 + component,
        other => panic!("{other:?} is not in use"),
    });
    assert_eq!(words.collect::<Vec<_>>(), [8, 9, 10, 11, 12, 13, 16, 17, 20, 21, 3, 7]);
}

#[test]
fn only_the_built_ins_in_use_are_outputs() {
    let reflection = reflect(Stage::Vertex, "void main() { gl_Position = vec4(0); gl_CullDistance[2] = 0; }");
    let counts = [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
    assert_eq!(counts.map(|built_in| reflection.output_words(built_in)), [4, 0, 0, 3]);
}

#[test]
fn each_block_of_a_captured_array_has_its_own_buffer() {
    let text = "layout(location = 0, xfb_buffer = 1, xfb_stride = 32) out B { float skipped; layout(xfb_offset = 8) vec2 v; } b[2];
        void main() {}";
    let captures: Vec<_> = reflect(Stage::Vertex, text).outputs.iter().filter_map(|word| word.capture).collect();
    assert_eq!(
        captures,
        [(1, 8), (1, 12), (2, 8), (2, 12)].map(|(buffer, offset)| Capture { buffer, stride: 32, offset })
    );
}

#[test]
fn patch_variables_have_no_vertex_index() {
    let text = "layout(triangles) in; layout(location = 0) in float a[]; layout(location = 1) patch in float b[2];
        void main() { gl_Position.x = a[1] + b[1]; }";
    let inputs = reflect(Stage::TessellationEvaluation, text).inputs;
    assert_eq!(
        inputs.iter().map(|word| (word.per_vertex, word.patch)).collect::<Vec<_>>(),
        [(true, false), (false, true), (false, true)]
    );
}

#[test]
fn members_inherit_interpolation_and_a_sample_input_turns_sample_shading_on() {
    let text = "layout(location = 0) in B { float a; flat float b; sample noperspective float c; }; layout(location = 0) out float o;
        void main() { o = a; }";
    let reflection = reflect(Stage::Fragment, text);
    let modes: Vec<_> = reflection.inputs.iter().map(|word| word.interpolation).collect();
    assert_eq!(modes, [Interpolation::Perspective, Interpolation::Flat, Interpolation::NoPerspective]);
    assert!(reflection.uses.sample_shading && !reflection.uses.side_effects && !reflection.uses.discard);
}

#[test]
fn what_a_called_function_does_counts() {
    let text = "layout(binding = 0) buffer B { uint b; }; void f() { atomicAdd(b, 1); discard; } void main() { f(); }";
    let uses = reflect(Stage::Fragment, text).uses;
    assert!(uses.side_effects && uses.discard && !uses.derivatives);
}
