//! `wavesmith run`.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{Compiler, Finding, Interface, Kernel, Slot, Value};

use crate::arguments::{Bounds, Push, Run};
use crate::array::{Array, Source};
use crate::compile::{self, Loaded, Summary};
use crate::{npy, output, sanitize};

pub fn run(arguments: &Run) -> Result<()> {
    let loaded = Loaded::read(&arguments.compile.input)?;
    let options = compile::options(&arguments.compile, false).sanitize(arguments.sanitize);
    let began = Instant::now();
    let mut compiler = Compiler::new();
    let compiled = loaded.with_module(|module| {
        let program = compiler.build(module, &options)?;
        Ok((Summary::new(&program), program.load()?, began.elapsed()))
    });
    eprint!("{}", compiler.take_log());
    let (summary, kernel, compile_time) = compiled?;
    // The sanitizer is in the interpreter by choice.
    let target = if arguments.sanitize { arguments.compile.choices.target } else { kernel.target() };
    compile::warn(&arguments.compile, target, kernel.interface());

    let mut buffers = Buffers::load(kernel.interface(), &arguments.bind)?;
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.check_savable(path)?;
    }
    for slot in &arguments.print {
        buffers.array(slot)?.values().map(drop).with_context(|| format!("can't print {slot}"))?;
    }
    let originals = if arguments.repeat == 0 { Vec::new() } else { buffers.copy_written() };

    let (time, findings) = dispatch(&kernel, &mut buffers, arguments)?;
    sanitize::print(&findings);
    let mut times = vec![time];
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.save(path)?;
    }
    // A closed pipe counts as success, and must not hide the findings.
    let findings_first = |error| sanitize::verdict(&findings).err().unwrap_or(error);
    print_buffers(&buffers, arguments).map_err(findings_first)?;
    for _ in 0..arguments.repeat {
        for (index, bytes) in &originals {
            buffers.all[*index].array.bytes.copy_from_slice(bytes);
        }
        times.push(dispatch(&kernel, &mut buffers, arguments)?.0);
    }

    let times = times.into_iter().map(compile::microseconds);
    if arguments.json {
        let mut report = summary.json(&compile::default_symbol(&arguments.compile.input), compile_time);
        report["dispatch_us"] = times.collect();
        if arguments.sanitize {
            report["findings"] = sanitize::json(&findings);
        }
        output::print(|to| Ok(writeln!(to, "{report}")?)).map_err(findings_first)?;
    } else if arguments.repeat != 0 {
        let (compile, best) = (compile::microseconds(compile_time), times.fold(f64::INFINITY, f64::min));
        eprintln!("compiled in {compile:.1} us; the best dispatch took {best:.1} us");
    }
    sanitize::verdict(&findings)
}

fn print_buffers(buffers: &Buffers, arguments: &Run) -> Result<()> {
    let print = |to: &mut dyn io::Write| {
        arguments.print.iter().try_for_each(|slot| {
            if arguments.print.len() > 1 {
                writeln!(to, "{slot}:")?;
            }
            buffers.array(slot)?.print(to)
        })
    };
    // The JSON object has standard output to itself.
    if arguments.json { print(&mut io::LineWriter::new(io::stderr())) } else { output::print(print) }
}

fn dispatch(kernel: &Kernel, buffers: &mut Buffers, arguments: &Run) -> Result<(Duration, Vec<Finding>)> {
    let pushes = arguments.push.iter().map(|(name, push)| Ok((name, buffers.values_of(push)?)));
    let pushes = pushes.collect::<Result<Vec<_>>>()?;
    let _watchdog = arguments.timeout.filter(|_| !arguments.sanitize).map(watch);
    let began = Instant::now();
    let mut dispatch = kernel.dispatch(arguments.groups);
    for buffer in &mut buffers.all {
        dispatch.bind_aliased(buffer.slots.iter().copied(), &mut buffer.array.bytes);
    }
    dispatch.push_bytes(arguments.push_bytes.as_deref().unwrap_or_default());
    for (name, values) in &pushes {
        dispatch.push_values(name, values.iter().copied());
    }
    dispatch.threads(arguments.threads.unwrap_or(0).into());
    let mut findings = Vec::new();
    match arguments.compile.choices.bounds {
        _ if arguments.sanitize => findings = sanitize::dispatch(&mut dispatch, arguments)?,
        Bounds::Checked => {
            let addresses = kernel.interface().uses_device_addresses;
            ensure!(
                !addresses,
                "the kernel uses device addresses, which nothing confines; --bounds unchecked allows that"
            );
            dispatch.run()?;
        }
        // SAFETY: with this flag the user vouches for the kernel, as for any program of theirs.
        #[allow(unsafe_code)]
        Bounds::Unchecked => unsafe { dispatch.run_unchecked()? },
    }
    Ok((began.elapsed(), findings))
}

pub fn timed_out(limit: Duration) -> String {
    format!("the dispatch did not finish within the --timeout of {} s", limit.as_secs_f64())
}

/// Ends the process unless the result is dropped in time, since nothing else stops running machine code.
fn watch(limit: Duration) -> mpsc::Sender<()> {
    let (guard, dropped) = mpsc::channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            eprintln!("error: {}", timed_out(limit));
            std::process::exit(1);
        }
    });
    guard
}

struct Buffers<'a> {
    interface: &'a Interface,
    all: Vec<Buffer<'a>>,
}

struct Buffer<'a> {
    /// By number, where the kernel has the binding.
    slots: Vec<Slot<'a>>,
    array: Array,
}

impl<'a> Buffers<'a> {
    fn load(interface: &'a Interface, binds: &'a [(String, Source)]) -> Result<Self> {
        let mut buffers = Buffers { interface, all: Vec::new() };
        let (aliases, own): (Vec<_>, Vec<_>) = binds.iter().partition(|(_, source)| matches!(source, Source::Same(_)));
        for (name, source) in own.into_iter().chain(aliases) {
            let slot = buffers.canonical(name)?;
            ensure!(buffers.holding(slot).is_none(), "{name} is bound twice");
            let is_used = interface.used_bindings().iter().any(|binding| binding.slot() == slot);
            if !is_used && !interface.uses_device_addresses {
                eprintln!("warning: the kernel does not use {name}");
            }
            let array = match source {
                Source::File(path) => Array::read(path),
                Source::Zeros(ty, shape) => Array::zeros(npy::dtype(*ty), shape.clone()),
                Source::List(ty, bits) => Array::from_bits(*ty, bits),
                Source::Same(other) => {
                    let index = buffers.position(other)?;
                    buffers.all[index].slots.push(slot);
                    continue;
                }
            };
            buffers.all.push(Buffer { slots: vec![slot], array: array.with_context(|| format!("--bind {name}"))? });
        }
        Ok(buffers)
    }

    fn canonical<'s>(&self, name: &'s str) -> Result<Slot<'s>> {
        Ok(self.interface.find_binding(name)?.map_or(name.into(), |index| self.interface.bindings[index].slot()))
    }

    fn holding(&self, slot: Slot) -> Option<usize> {
        self.all.iter().position(|buffer| buffer.slots.contains(&slot))
    }

    fn position(&self, name: &str) -> Result<usize> {
        let Some(index) = self.holding(self.canonical(name)?) else {
            let bindings = Vec::from_iter(self.interface.bindings.iter().map(ToString::to_string));
            bail!("no buffer is bound to {name}\nthe kernel's bindings are [{}]", bindings.join(", "));
        };
        Ok(index)
    }

    fn array(&self, name: &str) -> Result<&Array> {
        Ok(&self.all[self.position(name)?].array)
    }

    fn values_of(&mut self, push: &Push) -> Result<Vec<Value>> {
        Ok(match push {
            Push::Values(values) => values.clone(),
            Push::Address(name) => {
                let index = self.position(name)?;
                vec![self.all[index].array.bytes.as_mut_ptr().expose_provenance().into()]
            }
        })
    }

    /// The index and the contents of each buffer that a dispatch may change.
    fn copy_written(&self) -> Vec<(usize, Vec<u8>)> {
        let written = |buffer: &Buffer| {
            self.interface.bindings.iter().any(|binding| binding.written && buffer.slots.contains(&binding.slot()))
        };
        let buffers =
            self.all.iter().enumerate().filter(|(_, buffer)| self.interface.uses_device_addresses || written(buffer));
        buffers.map(|(index, buffer)| (index, buffer.array.bytes.to_vec())).collect()
    }
}
