#version 450
layout(binding = 1) uniform sampler2D albedoMap;
layout(location = 0) in vec2 uv;
layout(location = 1) in float light;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(texture(albedoMap, uv).rgb * light, 1.0);
}
