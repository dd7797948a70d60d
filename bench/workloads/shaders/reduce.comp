#version 450
layout(local_size_x = WORKGROUP) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Totals { uint total; uint histogram[BINS]; };
shared uint sums[WORKGROUP];
shared uint bins[BINS];

void main() {
    uint local = gl_LocalInvocationIndex;
    for (uint bin = local; bin < BINS; bin += WORKGROUP)
        bins[bin] = 0;
    barrier();

    uint sum = 0;
    for (uint i = 0; i < VALUES; i++) {
        uint value = values[(gl_WorkGroupID.x * VALUES + i) * WORKGROUP + local];
        sum += value;
        atomicAdd(bins[value >> 8], 1);
    }
    sums[local] = sum;
    barrier();

    for (uint stride = WORKGROUP / 2; stride > 0; stride >>= 1) {
        if (local < stride)
            sums[local] += sums[local + stride];
        barrier();
    }
    if (local == 0)
        atomicAdd(total, sums[0]);
    for (uint bin = local; bin < BINS; bin += WORKGROUP)
        atomicAdd(histogram[bin], bins[bin]);
}
