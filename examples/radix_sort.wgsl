// One round of a stable radix sort, by the 8 bits from `shift` up. radix_sort.py runs the three passes in turn.

const DIGITS = 256u;
// A workgroup takes a tile of the keys, and each of its invocations a run of that tile.
const LANES = 32u;
const RUN = 128u;

struct Round { shift: u32, tiles: u32 }

@group(0) @binding(0) var<uniform> current: Round;
@group(0) @binding(1) var<storage> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> sorted: array<u32>;
// For each digit and each tile: how many keys there are, and after `scan`, where the first of them goes.
@group(0) @binding(3) var<storage, read_write> places: array<u32>;

var<workgroup> counts: array<array<u32, LANES>, DIGITS>;
var<workgroup> totals: array<u32, DIGITS>;

fn digit_of(key: u32) -> u32 {
    return (key >> current.shift) % DIGITS;
}

fn end_of_run(run: u32) -> u32 {
    return min((run + 1) * RUN, arrayLength(&keys));
}

fn count_run(run: u32, lane: u32) {
    for (var i = run * RUN; i < end_of_run(run); i++) {
        counts[digit_of(keys[i])][lane]++;
    }
    workgroupBarrier();
}

@compute @workgroup_size(LANES)
fn count(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    count_run(tile.x * LANES + lane, lane);
    for (var digit = lane; digit < DIGITS; digit += LANES) {
        var sum = 0u;
        for (var other = 0u; other < LANES; other++) {
            sum += counts[digit][other];
        }
        places[digit * current.tiles + tile.x] = sum;
    }
}

@compute @workgroup_size(DIGITS)
fn scan(@builtin(local_invocation_index) digit: u32) {
    let row = digit * current.tiles;
    for (var tile = 0u; tile < current.tiles; tile++) {
        totals[digit] += places[row + tile];
    }
    workgroupBarrier();
    var place = 0u;
    for (var lower = 0u; lower < digit; lower++) {
        place += totals[lower];
    }
    for (var tile = 0u; tile < current.tiles; tile++) {
        let here = places[row + tile];
        places[row + tile] = place;
        place += here;
    }
}

@compute @workgroup_size(LANES)
fn scatter(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let run = tile.x * LANES + lane;
    count_run(run, lane);
    for (var digit = lane; digit < DIGITS; digit += LANES) {
        var place = places[digit * current.tiles + tile.x];
        for (var other = 0u; other < LANES; other++) {
            let here = counts[digit][other];
            counts[digit][other] = place;
            place += here;
        }
    }
    workgroupBarrier();
    for (var i = run * RUN; i < end_of_run(run); i++) {
        let digit = digit_of(keys[i]);
        sorted[counts[digit][lane]] = keys[i];
        counts[digit][lane]++;
    }
}
