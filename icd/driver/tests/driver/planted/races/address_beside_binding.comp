#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(buffer_reference) buffer Words { uint words[]; };
layout(push_constant) uniform Push { Words same; };
void main() {
    uint i = gl_LocalInvocationIndex;
    data[i] = i; // <- data-race
#ifdef FIXED
    same.words[i + 8] = i;
#else
    same.words[i + 7] = i; // <- data-race
#endif
}
