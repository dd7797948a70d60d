#version 450
#ifdef VERTEX
layout(push_constant) uniform Frame { vec2 pixel; };
// The centre, the radius in pixels, and the heat.
layout(location = 0) in vec4 particle;
layout(location = 0) out vec2 offset;
layout(location = 1) out vec3 tint;

void main() {
    offset = 2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) - 1;
    tint = mix(vec3(0.02, 0.05, 0.16), vec3(0.18, 0.08, 0.02), particle.w);
    gl_Position = vec4(particle.xy + offset * particle.z * pixel, 0, 1);
}
#else
layout(location = 0) in vec2 offset;
layout(location = 1) in vec3 tint;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(tint * max(1 - dot(offset, offset), 0), 0);
}
#endif
