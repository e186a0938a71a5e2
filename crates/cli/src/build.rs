//! `wavesmith build`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use wavesmith::Compiler;
use wavesmith::internal::{Phase, Program};
use wavesmith_backend::Runnable;

use crate::arguments::{Build, Emit, Overlap};
use crate::compile::{self, Summary};
use crate::header::Header;
use crate::object::ObjectFormat;
use crate::source::Loaded;
use crate::{object, output};

pub fn build(arguments: &Build) -> Result<()> {
    let symbol = symbol(arguments).unwrap_or_else(|usage| usage.exit());
    let loaded = Loaded::read(&arguments.compile.input)?;
    if arguments.emit == Some(Emit::Spirv) {
        return write_spirv(&loaded, arguments, &symbol);
    }
    let (program, time) = compile(&loaded, arguments, &symbol)?;
    compile::warn(&arguments.compile, program.target, &program.interface);

    let emit = arguments.emit.unwrap_or(if program.code().is_some() { Emit::Object } else { Emit::Ir });
    let header = || Header::new(&symbol, &program, arguments.overlap);
    let bytes = match (emit, program.code().map(|code| &code.runnable)) {
        (Emit::Ir, _) => program.ir().expect("the compile stopped at the IR").into_bytes(),
        (Emit::Spirv, _) => unreachable!("it needs no compile"),
        (_, None) => bail!("the interpreter has no machine code; use --emit ir, or another target"),
        (Emit::Asm, Some(_)) => program.listing().expect("it was asked for").into_bytes(),
        (Emit::Object, Some(Runnable::Cpu(code))) => {
            let format = arguments.object_format.unwrap_or_else(|| ObjectFormat::usual_for(code));
            object::write(format, [&symbol, &header().link_name], code)?
        }
        (Emit::Object, Some(Runnable::Gpu(code))) => {
            let is_elf = arguments.object_format.is_none_or(|format| format == ObjectFormat::Elf);
            ensure!(is_elf, "a GPU's code object is an ELF file on every system");
            code.object.clone()
        }
        (Emit::Header, Some(Runnable::Cpu(_))) => header().text.into_bytes(),
        (Emit::Header, Some(Runnable::Gpu(_))) => {
            bail!("only a CPU's code has a C header; --json lists the kernel's arguments")
        }
    };

    // The JSON object has standard output to itself, so text then goes to a file too.
    let extension = match emit {
        Emit::Object => Some(if program.gpu_code().is_some() { "hsaco" } else { "o" }),
        _ if !arguments.json => None,
        Emit::Asm => Some("s"),
        Emit::Header => Some("h"),
        Emit::Ir | Emit::Spirv => Some("out.ir"),
    };
    let path = arguments.output.clone().or(extension.map(|extension| format!("{symbol}.{extension}").into()));
    output::check_paths(&path, &arguments.compile.input.sources())?;
    if arguments.json {
        output::check_apart_from_stdout(&path)?;
    }
    match path {
        Some(path) => output::write_file(&path, |to| Ok(to.write_all(&bytes)?))?,
        None => output::print(|to| Ok(to.write_all(&bytes)?))?,
    }
    if arguments.json {
        let mut report = Summary::new(&program).json(&symbol, time);
        if let Some(layout) = compile::kernel_arguments(&program) {
            report["arguments"] = layout;
        }
        report["tables"] = compile::tables(&program.interface);
        output::print(|to| Ok(writeln!(to, "{report}")?))?;
    } else if arguments.repeat > 1 {
        eprintln!("the best compile took {:.1} us", compile::microseconds(time));
    }
    Ok(())
}

/// Writes the module that a compile would read.
fn write_spirv(loaded: &Loaded, arguments: &Build, symbol: &str) -> Result<()> {
    ensure!(!arguments.json, "--json describes compiled code, and --emit spirv makes none");
    let options = compile::options(&arguments.compile, None);
    let words = loaded.with_module(|module| Ok(module.spirv(&options)?.into_owned()))?;
    ensure!(!words.is_empty(), "IR text has no SPIR-V");
    let takes_values = matches!(loaded, Loaded::Wgsl { .. }) || arguments.compile.choices.spec.is_empty();
    ensure!(
        takes_values,
        "--emit spirv leaves specialisation constants to be set later, so it takes --spec only for WGSL"
    );
    let path = arguments.output.clone().unwrap_or_else(|| format!("{symbol}.spv").into());
    output::check_paths([&path], &arguments.compile.input.sources())?;
    output::write_file(&path, |to| Ok(words.iter().try_for_each(|word| to.write_all(&word.to_le_bytes()))?))
}

fn symbol(arguments: &Build) -> Result<String, clap::Error> {
    let Some(wanted) = &arguments.symbol else { return Ok(compile::default_symbol(&arguments.compile)) };
    let valid = compile::nearest_symbol(wanted, arguments.compile.choices.target);
    if valid == *wanted {
        return Ok(valid);
    }
    let message = format!("--symbol: a C program can't have its own function `{wanted}`; `{valid}` would do\n");
    Err(clap::Error::raw(clap::error::ErrorKind::ValueValidation, message))
}

/// The fastest of the compiles, whose log is the one printed.
fn compile(loaded: &Loaded, arguments: &Build, symbol: &str) -> Result<(Program, Duration)> {
    let options = compile::options(&arguments.compile, (arguments.emit == Some(Emit::Ir)).then_some(Phase::Optimise));
    let options = options.symbol(symbol).keep_listing(arguments.emit == Some(Emit::Asm));
    let options = options.overlap(match arguments.overlap {
        Overlap::Possible => wavesmith::Overlap::Possible,
        Overlap::Never => wavesmith::Overlap::Never,
    });
    let mut compiler = Compiler::new();
    let mut once = || {
        let began = Instant::now();
        let built = loaded.with_module(|module| Ok((compiler.build_standalone(module, &options)?, began.elapsed())));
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
