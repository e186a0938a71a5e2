//! Kernels are written in a short form of SPIR-V assembly (see `kernel`), read, verified and interpreted.

/// Makes a test of each kernel, and lists them all as `KERNELS` for the mutation test.
macro_rules! kernels {
    ($($name:ident: $text:literal)*) => {
        pub const KERNELS: &[&str] = &[$($text),*];

        $(#[test]
        fn $name() {
            crate::kernel::Kernel::new($text).check();
        })*
    };
}

mod arithmetic;
mod assembler;
mod control;
mod damage;
mod errors;
mod float_controls;
mod floats;
mod images;
mod interface;
mod kernel;
mod memory;
mod programs;
mod subgroups;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}
