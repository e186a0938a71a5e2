//! Invocations that return while others have barriers to pass, and loops that take numbers from a counter.

use crate::harness::{Case, Each, Invocation, cases, inputs};

cases! {
    a_return_before_barriers, barriers_inside_a_guard, returns_between_barriers, all_return_from_an_endless_loop,
    a_return_that_only_some_workgroups_reach, an_allocator_between_barriers, a_lock_taken_by_adding,
    a_semaphore_taken_by_exchange, a_wait_for_a_bit_of_a_counter, a_wait_through_a_private_array,
}

/// Runs `body` with `sum`, in which each invocation that has not returned adds 1 to a total between barriers.
fn counting(body: &str) -> Each {
    Each::wgsl(&format!(
        "var<workgroup> total: atomic<u32>;
         fn count() -> u32 {{ workgroupBarrier(); atomicAdd(&total, 1); workgroupBarrier(); return atomicLoad(&total); }}
         ---
         {body}"
    ))
    .size(96)
    .groups(3)
}

fn in_workgroup(it: &Invocation, holds: impl Fn(u32) -> bool) -> u32 {
    it.workgroup().filter(|&n| holds(n)).count() as u32
}

/// One workgroup is whole, one is cut in the middle of a wave, and one is empty.
fn a_return_before_barriers() -> Case {
    counting("if me >= 141 { return; } put(count()); put(y); put(count());").gives(|it| {
        let left = in_workgroup(it, |n| n < 141);
        if it.me < 141 {
            it.put_all([left, it.y, 2 * left]);
        }
    })
}

fn barriers_inside_a_guard() -> Case {
    counting("if (x & 3) != 0 { put(count()); put(count() + y); } else { put(y); }").gives(|it| {
        let left = in_workgroup(it, |n| it.input(n) & 3 != 0);
        match it.x & 3 {
            0 => it.put(it.y),
            _ => it.put_all([left, it.y.wrapping_add(2 * left)]),
        }
    })
}

fn returns_between_barriers() -> Case {
    counting("for (var round = 0u; round < arrayLength(&inputs) / 100; round++) { if x % 8 == round { return; } put(count()); } put(y);")
        .gives(|it| {
            let mut total = 0;
            for round in (0..6).take(it.x as usize % 8) {
                total += in_workgroup(it, |n| it.input(n) % 8 > round);
                it.put(total);
            }
            if it.x % 8 >= 6 {
                it.put(it.y);
            }
        })
}

fn all_return_from_an_endless_loop() -> Case {
    counting("for (var round = 0u; ; round++) { put(count()); if x % 4 == round { return; } }").gives(|it| {
        let mut total = 0;
        for round in 0..=it.x % 4 {
            total += in_workgroup(it, |n| it.input(n) % 4 >= round);
            it.put(total);
        }
    })
}

/// Who returned in one workgroup must not be remembered in the next.
fn a_return_that_only_some_workgroups_reach() -> Case {
    Each::ir(
        "region @total = workgroup 4
         store @total[0], 0
         block ^done
           block
             %skips = eq %group, 1
             break if %skips
             barrier
             %leaves = slt %x, 0
             break ^done if %leaves
           end
           barrier
           %old = atomic add @total[0], 1
           barrier
           %count = load i32 @total[0]
           store @outputs[%at], %count
         end",
    )
    .groups(3)
    .gives(|it| {
        let stays = |n: u32| n / 64 == 1 || inputs()[n as usize] >> 31 == 0;
        if stays(it.me) {
            it.put(in_workgroup(it, stays));
        }
    })
}

fn an_allocator_between_barriers() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> used: atomic<u32>;
         @group(0) @binding(1) var<storage, read_write> heap: array<u32>;
         var<workgroup> needs: array<u32, 64>;
         @compute @workgroup_size(64)
         fn main(@builtin(local_invocation_index) me: u32) {
             needs[me] = me % 4;
             workgroupBarrier();
             var left = needs[63 - me];
             while left * left > 0 {
                 let at = atomicAdd(&used, 1);
                 if at >= arrayLength(&heap) { break; }
                 heap[at] += me + 1;
                 left--;
             }
         }",
    )
    .buffer(0, &[0u32])
    .buffer(1, &[0u32; 96])
    .expect(0, |_| vec![96])
    .check(|outcome| {
        let mut owners = outcome.words(1);
        owners.sort_unstable();
        assert!(owners.into_iter().eq((0..64).flat_map(|me| vec![me + 1; (63 - me as usize) % 4])));
    })
}

/// The first invocation can't go on until the last has cleared what it keeps adding to.
fn a_lock_taken_by_adding() -> Case {
    Each::wgsl(
        "var<workgroup> lock: atomic<u32>;
         ---
         if local == 0 { atomicStore(&lock, 1); }
         workgroupBarrier();
         if local == 0 { while atomicAdd(&lock, 2) % 2 != 0 {} }
         if local == 127 { atomicStore(&lock, 0); }
         put(x);",
    )
    .size(128)
    .gives(|it| it.put(it.x))
}

/// The counter only grows, but no step of the first invocation's makes it odd.
fn a_wait_for_a_bit_of_a_counter() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> counter: atomic<u32>;
         @compute @workgroup_size(128)
         fn main(@builtin(local_invocation_index) me: u32) {
             if me == 0 { while (atomicAdd(&counter, 2) & 1) == 0 {} }
             if me == 127 { atomicAdd(&counter, 1); }
         }",
    )
    .buffer(0, &[0u32])
    .check(|outcome| assert!(matches!(outcome.words(0)[0], count @ 3.. if count % 2 == 1)))
}

fn a_wait_through_a_private_array() -> Case {
    Case::wgsl(
        "@group(0) @binding(0) var<storage, read_write> counter: atomic<u32>;
         @group(0) @binding(1) var<storage> places: array<u32>;
         @compute @workgroup_size(128)
         fn main(@builtin(local_invocation_index) me: u32) {
             var seen: array<u32, 100>;
             if me == 0 { while (seen[places[0]] & 1) == 0 { seen[places[1]] = atomicAdd(&counter, 2); } }
             if me == 127 { atomicAdd(&counter, 1); }
         }",
    )
    .buffer(0, &[0u32])
    .buffer(1, &[7u32, 7])
    .check(|outcome| assert!(matches!(outcome.words(0)[0], count @ 3.. if count % 2 == 1)))
}

/// The inner loop ends when left alone, but the outer one waits for the last invocation.
fn a_semaphore_taken_by_exchange() -> Case {
    Each::ir(
        "region @permits = workgroup 4
         store @permits[0], 0
         barrier
         block ^taken
           %others = ne %local, 0
           break ^taken if %others
           loop
             block ^empty
               loop
                 %seen = load i32 @permits[0] volatile
                 %none = eq %seen, 0
                 break ^empty if %none
                 %fewer = sub %seen, 1
                 %was = compare_exchange @permits[0], %fewer, %seen
                 %done = eq %was, %seen
                 break ^taken if %done
               continue
             end
           continue
         end
         block
           %others = ne %local, 127
           break if %others
           store @permits[0], 1 volatile
         end
         put %x",
    )
    .size(128)
    .gives(|it| it.put(it.x))
}
