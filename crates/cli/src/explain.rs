//! `wavesmith explain`.

use anyhow::Result;
use wavesmith::{Compiler, Module, Options};
use wavesmith_explain::Explanation;

use crate::arguments::Explain;
use crate::source::Loaded;
use crate::{compile, dispatch, output};

pub fn explain(arguments: &Explain) -> Result<()> {
    let (input, options) = (&arguments.compile.input, compile::options(&arguments.compile, None));
    let loaded = Loaded::read(input)?;
    output::check_paths(&arguments.output, &input.sources())?;
    if arguments.refs.is_some() {
        output::check_apart_from_stdout(&arguments.output)?;
    }
    let (mut compiler, file) = (Compiler::new(), input.name());
    let explained =
        loaded.with_module(|module| Ok((Explanation::new(&mut compiler, module, &options, &file)?, module.clone())));
    eprint!("{}", compiler.take_log());
    let (mut explanation, module) = explained?;
    compile::warn(&arguments.compile, explanation.program.target, &explanation.program.interface);
    if arguments.work.is_given() {
        measure(&mut explanation, &module, &options, arguments)?;
    }

    let references = arguments.refs.as_ref().map(|name| explanation.references(name)).transpose()?;
    if let Some(path) = &arguments.output {
        output::write_file(path, |to| explanation.write_page(to))?;
    }
    match references {
        Some(text) => output::print(|to| Ok(to.write_all(text.as_bytes())?)),
        None if arguments.output.is_none() => output::print(|to| explanation.write_findings(arguments.top, to)),
        None => Ok(()),
    }
}

fn measure(explanation: &mut Explanation, module: &Module, options: &Options, arguments: &Explain) -> Result<()> {
    let (interface, work) = (explanation.program.interface.clone(), &arguments.work);
    let mut buffers = dispatch::load_buffers(&interface, module, options, work, &arguments.compile.choices)?;
    // The report must be of the code that runs.
    if let Some(options) = buffers.restate(options) {
        *explanation = Explanation::new(&mut Compiler::new(), module, &options, &arguments.compile.input.name())?;
    }
    let originals = buffers.copy_written()?;
    explanation.measure(&mut |kernel| {
        buffers.restore(&originals);
        let (mut dispatch, _) = dispatch::prepare(kernel, &mut buffers, work)?;
        dispatch::run(dispatch.threads(1), kernel, arguments.compile.choices.bounds, work)
    })
}
