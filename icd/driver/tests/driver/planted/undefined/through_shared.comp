#version 460
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uvec2 mailbox[16];
void main() {
    uint i = gl_LocalInvocationIndex;
    uvec2 letter;
    letter.x = i;
#ifdef FIXED
    letter.y = 0;
#endif
    mailbox[i] = letter;
    barrier();
    data[i] = mailbox[15 - i].x;
    atomicAdd(data[16], mailbox[15 - i].y); // <- undefined-value
}
