#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint VALUE = 0;
layout(buffer_reference) buffer Words { uint words[]; };
layout(push_constant) uniform Constants { Words target; };

void main() { target.words[gl_GlobalInvocationID.x] += VALUE; }
