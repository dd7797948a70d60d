#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(buffer_reference) buffer Words { uint words[]; };
layout(push_constant) uniform Push { Words far; };
void main() {
    uint i;
#ifdef FIXED
    i = gl_LocalInvocationIndex;
#endif
    far.words[i & 7] = 1; // <- undefined-value
}
