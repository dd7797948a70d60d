#version 450
// The three kernels of a pass. A macro chooses one. There is an invocation for each digit.
layout(local_size_x = 256) in;
layout(push_constant) uniform Pass { uint shift; uint blocks; };
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) writeonly buffer To { uint to[]; };
layout(binding = 2) buffer Counts { uint counts[][256]; };
shared uint bins[256];

#if defined(COUNT)
void main() {
    uint local = gl_LocalInvocationIndex;
    bins[local] = 0;
    barrier();
    for (uint i = local; i < BLOCK; i += 256)
        atomicAdd(bins[from[gl_WorkGroupID.x * BLOCK + i] >> shift & 255], 1);
    barrier();
    counts[gl_WorkGroupID.x][local] = bins[local];
}
#elif defined(SCAN)
// Turns each count into the place of its first key.
void main() {
    uint digit = gl_LocalInvocationIndex, total = 0, place = 0;
    for (uint block = 0; block < blocks; block++) total += counts[block][digit];
    bins[digit] = total;
    barrier();
    for (uint lower = 0; lower < digit; lower++) place += bins[lower];
    for (uint block = 0; block < blocks; block++) {
        uint count = counts[block][digit];
        counts[block][digit] = place;
        place += count;
    }
}
#else
// For each digit, a bit for each invocation whose key has it. A key's rank is the number of those before its own.
shared uint owners[8][256];

void main() {
    uint local = gl_LocalInvocationIndex, word = local / 32, bit = 1u << local % 32;
    bins[local] = counts[gl_WorkGroupID.x][local];
    for (uint start = 0; start < BLOCK; start += 256) {
        for (uint i = 0; i < 8; i++) owners[i][local] = 0;
        barrier();
        uint key = from[gl_WorkGroupID.x * BLOCK + start + local], digit = key >> shift & 255, place = bins[digit];
        atomicOr(owners[word][digit], bit);
        barrier();
        uint own = 0;
        for (uint i = 0; i < 8; i++) {
            place += bitCount(owners[i][digit] & (i < word ? ~0u : i == word ? bit - 1 : 0));
            own += bitCount(owners[i][local]);
        }
        to[place] = key;
        bins[local] += own;
        barrier();
    }
}
#endif
