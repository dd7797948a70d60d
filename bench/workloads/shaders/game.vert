#version 450
layout(binding = 0) uniform Scene { mat4 camera; mat4 sunCamera; } scene;
layout(push_constant) uniform Object { mat4 model; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texCoord;
layout(location = 3) in vec3 tangent;
layout(location = 0) out Surface { vec3 position; vec3 normal; vec3 tangent; vec2 uv; vec4 shadow; } surface;

void main() {
    vec4 world = model * vec4(position, 1.0);
    surface.position = world.xyz;
    surface.normal = normalize(mat3(model) * normal);
    surface.tangent = normalize(mat3(model) * tangent);
    surface.uv = texCoord;
    surface.shadow = scene.sunCamera * world;
    gl_Position = scene.camera * world;
}
