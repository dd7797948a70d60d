#version 450
layout(local_size_x = SIDE, local_size_y = SIDE) in;
layout(push_constant) uniform Pass { ivec2 direction; };
layout(binding = 0, FORMAT) readonly uniform image2D source;
layout(binding = 1, FORMAT) writeonly uniform image2D destination;
const float weights[9] = float[](1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0);

void main() {
    ivec2 position = ivec2(gl_GlobalInvocationID.xy);
    ivec2 size = imageSize(source);
    if (any(greaterThanEqual(position, size))) return;
    vec4 sum = vec4(0.0);
    for (int tap = -4; tap <= 4; tap++)
        sum += weights[tap + 4] * imageLoad(source, clamp(position + tap * direction, ivec2(0), size - 1));
    imageStore(destination, position, sum / 256.0);
}
