#version 450
layout(binding = 0) uniform Camera { mat4 viewProjection; };
layout(binding = 1) uniform samplerCube sky;

#if defined(VERTEX)
layout(push_constant) uniform Object { mat4 model; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 sight;
layout(location = 1) out vec3 worldNormal;

void main() {
    vec4 world = model * vec4(position, 1);
    sight = world.xyz - vec3(0, 4, 17);
    worldNormal = mat3(model) * normal;
    gl_Position = viewProjection * world;
}
#elif defined(SKY)
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    color = texture(sky, vec3((2 * uv - 1) * vec2(1.6, -0.9), -1));
}
#else
layout(location = 0) in vec3 sight;
layout(location = 1) in vec3 worldNormal;
layout(location = 0) out vec4 color;

void main() {
    vec3 n = normalize(worldNormal), v = normalize(sight);
    float fresnel = mix(0.3, 0.9, pow(clamp(1 + dot(n, v), 0, 1), 3));
    color = vec4(mix(textureLod(sky, n, 4).rgb, textureLod(sky, reflect(v, n), 1.5).rgb, fresnel), 1);
}
#endif
