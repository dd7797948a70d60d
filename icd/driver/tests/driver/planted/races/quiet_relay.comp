#version 460
// What one invocation acquires reaches its workgroup through a barrier, and the next workgroup through another.
// workgroups: 5 1 1
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 20) in;
layout(binding = 1) buffer Flags { uint flags[]; };
layout(binding = 0) queuefamilycoherent buffer Data { uint data[]; };
const int BUFFERS = gl_StorageSemanticsBuffer;
void main() {
    uint i = gl_LocalInvocationIndex, group = gl_WorkGroupID.x;
    if (i == 3)
        while (atomicLoad(flags[0], gl_ScopeQueueFamily, BUFFERS, gl_SemanticsAcquire) != group) {}
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    uint sum = 0;
    for (uint earlier = 0; earlier < group; earlier++) sum += data[earlier * 20 + 19 - i];
    data[group * 20 + i] = sum + 1;
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    if (i == 17) atomicStore(flags[0], group + 1u, gl_ScopeQueueFamily, BUFFERS, gl_SemanticsRelease);
}
