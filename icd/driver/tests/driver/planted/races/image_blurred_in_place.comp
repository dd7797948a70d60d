#version 460
// workgroups: 2 2 1
layout(local_size_x = 8, local_size_y = 8) in;
#ifdef FIXED
layout(binding = 4, r32ui) readonly uniform uimage2D source;
#else
layout(binding = 5, r32ui) readonly uniform uimage2D source;
#endif
layout(binding = 3) writeonly uniform uimage2D target;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    uvec4 left = imageLoad(source, at - ivec2(1, 0)); // <- data-race
    imageStore(target, at, left + 1); // <- data-race
}
