#version 460
// A scan with decoupled look-back, whose status must be set after the prefix that it announces.
// workgroups: 40 1 1
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 16) in;
layout(binding = 1) buffer Flags { uint flags[]; };
layout(binding = 0) queuefamilycoherent buffer State { uint aggregates[64], prefixes[64], outputs[]; };
const int RELEASE = gl_SemanticsRelease, BUFFERS = gl_StorageSemanticsBuffer;
shared uint part, before;
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0) part = atomicAdd(flags[64], 1u, gl_ScopeQueueFamily, 0, 0);
    barrier();
    if (i == 15) {
        aggregates[part] = part + 1;
        atomicStore(flags[part], 1u, gl_ScopeQueueFamily, BUFFERS, RELEASE);
        uint sum = 0;
        for (uint other = part; other > 0;) {
            uint status = atomicLoad(flags[other - 1], gl_ScopeQueueFamily, BUFFERS, gl_SemanticsAcquire);
            // Taking some aggregates although their prefixes are there makes the walk longer than one step.
            if (status == 2 && other % 4 == 0) {
                sum += prefixes[other - 1]; // <- data-race
                break;
            }
            if (status != 0) sum += aggregates[--other];
        }
#ifndef FIXED
        atomicStore(flags[part], 2u, gl_ScopeQueueFamily, BUFFERS, RELEASE);
#endif
        prefixes[part] = sum + part + 1; // <- data-race
#ifdef FIXED
        atomicStore(flags[part], 2u, gl_ScopeQueueFamily, BUFFERS, RELEASE);
#endif
        before = sum;
    }
    barrier();
    outputs[part * 16 + i] = before;
}
