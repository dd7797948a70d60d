#version 460
#extension GL_EXT_ray_tracing : require
// All the shaders of a path tracer. A macro chooses one.
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };
struct Point { vec3 position; vec3 normal; };
layout(binding = 2) readonly buffer Points { Point points[]; };
layout(binding = 3) readonly buffer Indices { uint indices[]; };
layout(push_constant) uniform Frame { uint samples; };

// A path ends when its weight is zero.
struct Path { vec3 origin; vec3 direction; vec3 weight; vec3 light; uint state; };
const uint MAX_RAYS = 5;
const vec3 SUN = normalize(vec3(0.6, 1, 0.5));

#ifdef CAMERA
layout(location = 0) rayPayloadEXT Path path;
#elif !defined(SUNLIT) && !defined(SPHERE)
layout(location = 0) rayPayloadInEXT Path path;
#endif

vec2 random(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint bits = (state >> (state >> 28) + 4 ^ state) * 277803737u;
    return unpackUnorm2x16(bits ^ bits >> 22);
}

vec3 random_direction(inout uint state) {
    vec2 square = random(state);
    float y = 2 * square.x - 1, angle = 6.2831853 * square.y;
    return vec3(sqrt(1 - y * y) * vec2(cos(angle), sin(angle)), y).xzy;
}

#if defined(CAMERA)
void main() {
    uint pixel = gl_LaunchIDEXT.y * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x;
    path.light = vec3(0);
    for (uint i = 0; i < samples; i++) {
        // With a seed of its own, a path that rounding sends another way on some driver changes no other.
        path.state = (pixel * samples + i) * 2654435761u;
        vec2 screen = (2 * (gl_LaunchIDEXT.xy + random(path.state)) - gl_LaunchSizeEXT.xy) / gl_LaunchSizeEXT.y;
        path.origin = vec3(0.4, 1.3, 5.6);
        path.direction = normalize(vec3(screen.x - 0.2, -screen.y - 0.85, -2.5));
        path.weight = vec3(1);
        for (uint rays = 0; rays < MAX_RAYS && path.weight != vec3(0); rays++)
            traceRayEXT(scene, 0, 0xff, 0, 0, 0, path.origin, 2e-3, path.direction, 100, 0);
    }
    vec3 exposed = 1 - exp(-1.3 * path.light / samples);
    pixels[pixel] = packUnorm4x8(vec4(sqrt(exposed), 1));
}
#elif defined(SKY)
void main() {
    path.light += path.weight * mix(vec3(0.75, 0.75, 0.8), vec3(0.2, 0.35, 0.7), max(gl_WorldRayDirectionEXT.y, 0));
    path.weight = vec3(0);
}
#elif defined(SUNLIT)
layout(location = 1) rayPayloadInEXT bool is_lit;

void main() {
    is_lit = true;
}
#elif defined(SPHERE)
void main() {
    vec3 origin = gl_ObjectRayOriginEXT, direction = gl_ObjectRayDirectionEXT;
    float a = dot(direction, direction), b = dot(origin, direction), square = b * b - a * (dot(origin, origin) - 1);
    if (square > 0 && !reportIntersectionEXT((-b - sqrt(square)) / a, 0))
        reportIntersectionEXT((-b + sqrt(square)) / a, 0);
}
#else
layout(location = 1) rayPayloadEXT bool is_lit;
hitAttributeEXT vec2 weights;

// The knots are only moved, so their normals need no transform.
vec3 knot_normal() {
    vec3 normal = vec3(0), shares = vec3(1 - weights.x - weights.y, weights);
    for (int corner = 0; corner < 3; corner++)
        normal += shares[corner] * points[indices[3 * gl_PrimitiveID + corner]].normal;
    return normalize(normal);
}

void scatter(vec3 normal, vec3 albedo) {
    path.weight *= albedo;
    vec3 to_sun = normalize(SUN + 0.05 * random_direction(path.state));
    is_lit = false;
    if (dot(normal, to_sun) > 0) {
        uint flags = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
        traceRayEXT(scene, flags, 0xff, 0, 0, 1, path.origin, 2e-3, to_sun, 100, 1);
    }
    if (is_lit) path.light += path.weight * vec3(1.9, 1.65, 1.3) * dot(normal, to_sun);
    path.direction = normalize(normal + 0.999 * random_direction(path.state));
}

void main() {
    vec3 incoming = gl_WorldRayDirectionEXT;
    path.origin = gl_WorldRayOriginEXT + gl_HitTEXT * incoming;
#if defined(PAINT)
    scatter(knot_normal(), 0.42 + 0.38 * cos(0.9 * gl_InstanceID + vec3(0, 2, 4)));
#elif defined(FLOOR)
    ivec2 tile = ivec2(floor(path.origin.xz));
    scatter(vec3(0, 1, 0), vec3((tile.x + tile.y & 1) == 0 ? 0.55 : 0.2));
#elif defined(METAL)
    path.weight *= gl_InstanceID % 4 == 1 ? vec3(0.95, 0.7, 0.3) : vec3(0.85);
    path.direction = normalize(reflect(incoming, knot_normal()) + 0.05 * random_direction(path.state));
#else
    vec3 normal = normalize(path.origin - gl_ObjectToWorldEXT[3]);
    bool enters = dot(normal, incoming) < 0;
    if (!enters) normal = -normal;
    vec3 bent = refract(incoming, normal, enters ? 1 / 1.5 : 1.5);
    float mirrored = bent == vec3(0) ? 2 : mix(0.04, 1, pow(max(1 + dot(incoming, normal), 0), 5));
    path.direction = random(path.state).x < mirrored ? reflect(incoming, normal) : bent;
#endif
}
#endif
