#version 450
layout(push_constant) uniform Layer { vec4 from; vec4 to; vec2 direction; } layer;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    float along = clamp(dot(uv - 0.5, layer.direction * 4.0 - 2.0) + 0.5, 0.0, 1.0);
    color = mix(layer.from, layer.to, along);
}
