#version 450
layout(local_size_x = WORKGROUP) in;
layout(push_constant) uniform Parameters { float a; uint count; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) readonly buffer Y { float y[]; };
layout(binding = 2) writeonly buffer Z { float z[]; };

void main() {
    uint i = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * WORKGROUP + gl_GlobalInvocationID.x;
    if (i >= count) return;
    z[i] = a * x[i] + y[i];
}
