//! `SWRAST_CHECK_BOUNDS`, and the image row of the storage policy.

use std::process::Command;

use crate::harness::*;

/// Each marked line overruns one kind of storage, in invocation 5 alone.
const OVERRUNS: &str = "#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(buffer_reference) buffer Far { uint far[]; };
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) uniform Settings { uvec4 settings[4]; };
layout(binding = 2, r32ui) uniform uimage2D picture;
layout(push_constant) uniform Push { Far reference; uint step; uint pushed[2]; };
shared uint common_words[4];
uint private_words[4];
void main() {
    uint local_words[4], k = gl_LocalInvocationIndex == 5 ? step : 0, sum = 0;
    data[k] = 1;                                         // 13
    sum += settings[k / 3].x;                            // 14
    atomicAdd(common_words[k], 1);                       // 15
    private_words[k] = 1;                                // 16
    local_words[0] = 1; sum += local_words[k];           // 17
    sum += pushed[k];                                    // 18
    imageStore(picture, ivec2(1, k), uvec4(1));          // 19
    reference.far[k] = 1;                                // 20
    data[1] = 7 + (sum + private_words[0]) * (step / 100);
}";

/// Compiles with line information.
fn with_lines(folder: &str, source: &str) -> Result<Shader> {
    let folder = scratch_folder(folder)?;
    std::fs::write(folder.join("planted.comp"), source)?;
    let arguments = ["-g", "--target-env", "vulkan1.2", "planted.comp", "-o", "planted.spv"];
    assert!(Command::new("glslangValidator").current_dir(&folder).args(arguments).output()?.status.success());
    Ok(Shader::new(Stage::Compute, bytemuck::pod_collect_to_vec(&std::fs::read(folder.join("planted.spv"))?)))
}

/// Runs [`OVERRUNS`] twice with an index of `step`.
fn overrun(folder: &str, step: u32) -> Result<()> {
    let gpu = gpu()?;
    let (data, settings, far) = (gpu.buffer(&[0u32; 4])?, gpu.buffer(&[0u32; 8])?, gpu.buffer(&[0u32; 4])?);
    let picture = gpu.image(ImageInfo::new(Format::R32_UINT, 2, 3))?;
    let set = gpu.descriptors(&[data.storage(), settings.uniform(), picture.storage()])?;
    let pipeline = gpu.compute(&with_lines(folder, OVERRUNS)?, &[&set])?;
    let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline.handle()).object_name(c"my\npipeline");
    // SAFETY: the pipeline is alive, and validation enables the extension.
    unsafe { ash::ext::debug_utils::Device::new(gpu.instance(), gpu.device()).set_debug_utils_object_name(&name) }?;
    let constants = [far.address(), step.into(), 0];
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&constants).dispatch([1; 3]).barrier().dispatch([1; 3]))?;
    assert_eq!(data.read::<u32>(), [1, 7, 0, 0]);
    Ok(())
}

#[test]
fn an_overrun_of_each_storage_class_is_reported_once_at_its_line() -> Result<()> {
    let mut process = own_process(|| overrun("overruns", 9));
    let file = scratch_folder("reports")?.join("reports.txt");
    let printed = process.env("SWRAST_CHECK_BOUNDS", &file).run()?.stderr;
    let expected = [
        "store of StorageBuffer \"Data\" (set 0, binding 0): offset 36, size 4, in a range of 16 bytes;",
        "load of Uniform \"Settings\" (set 0, binding 1): offset 48, size 4, in a range of 32 bytes;",
        "atomic of Workgroup \"common_words\": index 9 of 4, offset 36, size 4;",
        "store of Private \"private_words\": index 9 of 4, offset 36, size 4;",
        "load of Function \"local_words\": index 9 of 4, offset 36, size 4;",
        "load of PushConstant \"Push\": index 9 of 2, offset 48, size 4;",
        "store of Image \"picture\" (set 0, binding 2): texel (1, 9) of (2, 3);",
        "store of PhysicalStorageBuffer: address 0x",
    ];
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    for ((report, expected), line) in printed.lines().zip(expected).zip(13..) {
        let place =
            format!("; compute shader of pipeline \"my\\npipeline\", invocation (5, 0, 0); planted.comp:{line}; Op");
        assert!(
            report.starts_with(&format!("swrast: out-of-bounds {expected}")) && report.contains(&place),
            "{report}"
        );
    }
    assert_eq!(std::fs::read_to_string(file)?, printed.replace("swrast: ", ""));
    Ok(())
}

#[test]
fn a_correct_shader_gives_no_report() -> Result<()> {
    assert_eq!(own_process(|| overrun("no-overruns", 0)).env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr, "");
    Ok(())
}

#[test]
fn overruns_of_vertex_buffers_inputs_and_outputs_are_reported() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = options().robust(true).open()?;
        let target = gpu.image(ImageInfo::new(Format::R8G8B8A8_UNORM, 1, 1))?;
        let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
        let vertex = "layout(location = 0) in vec2 corner; layout(location = 0) out float v[2];
            void main() { gl_Position = vec4(corner, 0, 1); v[0] = v[1] = v[gl_VertexIndex % 3] = 0; }";
        let fragment = "layout(location = 0) in float v[2]; layout(location = 0) out vec4 color;
            void main() { color = vec4(v[int(gl_FragCoord.x * 6)]); }";
        let shaders = [&glsl(Stage::Vertex, vertex)?, &glsl(Stage::Fragment, fragment)?];
        let pipeline = Graphics::new(&pass, &shaders).vertices(8, &[(Format::R32G32_SFLOAT, 0)]).build()?;
        let corners = gpu.buffer(&[-1.0f32, -1.0, 3.0, -1.0, -1.0, 3.0])?;
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).vertex_buffers(&[&corners]).draw(0..3).draw(1..4).end())
    });
    let printed = process.env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr;
    let expected = [
        "store of Output \"v\": index 2 of 2, offset 8, size 4; vertex shader of an unnamed pipeline, vertex 2, instance 0;",
        "fetch of Input location 0 (vertex binding 0): element 3, offset 0 within it, size 8, in a range of 24 bytes;",
        "load of Input \"v\": index 3 of 2, offset 12, size 4; fragment shader of an unnamed pipeline, pixel (0, 0);",
    ];
    assert!(printed.lines().count() == 3 && expected.iter().all(|report| printed.contains(report)), "{printed}");
    Ok(())
}

#[test]
fn image_loads_stores_and_atomics_out_of_bounds_are_discarded() -> Result<()> {
    let gpu = options().robust(true).open()?;
    let (picture, results) =
        (gpu.texture(ImageInfo::new(Format::R32_UINT, 2, 2), &[7u32; 4])?, gpu.buffer(&[9u32; 8])?);
    let source = "layout(local_size_x = 8) in; layout(binding = 0, r32ui) uniform uimage2D picture;
        layout(binding = 1) buffer B { uint results[]; };
        void main() {
            ivec2 at = ivec2(int(gl_LocalInvocationIndex) - 3, 0);
            imageStore(picture, at, uvec4(1));
            uint loaded = imageLoad(picture, at).x;
            results[gl_LocalInvocationIndex] = loaded + 10 * imageAtomicAdd(picture, at, 1);
        }";
    dispatch(&gpu, source, &[picture.storage(), results.storage()], [1; 3])?;
    assert_eq!((picture.read::<u32>()?, results.read::<u32>()), (vec![2, 2, 7, 7], vec![0, 0, 0, 11, 11, 0, 0, 0]));
    Ok(())
}

#[test]
fn helpers_do_not_write_images() -> Result<()> {
    let gpu = gpu()?;
    let (target, picture) = (
        gpu.image(ImageInfo::new(Format::R8_UNORM, 1, 1))?,
        gpu.texture(ImageInfo::new(Format::R32_UINT, 2, 2), &[0u32; 4])?,
    );
    let (pass, set) =
        (gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?, gpu.descriptors(&[picture.storage()])?);
    let source = "layout(binding = 0, r32ui) uniform uimage2D picture; layout(location = 0) out float color;
        void main() {
            imageStore(picture, ivec2(gl_FragCoord), uvec4(1));
            imageAtomicAdd(picture, ivec2(gl_FragCoord), 10);
            color = dFdx(gl_FragCoord.x);
        }";
    let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, source)?)?.sets(&[&set]).build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw(0..3).end())?;
    assert_eq!((picture.read::<u32>()?, target.read::<u8>()?), (vec![11, 0, 0, 0], vec![255]));
    Ok(())
}
