//! Does work without the GIL, and stops it on Ctrl-C.
//!
//! Python runs signal handlers on its main thread, between its own instructions. So either the work goes to another
//! thread while this one looks for signals, which takes tens of microseconds, or the signal itself stops the work.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::PyOSError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use wavesmith::Canceller;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// What is known of how long work takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// Too short for anyone to want to stop it.
    Brief,
    Unknown,
    /// It has a deadline, so a signal handler can't cancel it.
    Watched,
}

pub fn interruptible<T: Send>(
    py: Python,
    length: Length,
    work: impl FnOnce(Option<&Canceller>) -> T + Send,
) -> PyResult<T> {
    if length == Length::Brief || !is_main_thread(py)? {
        return Ok(py.detach(|| work(None)));
    }
    let handler = sigint_handler(py)?;
    // The signal is ignored, as in a job in the background, or it ends the process.
    if !handler.is_callable() {
        return Ok(py.detach(|| work(None)));
    }
    #[cfg(unix)]
    if length == Length::Unknown && sigint::raises_keyboard_interrupt(&handler)? {
        let caught = sigint::Caught::new();
        // One that came just before would otherwise wait for the work to end.
        py.check_signals()?;
        let outcome = py.detach(|| work(Some(caught.canceller)));
        drop(caught);
        return py.check_signals().map(|()| outcome);
    }
    on_another_thread(py, work)
}

/// The work goes on after a handler that raises nothing.
fn on_another_thread<T: Send>(py: Python, work: impl FnOnce(Option<&Canceller>) -> T + Send) -> PyResult<T> {
    let canceller = &Canceller::new();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            let worker =
                std::thread::Builder::new().spawn_scoped(scope, move || sender.send(work(Some(canceller))).is_ok());
            let worker = worker.map_err(|why| PyOSError::new_err(format!("can't start a thread: {why}")))?;
            loop {
                match receiver.recv_timeout(BETWEEN_LOOKS) {
                    Ok(outcome) => return Ok(outcome),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| canceller.cancel())?;
                    }
                    Err(RecvTimeoutError::Disconnected) => {
                        std::panic::resume_unwind(worker.join().expect_err("only a panic sends nothing"))
                    }
                }
            }
        })
    })
}

/// `signal.getsignal` wraps this one, and is much slower.
fn sigint_handler(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    const SIGINT: i32 = 2;
    static GETSIGNAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    GETSIGNAL.import(py, "_signal", "getsignal")?.call1((SIGINT,))
}

fn is_main_thread(py: Python) -> PyResult<bool> {
    static MAIN_THREAD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static GET_IDENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let main = MAIN_THREAD.import(py, "threading", "main_thread")?.call0()?.getattr(intern!(py, "ident"))?;
    main.eq(GET_IDENT.import(py, "threading", "get_ident")?.call0()?)
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod sigint {
    use std::ffi::c_int;
    use std::ptr;
    use std::sync::atomic::{AtomicPtr, Ordering};

    use super::*;

    /// Null, or a box that is never freed, since a handler on another thread may still have it.
    static CANCELLER: AtomicPtr<Canceller> = AtomicPtr::new(ptr::null_mut());

    fn current() -> Option<&'static Canceller> {
        // SAFETY: see the static.
        unsafe { CANCELLER.load(Ordering::Acquire).as_ref() }
    }

    extern "C" fn cancel(_: c_int) {
        current().inspect(|canceller| canceller.cancel_from_signal());
    }

    pub fn raises_keyboard_interrupt(handler: &Bound<PyAny>) -> PyResult<bool> {
        static DEFAULT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        Ok(handler.is(DEFAULT.import(handler.py(), "signal", "default_int_handler")?))
    }

    /// While this lives, the signal only cancels. Dropping it passes the signal on to the handler that was there.
    pub struct Caught {
        pub canceller: &'static Canceller,
        previous: libc::sigaction,
    }

    impl Caught {
        pub fn new() -> Caught {
            let canceller = current().filter(|canceller| !canceller.is_cancelled()).unwrap_or_else(|| {
                let fresh: &'static Canceller = Box::leak(Box::default());
                CANCELLER.store(ptr::from_ref(fresh).cast_mut(), Ordering::Release);
                fresh
            });
            // SAFETY: zeros are a valid action, and the handler only stores to an atomic.
            unsafe {
                let (mut action, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                action.sa_sigaction = cancel as extern "C" fn(c_int) as libc::sighandler_t;
                libc::sigaction(libc::SIGINT, &action, &mut previous);
                Caught { canceller, previous }
            }
        }
    }

    impl Drop for Caught {
        fn drop(&mut self) {
            // SAFETY: the signal gets back the handling that it had, and may then be raised as anyone could raise it.
            unsafe {
                libc::sigaction(libc::SIGINT, &self.previous, ptr::null_mut());
                if self.canceller.is_cancelled() {
                    libc::raise(libc::SIGINT);
                }
            }
        }
    }
}
