#version 450
#define HAS(bit) ((MATERIAL >> bit & 1) == 1)
layout(binding = 1) uniform sampler2D albedoMap;
layout(binding = 2) uniform sampler2D normalMap;
layout(location = 0) in Surface { vec3 position; vec3 normal; vec3 tangent; vec2 uv; } surface;
layout(location = 0) out vec4 color;

vec3 reflected(vec3 albedo, vec3 n, vec3 l, vec3 v) {
    vec3 h = normalize(l + v);
    float nl = max(dot(n, l), 0.0);
    float nh = max(dot(n, h), 0.0);
#if HAS(1)
    float alpha = 0.2 + MATERIAL / 100.0;
    float d = nh * nh * (alpha * alpha - 1.0) + 1.0;
    float nv = max(dot(n, v), 0.01);
    float visibility = 0.5 / mix(2.0 * nl * nv, nl + nv, alpha);
    vec3 fresnel = 0.04 + vec3(0.96) * pow(1.0 - clamp(dot(h, v), 0.0, 1.0), 5.0);
    return (albedo * (1.0 - fresnel) + fresnel * visibility * alpha * alpha / (d * d)) * nl;
#else
    return (albedo + 0.3 * pow(nh, 8.0 + MATERIAL)) * nl;
#endif
}

void main() {
    vec4 albedo = texture(albedoMap, surface.uv) * vec4(0.7 + 0.3 * cos(MATERIAL + vec3(0.0, 2.0, 4.0)), 1.0);
    vec3 n = normalize(surface.normal);
#if HAS(0)
    vec3 t = normalize(surface.tangent);
    n = normalize(mat3(t, cross(n, t), n) * (texture(normalMap, surface.uv).xyz * 2.0 - 1.0));
#endif
#if HAS(2)
    if (fract(surface.uv.y * 4.0) < 0.2) discard;
#endif
    vec3 v = normalize(vec3(0.0, 0.0, 3.0) - surface.position);
    vec3 light = 0.15 * albedo.rgb;
    for (int i = 0; i <= MATERIAL % 3; i++) {
        vec3 toLamp = vec3(2.0 - 2.5 * i, 2.0, 3.0) - surface.position;
        light += reflected(albedo.rgb, n, normalize(toLamp), v) * 9.0 / dot(toLamp, toLamp);
    }
#if HAS(3)
    light = mix(vec3(0.5, 0.6, 0.7), light, exp(-0.1 * (3.0 - surface.position.z)));
#endif
#if HAS(4)
    light = pow(light / (light + 1.0), vec3(1.0 / 2.2));
#endif
#if HAS(5)
    light += vec3(0.2, 0.4, 0.8) * smoothstep(0.5, 1.0, 1.0 - dot(n, v));
#endif
    color = vec4(light, 0.6 + 0.4 * albedo.a);
}
