#version 450
#ifdef VERTEX
layout(push_constant) uniform Frame { uvec2 size; };
layout(location = 0) in vec4 quad;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    uv = (vec2(int(quad.z) % 16, int(quad.z) / 16) + corner) / 16;
    tint = vec4(0.6 + 0.4 * cos(quad.z + vec3(0, 2, 4)), quad.w);
    gl_Position = vec4(2 * (quad.xy + 32 * corner) / size - 1, 0, 1);
}
#else
layout(binding = 0) uniform sampler2D atlas;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = texture(atlas, uv) * tint;
}
#endif
