#version 460
// workgroups: 1 2 1
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 3, r32ui) uniform uimage2D picture;
#ifdef FIXED
const uint STEP = 4;
#else
const uint STEP = 3;
#endif
void main() {
    uvec2 at = gl_WorkGroupID.xy * STEP + gl_LocalInvocationID.xy;
    imageStore(picture, ivec2(at), uvec4(gl_WorkGroupID.y)); // <- data-race
}
