// What the checks of wgpu and Dawn run: running sums in each workgroup, and a texture drawn upside down.

@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
var<workgroup> staged: array<u32, 64>;

@compute @workgroup_size(64)
fn running_sums(@builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_index) local: u32) {
    staged[local] = numbers[global.x];
    workgroupBarrier();
    var sum = 0u;
    for (var i = 0u; i <= local; i++) {
        sum += staged[i];
    }
    numbers[global.x] = sum;
}

@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var filtering: sampler;

struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }

@vertex
fn corner(@builtin(vertex_index) index: u32) -> Corner {
    let uv = vec2f(f32(index & 1), f32(index >> 1)) * 2.0;
    return Corner(vec4f(uv * 2.0 - 1.0, 0.0, 1.0), uv);
}

@fragment
fn paint(in: Corner) -> @location(0) vec4f {
    return textureSample(picture, filtering, in.uv);
}
