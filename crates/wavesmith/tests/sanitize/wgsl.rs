use wavesmith::FindingKind::{DivergentBarrier, OutOfBounds, Race};

use crate::WGSL;

#[test]
fn past_the_end_of_a_buffer() {
    let text = "fn main() {
        «¦if id.x >= arrayLength(&data) { return; }»
        data[id.x] = inputs[id.x]; // here
    }";
    WGSL.twins(5, OutOfBounds, &["index 256 is out of bounds for `inputs`, whose length is 256", "`data`"], text);
}

#[test]
fn an_index_whose_offset_wraps_back_into_the_buffer() {
    let text = "fn main() {
        data[me] = inputs[me «+ 0x40000000¦»]; // here
    }";
    WGSL.twins(1, OutOfBounds, &["index 1073741824 "], text);
}

#[test]
fn an_index_that_stays_in_the_enclosing_struct() {
    let text = "struct Row { cells: array<u32, 3>, total: u32 }
    struct Table { count: u32, rows: array<Row> }
    @group(0) @binding(2) var<storage, read_write> table: Table;
    fn main() {
        if me > 9 { return; }
        table.rows[me].cells[me % «4¦3»] = 1; // here
        data[me] = table.rows[i32(me) «- 1¦»].total; // here
    }";
    let messages = ["index 3 is out of bounds for `table.rows[].cells`", "index -1 is out of bounds for `table.rows`"];
    WGSL.twins(1, OutOfBounds, &messages, text);
}

#[test]
fn a_buffer_that_is_shorter_than_its_type() {
    let text = "@group(0) @binding(2) var<storage, read_write> fixed: array<u32, 512>;
    fn main() {
        fixed[me * «8¦4»] = me; // here
    }";
    WGSL.twins(1, OutOfBounds, &["`fixed` is out of bounds: bytes 1024 to 1028, of only 1024"], text);
}

#[test]
fn workgroup_private_and_local_arrays_and_vectors() {
    let text = "var<workgroup> tile: array<array<u32, 8>, 9>;
    var<private> table: array<u32, 4>;
    fn main() {
        var local: array<u32, 2>;
        var vector = vec3u();
        tile[me / 8][me % 8 «+ 1¦»] = me; // here
        table[me % «5¦4»] = 1; // here
        local[me % «3¦2»] = 1; // here
        vector[me % «4¦3»] = 1; // here
        data[me] = table[0] + local[0] + vector.x;
    }";
    WGSL.twins(1, OutOfBounds, &["`tile[]`, whose length is 8", "`table`", "`local`", "`vector`"], text);
}

#[test]
fn a_load_is_checked_though_nothing_uses_it() {
    let text = "fn main() {
        let unused = inputs[me * «5¦4»]; // here
    }";
    WGSL.twins(1, OutOfBounds, &["index 260 "], text);
}

#[test]
fn a_pointer_out_of_bounds_is_harmless_until_it_is_used() {
    WGSL.clean(1, "fn main() { let far = &data[me * 8]; if me < 32 { *far = 1; } }");
}

#[test]
fn a_site_is_reported_once_however_often_it_is_inlined() {
    let text = "fn fetch(index: u32) -> u32 {
        return inputs[index «¦% 256»]; // here
    }
    fn main() { data[id.x] = fetch(300) + fetch(400 + me); }";
    WGSL.twins(3, OutOfBounds, &["index 300 "], text);
}

#[test]
fn a_missing_barrier() {
    for (partner, between) in [("me ^ 1", "within a subgroup"), ("me ^ 32", "between subgroups")] {
        let text = "var<workgroup> tile: array<u32, 64>;
        fn main() {
            tile[me] = inputs[me]; // here
            «¦workgroupBarrier();»
            data[id.x] = tile[PARTNER]; // here
        }";
        WGSL.twins(2, Race, &[between], &text.replace("PARTNER", partner));
    }
}

#[test]
fn a_tile_that_is_overwritten_too_soon_even_with_the_same_values() {
    let text = "var<workgroup> tile: array<u32, 64>;
    fn main() {
        for (var round = 0; round < 2; round++) {
            tile[me] = 0; // here
            workgroupBarrier();
            for (var k = 0; k < 64; k++) { data[me] += tile[k]; } // here
            «¦workgroupBarrier();»
        }
    }";
    WGSL.twins(1, Race, &["`tile`"], text);
}

#[test]
fn each_barrier_orders_its_own_memory() {
    let text = "fn main() {
        data[me] = inputs[me]; // here
        «workgroupBarrier¦storageBarrier»();
        data[64 + me] = data[63 - me]; // here
    }";
    WGSL.twins(1, Race, &["does not order buffers"], text);
    let text = "var<workgroup> tile: array<u32, 64>;
    fn main() {
        tile[me] = inputs[me]; // here
        «storageBarrier¦workgroupBarrier»();
        data[me] = tile[63 - me]; // here
    }";
    WGSL.twins(1, Race, &["does not order workgroup memory"], text);
}

#[test]
fn any_barrier_keeps_a_read_before_a_write() {
    let text = "fn main() {
        let other = data[63 - me]; // here
        «¦workgroupBarrier();»
        data[me] = other + me; // here
    }";
    WGSL.twins(1, Race, &["`data`"], text);
}

#[test]
fn no_barrier_orders_workgroups() {
    let text = "fn main() {
        data[id.x] = inputs[id.x]; // here
        storageBarrier();
        data[128 + id.x] = data[id.x ^ «64¦32»]; // here
    }";
    WGSL.twins(2, Race, &["between workgroups"], text);
}

#[test]
fn a_counter_that_is_not_atomic() {
    let text = "@group(0) @binding(2) var<storage, read_write> counter: «u32¦atomic<u32>»;
    fn main() {
        «counter += 1;¦atomicAdd(&counter, 1);» // here
    }";
    WGSL.twins(1, Race, &["`counter`"], text);
}

#[test]
fn writes_of_one_value_do_not_race() {
    let text = "fn main() {
        data[0] = «id.x¦7»; // here
    }";
    WGSL.twins(20, Race, &["`data` at byte 0"], text);
    WGSL.clean(4, "var<workgroup> count: u32; fn main() { count = inputs[group.x]; data[id.x] = count; }");
}

#[test]
fn a_reader_must_follow_one_of_the_writes_of_one_value() {
    let text = "var<workgroup> found: u32;
    fn main() {
        if me % 4 == 0 { found = 1; } // here
        «¦workgroupBarrier();»
        data[me] = found; // here
    }";
    WGSL.twins(1, Race, &["`found`"], text);
}

#[test]
fn a_subgroup_barrier_orders_only_its_subgroup() {
    let text = "var<workgroup> tile: array<u32, 64>;
    fn main() {
        tile[me] = inputs[me]; // here
        subgroupBarrier();
        data[me] = tile[me ^ «32¦7»]; // here
    }";
    WGSL.twins(1, Race, &["between subgroups"], text);
}

#[test]
fn the_last_workgroup_adds_up() {
    let text = "@group(0) @binding(2) var<storage, read_write> done: atomic<u32>;
    var<workgroup> is_last: bool;
    fn main() {
        if me == 5 { data[group.x] = inputs[group.x]; } // here
        «¦storageBarrier();»
        if me == 0 { is_last = atomicAdd(&done, 1) == 31; }
        if workgroupUniformLoad(&is_last) {
            storageBarrier();
            if me < 32 { data[64 + me] = data[me]; } // here
        }
    }";
    WGSL.twins(32, Race, &["between workgroups"], text);
}

#[test]
fn a_barrier_in_a_branch() {
    let text = "fn main() {
        if «me < 8¦group.x == 0» {
            workgroupBarrier(); // here
        }
    }";
    WGSL.twins(2, DivergentBarrier, &["only 8 of 64 invocations"], text);
}

#[test]
fn a_return_before_a_barrier() {
    let text = "fn main() {
        if «id.x >= 96¦group.x == 1» { return; }
        workgroupBarrier(); // here
        workgroupBarrier();
    }";
    WGSL.twins(2, DivergentBarrier, &["only 32 of 64"], text);
}

#[test]
fn nothing_is_uninitialised() {
    let text = "struct Mixed { flag: bool, parts: array<vec3f, 30> }
    var<workgroup> tile: array<u32, 70>;
    var<workgroup> count: atomic<u32>;
    var<private> mixed: Mixed;
    fn fresh(index: u32) -> u32 { var table: array<u32, 100>; return table[index]; }
    fn main() {
        var sum: u32;
        for (var i = 0u; i < 2; i++) { var inner: u32; sum += inner + fresh(me); }
        data[id.x] = sum + tile[me + 6] + atomicAdd(&count, 1) + u32(mixed.flag) + u32(mixed.parts[me / 3].y);
    }";
    WGSL.clean(2, text);
}
