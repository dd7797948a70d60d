#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
struct Hit { float distance; int material; };
Hit trace(uint i) {
    Hit hit;
    hit.distance = float(i);
#ifdef FIXED
    hit.material = 1;
#endif
    return hit;
}
void main() {
    Hit hit = trace(gl_LocalInvocationIndex);
    if (hit.distance > 100) return;
    switch (hit.material) { case 1: data[gl_LocalInvocationIndex] = 1; break; } // <- undefined-value
}
