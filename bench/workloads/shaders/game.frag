#version 450
struct Lamp { vec3 position; vec3 color; };
layout(set = 0, binding = 0) uniform Scene { mat4 camera; mat4 sunCamera; vec3 eye; vec3 toSun; Lamp lamps[4]; } scene;
layout(set = 0, binding = 1) uniform sampler2DShadow shadowMap;
layout(set = 1, binding = 0) uniform sampler2D albedoMap;
layout(set = 1, binding = 1) uniform sampler2D normalMap;
layout(location = 0) in Surface { vec3 position; vec3 normal; vec3 tangent; vec2 uv; vec4 shadow; } surface;
layout(location = 0) out vec4 color;

float sunlight() {
    vec3 p = surface.shadow.xyz / surface.shadow.w;
    vec2 texel = 1.0 / vec2(textureSize(shadowMap, 0));
    float lit = 0.0;
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 2; x++)
            lit += texture(shadowMap, vec3(p.xy * 0.5 + 0.5 + (vec2(x, y) - 0.5) * texel, p.z - 0.001));
    return lit / 4.0;
}

vec3 blinnPhong(vec3 albedo, vec3 n, vec3 l, vec3 v) {
    float specular = pow(max(dot(n, normalize(l + v)), 0.0), 32.0);
    return (albedo + 0.3 * specular) * max(dot(n, l), 0.0);
}

void main() {
    vec3 albedo = texture(albedoMap, surface.uv).rgb;
    vec3 n = normalize(surface.normal);
    vec3 t = normalize(surface.tangent);
    n = normalize(mat3(t, cross(n, t), n) * (texture(normalMap, surface.uv).xyz * 2.0 - 1.0));
    vec3 v = normalize(scene.eye - surface.position);

    vec3 light = 0.2 * albedo + 0.85 * sunlight() * blinnPhong(albedo, n, scene.toSun, v);
    for (int i = 0; i < 4; i++) {
        vec3 toLamp = scene.lamps[i].position - surface.position;
        float range = length(toLamp);
        light += scene.lamps[i].color * blinnPhong(albedo, n, toLamp / range, v) / (1.0 + range * range);
    }
    float fog = exp(-0.012 * distance(scene.eye, surface.position));
    color = vec4(mix(vec3(0.55, 0.68, 0.85), light, fog), 1.0);
}
