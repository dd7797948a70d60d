//! One memory that a shader reaches in several ways, without saying so.

use crate::harness::*;

const REFERENCE: &str = "
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference, std430) buffer Words { uint w[]; };
    layout(push_constant) uniform Pushed { Words p; };";

/// Runs one workgroup with `buffer`'s address, moved on by some words, as its push constant.
fn run_with_address(gpu: &Gpu, source: &str, descriptors: &[Descriptor], buffer: &Buffer, words: u64) -> Result<()> {
    let set = gpu.descriptors(descriptors)?;
    let pipeline = gpu.compute(&glsl_for("vulkan1.2", Stage::Compute, &format!("{REFERENCE}\n{source}"))?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&(buffer.address() + 4 * words)).dispatch([1; 3]))
}

#[test]
fn a_read_only_binding_sees_writes_by_any_other_way() -> Result<()> {
    let gpu = gpu()?;
    for read in ["a[i]", "u[i / 4][i % 4]"] {
        for (write, rounds) in
            ["b[i] = value", "p.w[i] = value", "imageStore(t, int(i), uvec4(value))"].into_iter().zip(1..)
        {
            let source = format!(
                "layout(local_size_x = 8) in;
                layout(binding = 0) readonly buffer A {{ uint a[]; }};
                layout(binding = 1) uniform U {{ uvec4 u[2]; }};
                layout(binding = 2) buffer B {{ uint b[]; }};
                layout(binding = 3, r32ui) uniform uimageBuffer t;
                void main() {{
                    uint i = gl_LocalInvocationIndex, round = 0;
                    do {{ uint value = {read} + 1; {write}; }} while (++round < b[16]);
                    b[8 + i] = {read};
                }}"
            );
            let buffer = gpu.buffer(&(0..17).map(|i| if i < 16 { 10 * i } else { rounds }).collect::<Vec<u32>>())?;
            let texels =
                Descriptor::texel_buffer(vk::DescriptorType::STORAGE_TEXEL_BUFFER, &buffer.view(Format::R32_UINT)?);
            run_with_address(
                &gpu,
                &source,
                &[buffer.storage(), buffer.uniform(), buffer.storage(), texels],
                &buffer,
                0,
            )?;
            assert_each(&buffer.read_range::<u32>(0..16), |i| 10 * (i % 8) + rounds);
        }
    }
    Ok(())
}

#[test]
fn additions_are_seen_by_any_other_way_after_a_barrier() -> Result<()> {
    let gpu = gpu()?;
    for read in ["other", "others[1].word", "p.w[0]", "imageLoad(t, 0).x"] {
        let source = format!(
            "layout(local_size_x = 64) in;
            layout(binding = 0) buffer Sum {{ uint sum; }};
            layout(binding = 1) buffer Other {{ uint other; }};
            layout(binding = 2) buffer Others {{ uint word; }} others[2];
            layout(binding = 3, r32ui) uniform uimageBuffer t;
            layout(binding = 4) buffer Results {{ uint results[]; }};
            void main() {{
                atomicAdd(sum, 1);
                groupMemoryBarrier();
                barrier();
                results[gl_LocalInvocationIndex] = {read};
            }}"
        );
        let (sum, results) = (gpu.zeroed_buffer(4)?, gpu.zeroed_buffer(4 * 64)?);
        let texels = Descriptor::texel_buffer(vk::DescriptorType::STORAGE_TEXEL_BUFFER, &sum.view(Format::R32_UINT)?);
        let descriptors =
            [sum.storage(), sum.storage(), results.storage().and(sum.storage()), texels, results.storage()];
        run_with_address(&gpu, &source, &descriptors, &sum, 0)?;
        assert_each(&results.read::<u32>(), |_| 64);
    }
    Ok(())
}

#[test]
fn a_large_object_is_read_whole_before_it_is_written_over_itself() -> Result<()> {
    let source = "
        layout(binding = 0) readonly buffer A { uint a[300]; };
        layout(binding = 1) buffer B { uint first; uint b[300]; };
        void main() { b = a; }";
    let gpu = gpu()?;
    let buffer = gpu.buffer(&(0..301).collect::<Vec<u32>>())?;
    dispatch(&gpu, source, &[buffer.storage(), buffer.storage()], [1; 3])?;
    assert_each(&buffer.read::<u32>(), |index| index.saturating_sub(1));
    Ok(())
}

#[test]
fn indices_from_a_device_address_are_signed() -> Result<()> {
    let source = "
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Results { uvec4 results[]; };
        void main() {
            int i = int(gl_LocalInvocationIndex), before = -1;
            results[i] = uvec4(p.w[before], p.w[i - 4], p.w[-1 - i], atomicAdd(p.w[-17 - i], 100));
            p.w[-48 + i] = 7;
        }";
    let gpu = gpu()?;
    let (words, results) = (gpu.buffer(&(0..64).collect::<Vec<u32>>())?, gpu.zeroed_buffer(16 * 16)?);
    run_with_address(&gpu, source, &[results.storage()], &words, 48)?;
    assert_each(&results.read::<[u32; 4]>(), |i| [47, 44 + i, 47 - i, 31 - i]);
    assert_each(&words.read::<u32>(), |i| [7, i + 100, i, i][i as usize / 16]);
    Ok(())
}

#[test]
fn an_index_from_a_device_address_does_not_wrap_at_four_gigabytes() -> Result<()> {
    let source = "
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Results { uint results[]; };
        void main() { uint i = gl_LocalInvocationIndex; results[i] = p.w[0x50000000 + i]; }";
    let gpu = gpu()?;
    let (words, results) = (gpu.buffer(&[3u32, 1, 4, 1, 5, 9, 2, 6])?, gpu.zeroed_buffer(4 * 8)?);
    let set = gpu.descriptors(&[results.storage()])?;
    let pipeline = gpu.compute(&glsl_for("vulkan1.2", Stage::Compute, &format!("{REFERENCE}\n{source}"))?, &[&set])?;
    let address = words.address().wrapping_sub(4 * 0x5000_0000);
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&address).dispatch([1; 3]))?;
    assert_eq!(results.read::<u32>(), words.read::<u32>());
    Ok(())
}
