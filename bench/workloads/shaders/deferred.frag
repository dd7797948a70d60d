#version 450
// The fragment shaders of a deferred frame. A macro chooses one.
#ifdef SURFACE
layout(binding = 1) uniform sampler2D albedoMap;
layout(location = 0) in Surface { vec3 position; vec3 normal; vec3 tangent; vec2 uv; vec4 shadow; } surface;
layout(location = 0) out vec4 outputs[3];

void main() {
    outputs[0] = vec4(texture(albedoMap, surface.uv).rgb, 1);
    outputs[1] = vec4(0.5 + 0.5 * normalize(surface.normal), 1);
    outputs[2] = vec4(surface.position, 1);
}
#else
layout(binding = 0) uniform sampler2D source;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

#if defined(LIGHT)
layout(binding = 1) uniform sampler2D normals;
layout(binding = 2) uniform sampler2D positions;
layout(binding = 3) uniform sampler2DShadow shadowMap;
layout(binding = 4) uniform Scene { mat4 camera; mat4 sunCamera; };

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 albedo = texelFetch(source, pixel, 0);
    vec3 n = 2 * texelFetch(normals, pixel, 0).xyz - 1, position = texelFetch(positions, pixel, 0).xyz;
    vec3 seen = (sunCamera * vec4(position + 0.1 * n, 1)).xyz, toSun = normalize(vec3(14, 24, 16));
    vec2 texel = 1.0 / vec2(textureSize(shadowMap, 0));
    float sunlight = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sunlight += texture(shadowMap, vec3(0.5 * seen.xy + 0.5 + vec2(x, y) * texel, seen.z - 0.003)) / 9;
    float specular = pow(max(dot(n, normalize(toSun + normalize(vec3(0, 4, 17) - position))), 0), 40);
    vec3 light = 0.25 * albedo.rgb + sunlight * max(dot(n, toSun), 0) * (1.6 * albedo.rgb + 3 * specular);
    color = vec4(mix(vec3(0.5, 0.7, 1.1), light, albedo.a), 1);
}
#elif defined(BRIGHT)
void main() {
    color = max(texture(source, uv) - 0.9, 0);
}
#elif defined(COMPOSE)
layout(binding = 1) uniform sampler2D glow;

void main() {
    vec3 light = texture(source, uv).rgb + texture(glow, uv).rgb;
    color = vec4(sqrt(light / (1 + light)), 1);
}
#else
void main() {
#ifdef ACROSS
    vec2 texel = vec2(1.0 / textureSize(source, 0).x, 0);
#else
    vec2 texel = vec2(0, 1.0 / textureSize(source, 0).y);
#endif
    color = 0.227 * texture(source, uv);
    color += 0.316 * (texture(source, uv + 1.385 * texel) + texture(source, uv - 1.385 * texel));
    color += 0.070 * (texture(source, uv + 3.231 * texel) + texture(source, uv - 3.231 * texel));
}
#endif
#endif
