//! Partially bound descriptors whose objects are gone, behind branches that are not taken.

use crate::harness::*;

/// The loop makes subgroups run in pairs. Only the first of each pair selects a descriptor.
const SHADER: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(local_size_x = 16) in;
    layout(binding = 0) uniform usampler2D textures[2];
    layout(binding = 1) uniform usampler2D only_texture;
    layout(binding = 2) uniform Values { uint value; } values[2];
    layout(binding = 3) uniform OnlyValue { uint only_value; };
    layout(binding = 4) buffer Results { uvec2 results[]; };
    layout(push_constant) uniform Pushed { int none; uint rounds; };
    void main() {
        uint i = gl_GlobalInvocationID.x, sum = 0;
        int index = i % 16 < 8 ? 0 : none;
        float root = 4.0;
        for (uint round = 0; round < rounds; round++) {
            STEPS
        }
        for (uint round = 0; round < rounds; round++) {
            if (none >= 0) sum += texture(textures[none], vec2(0.5)).x + values[none].value;
            if (none >= 0) sum += texture(only_texture, vec2(0.5)).x + only_value;
            if (index >= 0) sum += texture(textures[nonuniformEXT(index)], vec2(0.5)).x + values[nonuniformEXT(index)].value;
        }
        results[i] = uvec2(sum, root);
    }";

#[test]
fn a_stale_descriptor_is_not_followed_by_invocations_that_do_not_use_it() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = gpu()?;
        let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT))?;
        let texture = || gpu.texture(ImageInfo::new(Format::R32_UINT, 1, 1), &[100u32]).map(|it| it.sampled(&sampler));
        for steps in [1, 12] {
            let source = SHADER.replace("STEPS", &"root = 0.5 * (root + 16.0 / root);".repeat(steps));
            let (results, freed) = (gpu.zeroed_buffer(8 * 32)?, gpu.zeroed_buffer(64 << 20)?);
            let stale = Descriptor::buffer(vk::DescriptorType::UNIFORM_BUFFER, &freed, 0, 16).stale();
            let descriptors = [
                texture()?.and(texture()?.stale()),
                texture()?.stale(),
                gpu.buffer(&[5u32; 4])?.uniform().and(stale.clone()),
                stale,
                results.storage(),
            ];
            let set = gpu.descriptors(&descriptors)?;
            let pipeline = gpu.compute(&glsl_for("vulkan1.2", Stage::Compute, &source)?, &[&set])?;
            let mut commands =
                gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&[-1, 3]).dispatch([2, 1, 1]))?;
            drop((descriptors, freed));
            commands.run()?;
            assert_each(&results.read::<[u32; 2]>(), |i| [if i % 16 < 8 { 3 * 105 } else { 0 }, 4]);
        }
        Ok(())
    });
    // The C library then fills freed memory with bytes that make wild indices and addresses.
    process.env("MALLOC_PERTURB_", "165").env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    let printed = process.env("SWRAST_DEBUG", "optimizations").run()?;
    assert!(printed.stderr.contains("Pairing"), "{}", printed.stderr);
    Ok(())
}
