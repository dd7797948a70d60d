struct World { camera: mat4x4f, sun_camera: mat4x4f, eye: vec3f, to_sun: vec3f }
struct Thing { model: mat4x4f, tint: vec3f, roughness: f32, metal: f32 }

@group(0) @binding(0) var<uniform> world: World;
@group(0) @binding(1) var shadow_map: texture_depth_2d;
@group(0) @binding(2) var comparing: sampler_comparison;
@group(0) @binding(3) var repeating: sampler;
@group(1) @binding(0) var<uniform> thing: Thing;
@group(1) @binding(1) var albedo_map: texture_2d<f32>;
@group(1) @binding(2) var normal_map: texture_2d<f32>;

const SUNLIGHT = vec3f(2.5, 2.05, 1.55);
const HAZE = vec3f(1.05, 0.88, 0.72);

@vertex fn caster(@location(0) position: vec3f) -> @builtin(position) vec4f {
    return world.sun_camera * (thing.model * vec4f(position, 1.0));
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) tangent: vec3f,
}

@vertex fn surface(
    @location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f, @location(3) tangent: vec3f,
) -> Surface {
    let placed = thing.model * vec4f(position, 1.0);
    let turn = mat3x3f(thing.model[0].xyz, thing.model[1].xyz, thing.model[2].xyz);
    return Surface(world.camera * placed, placed.xyz, turn * normal, uv, turn * tangent);
}

fn sky(direction: vec3f) -> vec3f {
    return mix(vec3f(0.07, 0.2, 0.55), HAZE, exp(-7.0 * max(direction.y, 0.0)));
}

// The sky above and the floor below, as a surface of this roughness mirrors them.
fn surroundings(direction: vec3f, roughness: f32) -> vec3f {
    let blur = 0.02 + roughness * roughness;
    let above = mix(sky(direction) * 1.3, vec3f(0.3, 0.38, 0.55), roughness);
    return mix(vec3f(0.2, 0.18, 0.16), above, smoothstep(-blur, blur, direction.y));
}

// The share of a small disc of the shadow map that sees the sun.
fn sunlit(position: vec3f) -> f32 {
    let seen = (world.sun_camera * vec4f(position, 1.0)).xyz;
    var lit = 0.0;
    for (var tap = 0.0; tap < 12.0; tap += 1.0) {
        let offset = vec2f(cos(tap * 2.4), sin(tap * 2.4)) * sqrt((tap + 0.5) / 12.0) * 0.0015;
        let uv = seen.xy * 0.5 + 0.5 + offset;
        lit += textureSampleCompareLevel(shadow_map, comparing, uv, min(seen.z - 0.0008, 1.0));
    }
    return lit / 12.0;
}

fn exposed(light: vec3f) -> vec4f {
    return vec4f(1.0 - exp(-light * (0.8 + 0.5 * light)), 1.0);
}

@fragment fn shade(in: Surface) -> @location(0) vec4f {
    let albedo = thing.tint * mix(textureSample(albedo_map, repeating, in.uv).rgb, vec3f(1.0), 0.7 * thing.metal);
    let bump = textureSample(normal_map, repeating, in.uv).xyz * 2.0 - 1.0;
    let smooth_normal = normalize(in.normal);
    let tangent = normalize(in.tangent);
    let frame = mat3x3f(tangent, cross(smooth_normal, tangent), smooth_normal);
    let normal = normalize(frame * bump + smooth_normal * 4.0 * (1.0 - thing.roughness) * (1.0 - thing.roughness));
    let to_eye = normalize(world.eye - in.position);

    // A GGX highlight with Schlick's Fresnel term.
    let facing = saturate(dot(normal, to_eye));
    let base = mix(vec3f(0.04), albedo, thing.metal);
    let fresnel = base + (max(vec3f(1.0 - thing.roughness), base) - base) * pow(1.0 - facing, 5.0);
    let alpha = thing.roughness * thing.roughness;
    let halfway = saturate(dot(normal, normalize(to_eye + world.to_sun)));
    let spread = halfway * halfway * (alpha * alpha - 1.0) + 1.0;
    let highlight = min(0.25 * alpha * alpha / (spread * spread), 40.0);

    let diffuse = albedo * (1.0 - 0.85 * thing.metal);
    let sun = SUNLIGHT * saturate(dot(normal, world.to_sun)) * sunlit(in.position + 0.02 * smooth_normal);
    let mirrored = surroundings(reflect(-to_eye, normal), thing.roughness);
    let ambient = diffuse * surroundings(normal, 1.0) + fresnel * mirrored;
    let range = distance(world.eye, in.position);
    return exposed(mix(HAZE, (diffuse + fresnel * highlight) * sun + ambient, exp(-0.0004 * range * range)));
}

struct Backdrop { @builtin(position) clip: vec4f, @location(0) direction: vec3f }

@vertex fn backdrop(@builtin(vertex_index) index: u32) -> Backdrop {
    let corner = vec2f(f32(index & 1), f32(index >> 1)) * 4.0 - 1.0;
    // The rows of the camera's matrix are its axes, scaled by the projection.
    let rows = transpose(world.camera);
    let across = rows[0].xyz / dot(rows[0].xyz, rows[0].xyz);
    let down = rows[1].xyz / dot(rows[1].xyz, rows[1].xyz);
    return Backdrop(vec4f(corner, 1.0, 1.0), rows[3].xyz + corner.x * across + corner.y * down);
}

@fragment fn paint_sky(in: Backdrop) -> @location(0) vec4f {
    return exposed(sky(normalize(in.direction)));
}
