//! Workgroups stay parallel only where none can see another.

use crate::harness::*;

/// `same` shows the memory of `a`. `width` is 32, which is the width of the grid: 4x2 workgroups of 8x2 invocations.
const DECLARATIONS: &str = "
    layout(local_size_x = 8, local_size_y = 2) in;
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    layout(binding = 2) buffer Same { uint same[]; };
    layout(binding = 3) uniform Sizes { uint width; };
    layout(binding = 4, r32ui) uniform uimage2D image;
    layout(binding = 5) buffer Parts { uint low[128], high[128]; };
    void change(inout uint value) { value = 0; }";

/// Whether each body, which follows `uvec2 id` and `uint i`, is free to run in parallel.
const CASES: [(bool, &str); 29] = [
    (true, "a[i] += b[b[i] % 128]"),
    (true, "a[2 * i] = a[2 * i + 1]"),
    (true, "a[id.y * gl_NumWorkGroups.x * 8 + id.x] = same[i]"),
    (true, "a[(gl_WorkGroupID.y << 2) + gl_WorkGroupID.x] = i"),
    (true, "a[(gl_WorkGroupID.y * 4 + gl_WorkGroupID.x) * 16 + gl_LocalInvocationIndex] = i"),
    (true, "low[i] = high[127] + high[i]"),
    (true, "imageStore(image, ivec2(id), imageLoad(image, ivec2(id)) + 1)"),
    (true, "atomicAdd(a[b[i]], 1); atomicAdd(same[0], 2)"),
    (true, "imageAtomicMax(image, ivec2(0), i)"),
    (true, "b[i] = atomicAdd(a[i], 1)"),
    (false, "a[id.x] = i"),
    (false, "a[id.y * (width - 1) + id.x] = i"),
    (false, "a[id.x + id.y] = i"),
    (false, "a[b[i]] = i"),
    (false, "a[i] = a[i + 1]"),
    (false, "a[i] = same[i + 1]"),
    (false, "a[i] = a[2 * i]"),
    (false, "a[i << 25] = i"),
    (false, "b[i] = atomicAdd(a[0], 1)"),
    (false, "atomicAdd(a[0], 1); atomicMax(same[0], i)"),
    (false, "atomicAdd(a[0], 1); b[i] = a[0]"),
    (false, "atomicExchange(a[0], i)"),
    (false, "if (b[0] == 0) i = 0; a[i] = id.x"),
    (false, "uint j; if (b[0] == 1) j = i; a[j] = i"),
    (false, "change(i); a[i] = id.x"),
    (false, "a[id.y * a[0] + id.x] = 32"),
    (false, "imageStore(image, ivec2(id.x, 0), uvec4(i))"),
    (false, "imageStore(image, ivec2(id), imageLoad(image, ivec2(id.yx)))"),
    (false, "imageStore(image, ivec2(id), imageLoad(image, ivec2(id) + 1))"),
];

#[test]
fn only_workgroups_that_cannot_see_each_other_run_in_parallel() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = gpu()?;
        let [a, b, parts] = [(); 3].map(|()| gpu.zeroed_buffer(1024));
        let (a, b, parts, sizes) = (a?, b?, parts?, gpu.buffer(&[32u32; 4])?);
        let image = gpu.texture(ImageInfo::new(Format::R32_UINT, 64, 64), &[0u32; 64 * 64])?;
        let descriptors = [a.storage(), b.storage(), a.storage(), sizes.uniform(), image.storage(), parts.storage()];
        for (_, body) in CASES {
            a.write(0, &[32u32]);
            let start = "uvec2 id = gl_GlobalInvocationID.xy; uint i = id.y * width + id.x";
            dispatch(&gpu, &format!("{DECLARATIONS} void main() {{ {start}; {body}; }}"), &descriptors, [4, 2, 1])?;
            eprintln!("done");
        }
        Ok(())
    });
    let printed = process.env("SWRAST_REPRODUCIBLE", "on").env("SWRAST_DEBUG", "optimizations").run()?.stderr;
    let found: Vec<_> = printed.split_terminator("done\n").map(|it| it.contains("independent workgroups")).collect();
    let wrong: Vec<_> = CASES.iter().zip(&found).filter(|((expected, _), found)| expected != *found).collect();
    assert!(found.len() == CASES.len() && wrong.is_empty(), "{wrong:#?}");
    Ok(())
}
