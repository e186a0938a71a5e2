//! Neighbouring 16-bit loads share a checked access, and each is still judged by itself.

use wavesmith_backend::{Backend, GpuCode, Job, Runnable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Probes, Trace};
use wavesmith_rdna::Chip;
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch};

const INVOCATIONS: usize = 4;

/// Each invocation copies four halves of one buffer to words of another, and the first buffer has every length.
fn check(chip: Chip, stride: usize, last_line: &str) {
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..4).map(line));
    let text = format!(
        "workgroup {INVOCATIONS}\nregion @in = buffer 0\nregion @out = buffer 1\n%me = builtin local_x
        %from = mul %me, {stride}\n%to = shl %me, 4\n{}{}{last_line}",
        each(&|n| format!("%x{n} = load u16 i32 @in[%from + {}]\n", 2 * n)),
        each(&|n| format!("store @out[%to + {}], %x{n}\n", 4 * n)),
    );
    let probes = Probes { verify: true, ..Probes::default() };
    let job = Job { buffer_slots: 2, checked_bounds: true, wants_listing: true, ..Job::new(&probes) };
    let code = chip.generate(&Analysed::new(text.parse().unwrap()), &job, &mut Trace::new(&probes)).unwrap();
    let listing = code.listing.unwrap();
    assert!(listing.contains("buffer_load_b64") && listing.matches("buffer_load").count() == 2, "{listing}");
    let Runnable::Gpu(GpuCode { object, layout }) = code.runnable else { panic!("the target is a GPU") };
    let object = CodeObject::load(&object).unwrap();

    for length in 0..=stride * INVOCATIONS + 8 {
        let (mut memory, bytes) = (Buffers::default(), Vec::from_iter(1..=length as u8));
        let addresses = [memory.add(bytes.clone()), memory.add(vec![0xff; 16 * INVOCATIONS])];
        let mut arguments = addresses.map(u64::to_le_bytes).concat();
        arguments.extend([length as u32, 16 * INVOCATIONS as u32].map(u32::to_le_bytes).concat());
        arguments.resize(layout.bytes() as usize, 0);
        let dispatch = Dispatch::new([1; 3], [INVOCATIONS as u32, 1, 1], &arguments);
        object.kernels()[0].dispatch(&dispatch, &mut memory).unwrap();
        for (index, word) in memory.bytes(addresses[1]).chunks(4).enumerate() {
            let start = index / 4 * stride + index % 4 * 2;
            let half = bytes.get(start..start + 2).unwrap_or(&[0, 0]);
            assert_eq!(word, [half, &[0, 0]].concat(), "half {index} of {length} bytes, with a stride of {stride}");
        }
    }
}

#[test]
fn a_half_in_the_word_that_the_end_cuts_is_read() {
    for chip in [Chip::Gfx1100, Chip::Gfx1201] {
        for stride in [8, 10] {
            check(chip, stride, "");
            // Now the buffer may change, so its last half can't be loaded on entry.
            check(chip, stride, "store @in[4096], %me");
        }
    }
}
