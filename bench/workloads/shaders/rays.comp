#version 460
#extension GL_EXT_ray_query : require
// Knots on a floor. With no bounces, a pixel has a ray from the eye and one to the sun. Each bounce adds a ray in a
// random direction.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };
layout(push_constant) uniform Frame { uvec2 size; };

const vec3 SUN = normalize(vec3(0.5, 1, 0.4));

vec3 random_direction(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint bits = (state >> (state >> 28) + 4 ^ state) * 277803737u;
    vec2 random = unpackUnorm2x16(bits ^ bits >> 22);
    float y = 2 * random.x - 1, angle = 6.2831853 * random.y;
    return vec3(sqrt(1 - y * y) * vec2(cos(angle), sin(angle)), y).xzy;
}

// The distance to the closest hit, or a negative number.
float trace(vec3 origin, vec3 direction, uint flags, out uint instance) {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, flags, 0xff, origin, 0, direction, 100);
    while (rayQueryProceedEXT(query)) {}
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) return -1;
    instance = rayQueryGetIntersectionInstanceIdEXT(query, true);
    return rayQueryGetIntersectionTEXT(query, true);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, size))) return;
    vec2 screen = (2 * vec2(pixel) + 1 - size) / size.y;
    vec3 eye = vec3(0, 1.6, 4.2), direction = normalize(vec3(screen.x, -screen.y - 0.9, -2.2));
    uint instance, state = pixel.y * size.x + pixel.x;
    float t = trace(eye, direction, 0, instance);
    vec3 color = vec3(0.5, 0.7, 1);
    if (t >= 0) {
        color = 0.6 + 0.3 * cos(instance + vec3(0, 2, 4));
        vec3 point = eye + (t - 2e-3) * direction;
        float light = trace(point, SUN, gl_RayFlagsTerminateOnFirstHitEXT, instance) < 0 ? 1 : 0.5;
        for (uint bounce = 0; bounce < BOUNCES; bounce++) {
            float room = trace(point, random_direction(state), 0, instance);
            light *= room < 0 ? 1 : mix(0.9, 1, min(room, 1));
        }
        color *= light;
    }
    pixels[pixel.y * size.x + pixel.x] = packUnorm4x8(vec4(color, 1));
}
