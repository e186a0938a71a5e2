// Ray-marches a ring and a ball over a chequered floor, with soft shadows and one reflection.
//
//   wavesmith run examples/scene.wgsl --groups 128,96 --bind image=zeros:u8:768x1024x4 --save image=scene.png
//
// Each workgroup draws 8 x 8 pixels, so the group counts set the picture's size.

@group(0) @binding(0) var<storage, read_write> image: array<u32>;

// The camera's angle around the scene, in radians. Try --spec angle=2.
override angle: f32 = 0.5;

const SUN = vec3f(0.64, 0.6, 0.48);
const FAR = 40.0;

fn ball(p: vec3f) -> f32 {
    return length(p - vec3f(0.9, 0.7, 0.6)) - 0.7;
}

fn ring(p: vec3f) -> f32 {
    let q = p - vec3f(-0.8, 1.1, -0.3);
    return length(vec2f(length(q.xy) - 0.8, q.z)) - 0.3;
}

fn scene(p: vec3f) -> f32 {
    return min(p.y, min(ball(p), ring(p)));
}

fn march(origin: vec3f, direction: vec3f) -> f32 {
    var travelled = 0.02;
    for (var i = 0; i < 256 && travelled < FAR; i++) {
        let gap = scene(origin + travelled * direction);
        if gap < 0.0003 * travelled {
            break;
        }
        travelled += gap;
    }
    return travelled;
}

fn normal_at(p: vec3f) -> vec3f {
    let e = vec2f(0.001, 0.0);
    return normalize(vec3f(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
}

fn sunlight(p: vec3f) -> f32 {
    var light = 1.0;
    for (var travelled = 0.05; travelled < 6.0 && light > 0.0;) {
        let gap = scene(p + travelled * SUN);
        light = min(light, 10.0 * gap / travelled);
        travelled += max(gap, 0.02);
    }
    return smoothstep(0.0, 1.0, light);
}

fn paint(p: vec3f) -> vec3f {
    if p.y < min(ball(p), ring(p)) {
        let square = vec2i(floor(p.xz));
        return select(vec3f(0.55), vec3f(0.16), ((square.x ^ square.y) & 1) == 1);
    }
    return select(vec3f(0.9, 0.25, 0.04), vec3f(0.02, 0.22, 0.6), ball(p) < ring(p));
}

fn sky(direction: vec3f) -> vec3f {
    let glow = pow(max(dot(direction, SUN), 1e-3), 100.0);
    return mix(vec3f(0.75, 0.8, 0.88), vec3f(0.2, 0.4, 0.85), sqrt(saturate(direction.y))) + 8.0 * glow;
}

fn trace(eye: vec3f, view: vec3f) -> vec3f {
    var origin = eye;
    var direction = view;
    var colour = vec3f(0.0);
    var weight = 1.0;
    for (var bounce = 0; bounce < 2; bounce++) {
        let travelled = march(origin, direction);
        if travelled >= FAR {
            break;
        }
        origin += travelled * direction;
        let normal = normal_at(origin);
        let light = saturate(dot(normal, SUN)) * sunlight(origin) + 0.2 + 0.1 * normal.y;
        let haze = smoothstep(5.0, FAR, travelled);
        let shine = (1.0 - haze) * mix(0.06, 0.5, pow(max(1.0 + dot(normal, direction), 1e-3), 5.0));
        colour += weight * (1.0 - shine) * mix(paint(origin) * light, sky(direction), haze);
        weight *= shine;
        direction = reflect(direction, normal);
    }
    return colour + weight * sky(direction);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let size = groups.xy * 8;
    let eye = vec3f(5.0 * sin(angle), 1.9, 5.0 * cos(angle));
    let ahead = normalize(vec3f(0.0, 0.9, 0.0) - eye);
    let right = normalize(cross(ahead, vec3f(0.0, 1.0, 0.0)));
    let down = cross(ahead, right);

    var colour = vec3f(0.0);
    for (var corner = 0u; corner < 4; corner++) {
        let pixel = vec2f(id.xy) + 0.25 + 0.5 * vec2f(vec2u(corner % 2, corner / 2));
        let at = (pixel - 0.5 * vec2f(size)) / f32(size.y);
        colour += 0.25 * saturate(trace(eye, normalize(at.x * right + at.y * down + 1.4 * ahead)));
    }
    image[id.y * size.x + id.x] = pack4x8unorm(vec4f(sqrt(colour), 1.0));
}
