//! Invocation identifiers and workgroup memory, for every way that invocations are laid out in lanes.

use crate::harness::*;

const SIZES: [[u32; 3]; 11] = [
    [1, 1, 1],
    [3, 1, 1],
    [2, 2, 1],
    [64, 1, 1],
    [101, 1, 1],
    [1, 20, 1],
    [5, 3, 2],
    [4, 4, 4],
    [8, 2, 3],
    [2, 4, 5],
    [24, 3, 1],
];
const COUNT: [u32; 3] = [5, 3, 2];

/// Checks that each invocation runs once with the right identifiers. `extra` is more of the shader's `main`.
fn check_identifiers(extra: &str) -> Result<()> {
    let source = format!(
        "layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
        layout(binding = 0) buffer B {{ uvec4 b[]; }};
        uint pack(uvec3 id) {{ return id.x | id.y << 8 | id.z << 16; }}
        void main() {{
            uvec3 id = gl_GlobalInvocationID, extent = gl_NumWorkGroups * gl_WorkGroupSize;
            {extra}
            b[(id.z * extent.y + id.y) * extent.x + id.x] +=
                uvec4(1, pack(gl_WorkGroupID), pack(gl_LocalInvocationID), gl_LocalInvocationIndex);
        }}"
    );
    let (gpu, shader) = (gpu()?, glsl(Stage::Compute, &source)?);
    for size in SIZES {
        let [width, height, depth] = [0, 1, 2].map(|axis| size[axis] * COUNT[axis]);
        let pack = |[x, y, z]: [u32; 3]| x | y << 8 | z << 16;
        let invocations = (0..width * height * depth).map(|n| {
            let id = [n % width, n / width % height, n / width / height];
            let local = [0, 1, 2].map(|axis| id[axis] % size[axis]);
            let index = (local[2] * size[1] + local[1]) * size[0] + local[0];
            [1, pack([0, 1, 2].map(|axis| id[axis] / size[axis])), pack(local), index]
        });
        let expected: Vec<_> = invocations.chain([[0; 4]; 8]).collect();

        let buffer = gpu.zeroed_buffer(16 * expected.len())?;
        let set = gpu.descriptors(&[buffer.storage()])?;
        let shader = (0..).zip(size).fold(shader.clone(), |shader, (id, length)| shader.constant(id, length));
        let pipeline = gpu.compute(&shader, &[&set])?;
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch(COUNT))?;
        assert!(buffer.read::<[u32; 4]>() == expected, "workgroup size {size:?}");
    }
    Ok(())
}

#[test]
fn independent_invocations_get_their_identifiers() -> Result<()> {
    check_identifiers("")
}

#[test]
fn costly_invocations_get_their_identifiers_when_threads_share_a_workgroup() -> Result<()> {
    let work = "h = h * h + id.x; h ^= h >> 3; ".repeat(100);
    check_identifiers(&format!("uint h = 1; for (uint n = 0; n < extent.z; n++) {{ {work} }} if (h == 7) b[0].x = 9;"))
}

#[test]
fn cooperating_invocations_get_their_identifiers() -> Result<()> {
    check_identifiers("barrier();")
}

#[test]
fn a_barrier_orders_workgroups_that_do_not_fill_their_last_subgroup() -> Result<()> {
    let source = "layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer B { uint b[]; };
        shared uint ring[gl_WorkGroupSize.x];
        void main() {
            uint me = gl_LocalInvocationIndex, value = gl_GlobalInvocationID.x;
            for (int turn = 0; turn < 3; turn++) {
                ring[me] = value;
                barrier();
                value = ring[(me + 1) % gl_WorkGroupSize.x];
                barrier();
            }
            b[gl_GlobalInvocationID.x] = value;
        }";
    let gpu = gpu()?;
    for size in [5u32, 8, 27, 1023, 1024] {
        let buffer = gpu.zeroed_buffer(4 * 40 * size as usize)?;
        let set = gpu.descriptors(&[buffer.storage()])?;
        let pipeline = gpu.compute(&glsl(Stage::Compute, source)?.constant(0, size), &[&set])?;
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([40, 1, 1]))?;
        let expected: Vec<_> = (0..40 * size).map(|id| id / size * size + (id + 3) % size).collect();
        assert!(buffer.read::<u32>() == expected, "workgroup size {size}");
    }
    Ok(())
}

#[test]
fn workgroups_of_any_size_can_wait_for_the_one_before() -> Result<()> {
    let ways = [
        ("", "while (atomicOr(sums[group - 1], 0) == 0) {}"),
        ("coherent", "while (sums[group - 1] == 0) {}"),
        ("", "while (sums[group - 1] == 0) { memoryBarrierBuffer(); }"),
    ];
    let mut process = own_process(|| {
        abort_after(300);
        let gpu = gpu()?;
        for (sizes, (qualifier, wait)) in [[[1, 1], [4, 2]], [[1, 1], [8, 1]], [[3, 1], [8, 2]]].into_iter().zip(ways) {
            for [width, height] in sizes {
                // The roots would make neighbouring subgroups run in step.
                let source = format!(
                    "layout(local_size_x = {width}, local_size_y = {height}) in;
                    layout(binding = 0) {qualifier} buffer Sums {{ uint sums[]; }};
                    layout(binding = 1) {qualifier} buffer Seen {{ uint seen[]; }};
                    void main() {{
                        uint group = gl_WorkGroupID.x, local = gl_LocalInvocationIndex;
                        float root = 2.0;
                        for (uint round = 0; round < group; round++) root = 0.5 * (root + 4.0 / (0.5 * (root + 4.0 / root)));
                        if (local == 0 && group > 0) {{ {wait} seen[group] = sums[group - 1]; }}
                        if (local == {width} * {height} - 1) sums[group] = group + uint(root);
                    }}"
                );
                let (sums, seen) = (gpu.zeroed_buffer(4 * 40)?, gpu.zeroed_buffer(4 * 40)?);
                dispatch(&gpu, &source, &[sums.storage(), seen.storage()], [40, 1, 1])?;
                assert_each(&seen.read::<u32>(), |group| if group == 0 { 0 } else { group + 1 });
            }
        }
        Ok(())
    });
    process.run().map(drop)
}
