#version 460
#extension GL_EXT_mesh_shader : require
// The task shader and the mesh shader. A macro chooses one.
struct Meshlet { vec3 centre; float radius; vec3 axis; float cutoff; uint vertices[64]; uint triangles[100]; };
struct Point { vec3 position; vec3 normal; };
struct Survivors { uint knot; uint meshlets[TASK_SIZE]; };
layout(binding = 0) uniform Transforms { mat4 camera; mat4 models[KNOTS]; };
layout(binding = 1) readonly buffer Meshlets { Meshlet meshlets[]; };
layout(binding = 2) readonly buffer Points { Point points[]; };
layout(local_size_x = TASK_SIZE) in;
taskPayloadSharedEXT Survivors survivors;

#ifdef TASK
const vec3 EYE = vec3(0, 0, 3);
shared uint count;

bool is_visible(uint index, mat4 model) {
    vec3 centre = (model * vec4(meshlets[index].centre, 1)).xyz, sight = centre - EYE;
    float radius = meshlets[index].radius;
    mat4 rows = transpose(camera);
    for (int side = 0; side < 4; side++) {
        vec4 plane = rows[3] + (side < 2 ? 1 : -1) * rows[side % 2];
        if (dot(plane, vec4(centre, 1)) < -radius * length(plane.xyz)) return false;
    }
    return dot(sight, mat3(model) * meshlets[index].axis) < meshlets[index].cutoff * length(sight) + radius;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (gl_LocalInvocationIndex == 0) {
        count = 0;
        survivors.knot = gl_WorkGroupID.y;
    }
    barrier();
    if (index < meshlets.length() && is_visible(index, models[gl_WorkGroupID.y]))
        survivors.meshlets[atomicAdd(count, 1)] = index;
    barrier();
    EmitMeshTasksEXT(count, 1, 1);
}
#else
layout(triangles, max_vertices = 64, max_primitives = 98) out;
layout(location = 0) out vec3 worldPosition[];
layout(location = 1) out vec3 worldNormal[];

void main() {
    uint index = survivors.meshlets[gl_WorkGroupID.x];
    mat4 model = models[survivors.knot];
    SetMeshOutputsEXT(64, 98);
    for (uint i = gl_LocalInvocationIndex; i < 64; i += TASK_SIZE) {
        Point point = points[meshlets[index].vertices[i]];
        vec4 position = model * vec4(point.position, 1);
        gl_MeshVerticesEXT[i].gl_Position = camera * position;
        worldPosition[i] = position.xyz;
        worldNormal[i] = mat3(model) * point.normal;
    }
    for (uint i = gl_LocalInvocationIndex; i < 98; i += TASK_SIZE)
        gl_PrimitiveTriangleIndicesEXT[i] = uvec3(meshlets[index].triangles[i]) >> uvec3(0, 8, 16) & 0xffu;
}
#endif
