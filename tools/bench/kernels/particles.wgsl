// An array of structs of vec3, each loaded and stored whole.
struct Particle { position: vec3f, drag: f32, velocity: vec3f, age: f32 }
struct Params { gravity: vec3f, dt: f32 }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> params: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var p = particles[id.x];
    if p.position.y < 0.0 {
        p.position.y = -p.position.y;
        p.velocity.y = 0.5 * abs(p.velocity.y);
    }
    p.velocity += (params.gravity - p.drag * length(p.velocity) * p.velocity) * params.dt;
    p.position += p.velocity * params.dt;
    p.age += params.dt;
    particles[id.x] = p;
}
