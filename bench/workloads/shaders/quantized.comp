#version 450
#extension GL_EXT_integer_dot_product : require
// A workgroup works out one row for each vector.
layout(local_size_x = 32) in;
layout(push_constant) uniform Parameters { uint blocks; };
layout(binding = 0) readonly buffer Weights { ivec4 weights[]; };
layout(binding = 1) readonly buffer WeightScales { float weightScales[]; };
layout(binding = 2) readonly buffer Inputs { ivec4 inputs[][2]; };
layout(binding = 3) readonly buffer InputScales { vec2 inputScales[]; };
layout(binding = 4) writeonly buffer Products { vec4 products[]; };
shared vec4 partials[32];

void main() {
    uint row = gl_WorkGroupID.x, local = gl_LocalInvocationIndex;
    vec4 sums = vec4(0);
    for (uint block = local; block < blocks; block += 32) {
        ivec4 both = weights[row * blocks + block], low = both & 0x0f0f0f0f, high = both >> 4 & 0x0f0f0f0f;
        float scale = weightScales[row * blocks + block];
        for (uint vector = 0; vector < VECTORS; vector++) {
            ivec4 first = inputs[vector * blocks + block][0], second = inputs[vector * blocks + block][1];
            int sum = 0;
            for (int word = 0; word < 4; word++)
                sum += dotPacked4x8EXT(low[word], first[word]) + dotPacked4x8EXT(high[word], second[word]);
            vec2 other = inputScales[vector * blocks + block];
            sums[vector] += scale * other.x * (sum - other.y);
        }
    }
    partials[local] = sums;
    for (uint stride = 16; stride > 0; stride >>= 1) {
        barrier();
        if (local < stride) partials[local] += partials[local + stride];
    }
    if (local == 0) products[row] = partials[0];
}
