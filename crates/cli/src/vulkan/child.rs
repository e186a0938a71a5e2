//! Runs a program as if it had taken this process's place: it gets the signals that are sent here, and this process
//! ends as it did.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_ulong};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::ptr::null_mut;

/// These stop this process as they do any other, so that a shell sees its job stop.
const STOPPING: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

fn all_signals_but(exceptions: &[c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call initialises the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        exceptions.iter().for_each(|&signal| _ = libc::sigdelset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Whether a terminal sent the signal to a process group that has the child in it too.
fn has_reached(child: libc::pid_t, signal: &libc::siginfo_t) -> bool {
    // SAFETY: these only give numbers.
    let (shares_group, leads_session) =
        unsafe { (libc::getpgid(child) == libc::getpgrp(), libc::getsid(0) == libc::getpid()) };
    let goes_to_group = match signal.si_signo {
        libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH => true,
        // A terminal that closes tells only the leader, and the rest once that has ended.
        libc::SIGHUP => !leads_session,
        _ => false,
    };
    signal.si_code == libc::SI_KERNEL && goes_to_group && shares_group
}

/// The calling thread must be the only one. The signals stay blocked, so that none cuts short what follows.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let (awaited, mut usual) = (all_signals_but(&STOPPING), all_signals_but(&[]));
    // SAFETY: the sets are valid, and the child makes only system calls before it becomes the program.
    unsafe {
        // If this is ignored, as a parent may have left it, no child can be waited for.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut usual);
        command.pre_exec(move || {
            // SIGKILL can't be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong);
            libc::sigprocmask(libc::SIG_SETMASK, &usual, null_mut());
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    let id = child.id() as libc::pid_t;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let mut info = MaybeUninit::uninit();
        // SAFETY: `info` is filled when a signal is given, and the child's id holds until it has been waited for.
        unsafe {
            let signal = libc::sigwaitinfo(&awaited, info.as_mut_ptr());
            if signal > 0 && signal != libc::SIGCHLD && !has_reached(id, info.assume_init_ref()) {
                libc::kill(id, signal);
            }
        }
    }
}

pub fn end_like(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else { process::exit(status.code().unwrap_or(1)) };
    // SAFETY: the arguments are valid, and nothing relies on the signal's handler from here on.
    unsafe {
        // The core dump that matters is the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &all_signals_but(&[signal]), null_mut());
        libc::raise(signal);
    }
    process::exit(128 + signal)
}
