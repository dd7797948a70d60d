#version 460
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex, word;
    word = bitfieldInsert(word, i, 0, 16);
    word = bitfieldInsert(word, i, 17, 15);
#ifdef FIXED
    word &= ~0x10000;
#endif
    data[i] = (word & 0xffff) + (word >> 17);
    data[i + 8] = word; // <- undefined-value
}
