//! A program may flush denormals, round another way or trap on its threads. The compiler's folding, the interpreter
//! and the simulator all need the standard mode.

/// Gives this thread the standard mode until it is dropped. Threads that start meanwhile inherit that.
pub struct StandardFloats {
    callers: u32,
}

const STANDARD: u32 = 0x1F80;
/// These only record what has happened.
const STATUS_BITS: u32 = 0x3F;

impl StandardFloats {
    pub fn enter() -> Option<StandardFloats> {
        let callers = mode();
        (callers & !STATUS_BITS != STANDARD).then(|| {
            set_mode(STANDARD);
            StandardFloats { callers }
        })
    }
}

impl Drop for StandardFloats {
    fn drop(&mut self) {
        set_mode(self.callers);
    }
}

#[cfg(target_arch = "x86_64")]
pub fn mode() -> u32 {
    let mut mode = 0;
    // SAFETY: it writes only that word.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    mode
}

#[cfg(target_arch = "x86_64")]
pub fn set_mode(mode: u32) {
    // SAFETY: the mode is the one that Rust assumes, or the caller's own just before the return to it.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
}

#[cfg(not(target_arch = "x86_64"))]
fn mode() -> u32 {
    STANDARD
}

#[cfg(not(target_arch = "x86_64"))]
fn set_mode(_: u32) {}
