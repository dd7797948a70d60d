#version 460
// commands: 2
// fix: barrier
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Results { uint results[]; };
layout(push_constant) uniform Push { layout(offset = 8) uint command; };
void main() {
    uint i = gl_LocalInvocationIndex;
    if (command == 0) data[i] = i; // <- data-race
    else results[i] = data[i]; // <- data-race
}
