#version 450
layout(binding = 0) uniform Transforms { mat4 viewProjection; mat4 model; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texCoord;
layout(location = 3) in vec3 tangent;
layout(location = 0) out Surface { vec3 position; vec3 normal; vec3 tangent; vec2 uv; } surface;

void main() {
    vec3 local = position;
#if MATERIAL % 3 == 2
    local += normal * 0.08 * sin(position.y * 5.0 + MATERIAL);
#endif
    vec4 world = model * vec4(local, 1.0);
    surface.position = world.xyz;
    surface.normal = normalize(mat3(model) * normal);
    surface.tangent = normalize(mat3(model) * tangent);
    surface.uv = texCoord * (0.5 + MATERIAL / 128.0);
    gl_Position = viewProjection * world;
}
