//! Broken modules and shaders that misbehave: none may harm the process that hosts the driver.

use crate::harness::*;

/// Values that no index or divisor should be.
const WILD: [i32; 8] = [-1, 0, i32::MIN, i32::MAX, 4, 1 << 20, -(1 << 28), 1 << 30];
/// What fills the memory that nothing may touch.
const GUARD: u32 = 0x5afe_5afe;

const SMALL_KERNEL: &str = "layout(binding = 0) buffer B { uint b[]; }; void main() { if (b[0] > 1) b[1] = b[2] * 3; }";

/// The error with which the driver refuses a compute shader.
fn refusal(gpu: &Gpu, words: &[u32]) -> Result<vk::Result> {
    let set = gpu.descriptors(&[gpu.zeroed_buffer(16)?.storage()])?;
    let error = gpu.compute(&Shader::new(Stage::Compute, words.to_vec()), &[&set]).err();
    error.expect("the module was accepted").downcast()
}

#[test]
fn a_module_cut_at_any_word_gives_an_error_and_one_line() -> Result<()> {
    let words = glsl(Stage::Compute, SMALL_KERNEL)?.words;
    let mut process = own_process(|| {
        let gpu = options().validation(false).open()?;
        for length in 1..words.len() {
            assert!(refusal(&gpu, &words[..length])?.as_raw() < 0);
        }
        dispatch(&gpu, SMALL_KERNEL, &[gpu.zeroed_buffer(16)?.storage()], [1; 3])
    });
    let stderr = process.run()?.stderr;
    assert!(stderr.lines().all(|line| line.starts_with("swrast: ") && !line.contains("panic")), "{stderr}");
    assert_eq!(stderr.lines().count(), words.len() - 1, "{stderr}");
    Ok(())
}

#[test]
fn an_unsupported_instruction_is_named() -> Result<()> {
    let text = r#"
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %queue = OpTypeQueue
        %main = OpFunction %void None %function
        %entry = OpLabel
        %default = OpGetDefaultQueue %queue
        OpReturn
        OpFunctionEnd"#;
    let mut process =
        own_process(|| refusal(&options().validation(false).open()?, &assemble(Stage::Compute, text)?.words).map(drop));
    let stderr = process.run()?.stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains("Queue"), "{stderr}");
    Ok(())
}

#[test]
fn a_module_over_the_size_limit_is_refused_with_the_limit() -> Result<()> {
    let mut process = own_process(|| {
        let mut words = glsl(Stage::Compute, SMALL_KERNEL)?.words;
        words.resize((1 << 24) + 1, 0);
        refusal(&options().validation(false).open()?, &words).map(drop)
    });
    let stderr = process.run()?.stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains("16777216"), "{stderr}");
    Ok(())
}

#[test]
fn division_by_zero_and_overflow_leave_other_invocations_right() -> Result<()> {
    let source = "
        #extension GL_ARB_gpu_shader_int64 : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { int divisors[8]; ivec4 results[8]; int uniforms; };
        void main() {
            int divisor = divisors[gl_LocalInvocationIndex], least = divisors[2];
            results[gl_LocalInvocationIndex] = ivec4(least / divisor, uint(least) / uint(divisor), 13 % divisor,
                                                     (int64_t(least) << 32) / divisor >> 32);
            uniforms = least / divisors[0] + least % divisors[0] + least / divisors[1] + least % divisors[1];
        }";
    own_process(|| {
        let gpu = gpu()?;
        let buffer = gpu.zeroed_buffer(4 * 41)?;
        buffer.write(0, &WILD);
        dispatch(&gpu, source, &[buffer.storage()], [1; 3])?;
        assert_eq!(
            buffer.read_range::<[i32; 4]>(6..8),
            [[-1 << 29, 1 << 29, 1, -1 << 29], [-1 << 11, 1 << 11, 13, -1 << 11]]
        );
        Ok(())
    })
    .run()
    .map(drop)
}

#[test]
fn wild_indices_stay_inside_a_shaders_own_arrays() -> Result<()> {
    let source = "
        layout(local_size_x = 8) in;
        layout(push_constant) uniform P { uint pushed[4]; };
        layout(binding = 0) buffer B { int wild[8]; uint sums[8]; uint anything[8]; };
        shared uint team[4];
        uint global[4];
        void main() {
            uint i = gl_LocalInvocationIndex, local[4], bystander[4];
            uvec4 vector = uvec4(0);
            for (int k = 0; k < wild[4]; k++) bystander[k] = i + k;
            for (int k = 0; k < 8; k++) {
                int varying_index = wild[(i + k) % 8], uniform_index = wild[k];
                local[varying_index] = global[varying_index] = team[varying_index] = vector[varying_index] = 77;
                local[uniform_index] = global[uniform_index] = team[uniform_index] = atomicAdd(team[varying_index], 1);
                anything[i] += local[varying_index] + global[uniform_index] + vector.x;
                anything[i] += pushed[varying_index] + pushed[uniform_index];
            }
            for (int k = 0; k < wild[4]; k++) sums[i] += bystander[k];
        }";
    own_process(|| {
        let gpu = gpu()?;
        let buffer = gpu.buffer(&[WILD, [0; 8], [0; 8]])?;
        let set = gpu.descriptors(&[buffer.storage()])?;
        let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&[0u32; 4]).dispatch([1; 3]))?;
        assert_each(&buffer.read_range::<u32>(8..16), |index| 4 * index + 6);
        Ok(())
    })
    .run()
    .map(drop)
}

#[test]
fn robust_accesses_never_leave_their_buffer_or_image() -> Result<()> {
    let source = "
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { int wild[8]; uint loaded[8]; };
        layout(binding = 1) buffer Target { uint words[]; };
        layout(binding = 2, r32ui) uniform uimage2D image;
        void main() {
            uint i = gl_LocalInvocationIndex;
            int index = wild[i] == 0 ? 64 : wild[i];
            loaded[i] = words[index] | imageLoad(image, ivec2(index, 0)).x | imageLoad(image, ivec2(0, index)).x;
            words[index] = words[wild[5]] = words[i + 2] = 0;
            atomicAdd(words[index], 0);
            atomicAnd(words[wild[0]], 0);
            imageStore(image, ivec2(0, index), uvec4(1));
            imageAtomicAdd(image, ivec2(index, 0), 1);
        }";
    own_process(|| {
        let gpu = options().robust(true).open()?;
        let (buffer, guarded) = (gpu.buffer(&[WILD, [-1; 8]])?, gpu.buffer(&[GUARD; 192])?);
        guarded.write(256, &[0u32; 4]);
        let layers = gpu.texture(ImageInfo::new(Format::R32_UINT, 4, 4).layers(3), &[GUARD; 48])?;
        let middle =
            Descriptor::image(vk::DescriptorType::STORAGE_IMAGE, &layers.view(vk::ImageViewType::TYPE_2D, 0..1, 1..2)?);
        let target = Descriptor::buffer(vk::DescriptorType::STORAGE_BUFFER, &guarded, 256, 16);
        dispatch(&gpu, source, &[buffer.storage(), target, middle], [1; 3])?;
        assert_eq!(buffer.read_range::<u32>(8..16), [0; 8]);
        assert_each(&guarded.read::<u32>(), |index| if (64..68).contains(&index) { 0 } else { GUARD });
        assert_each(&layers.read::<u32>()?, |_| GUARD);
        Ok(())
    })
    .run()
    .map(drop)
}

#[test]
fn wild_vertex_indices_and_positions_do_not_disturb_later_triangles() -> Result<()> {
    own_process(|| {
        let canvas = Canvas::with(&options().robust(true).open()?, |pass| pass)?;
        let pipeline = canvas.plain()?.build()?;
        let mut vertices = rectangle(0..16, 0..16, 0.0, [1.0; 4]).to_vec();
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0, f32::MIN_POSITIVE, -1.0];
        vertices.extend((0..7 * 7 * 7 * 7).map(|index| [[1, 7, 49, 343].map(|step| odd[index / step % 7]); 2]));
        let indices = canvas.gpu.buffer(&[WILD, WILD.map(|index| index ^ 1), WILD].concat())?;
        let pixels = canvas.render(&vertices, |cmd| {
            cmd.bind(&pipeline).index_buffer(&indices, vk::IndexType::UINT32).draw_indexed(0..24, 0, 0..1);
            cmd.draw(4..vertices.len() as u32).draw(0..6)
        })?;
        assert_pixels(&pixels, 1e-6, |_, _| [1.0; 4]);
        Ok(())
    })
    .run()
    .map(drop)
}

#[test]
fn a_private_array_of_a_mebibyte_works_from_a_small_stack() -> Result<()> {
    let source = "
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer B { uint values[]; };
        uint big[1 << 18];
        void main() {
            uint i = gl_GlobalInvocationID.x, sum = 0;
            for (uint k = 0; k < big.length(); k++) big[k] = k * values[i];
            for (uint k = i; k < big.length(); k += 1001) sum += big[k];
            values[i] = sum;
        }";
    let work = move || {
        let gpu = options().validation(false).open()?;
        let values = gpu.buffer(&(1..=8u32).collect::<Vec<_>>())?;
        dispatch(&gpu, source, &[values.storage()], [2, 1, 1])?;
        assert_each(&values.read::<u32>(), |index| (index..1 << 18).step_by(1001).sum::<u32>() * (index + 1));
        Ok(())
    };
    own_process(|| std::thread::Builder::new().stack_size(256 << 10).spawn(work)?.join().unwrap()).run().map(drop)
}

#[test]
fn a_long_loop_runs_to_its_end() -> Result<()> {
    let source = "
        layout(binding = 0) buffer B { uint n; };
        void main() { uint x = 1; for (uint i = 0; i < n; i++) x = x * 5 + i; n = x; }";
    let gpu = gpu()?;
    let buffer = gpu.buffer(&[3_000_000u32])?;
    dispatch(&gpu, source, &[buffer.storage()], [1; 3])?;
    assert_eq!(buffer.read::<u32>(), [(0..3_000_000).fold(1u32, |x, i| x.wrapping_mul(5).wrapping_add(i))]);
    Ok(())
}
