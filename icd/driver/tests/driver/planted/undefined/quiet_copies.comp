#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 3, r32ui) uniform uimage2D picture;
struct Record { uint key; vec3 unused; };
shared Record records[8];
shared uint claimed;
Record same(Record record) { return record; }
void main() {
    uint i = gl_LocalInvocationIndex, zero = data[4000], at = 32 * i, never;
    float unset;
    bool maybe;
    Record record;
    record.key = i;
    records[i] = same(record);
    atomicAnd(claimed, 0);
    barrier();
    data[at++] = records[7 - i].key + claimed;

    // The side that is not chosen, and the side that does not decide.
    data[at++] = mix(i, never, zero != 0);
    data[at++] = uint(mix(2.0, unset, float(zero)) + mix(unset, 2.0, float(zero + 1)));
    bool no = zero != 0;
    if (maybe && no || !(maybe || !no)) data[at] = 1;
    if (never > 3 && data[4001] != 0) data[at] = 2;
    if (maybe || data[4001] == 0) data[at++] = 3;
    if (all(bvec2(maybe, no)) || subgroupAny(no) || !subgroupAny(i == 0 || maybe)) data[at] = 4;

    // Words of which only the bits that were set are used.
    uint word = bitfieldInsert(bitfieldInsert(never, i, 0, 20), zero, 20, 12);
    data[at++] = word + never * zero + (never & zero) + (never | ~zero);
    uint low = (never << 8 | i) + 3;
    data[at++] = (low * 5 & 0xff) + uint(uint8_t(low)) + bitfieldExtract(low, 2, 4) + uint(low == 0xff);
    data[at++] = uint(unpackHalf2x16(packHalf2x16(vec2(i, unset))).x) + unpack32(pack64(uvec2(never, i))).y;

    // Components that are not used.
    vec4 partial;
    partial.xy = vec2(i, 1);
    mat2 columns = mat2(partial.x, partial.z, partial.y, partial.w);
    data[at++] = uint((partial * 2 + 1)[zero] + (columns * vec2(1, 2)).x + cross(partial.xyz, vec3(1)).z);
    imageStore(picture, ivec2(i, 0), uvec4(i, never, never, never));
    data[at++] = subgroupBroadcastFirst(i == 0 ? zero : never) + (i < 4 ? subgroupClusteredAdd(i, 4) : 0);
}
