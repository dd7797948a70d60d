RaytracingAccelerationStructure scene;
RWStructuredBuffer<float2> hits;

struct Payload { float2 hit; }

RayDesc ray(uint x) {
    return { float3(x + 0.25, 0.5, 0), 0, float3(0, 0, 1), 100 };
}

[shader("compute")]
[numthreads(16, 1, 1)]
void query(uint3 id: SV_DispatchThreadID) {
    RayQuery<RAY_FLAG_NONE> search;
    search.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, ray(id.x));
    while (search.Proceed()) {}
    bool is_hit = search.CommittedStatus() == COMMITTED_TRIANGLE_HIT;
    hits[id.x] = is_hit ? float2(search.CommittedRayT(), search.CommittedPrimitiveIndex()) : float2(-1);
}

[shader("raygeneration")]
void generate() {
    Payload payload = {};
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray(DispatchRaysIndex().x), payload);
    hits[DispatchRaysIndex().x] = payload.hit;
}

[shader("miss")]
void miss(inout Payload payload) {
    payload.hit = -1;
}

[shader("closesthit")]
void closest_hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes) {
    payload.hit = float2(RayTCurrent(), PrimitiveIndex());
}
