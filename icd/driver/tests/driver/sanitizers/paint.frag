#version 460
layout(constant_id = 0) const uint VALUE = 0;
layout(location = 0) out vec4 color;

void main() { color = unpackUnorm4x8(VALUE).bgra; }
