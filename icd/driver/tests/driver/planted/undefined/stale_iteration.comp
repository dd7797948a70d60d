#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
uint pick(uint round) {
    uint chosen;
#ifdef FIXED
    chosen = 0;
#endif
    if (round == 0) chosen = 7;
    return chosen;
}
void main() {
    for (uint round = 0; round < data[9] + 2; round++) data[round] = pick(round); // <- undefined-value
}
