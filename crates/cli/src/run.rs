//! `wavesmith run`.

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{Compiler, ErrorKind, Finding, Kernel, Module, Options};

use crate::arguments::{Bounds, Run};
use crate::buffers::Buffers;
use crate::compile::{self, Loaded, Summary};
use crate::declared::Declarations;
use crate::{accesses, output, sanitize, uniforms};

pub fn run(arguments: &Run) -> Result<()> {
    let loaded = Loaded::read(&arguments.compile.input)?;
    let saved_paths = arguments.save.iter().map(|(_, path)| path);
    output::check_paths(saved_paths.clone(), &compile::sources(&arguments.compile.input))?;
    if arguments.json || !arguments.print.is_empty() {
        output::check_apart_from_stdout(saved_paths)?;
    }
    let options = compile::options(&arguments.compile, None).sanitize(arguments.sanitize);
    let began = Instant::now();
    let mut compiler = Compiler::new();
    let compiled = loaded.with_module(|module| {
        let program = compiler.build(module, &options)?;
        Ok((Summary::new(&program), program.load()?, began.elapsed(), module.clone()))
    });
    eprint!("{}", compiler.take_log());
    let (summary, kernel, compile_time, module) = compiled?;
    // The sanitizer is in the interpreter by choice.
    let target = if arguments.sanitize { arguments.compile.choices.target } else { kernel.target() };
    compile::warn(&arguments.compile, target, kernel.interface());

    let mut buffers = load_buffers(&kernel, &module, &options, arguments)?;
    let originals = if arguments.repeat == 0 { Ok(Vec::new()) } else { buffers.copy_written() };
    let originals = originals.context("--repeat needs a copy of each buffer that the kernel writes")?;
    // Only the JSON object has every time.
    let mut times = Vec::<serde_json::Value>::new();
    let listed = if arguments.json { arguments.repeat as usize + 1 } else { 0 };
    times.try_reserve_exact(listed).context("out of memory for the times of --repeat")?;
    let mut best = f64::INFINITY;
    let mut note_time = |time| {
        let time = compile::microseconds(time);
        best = best.min(time);
        times.extend(arguments.json.then(|| time.into()));
    };

    let (time, findings) = dispatch(&kernel, &mut buffers, arguments)?;
    sanitize::print(&findings);
    note_time(time);
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.save(path)?;
    }
    print_buffers(&buffers, arguments)?;
    for _ in 0..arguments.repeat {
        for (index, bytes) in &originals {
            buffers.all[*index].array.bytes.copy_from_slice(bytes);
        }
        note_time(dispatch(&kernel, &mut buffers, arguments)?.0);
    }

    if arguments.json {
        let mut report = summary.json(&compile::default_symbol(&arguments.compile), compile_time);
        report["dispatch_us"] = serde_json::Value::Array(times);
        if arguments.sanitize {
            report["findings"] = sanitize::json(&findings);
        }
        output::print(|to| Ok(writeln!(to, "{report}")?))?;
    } else if arguments.repeat != 0 {
        let compile = compile::microseconds(compile_time);
        eprintln!("compiled in {compile:.1} us; the best dispatch took {best:.1} us");
    }
    sanitize::verdict(&findings)
}

/// Finds what is wrong with the buffers before the dispatch, which may take long.
fn load_buffers<'a>(kernel: &'a Kernel, module: &Module, options: &Options, arguments: &'a Run) -> Result<Buffers<'a>> {
    let declarations = match &*module.spirv(options)? {
        [] => Declarations::infer(&accesses::find(module, options)?),
        words => Declarations::read(words),
    };
    let buffers = Buffers::load(kernel.interface(), &declarations, &arguments.bind)?;
    uniforms::check_reads(&buffers.short_uniforms(&declarations), module, options, &declarations)?;
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.check_savable(path)?;
    }
    for slot in &arguments.print {
        buffers.array(slot)?.values().map(drop).with_context(|| format!("can't print {slot}"))?;
    }
    Ok(buffers)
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
    if arguments.json { output::print_to_stderr(print) } else { output::print(print) }
}

fn dispatch(kernel: &Kernel, buffers: &mut Buffers, arguments: &Run) -> Result<(Duration, Vec<Finding>)> {
    let pushes = arguments.push.iter().map(|(name, push)| Ok((name, buffers.values_of(push)?)));
    let pushes = pushes.collect::<Result<Vec<_>>>()?;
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
    if let Some(deadline) = arguments.timeout.and_then(|limit| began.checked_add(limit)) {
        dispatch.deadline(deadline);
    }
    if arguments.sanitize {
        let findings = sanitize::dispatch(&mut dispatch, arguments)?;
        return Ok((began.elapsed(), findings));
    }
    let outcome = match arguments.compile.choices.bounds {
        Bounds::Checked => {
            let addresses = kernel.interface().uses_device_addresses;
            ensure!(
                !addresses,
                "the kernel uses device addresses, which nothing confines; --bounds unchecked allows that"
            );
            dispatch.run()
        }
        // SAFETY: with this flag the user vouches for the kernel, as for any program of theirs.
        #[allow(unsafe_code)]
        Bounds::Unchecked => unsafe { dispatch.run_unchecked() },
    };
    match (outcome, arguments.timeout) {
        (Ok(()), _) => Ok((began.elapsed(), Vec::new())),
        (Err(error), Some(limit)) if error.kind() == ErrorKind::TimedOut => bail!(timed_out(limit)),
        (Err(error), _) => Err(error.into()),
    }
}

pub fn timed_out(limit: Duration) -> String {
    format!("the dispatch did not finish within the --timeout of {} s", limit.as_secs_f64())
}
