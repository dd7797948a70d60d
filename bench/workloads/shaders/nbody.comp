#version 450
layout(local_size_x = WORKGROUP) in;
layout(push_constant) uniform Parameters { uint count; float softening; float timeStep; };
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Velocities { vec4 velocities[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec3 position = bodies[i].xyz;
    vec3 acceleration = vec3(0.0);
    for (uint j = 0; j < count; j++) {
        vec4 other = bodies[j];
        vec3 towards = other.xyz - position;
        float nearness = inversesqrt(dot(towards, towards) + softening);
        acceleration += towards * (other.w * nearness * nearness * nearness);
    }
    velocities[i] = vec4(acceleration * timeStep, 0.0);
}
