enable wgpu_ray_query;

struct Frame { size: vec2u, samples: u32 }

@group(0) @binding(0) var scene: acceleration_structure;
@group(0) @binding(1) var<storage> normals: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> pixels: array<u32>;
@group(0) @binding(3) var<uniform> frame: Frame;

const ROOM = 0u;
const GOLD = 1u;
const PAINT = 2u;
const MAX_RAYS = 6;
// A square lamp that faces down, above the picture.
const LAMP = vec3f(-0.6, 4.2, 1.4);
const LAMP_SIDE = 2.2;
const RADIANCE = vec3f(11.0, 10.2, 9.0);

var<private> state: u32;

fn random() -> vec2f {
    state = state * 747796405u + 2891336453u;
    let bits = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return unpack2x16unorm(bits ^ (bits >> 22u));
}

fn random_direction() -> vec3f {
    let square = random();
    let y = 2.0 * square.x - 1.0;
    let angle = 6.2831853 * square.y;
    return vec3f(sqrt(1.0 - y * y) * vec2f(cos(angle), sin(angle)), y).xzy;
}

fn trace(origin: vec3f, direction: vec3f, far: f32, flags: u32) -> RayIntersection {
    var query: ray_query;
    rayQueryInitialize(&query, scene, RayDesc(flags, 0xffu, 2e-3, far, origin, direction));
    while rayQueryProceed(&query) {}
    return rayQueryGetCommittedIntersection(&query);
}

// What a white surface sends on of the lamp's light, judged from one point of the lamp.
fn lamplight(point: vec3f, normal: vec3f) -> vec3f {
    let spot = (random() - 0.5) * LAMP_SIDE;
    let way = LAMP + vec3f(spot.x, 0.0, spot.y) - point;
    let direction = normalize(way);
    let facing = max(dot(normal, direction), 0.0) * max(direction.y, 0.0);
    if facing == 0.0 || trace(point, direction, length(way), RAY_FLAG_TERMINATE_ON_FIRST_HIT).kind != 0u {
        return vec3f(0.0);
    }
    return RADIANCE * facing * LAMP_SIDE * LAMP_SIDE / (3.14159 * dot(way, way));
}

fn wall_color(point: vec3f, normal: vec3f) -> vec3f {
    if normal.x > 0.5 { return vec3f(0.6, 0.12, 0.08); }
    if normal.x < -0.5 { return vec3f(0.1, 0.3, 0.55); }
    let tile = vec2i(floor(point.xz / 0.75));
    return vec3f(select(0.6, 0.2, normal.y > 0.5 && ((tile.x + tile.y) & 1) == 0));
}

fn follow(first: vec3f) -> vec3f {
    var origin = vec3f(0.0, 1.7, 3.9);
    var direction = first;
    var weight = vec3f(1.0);
    var light = vec3f(0.0);
    // A matt surface has counted the lamp already.
    var sees_lamp = true;
    for (var rays = 0; rays < MAX_RAYS; rays++) {
        let hit = trace(origin, direction, 20.0, 0u);
        let to_lamp = (LAMP.y - origin.y) / direction.y;
        let off_centre = abs(origin + to_lamp * direction - LAMP).xz;
        if sees_lamp && direction.y > 0.0 && to_lamp < hit.t && max(off_centre.x, off_centre.y) < LAMP_SIDE / 2.0 {
            return light + weight * RADIANCE;
        }
        if hit.kind == 0u { break; }

        let corner = hit.instance_custom_data + 3u * hit.primitive_index;
        let shares = vec3f(1.0 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics);
        let own = mat3x3f(normals[corner].xyz, normals[corner + 1u].xyz, normals[corner + 2u].xyz) * shares;
        let outward = normalize(hit.object_to_world * vec4f(own, 0.0));
        let enters = dot(outward, direction) < 0.0;
        let normal = select(-outward, outward, enters);
        let mirrored = mix(0.04, 1.0, pow(max(1.0 + dot(direction, normal), 0.0), 5.0));
        origin += hit.t * direction;

        let material = hit.sbt_record_offset;
        if material == GOLD {
            weight *= vec3f(0.95, 0.68, 0.28);
            direction = normalize(reflect(direction, normal) + 0.06 * random_direction());
        } else if material != ROOM && random().x < mirrored {
            direction = reflect(direction, normal);
        } else if material == ROOM || material == PAINT {
            weight *= select(vec3f(0.08, 0.5, 0.25), wall_color(origin, normal), material == ROOM);
            light += weight * lamplight(origin, normal);
            direction = normalize(normal + 0.999 * random_direction());
            sees_lamp = false;
        } else {
            let bent = refract(direction, normal, select(1.5, 1.0 / 1.5, enters));
            direction = select(bent, reflect(direction, normal), all(bent == vec3f(0.0)));
        }
    }
    return light;
}

@compute @workgroup_size(8, 8)
fn trace_paths(@builtin(global_invocation_id) id: vec3u) {
    let pixel = id.y * frame.size.x + id.x;
    state = pixel * 2654435761u;
    var sum = vec3f(0.0);
    for (var sample = 0u; sample < frame.samples; sample++) {
        let screen = (2.0 * (vec2f(id.xy) + random()) - vec2f(frame.size)) / f32(frame.size.y);
        sum += follow(normalize(vec3f(screen.x, -screen.y - 0.42, -2.1)));
    }
    let exposed = 1.0 - exp(-1.5 * sum / f32(frame.samples));
    pixels[pixel] = pack4x8unorm(vec4f(pow(exposed, vec3f(1.0 / 2.2)), 1.0));
}
