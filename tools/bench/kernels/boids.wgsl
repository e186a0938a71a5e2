// All pairs of an array of structs of vec2, with branches that few lanes take.
struct Boid { position: vec2f, velocity: vec2f }
struct Params { sight: f32, crowding: f32, dt: f32 }

@group(0) @binding(0) var<storage> before: array<Boid>;
@group(0) @binding(1) var<storage, read_write> after: array<Boid>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let count = arrayLength(&before);
    if id.x >= count {
        return;
    }
    let me = before[id.x];
    var centre = vec2f();
    var heading = vec2f();
    var away = vec2f();
    var seen = 0;
    for (var i = 0u; i < count; i++) {
        if i == id.x {
            continue;
        }
        let other = before[i];
        let gap = distance(other.position, me.position);
        if gap < params.sight {
            centre += other.position;
            heading += other.velocity;
            seen++;
        }
        if gap < params.crowding {
            away -= other.position - me.position;
        }
    }
    var velocity = me.velocity + 0.05 * away;
    if seen > 0 {
        velocity += 0.02 * (centre / f32(seen) - me.position) + 0.005 * heading / f32(seen);
    }
    after[id.x] = Boid(me.position + velocity * params.dt, velocity);
}
