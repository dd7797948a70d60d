#version 460
// workgroups: 2 1 1
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
#ifdef FIXED
    atomicAdd(data[0], 1u, gl_ScopeQueueFamily, 0, 0);
#else
    atomicAdd(data[0], 1u, gl_ScopeWorkgroup, 0, 0); // <- data-race
#endif
}
