#version 450
layout(push_constant) uniform Placement { vec2 scale; vec2 origin; };
layout(location = 0) in vec2 position;
layout(location = 1) in vec2 texCoord;
layout(location = 2) in vec4 vertexColor;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    uv = texCoord;
    tint = vertexColor;
    gl_Position = vec4((origin + position) * scale - 1.0, 0.0, 1.0);
}
