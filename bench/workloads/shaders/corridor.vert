#version 450
layout(push_constant) uniform Camera { mat4 viewProjection; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texCoord;
layout(location = 0) out vec2 baseUv;
layout(location = 1) out vec2 lightUv;

void main() {
    vec3 world = position * vec3(1.6, 1.0, 6.0);
    baseUv = 0.6 * (abs(normal.x) > 0.5 ? world.zy : abs(normal.y) > 0.5 ? world.xz : world.xy) + 0.5;
    lightUv = texCoord;
    gl_Position = viewProjection * vec4(world, 1.0);
}
