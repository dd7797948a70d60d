//! Compute shaders: identities, control flow, shared memory, subgroups and storage images.

use crate::harness::*;

/// Runs `count` invocations, in workgroups of 64, of a shader whose `f(i)` gives each one's result.
fn results_of(gpu: &Gpu, count: u32, functions: &str) -> Result<Vec<u32>> {
    let source = format!(
        "{functions}
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Results {{ uint results[]; }};
        void main() {{ results[gl_GlobalInvocationID.x] = f(gl_GlobalInvocationID.x); }}"
    );
    let results = gpu.zeroed_buffer(4 * count as usize)?;
    dispatch(gpu, &source, &[results.storage()], [count / 64, 1, 1])?;
    Ok(results.read())
}

#[test]
fn each_invocation_of_an_odd_sized_workgroup_knows_where_it_is() -> Result<()> {
    let source = "
        layout(local_size_x_id = 0, local_size_y = 5, local_size_z = 2) in;
        layout(binding = 0) buffer B { uvec4 cells[]; };
        void main() {
            uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
            cells[(id.z * size.y + id.y) * size.x + id.x] += uvec4(gl_WorkGroupID, 1 + gl_LocalInvocationIndex);
        }";
    let gpu = gpu()?;
    let cells = gpu.buffer(&[[0u32; 4]; 12 * 15 * 4])?;
    let set = gpu.descriptors(&[cells.storage()])?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?.constant(0, 3), &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([4, 3, 2]))?;
    assert_each(&cells.read::<[u32; 4]>(), |index| {
        let (x, y, z) = (index % 12, index / 12 % 15, index / 180);
        [x / 3, y / 5, z / 2, 1 + (z % 2 * 5 + y % 5) * 3 + x % 3]
    });
    Ok(())
}

#[test]
fn loops_switches_and_returns_diverge() -> Result<()> {
    let functions = "
        void advance(inout uint n) { if (n % 2 == 0) { n /= 2; return; } n = 3 * n + 1; }
        uint f(uint i) {
            uint score = 0;
            for (uint n = i + 1; n != 1; advance(n)) {
                switch (n % 5) {
                    case 0: continue;
                    case 1: score += 100;
                    case 2: score += 1; break;
                    default: if (n > 3000) return score + 1000000;
                }
                score += 7;
            }
            return score;
        }";
    assert_each(&results_of(&gpu()?, 256, functions)?, |index| {
        let (mut n, mut score) = (index + 1, 0);
        while n != 1 {
            score += match n % 5 {
                0 => 0,
                1 => 108,
                2 => 8,
                _ if n > 3000 => return score + 1_000_000,
                _ => 7,
            };
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        }
        score
    });
    Ok(())
}

#[test]
fn barriers_in_a_loop_order_shared_memory() -> Result<()> {
    let prefix_sum = "
        shared uint sums[64];
        uint f(uint i) {
            uint local = i % 64, sum = i * i;
            for (uint reach = 1; reach < 64; reach *= 2) {
                sums[local] = sum;
                barrier();
                if (local >= reach) sum += sums[local - reach];
                barrier();
            }
            return sum;
        }";
    assert_each(&results_of(&gpu()?, 640, prefix_sum)?, |index| (index / 64 * 64..=index).map(|i| i * i).sum());
    Ok(())
}

#[test]
fn subgroup_operations_see_only_active_invocations() -> Result<()> {
    let functions = "
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        uint f(uint i) {
            if (i % 3 == 0) return gl_SubgroupSize;
            uint count = subgroupBallotBitCount(subgroupBallot(true));
            return subgroupInclusiveAdd(i) << 16 | subgroupBroadcastFirst(i) << 8 | count;
        }";
    let results = results_of(&gpu()?, 128, functions)?;
    let size = results[0];
    assert_each(&results, |index| {
        let active: Vec<_> = (index / size * size..).take(size as usize).filter(|i| i % 3 != 0).collect();
        let so_far: u32 = active.iter().filter(|&&i| i <= index).sum();
        if index % 3 == 0 { size } else { so_far << 16 | active[0] << 8 | active.len() as u32 }
    });
    Ok(())
}

#[test]
fn elementary_functions_are_within_the_required_precision() -> Result<()> {
    let source = "
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { float results[][8]; };
        void main() {
            float x = (gl_GlobalInvocationID.x + 1) / 128.0;
            results[gl_GlobalInvocationID.x] =
                float[](sin(x), cos(x), exp(x), log(x), sqrt(x), inversesqrt(x), pow(x, 2.5), atan(x, 0.5));
        }";
    let gpu = gpu()?;
    let results = gpu.buffer(&[[0f32; 8]; 400])?;
    dispatch(&gpu, source, &[results.storage()], [50, 1, 1])?;
    for (index, got) in (1..).zip(results.read::<[f32; 8]>()) {
        let x = f64::from(index) / 128.0;
        let expected = [x.sin(), x.cos(), x.exp(), x.ln(), x.sqrt(), x.sqrt().recip(), x.powf(2.5), x.atan2(0.5)];
        let tolerances = [4.8e-4, 4.8e-4, 2e-6, 5e-7, 5e-7, 3e-7, 4e-6, 4.8e-4];
        for ((got, expected), tolerance) in got.into_iter().zip(expected).zip(tolerances) {
            assert!(
                (f64::from(got) - expected).abs() <= tolerance * expected.abs().max(1.0),
                "at {x}: {got}, not {expected}"
            );
        }
    }
    Ok(())
}

#[test]
fn narrow_and_wide_types_wrap_at_their_own_width() -> Result<()> {
    let source = "
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer B { uint64_t longs[16]; double doubles[16]; int16_t shorts[16]; uint8_t bytes[16]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            longs[i] = (uint64_t(i) << 61) + 0x123456789ul * i;
            doubles[i] = 1.0lf / (i + 3);
            shorts[i] = int16_t(i) * 5000s >> 2;
            bytes[i] = uint8_t(i) * uint8_t(37) / uint8_t(3);
        }";
    let gpu = gpu()?;
    let buffer = gpu.zeroed_buffer(16 * 19)?;
    dispatch(&gpu, source, &[buffer.storage()], [1; 3])?;
    assert_each(&buffer.read_range::<u64>(0..16), |i| (u64::from(i) << 61) + 0x1_2345_6789 * u64::from(i));
    assert_each(&buffer.read_range::<f64>(16..32), |i| 1.0 / f64::from(i + 3));
    assert_each(&buffer.read_range::<i16>(128..144), |i| (i as i16).wrapping_mul(5000) >> 2);
    assert_each(&buffer.read_range::<u8>(288..304), |i| (i as u8).wrapping_mul(37) / 3);
    Ok(())
}

#[test]
fn half_floats_round_after_each_operation() -> Result<()> {
    let source = "
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer B { float16_t factor, offset; float results[16]; };
        void main() {
            precise float16_t sum = float16_t(gl_LocalInvocationIndex) * factor + offset;
            results[gl_LocalInvocationIndex] = sum;
        }";
    let gpu = gpu()?;
    // The factor is 3 and the offset 2048, past which halves are two apart and ties go to multiples of four.
    let buffer = gpu.buffer(&[0x6800_4200u32; 17])?;
    dispatch(&gpu, source, &[buffer.storage()], [1; 3])?;
    assert_each(&buffer.read_range::<f32>(1..17), |i| ((2048 + 3 * i) as f32 / 2.0).round_ties_even() * 2.0);
    Ok(())
}

#[test]
fn a_linked_list_is_walked_through_device_addresses() -> Result<()> {
    let source = "
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { Node head; uint values[8]; };
        void main() {
            Node node = head;
            for (uint i = 0; i < gl_LocalInvocationIndex; i++) node = node.next;
            values[gl_LocalInvocationIndex] = node.value;
        }";
    let gpu = gpu()?;
    let nodes = gpu.zeroed_buffer(8 * 16)?;
    nodes.write(0, &(0..8).map(|index| [nodes.address() + (index + 3) % 8 * 16, 100 + index]).collect::<Vec<_>>());
    let root = gpu.buffer(&[nodes.address(), 0, 0, 0, 0])?;
    dispatch(&gpu, source, &[root.storage()], [1; 3])?;
    assert_each(&root.read_range::<u32>(2..10), |index| 100 + 3 * index % 8);
    Ok(())
}

#[test]
fn storage_images_convert_between_formats() -> Result<()> {
    let source = "
        layout(local_size_x = 4, local_size_y = 4) in;
        layout(binding = 0, rgba8) readonly uniform image2D source;
        layout(binding = 1) writeonly uniform image2D destination;
        void main() {
            ivec2 p = ivec2(gl_GlobalInvocationID.xy);
            imageStore(destination, imageSize(destination) - 1 - p, imageLoad(source, p).wzyx);
        }";
    let gpu = gpu()?;
    let texel = |index: u32| [index, 255 - index, index * 3 % 256, 7].map(|value| value as u8);
    let from = gpu.texture(ImageInfo::new(Format::R8G8B8A8_UNORM, 12, 8), &(0..96).map(texel).collect::<Vec<_>>())?;
    let to = gpu.image(ImageInfo::new(Format::R16G16B16A16_UNORM, 12, 8))?;
    dispatch(&gpu, source, &[from.storage(), to.storage()], [3, 2, 1])?;
    assert_each(&to.read::<[u16; 4]>()?, |index| {
        [3, 2, 1, 0].map(|channel| u16::from(texel(95 - index)[channel]) * 257)
    });
    Ok(())
}

#[test]
fn a_module_written_in_assembly_runs() -> Result<()> {
    // A loop with phis and no variables, which no GLSL compiler emits by itself: the sum of 1 to 10.
    let text = r#"
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %block = OpTypeStruct %uint
        %block_pointer = OpTypePointer StorageBuffer %block
        %uint_pointer = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %block_pointer StorageBuffer
        %main = OpFunction %void None %function
        %entry = OpLabel
        %word = OpAccessChain %uint_pointer %buffer %zero
        %count = OpLoad %uint %word
        OpBranch %loop
        %loop = OpLabel
        %left = OpPhi %uint %count %entry %next_left %loop
        %sum = OpPhi %uint %zero %entry %next_sum %loop
        %next_sum = OpIAdd %uint %sum %left
        %next_left = OpISub %uint %left %one
        %done = OpIEqual %bool %next_left %zero
        OpLoopMerge %exit %loop None
        OpBranchConditional %done %exit %loop
        %exit = OpLabel
        OpStore %word %next_sum
        OpReturn
        OpFunctionEnd"#;
    let gpu = gpu()?;
    let word = gpu.buffer(&[10u32])?;
    let set = gpu.descriptors(&[word.storage()])?;
    let pipeline = gpu.compute(&assemble(Stage::Compute, text)?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    assert_eq!(word.read::<u32>(), [55]);
    Ok(())
}
