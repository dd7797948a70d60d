#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D destination;

void main() {
    ivec2 position = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += imageLoad(source, clamp(position + ivec2(x, y), ivec2(0), imageSize(source) - 1));
    imageStore(destination, position, sum / 9);
}
