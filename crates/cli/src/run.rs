//! `wavesmith run`.

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wavesmith::{Compiler, Finding, Kernel, Options, Suppressions};

use crate::arguments::Run;
use crate::buffers::Buffers;
use crate::compile::{self, Summary};
use crate::source::Loaded;
use crate::{dispatch, output, sanitize};

pub fn run(arguments: &Run) -> Result<()> {
    let loaded = Loaded::read(&arguments.compile.input)?;
    let saved_paths = arguments.save.iter().map(|(_, path)| path);
    output::check_paths(saved_paths.clone(), &arguments.compile.input.sources())?;
    if arguments.json || !arguments.print.is_empty() {
        output::check_apart_from_stdout(saved_paths)?;
    }
    let options =
        compile::options(&arguments.compile, None).sanitize(arguments.sanitize).print_with(output::print_messages);
    let suppressions = sanitize::suppressions(arguments)?;
    let mut compiler = Compiler::new();
    let mut compile = |options: &Options| {
        let began = Instant::now();
        let compiled = loaded.with_module(|module| {
            let program = compiler.build(module, options)?;
            Ok((Summary::new(&program), program.load()?, began.elapsed(), module.clone()))
        });
        eprint!("{}", compiler.take_log());
        compiled
    };
    let (mut summary, mut kernel, mut compile_time, module) = compile(&options)?;
    let (interface, choices) = (kernel.interface().clone(), &arguments.compile.choices);
    // The sanitizer is in the interpreter by choice.
    let target = if arguments.sanitize { choices.target } else { kernel.target() };
    compile::warn(&arguments.compile, target, &interface);

    let mut buffers = dispatch::load_buffers(&interface, &module, &options, &arguments.work, choices)?;
    // The dispatch would compile this by itself, but then its time and the statistics would mislead.
    if let Some(options) = buffers.restate(&options) {
        (summary, kernel, compile_time, _) = compile(&options)?;
    }
    check_outputs(&buffers, arguments)?;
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

    let (time, findings) = run_once(&kernel, &mut buffers, arguments, &suppressions)?;
    sanitize::print(&findings);
    note_time(time);
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.save(path)?;
    }
    print_buffers(&buffers, arguments)?;
    for _ in 0..arguments.repeat {
        buffers.restore(&originals);
        note_time(run_once(&kernel, &mut buffers, arguments, &suppressions)?.0);
    }

    if arguments.json {
        let mut report = summary.json(&compile::default_symbol(&arguments.compile), compile_time);
        report["dispatch_us"] = serde_json::Value::Array(times);
        if arguments.sanitize {
            report["findings"] = wavesmith_explain::json::findings(&findings);
        }
        output::print(|to| Ok(writeln!(to, "{report}")?))?;
    } else if arguments.repeat != 0 {
        let compile = compile::microseconds(compile_time);
        eprintln!("compiled in {compile:.1} us; the best dispatch took {best:.1} us");
    }
    sanitize::verdict(&findings)
}

/// Finds what can't be saved or printed before the dispatch, which may take long.
fn check_outputs(buffers: &Buffers, arguments: &Run) -> Result<()> {
    for (slot, path) in &arguments.save {
        buffers.array(slot)?.check_savable(path)?;
    }
    for slot in &arguments.print {
        buffers.array(slot)?.values().map(drop).with_context(|| format!("can't print {slot}"))?;
    }
    Ok(())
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

fn run_once(
    kernel: &Kernel,
    buffers: &mut Buffers,
    arguments: &Run,
    suppressions: &Suppressions,
) -> Result<(Duration, Vec<Finding>)> {
    let (mut dispatch, began) = dispatch::prepare(kernel, buffers, &arguments.work)?;
    dispatch.threads(arguments.threads.unwrap_or(0).into());
    let findings = match arguments.sanitize {
        true => sanitize::dispatch(&mut dispatch, &arguments.work, suppressions)?,
        false => {
            dispatch::run(&mut dispatch, kernel, arguments.compile.choices.bounds, &arguments.work)?;
            Vec::new()
        }
    };
    Ok((began.elapsed(), findings))
}
