#version 450
layout(binding = 0) uniform sampler2D baseMap;
layout(binding = 1) uniform sampler2D detailMap;
layout(binding = 2) uniform sampler2D lightMap;
layout(location = 0) in vec2 baseUv;
layout(location = 1) in vec2 lightUv;
layout(location = 0) out vec4 color;

void main() {
    vec3 base = texture(baseMap, baseUv).rgb;
    vec3 detail = texture(detailMap, baseUv * 3.0).rgb;
    vec3 light = texture(lightMap, lightUv * 2.0 + baseUv).rgb;
    color = vec4(base * detail * (0.6 + light), 1.0);
}
