#version 460
// A copy of a whole element reads the member that a neighbour writes.
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
struct Particle { vec3 position; vec3 velocity; float life[5]; };
layout(binding = 0) buffer Particles { Particle particles[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    particles[i].life[3] = float(i); // <- data-race
#ifdef FIXED
    results[i] = uint(particles[i ^ 1].life[2]);
#else
    Particle other = particles[i ^ 1]; // <- data-race
    results[i] = uint(other.life[2]);
#endif
}
