//! A program may flush denormals, round another way or trap on its threads. The compiler's folding, the interpreter
//! and the simulator all need the processor's standard floating-point environment.

/// Calls `body`, which must not unwind, in the standard environment. Threads that it starts inherit that.
#[cfg(target_arch = "x86_64")]
pub fn with_standard_floats<T>(body: impl FnOnce() -> T) -> T {
    const STANDARD: u32 = 0x1F80;
    /// These only record what has happened.
    const STATUS_BITS: u32 = 0x3F;
    let callers = mxcsr();
    let differs = callers & !STATUS_BITS != STANDARD;
    if differs {
        // SAFETY: it is the one that Rust assumes.
        unsafe { set_mxcsr(STANDARD) };
    }
    let outcome = body();
    if differs {
        // SAFETY: the caller gets back what it came with.
        unsafe { set_mxcsr(callers) };
    }
    outcome
}

#[cfg(not(target_arch = "x86_64"))]
pub fn with_standard_floats<T>(body: impl FnOnce() -> T) -> T {
    body()
}

#[cfg(target_arch = "x86_64")]
pub fn mxcsr() -> u32 {
    let mut bits = 0;
    // SAFETY: it writes only that word.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
    bits
}

/// # Safety
///
/// No reserved bit may be set. Unless the bits are the standard ones, no Rust code may compute with floats under them.
#[cfg(target_arch = "x86_64")]
pub unsafe fn set_mxcsr(bits: u32) {
    // SAFETY: the caller vouches for it.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
}
