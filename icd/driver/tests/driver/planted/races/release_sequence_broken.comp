#version 460
// A read-modify-write carries a release on to later readers. A store does not.
// workgroups: 3 1 1
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 1) in;
layout(binding = 1) buffer Flags { uint flags[]; };
layout(binding = 0) queuefamilycoherent buffer Data { uint data[]; };
void main() {
    if (gl_WorkGroupID.x == 0) {
        data[0] = 7; // <- data-race
        atomicStore(flags[0], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    } else if (gl_WorkGroupID.x == 1) {
#ifdef FIXED
        atomicAdd(flags[0], 1u, gl_ScopeQueueFamily, 0, 0);
#else
        atomicStore(flags[0], 2u, gl_ScopeQueueFamily, 0, 0);
#endif
    } else if (atomicLoad(flags[0], gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 2) {
        data[1] = data[0]; // <- data-race
    }
}
