//! Shaders whose loops are one long chain, which run two subgroups at a time.

use crate::harness::*;

/// A chain of multiplications that lanes leave after 0 to 40 rounds, some by a return.
const CHAIN: &str = "
    uint chain(uint seed) {
        uint x = seed;
        for (uint round = 0; round < seed % 41; round++) {
            x = (x * 747796405u + 1u) * (x | 1u);
            x = (x ^ (x >> 13)) * 277803737u;
            if (x % 64 == 0) return round;
        }
        return x >> 8;
    }";

fn chain(seed: u32) -> u32 {
    let mut x = seed;
    for round in 0..seed % 41 {
        x = x.wrapping_mul(747_796_405).wrapping_add(1).wrapping_mul(x | 1);
        x = (x ^ (x >> 13)).wrapping_mul(277_803_737);
        if x.is_multiple_of(64) {
            return round;
        }
    }
    x >> 8
}

#[test]
fn each_invocation_runs_once_whatever_the_workgroup_size() -> Result<()> {
    let gpu = gpu()?;
    for [width, height] in [[1, 1], [24, 1], [64, 1], [8, 4], [8, 3]] {
        let source = format!(
            "{CHAIN}
            layout(local_size_x = {width}, local_size_y = {height}) in;
            layout(binding = 0) buffer Results {{ uint results[]; }};
            void main() {{
                uint index = gl_GlobalInvocationID.y * 3 * {width} + gl_GlobalInvocationID.x;
                results[index] += 1 + chain(index);
            }}"
        );
        let count = 3 * width * height;
        let results = gpu.zeroed_buffer(4 * (count as usize + 16))?;
        dispatch(&gpu, &source, &[results.storage()], [3, 1, 1])?;
        assert_each(&results.read::<u32>(), |index| if index < count { 1 + chain(index) } else { 0 });
    }
    Ok(())
}

#[test]
fn subgroups_meet_at_a_barrier_between_two_chains() -> Result<()> {
    let source = format!(
        "{CHAIN}
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Results {{ uint results[]; }};
        shared uint first[32];
        void main() {{
            uint index = gl_LocalInvocationIndex;
            first[index] = chain(index + 7);
            barrier();
            results[index] = chain(first[31 - index]);
        }}"
    );
    let gpu = gpu()?;
    let results = gpu.zeroed_buffer(4 * 32)?;
    dispatch(&gpu, &source, &[results.storage()], [1; 3])?;
    assert_each(&results.read::<u32>(), |index| chain(chain(31 - index + 7)));
    Ok(())
}

#[test]
fn fragments_keep_their_own_inputs_and_discards_in_any_number_of_batches() -> Result<()> {
    let canvas = Canvas::new()?;
    let fragment = format!(
        "{CHAIN}
        layout(location = 0) in vec4 value;
        void main() {{
            uint result = chain(uint(gl_FragCoord.y) * 16 + uint(gl_FragCoord.x));
            if (result % 5 == 0) discard;
            color = vec4(result, value.yzw);
        }}"
    );
    for width in [1, 6, 11] {
        let vertices = [rectangle(0..width, 0..2, 0.0, [1.0; 4]), rectangle(0..width, 2..13, 0.0, [2.0; 4])].concat();
        assert_pixels(&canvas.draw(canvas.shaded(&fragment)?, &vertices)?, 0.0, |x, y| {
            let (result, value) = (chain(y * 16 + x), if y < 2 { 1.0 } else { 2.0 });
            if x < width && y < 13 && result % 5 != 0 { [result as f32, value, value, value] } else { [0.0; 4] }
        });
    }
    Ok(())
}

#[test]
fn an_invocation_of_the_second_subgroup_sees_its_own_store() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = gpu()?;
        for declaration in ["layout(binding = 1) buffer Count { uint count; };", "shared uint count;"] {
            let source = format!(
                "{CHAIN}
                layout(local_size_x = 64) in;
                layout(binding = 0) buffer Results {{ uint bytes; uint results[]; }};
                {declaration}
                void main() {{
                    uint i = gl_LocalInvocationIndex;
                    results[i] = chain(i);
                    if (i == 63) {{ count = i + 1; bytes = count * 4; }}
                }}"
            );
            let (results, count) = (gpu.zeroed_buffer(4 * 65)?, gpu.zeroed_buffer(4)?);
            dispatch(&gpu, &source, &[results.storage(), count.storage()], [1; 3])?;
            assert_each(&results.read::<u32>(), |index| index.checked_sub(1).map_or(256, chain));
        }
        Ok(())
    });
    let printed = process.env("SWRAST_DEBUG", "optimizations").run()?;
    assert_eq!(printed.stderr.matches("Pairing").count(), 2, "{}", printed.stderr);
    Ok(())
}
