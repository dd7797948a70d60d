//! Atomics and racing stores take effect in one fixed order.

use std::hash::{DefaultHasher, Hasher};

use super::one_result;
use crate::harness::*;

const INVOCATIONS: u32 = 64 * 1024;

/// Each invocation works for a while, so that threads overlap, and then appends its identifier.
const APPEND: &str = "
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer List { uint count; uint items[]; };
    void main() {
        uint id = gl_GlobalInvocationID.x, hash = id | 1;
        for (int i = 0; i < 200; i++) hash *= hash + 2;
        if (hash != 0) items[atomicAdd(count, 1)] = id;
    }";

/// Whether the identifiers come out in order in each of some dispatches.
fn appends_in_order(gpu: &Gpu, dispatches: u32) -> Result<bool> {
    let list = gpu.zeroed_buffer(4 + 4 * INVOCATIONS as usize)?;
    let set = gpu.descriptors(&[list.storage()])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, APPEND)?, &[&set])?;
    for _ in 0..dispatches {
        list.write(0, &[0u32]);
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([INVOCATIONS / 64, 1, 1]))?;
        let words = list.read::<u32>();
        assert_eq!(words[0], INVOCATIONS);
        if !words[1..].iter().copied().eq(0..INVOCATIONS) {
            return Ok(false);
        }
    }
    Ok(true)
}

#[test]
fn an_append_buffer_has_one_order_in_ten_runs() -> Result<()> {
    let body = || appends_in_order(&direct_options().open()?, 3).map(|in_order| print!("{in_order}"));
    assert_eq!(one_result(&[1, 2, 2, 3, 4, 5, 7, 8, 16, 64], body)?, "true");
    Ok(())
}

#[test]
fn without_the_setting_the_order_is_free() -> Result<()> {
    let body = || appends_in_order(&direct_options().open()?, 1000).map(|in_order| print!("{in_order}"));
    assert_eq!(own_process(body).env("SWRAST_REPRODUCIBLE", "off").env("SWRAST_THREADS", "8").run()?.stdout, "false");
    Ok(())
}

fn print_digest(name: &str, words: &[u32]) {
    let mut hasher = DefaultHasher::new();
    words.iter().for_each(|&word| hasher.write_u32(word));
    println!("{name} {:016x}", hasher.finish());
}

#[test]
fn float_sums_racing_stores_image_atomics_and_unset_arrays_give_one_result() -> Result<()> {
    let lines = one_result(&[1, 3, 8], || {
        let options = options().extension(c"VK_EXT_shader_atomic_float");
        let gpu = options.features::<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>().open()?;
        for statement in [
            "atomicAdd(sum, 1.0 / float(id + 1))",
            "words[id % 1000] += id",
            "words[id] = imageAtomicExchange(cell, ivec2(0), id)",
            "uint unset[100]; unset[id % 97] = id; words[id] = unset[id % 89]",
        ] {
            let (data, cell) =
                (gpu.zeroed_buffer(4 + 4 * INVOCATIONS as usize)?, ImageInfo::new(Format::R32_UINT, 1, 1));
            let source = format!(
                "#extension GL_EXT_shader_atomic_float : require
                layout(local_size_x = 64) in;
                layout(binding = 0) buffer Data {{ float sum; uint words[]; }};
                layout(binding = 1, r32ui) uniform uimage2D cell;
                void main() {{
                    uint id = gl_GlobalInvocationID.x, hash = id | 1;
                    for (int i = 0; i < 200; i++) hash *= hash + 2;
                    if (hash != 0) {{ {statement}; }}
                }}"
            );
            let cell = gpu.texture(cell, &[0u32])?;
            dispatch(&gpu, &source, &[data.storage(), cell.storage()], [INVOCATIONS / 64, 1, 1])?;
            print_digest(statement, &data.read());
            if statement.starts_with("atomicAdd") {
                let in_order: f32 = (1..=INVOCATIONS).map(|divisor| 1.0 / divisor as f32).sum();
                assert_eq!(data.read::<f32>()[0], in_order);
            }
        }
        Ok(())
    })?;
    assert_eq!(lines.lines().count(), 4);
    Ok(())
}

#[test]
fn vertex_and_fragment_shaders_append_in_one_order() -> Result<()> {
    const SIDE: u32 = 256;
    const VERTICES: u32 = 60_000;
    one_result(&[1, 3, 8], || {
        let gpu = gpu()?;
        let target = gpu.image(ImageInfo::new(Format::D16_UNORM, SIDE, SIDE))?;
        let pass = gpu.pass(PassInfo::new().depth(&target, Load::depth_stencil(1.0, 0)))?;
        let shader = |stage, body: &str| {
            let list = "layout(binding = 0) buffer List { uint count; uint items[]; };";
            glsl(stage, &format!("{list} void main() {{ {body} }}"))
        };
        let vertex = shader(Stage::Vertex, "items[atomicAdd(count, 1)] = gl_VertexIndex; gl_Position = vec4(0);")?;
        let fragment =
            shader(Stage::Fragment, "items[atomicAdd(count, 1)] = uint(gl_FragCoord.y * 999 + gl_FragCoord.x);")?;
        let empty = glsl(Stage::Fragment, "void main() {}")?;
        for (graphics, vertices, appended) in [
            (Graphics::new(&pass, &[&vertex, &empty]), VERTICES, VERTICES),
            (Graphics::full_screen(&pass, &fragment)?, 3, SIDE * SIDE),
        ] {
            let list = gpu.zeroed_buffer(4 + 4 * appended as usize)?;
            let set = gpu.descriptors(&[list.storage()])?;
            let pipeline = graphics.sets(&[&set]).build()?;
            gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw(0..vertices).end())?;
            assert_eq!(list.read::<u32>()[0], appended);
            print_digest("list", &list.read());
        }
        Ok(())
    })
    .map(drop)
}

#[test]
fn workgroups_that_wait_for_later_ones_finish_in_one_order() -> Result<()> {
    let printed = one_result(&[1, 4], || {
        let gpu = gpu()?;
        let data = gpu.zeroed_buffer(4 * 8)?;
        // All six meet, and then take tickets. The last to arrive finds the others there, and so goes on first.
        let source = "
            layout(local_size_x = 16) in;
            layout(binding = 0) coherent buffer Data { uint arrived, taken, tickets[]; };
            void main() {
                if (gl_LocalInvocationIndex == 0) {
                    atomicAdd(arrived, 1);
                    while (atomicAdd(arrived, 0) < gl_NumWorkGroups.x) {}
                }
                barrier();
                if (gl_LocalInvocationIndex == 15) tickets[gl_WorkGroupID.x] = atomicAdd(taken, 1);
            }";
        dispatch(&gpu, source, &[data.storage()], [6, 1, 1])?;
        print!("{:?}", data.read::<u32>());
        Ok(())
    })?;
    assert_eq!(printed, "[6, 6, 1, 2, 3, 4, 5, 0]");
    Ok(())
}
