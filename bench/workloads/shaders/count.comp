#version 450
layout(local_size_x = WORKGROUP) in;
layout(binding = 0) buffer Counters { uint counters[]; };

void main() {
    counters[gl_GlobalInvocationID.x] += 1;
}
