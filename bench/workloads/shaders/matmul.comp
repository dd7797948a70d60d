#version 450
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(push_constant) uniform Parameters { uint n; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
shared float tileA[TILE][TILE];
shared float tileB[TILE][TILE];

void main() {
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    float sum = 0.0;
    for (uint start = 0; start < n; start += TILE) {
        tileA[y][x] = a[row * n + start + x];
        tileB[y][x] = b[(start + y) * n + column];
        barrier();
        for (uint k = 0; k < TILE; k++)
            sum += tileA[y][k] * tileB[k][x];
        barrier();
    }
    c[row * n + column] = sum;
}
