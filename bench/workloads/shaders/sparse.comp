#version 450
layout(local_size_x = WORKGROUP) in;
layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Columns { uint columns[]; };
layout(binding = 2) readonly buffer Values { float values[]; };
layout(binding = 3) readonly buffer Vector { float vector[]; };
#if SCATTERS
layout(binding = 4) buffer Product { int product[]; };
#else
layout(binding = 4) writeonly buffer Product { float product[]; };
#endif

void main() {
    uint row = gl_GlobalInvocationID.x;
    if (row >= vector.length()) return;
#if SCATTERS
    for (uint entry = starts[row]; entry < starts[row + 1]; entry++)
        atomicAdd(product[columns[entry]], int(values[entry] * vector[row]));
#else
    float sum = 0;
    for (uint entry = starts[row]; entry < starts[row + 1]; entry++)
        sum += values[entry] * vector[columns[entry]];
    product[row] = sum;
#endif
}
