#version 460
// workgroups: 2 1 1
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
layout(binding = 1) buffer Flags { uint flags[]; };
layout(binding = 0) nonprivate buffer Data { uint data[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    if (gl_WorkGroupID.x == 0) {
        data[i] = i; // <- data-race
        atomicStore(flags[i], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer,
                    gl_SemanticsRelease | gl_SemanticsMakeAvailable);
    } else if (atomicLoad(flags[i], gl_ScopeQueueFamily, 0, 0) == 1) {
#ifdef FIXED
        memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire | gl_SemanticsMakeVisible);
#endif
        data[8 + i] = data[i]; // <- data-race
    }
}
