#version 450
// The four stages of a terrain on the unit square. A macro chooses one.
layout(binding = 0) uniform sampler2D map;
layout(push_constant) uniform Camera { mat4 viewProjection; };

#if defined(VERTEX)
layout(location = 0) out vec2 place;

void main() {
    int cell = gl_VertexIndex / 4;
    place = vec2(cell % PATCHES + (gl_VertexIndex & 1), cell / PATCHES + (gl_VertexIndex >> 1 & 1)) / PATCHES;
}
#elif defined(CONTROL)
layout(vertices = 4) out;
layout(location = 0) in vec2 given[];
layout(location = 0) out vec2 corners[];

float level(int first, int second) {
    return clamp(8 / distance((given[first] + given[second]) / 2, vec2(0.5, 1.05)), 4, 32);
}

void main() {
    corners[gl_InvocationID] = given[gl_InvocationID];
    if (gl_InvocationID == 0) {
        gl_TessLevelOuter = float[](level(0, 2), level(0, 1), level(1, 3), level(2, 3));
        gl_TessLevelInner = float[](level(0, 3), level(0, 3));
    }
}
#elif defined(EVALUATION)
layout(quads, fractional_even_spacing) in;
layout(location = 0) in vec2 corners[];
layout(location = 0) out vec2 place;
layout(location = 1) out vec3 normal;

float height(vec2 at) {
    return 0.04 * textureLod(map, at, 2).r + 0.03 * sin(9 * at.x) * cos(7 * at.y);
}

void main() {
    place = mix(corners[0], corners[3], gl_TessCoord.xy);
    float own = height(place);
    normal = vec3(own - height(place + vec2(0.02, 0)), 0.02, own - height(place + vec2(0, 0.02)));
    gl_Position = viewProjection * vec4(place.x, own, place.y, 1);
}
#else
layout(location = 0) in vec2 place;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 color;

void main() {
    vec3 n = normalize(normal), ground = mix(vec3(0.5, 0.4, 0.3), vec3(0.3, 0.6, 0.2), smoothstep(0.7, 0.95, n.y));
    color = vec4(ground * texture(map, 6 * place).rgb * (0.3 + max(dot(n, vec3(0.6, 0.64, 0.48)), 0)), 1);
}
#endif
