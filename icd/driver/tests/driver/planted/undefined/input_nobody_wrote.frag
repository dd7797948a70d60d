#version 460
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    if (uv.x > 1) discard;
    color = tint; // <- undefined-value
}
