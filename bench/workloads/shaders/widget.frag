#version 450
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
#if defined(BUTTON)
    float corner = length(max(abs(uv - 0.5) - 0.3, 0.0));
    color = vec4(tint.rgb * (1.0 - 0.3 * uv.y), tint.a * (1.0 - smoothstep(0.16, 0.2, corner)));
#elif defined(ICON)
    color = tint * texture(image, uv);
#else
    color = vec4(tint.rgb, tint.a * texture(image, uv).r);
#endif
}
