#version 450
layout(push_constant) uniform Frame { vec2 resolution; float time; };
layout(location = 0) out vec4 color;

float smoothMin(float a, float b, float k) {
    float h = clamp(0.5 + 0.5 * (b - a) / k, 0.0, 1.0);
    return mix(b, a, h) - k * h * (1.0 - h);
}

float field(vec3 p) {
    float ball = length(p - vec3(0.0, 0.9 + 0.3 * sin(time), 0.0)) - 0.6;
    float ring = length(vec2(length(p.xz) - 0.9, p.y - 0.45)) - 0.22;
    vec3 cell = vec3(mod(p.x, 4.0) - 2.0, p.y - 0.4, mod(p.z, 4.0) - 2.0);
    float block = length(max(abs(cell) - vec3(0.3, 0.4, 0.3), 0.0)) - 0.08;
    return min(p.y, min(smoothMin(ball, ring, 0.3), block));
}

vec3 normalAt(vec3 p) {
    const vec2 e = vec2(0.002, -0.002);
    return normalize(e.xyy * field(p + e.xyy) + e.yyx * field(p + e.yyx)
                   + e.yxy * field(p + e.yxy) + e.xxx * field(p + e.xxx));
}

float softShadow(vec3 origin, vec3 direction) {
    float light = 1.0;
    float t = 0.05;
    for (int i = 0; i < 16 && t < 4.0; i++) {
        float d = field(origin + direction * t);
        light = min(light, 8.0 * d / t);
        if (light < 0.01) return 0.0;
        t += max(d, 0.08);
    }
    return light;
}

void main() {
    vec2 screen = (2.0 * gl_FragCoord.xy - resolution) / resolution.y;
    vec3 eye = vec3(3.6 * sin(time * 0.5), 1.9, 3.6 * cos(time * 0.5));
    vec3 forward = normalize(vec3(0.0, 0.6, 0.0) - eye);
    vec3 right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    vec3 ray = normalize(screen.x * right - screen.y * cross(right, forward) + 1.9 * forward);

    float t = 0.5;
    for (int i = 0; i < 48; i++) {
        float d = field(eye + ray * t);
        if (d < 0.002 * t || t > 20.0) break;
        t += d;
    }

    vec3 sky = vec3(0.6, 0.72, 0.9) - 0.4 * ray.y;
    vec3 light = sky;
    if (t < 20.0) {
        vec3 p = eye + ray * t;
        vec3 n = normalAt(p);
        vec3 sun = normalize(vec3(-0.6, 0.7, 0.4));
        vec3 albedo = 0.45 + 0.3 * cos(p.y * 3.0 + vec3(0.0, 1.0, 2.0));
        float direct = max(dot(n, sun), 0.0) * softShadow(p, sun);
        light = albedo * (direct + 0.15 + 0.1 * n.y) + direct * pow(max(dot(reflect(ray, n), sun), 0.0), 20.0);
        light = mix(light, sky, smoothstep(6.0, 20.0, t));
    }
    color = vec4(pow(max(light, 0.0), vec3(1.0 / 2.2)), 1.0);
}
