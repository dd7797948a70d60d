#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = SUBGROUP) in;
layout(push_constant) uniform Parameters { uint n; };
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
#define Sum coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const uint DOWN = BLOCK / M, ACROSS = BLOCK / N;
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;

void main() {
    uint row = gl_WorkGroupID.y * BLOCK, column = gl_WorkGroupID.x * BLOCK;
    Sum sums[DOWN][ACROSS];
    for (uint i = 0; i < DOWN; i++)
        for (uint j = 0; j < ACROSS; j++)
            sums[i][j] = Sum(0);
    for (uint k = 0; k < n; k += K) {
        coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> rights[ACROSS];
        for (uint j = 0; j < ACROSS; j++)
            coopMatLoad(rights[j], b, k * n + column + j * N, n, BY_ROWS);
        for (uint i = 0; i < DOWN; i++) {
            coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
            coopMatLoad(left, a, (row + i * M) * n + k, n, BY_ROWS);
            for (uint j = 0; j < ACROSS; j++)
                sums[i][j] = coopMatMulAdd(left, rights[j], sums[i][j]);
        }
    }
    for (uint i = 0; i < DOWN; i++)
        for (uint j = 0; j < ACROSS; j++)
            coopMatStore(sums[i][j], c, (row + i * M) * n + column + j * N, n, BY_ROWS);
}
