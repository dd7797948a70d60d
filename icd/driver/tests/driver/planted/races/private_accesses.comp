#version 460
// In Vulkan's model no barrier orders a private access.
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 16) in;
layout(binding = 1) buffer Results { uint results[]; };
#ifdef FIXED
layout(binding = 0) workgroupcoherent buffer Data { uint data[]; };
#else
layout(binding = 0) buffer Data { uint data[]; };
#endif
void main() {
    uint i = gl_LocalInvocationIndex;
    data[i] = i; // <- data-race
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    results[i] = data[15 - i]; // <- data-race
}
