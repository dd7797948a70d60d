#version 450
layout(binding = 0) uniform sampler3D volume;
layout(push_constant) uniform March { float stride; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 eye = vec3(2.3, 1.6, 2.9), forward = normalize(0.5 - eye), right = normalize(cross(forward, vec3(0, 1, 0)));
    vec2 screen = (2 * uv - 1) * vec2(16.0 / 9, -1);
    vec3 direction = normalize(3.6 * forward + screen.x * right + screen.y * cross(right, forward));
    vec3 near = min(-eye / direction, (1 - eye) / direction), far = max(-eye / direction, (1 - eye) / direction);
    float t = max(max(near.x, near.y), near.z), end = min(min(far.x, far.y), far.z);
    vec4 sum = vec4(0);
    for (; t < end && sum.a < 0.99; t += stride) {
        float density = textureLod(volume, eye + t * direction, 0).r;
        float opacity = clamp(density - 0.6, 0, 1) * 14 * min(stride, end - t);
        sum += (1 - sum.a) * opacity * vec4(mix(vec3(-0.8, 0.1, 1.8), vec3(1.0, 0.8, 0.2), density), 1);
    }
    color = vec4(sum.rgb + (1 - sum.a) * 0.1, 1);
}
