use wavesmith::Compiler;
use wavesmith::FindingKind::{DivergentBarrier, OutOfBounds, Race, Uninitialised};

use crate::{GLSL, options, sanitize};

#[test]
#[ignore = "needs glslc"]
fn out_of_bounds() {
    let text = "layout(binding = 2) buffer Header { uint counts[4]; uint total; } header;
    struct Pair { uint first[2]; uint second; };
    shared Pair pairs[64];
    void main() {
        uint table[3] = uint[](1, 2, me);
        data[me] = inputs[me * «5¦4»]; // here
        if (me «<=¦<» 4) header.counts[me] = 1; // here
        pairs[me].first[me % «3¦2»] = 1; // here
        data[me] += table[me % «4¦3»]; // here
        data[me] += (uvec2(me) + 1)[me % «3¦2»]; // here
    }";
    let messages = ["`header.counts`", "`pairs[].first`", "`table`", "whose length is 2", "`inputs`"];
    GLSL.twins(1, OutOfBounds, &messages, text);
}

#[test]
#[ignore = "needs glslc"]
fn device_addresses_reach_only_what_is_bound() {
    let module = GLSL.0(
        "layout(buffer_reference) buffer Words { uint words[]; };
        layout(push_constant) uniform Arguments { Words to; };
        void main() { to.words[me] = me; }",
    );
    let kernel = Compiler::new().compile(&module, &options(16)).unwrap();
    let mut memory = [0u32; 128];
    let start = memory.as_mut_ptr().expose_provenance();
    let mut run = |address: usize, words: usize, groups: u32| {
        let (first, second) = memory.split_at_mut(words);
        let mut dispatch = kernel.dispatch([groups, 1, 1]);
        let findings = dispatch.bind_mut("a", first).bind("b", second).push("to", address).sanitize().unwrap();
        Vec::from_iter(findings.into_iter().map(|finding| finding.message))
    };
    assert_eq!(run(start, 60, 1), ["an access to `words` is out of bounds: bytes 240 to 244, of only 240"]);
    assert_eq!(run(16, 60, 1), ["an access to `words` is out of bounds: no writable buffer is at 0x10"]);
    assert!(run(start + 256, 64, 1)[0].contains("no writable buffer"));
    assert!(run(start, 64, 2).is_empty());
    assert_eq!(memory, std::array::from_fn(|index| if index < 64 { index as u32 } else { 0 }));
}

#[test]
#[ignore = "needs glslc"]
fn a_missing_barrier_is_a_race_and_nothing_more() {
    let text = "shared uint tile[64];
    void main() {
        tile[me] = inputs[me]; // here
        «memoryBarrierShared();¦barrier();»
        data[me] = tile[63 - me]; // here
    }";
    GLSL.twins(1, Race, &["`tile`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn a_barrier_orders_buffers_only_after_a_memory_barrier() {
    for fence in ["memoryBarrierBuffer();", "groupMemoryBarrier();", "if (me < 32) memoryBarrier();"] {
        let text = "void main() {
            data[me] = inputs[me]; // here
            «¦FENCE»
            barrier();
            data[64 + me] = data[me % 32]; // here
        }";
        GLSL.twins(1, Race, &["does not order buffers"], &text.replace("FENCE", fence));
    }
}

#[test]
#[ignore = "needs glslc"]
fn an_atomic_against_a_plain_access() {
    let text = "shared uint count;
    void main() {
        if (me == 0) count = 0;
        barrier();
        atomicAdd(count, 1); // here
        «¦barrier();»
        data[me] = count; // here
    }";
    GLSL.twins(1, Race, &["`count`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn an_atomic_whose_scope_is_too_narrow() {
    let text = "void main() {
        atomicAdd(flags[0], 1u, «gl_ScopeWorkgroup¦gl_ScopeDevice», 0, 0); // here
    }";
    GLSL.twins(2, Race, &["scope is only its own workgroup"], text);
}

#[test]
#[ignore = "needs glslc"]
fn neighbouring_bytes_do_not_race() {
    let text = "layout(binding = 2) buffer Bytes { uint8_t bytes[]; };
    void main() {
        bytes[id «/ 2¦»] = uint8_t(id); // here
    }";
    GLSL.twins(2, Race, &["`bytes`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn a_subgroup_barrier_orders_only_its_active_lanes() {
    let text = "shared uint tile[64];
    void main() {
        tile[me] = inputs[me]; // here
        if (me % 2 == 0) {
            subgroupBarrier();
            data[me] = tile[me ^ «1¦2»]; // here
        }
    }";
    GLSL.twins(1, Race, &["within a subgroup"], text);
}

const MESSAGE: &str = "void main() {
    if (id == 3) {
        data[0] = 42; // here
        PUBLISH;
    }
    if (id == 70) {
        WAIT;
        data[1] = data[0]; // here
    }
}";

#[test]
#[ignore = "needs glslc"]
fn a_subgroup_barrier_that_only_releases_takes_no_message() {
    let publish = "atomicStore(flags[0], 1u, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease)";
    let wait = "while (atomicLoad(flags[0], gl_ScopeWorkgroup, 0, 0) == 0) {}
        controlBarrier(gl_ScopeSubgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_Semantics«Release¦Acquire»)";
    GLSL.twins(1, Race, &["`data`"], &MESSAGE.replace("70", "40").replace("PUBLISH", publish).replace("WAIT", wait));
}

#[test]
#[ignore = "needs glslc"]
fn a_message_needs_a_release_and_an_acquire() {
    let store = |order| format!("atomicStore(flags[0], 1u, gl_ScopeDevice, {order})");
    let load = |order| format!("while (atomicLoad(flags[0], gl_ScopeDevice, {order}) == 0) {{}}");
    let (release, acquire) =
        ("gl_StorageSemanticsBuffer, gl_SemanticsRelease", "gl_StorageSemanticsBuffer, gl_SemanticsAcquire");
    let (set, spin) = ("atomicExchange(flags[0], 1)", "while (atomicOr(flags[0], 0) == 0) {}");
    for (publish, wait, message) in [
        (format!("«{}¦{}»", store("0, 0"), store(release)), load(acquire), "between workgroups"),
        (store(release), format!("«{}¦{}»", load("0, 0"), load(acquire)), "nothing acquires it"),
        (format!("«groupMemoryBarrier¦memoryBarrier»(); {set}"), format!("{spin} memoryBarrier()"), "`data`"),
        (format!("«{set}; memoryBarrier()¦memoryBarrier(); {set}»"), format!("{spin} memoryBarrier()"), "`data`"),
        (format!("memoryBarrier(); {set}"), format!("{spin} «memoryBarrierShared¦memoryBarrierBuffer»()"), "acquires"),
    ] {
        GLSL.twins(2, Race, &[message], &MESSAGE.replace("PUBLISH", &publish).replace("WAIT", &wait));
    }
}

#[test]
#[ignore = "needs glslc"]
fn a_subgroup_waits_for_a_later_one() {
    let text = "shared uint ready, message;
    void main() {
        if (me == 0) ready = 0;
        barrier();
        if (me == 63) {
            message = 42; // here
            «¦memoryBarrierShared();»
            atomicExchange(ready, 1);
        }
        if (me == 0) {
            while (atomicOr(ready, 0) == 0) {}
            memoryBarrierShared();
            data[group] = message; // here
        }
    }";
    GLSL.twins(2, Race, &["between subgroups"], text);
}

#[test]
#[ignore = "needs glslc"]
fn a_volatile_flag_counts_as_atomic() {
    let text = "layout(binding = 2) «coherent¦volatile» buffer State { uint turn; };
    void main() {
        if (me != 0) return;
        while (turn != group) {} // here
        memoryBarrierBuffer();
        «¦data[0] += 1;»
        memoryBarrierBuffer();
        turn = group + 1; // here
    }";
    GLSL.twins(3, Race, &["`turn`", "`turn`"], text);
}

const SPIN_LOCK: &str = "void main() {
    for (bool done = false; !done;) {
        if (atomicCompSwap(flags[me % 2], 0, 1) == 0) {
            memoryBarrierBuffer();
            data[«0¦me % 2»] += 1; // here
            memoryBarrierBuffer();
            atomicExchange(flags[me % 2], 0);
            done = true;
        }
    }
}";

#[test]
#[ignore = "needs glslc"]
fn a_spin_lock_guards_only_its_own_data() {
    GLSL.twins(3, Race, &["`data`"], SPIN_LOCK);
}

/// Each workgroup publishes its sum, then looks back until it finds a whole prefix. Only every third publishes one.
const LOOK_BACK: &str = "shared uint prefix;
void main() {
    uint own = inputs[group];
    if (me == 0) {
        data[2 * group] = own; // here
        «¦memoryBarrierBuffer();»
        atomicExchange(flags[group], 1);
        uint sum = 0;
        for (uint back = group; back-- > 0;) {
            uint state;
            do state = atomicOr(flags[back], 0); while (state == 0);
            memoryBarrierBuffer();
            sum += data[2 * back + state - 1]; // here
            if (state == 2) break;
        }
        if (group % 3 == 0) {
            data[2 * group + 1] = sum + own;
            memoryBarrierBuffer();
            atomicExchange(flags[group], 2);
        }
        prefix = sum;
    }
    barrier();
    if (me == 1 && group > 0 && prefix == 0) data[0] = 0;
}";

#[test]
#[ignore = "needs glslc"]
fn a_decoupled_look_back() {
    GLSL.twins(20, Race, &["between workgroups"], LOOK_BACK);
}

#[test]
#[ignore = "needs glslc"]
fn order_passes_along_a_chain_of_thousands_of_workgroups() {
    let text = "void main() {
        if (me != 0) return;
        while (group > 0 && atomicOr(flags[group - 1], 0) == 0) {}
        memoryBarrierBuffer();
        data[group] = data[group / 2] + 1;
        memoryBarrierBuffer();
        atomicExchange(flags[group], 1);
    }";
    assert_eq!(sanitize(&GLSL.0(text), 64, 5000, 5000), []);
}

#[test]
#[ignore = "needs glslc"]
fn the_last_workgroup_adds_up() {
    let text = "shared bool is_last;
    void main() {
        data[id] = inputs[id]; // here
        memoryBarrierBuffer();
        «¦barrier();»
        if (me == 0) is_last = atomicAdd(flags[0], 1) == 2;
        barrier();
        if (is_last) {
            memoryBarrierBuffer();
            data[192 + me] = data[me] + data[64 + me] + data[128 + me]; // here
        }
    }";
    GLSL.twins(3, Race, &["between workgroups"], text);
}

#[test]
#[ignore = "needs glslc"]
fn uninitialised_workgroup_memory() {
    let text = "shared uint tile[64];
    void main() {
        if («group == 0 || me < 60¦true») tile[me] = inputs[me];
        barrier();
        uint other = tile[63 - me]; // here
        data[id] = other; // here
    }";
    GLSL.twins(2, Uninitialised, &["`tile` is read before it is written"], text);
    let text = "shared uint count;
    void main() {
        «¦if (me == 0) count = 0;»
        barrier();
        atomicAdd(count, 1); // here
        barrier();
        if (count > 3) data[me] = 1; // here
    }";
    GLSL.twins(1, Uninitialised, &["`count`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn uninitialised_local_and_private_variables() {
    // The flag is negated because glslang 11 gives no line to a condition that is a bare name.
    let text = "uint global«¦ = 1»;
    void main() {
        float sum«¦ = 0»;
        uint index«¦ = 0», table[4];
        bool flag«¦ = false»;
        for (uint i = 0; i < 4; i++) sum += inputs[i]; // here
        data[me] = uint(sum); // here
        if (me > 0) index = 1;
        data[me] += inputs[index]; // here
        for (uint i = «1¦0»; i < 4; i++) table[i] = i;
        data[me] += table[me % 4]; // here
        if (!flag) data[me] += 1; // here
        data[me] += subgroupAdd(global); // here
    }";
    GLSL.twins(1, Uninitialised, &["`sum`", "`index`", "`table`", "`flag`", "`global`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn a_call_does_not_find_what_the_last_one_left() {
    let text = "uint recall(uint round) {
        uint table[2];
        if («round == 0¦true») table[me % 2] = me;
        return table[me % 2]; // here
    }
    void main() { for (uint round = 0; round < 2; round++) data[me] += recall(round); } // here";
    GLSL.twins(1, Uninitialised, &["`table`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn a_component_that_is_never_written() {
    let text = "void main() {
        uvec3 partial;
        partial.xy = uvec2(me, 1);
        uvec3 doubled = partial * 2; // here
        data[me] = doubled[me % «3¦2»]; // here
    }";
    GLSL.twins(1, Uninitialised, &["`partial`"], text);
}

#[test]
#[ignore = "needs glslc"]
fn uninitialised_values_may_be_copied_and_thrown_away() {
    let text = "struct Hit { bool found; vec3 normal; float spare[70]; };
    shared Hit hits[64];
    shared uint sparse[64];
    void split(uint x, out uint low, out uint high, inout uint untouched) { low = x & 1; if (x > 99) high = x; }
    Hit trace() { Hit hit; hit.found = me % 2 == 0; if (hit.found) hit.normal = vec3(1); return hit; }
    void main() {
        uint low, high, untouched, packed, unset;
        split(me, low, high, untouched);
        hits[me] = trace();
        if (me < 32) sparse[me] = me;
        barrier();
        Hit other = hits[63 - me];
        vec4 partial;
        partial.xz = vec2(me);
        for (int i = 0; i < 4; i++) packed = bitfieldInsert(packed, me, 8 * i, 8);
        uint loaded = sparse[me];
        data[me] = low + uint(other.found ? other.normal.y : 0) + uint(sin(partial).z) + packed
            + (packHalf2x16(partial.xy) & 0xffff) + (me < 32 ? loaded : 0) + uint(me > 99 && unset > 0)
            + subgroupShuffle(gl_SubgroupInvocationID == 0 ? me : unset, 0);
    }";
    GLSL.clean(1, text);
}

#[test]
#[ignore = "needs glslc"]
fn barriers_in_different_branches() {
    let text = "void main() {
        if («me < 32¦group == 0») {
            barrier(); // here
        } else {
            barrier(); // here
        }
    }";
    GLSL.twins(2, DivergentBarrier, &["only 32 of 64"], text);
}

#[test]
#[ignore = "needs glslc"]
fn one_barrier_in_different_rounds() {
    let text = "void main() {
        for (uint round = 0; round < 4; round++) {
            for (uint i = 0; i < me; i++) data[me] += 1;
            if (round == «me / 16¦2») barrier(); // here
        }
    }";
    GLSL.twins(1, DivergentBarrier, &["only 16 of 64"], text);
}
