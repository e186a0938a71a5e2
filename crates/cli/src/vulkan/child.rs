//! Runs a program as if it had taken this process's place: it gets the signals that are sent here, and this process
//! ends as it did.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::ptr::null_mut;

const PASSED_ON: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// The calling thread must be the only one. The signals stay blocked, so that none cuts short what follows.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let (awaited, mut usual) = (signal_set(PASSED_ON.into_iter().chain([libc::SIGCHLD])), signal_set([]));
    // SAFETY: the sets are valid, and the child makes only system calls before it becomes the program.
    unsafe {
        // If this is ignored, as a parent may have left it, no child can be waited for.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut usual);
        command.pre_exec(move || {
            // SIGKILL can't be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::sigprocmask(libc::SIG_SETMASK, &usual, null_mut());
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let mut info = MaybeUninit::uninit();
        // SAFETY: `info` is filled when a signal is given, and the child's id holds until it has been waited for.
        unsafe {
            let signal = libc::sigwaitinfo(&awaited, info.as_mut_ptr());
            // What the terminal sends, such as Ctrl-C, has reached the child already.
            if PASSED_ON.contains(&signal) && info.assume_init().si_code != libc::SI_KERNEL {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

pub fn end_like(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else { process::exit(status.code().unwrap_or(1)) };
    // SAFETY: the arguments are valid, and nothing relies on the signal's handler from here on.
    unsafe {
        // The core dump that matters is the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set([signal]), null_mut());
        libc::raise(signal);
    }
    process::exit(128 + signal)
}
