//! `wavesmith build`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wavesmith::Compiler;
use wavesmith::internal::Program;

use crate::arguments::{Build, Emit};
use crate::compile::{self, Loaded, Summary};
use crate::{header, object, output};

pub fn build(arguments: &Build) -> Result<()> {
    let (program, time) = compile(arguments)?;
    compile::warn(&arguments.compile, program.target, &program.interface);

    let symbol = arguments.symbol.clone().unwrap_or_else(|| compile::default_symbol(&arguments.compile.input));
    let emit = arguments.emit.unwrap_or(if program.machine_code().is_some() { Emit::Object } else { Emit::Ir });
    let code =
        program.machine_code().context("the interpreter has no machine code; use --emit ir, or an x86-64 target");
    let bytes = match emit {
        Emit::Object => object::elf(&symbol, code?.0)?,
        Emit::Asm => wavesmith::internal::listing(&symbol, code?).into_bytes(),
        Emit::Header => code.map(|_| header::header(&symbol, &program).into_bytes())?,
        Emit::Ir => program.ir().expect("the compile stopped at the IR").into_bytes(),
    };

    // The JSON object has standard output to itself, so text then goes to a file too.
    let extension = match emit {
        Emit::Object => Some("o"),
        _ if !arguments.json => None,
        Emit::Asm => Some("s"),
        Emit::Header => Some("h"),
        Emit::Ir => Some("out.ir"),
    };
    match arguments.output.clone().or(extension.map(|extension| format!("{symbol}.{extension}").into())) {
        Some(path) => output::write_file(&path, |to| Ok(to.write_all(&bytes)?))?,
        None => output::print(|to| Ok(to.write_all(&bytes)?))?,
    }
    if arguments.json {
        output::print(|to| Ok(writeln!(to, "{}", Summary::new(&program).json(&symbol, time))?))?;
    } else if arguments.repeat > 1 {
        eprintln!("the best compile took {:.1} us", compile::microseconds(time));
    }
    Ok(())
}

/// The fastest of the compiles, whose log is the one printed.
fn compile(arguments: &Build) -> Result<(Program, Duration)> {
    let loaded = Loaded::read(&arguments.compile.input)?;
    let options = compile::options(&arguments.compile, arguments.emit == Some(Emit::Ir));
    let mut compiler = Compiler::new();
    let mut once = || {
        let began = Instant::now();
        let built = loaded.with_module(|module| Ok((compiler.build(module, &options)?, began.elapsed())));
        let log = compiler.take_log();
        built.inspect_err(|_| eprint!("{log}")).map(|(program, time)| (program, time, log))
    };
    let mut best = once()?;
    for _ in 1..arguments.repeat {
        best = std::cmp::min_by_key(best, once()?, |&(_, time, _)| time);
    }
    let (program, time, log) = best;
    eprint!("{log}");
    Ok((program, time))
}
