#version 450
layout(binding = 0) uniform Camera { mat4 viewProjection; };
layout(push_constant) uniform Object { mat4 model; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texCoord;
layout(location = 0) out vec2 uv;
layout(location = 1) out float light;

void main() {
    uv = texCoord;
    light = 0.3 + 0.7 * max(dot(normalize(mat3(model) * normal), vec3(0.44, 0.75, 0.5)), 0.0);
    gl_Position = viewProjection * (model * vec4(position, 1.0));
}
