//! Any words either give an error or give IR that survives the optimiser and the verifier.

#![no_main]

use swrast_stages::{compute, fragment, pre_raster};
use swrast_state::checks::Checks;
use swrast_state::descriptor::DESCRIPTOR_SIZE;
use swrast_state::layout::{Binding, BindingStorage, PipelineLayout, SetLayout};
use swrast_state::shader::{Code, Shader, Specialization, Stage};

/// In the order of SPIR-V's execution models.
const STAGES: [Stage; 6] = [
    Stage::Vertex,
    Stage::TessellationControl,
    Stage::TessellationEvaluation,
    Stage::Geometry,
    Stage::Fragment,
    Stage::Compute,
];
const TASK_MODEL: u32 = 5364;
const MESH_MODEL: u32 = 5365;
const OP_ENTRY_POINT: u16 = 15;
const GENERATOR_WORD: usize = 2;

fn layout() -> PipelineLayout {
    let binding = |number| Binding {
        number,
        storage: BindingStorage::Descriptors,
        offset: (2 * number + 1) * DESCRIPTOR_SIZE,
        count: 2,
        variable_count: false,
        may_be_stale: false,
        is_raw: false,
    };
    PipelineLayout::of_sets(vec![SetLayout { bindings: (0..8).map(binding).collect() }; 2])
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let model = words.windows(2).skip(5).find(|pair| pair[0] as u16 == OP_ENTRY_POINT).map_or(0, |pair| pair[1]);
    let is_checked =
        |check: u32| words.get(GENERATOR_WORD).is_some_and(|generator| (generator >> (2 * check)) % 4 == 0);
    let shader = Shader {
        stage: match model {
            TASK_MODEL => Stage::Task,
            MESH_MODEL => Stage::Mesh,
            _ => STAGES[model as usize % STAGES.len()],
        },
        entry_point: "main".into(),
        specialization: Specialization::default(),
        layout: layout(),
        view_index_from_device_index: false,
        subgroup_size: Default::default(),
        checks: Checks { bounds: is_checked(0), races: is_checked(1), undefined: is_checked(2) },
        reproducible: is_checked(3),
        sparse_buffers: is_checked(4),
        code: Code { words: words.into(), digest: [0; 32] },
    };
    let function = match shader.stage {
        Stage::Compute => compute::build(&shader).map(|built| built.0),
        Stage::Fragment => fragment::build(&shader, &Default::default()).map(|built| built.0),
        _ => pre_raster::build(&shader, &Default::default()).map(|built| built.0),
    };
    if let Ok(function) = function {
        swrast_ir::verify(&swrast_ir::optimize(function, |_, _| {})).unwrap();
    }
});
