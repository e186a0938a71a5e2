//! `wavesmith explain`.

use anyhow::Result;
use wavesmith::Compiler;
use wavesmith_explain::Explanation;

use crate::arguments::Explain;
use crate::source::Loaded;
use crate::{compile, output};

pub fn explain(arguments: &Explain) -> Result<()> {
    let (input, options) = (&arguments.compile.input, compile::options(&arguments.compile, None));
    let loaded = Loaded::read(input)?;
    output::check_paths(&arguments.output, &input.sources())?;
    if arguments.refs.is_some() {
        output::check_apart_from_stdout(&arguments.output)?;
    }
    let (mut compiler, file) = (Compiler::new(), input.name());
    let explained = loaded.with_module(|module| Explanation::new(&mut compiler, module, &options, &file));
    eprint!("{}", compiler.take_log());
    let explanation = explained?;
    compile::warn(&arguments.compile, explanation.program.target, &explanation.program.interface);

    let references = arguments.refs.as_ref().map(|name| explanation.references(name)).transpose()?;
    if let Some(path) = &arguments.output {
        output::write_file(path, |to| explanation.write_page(to))?;
    }
    match references {
        Some(text) => output::print(|to| Ok(to.write_all(text.as_bytes())?)),
        None if arguments.output.is_none() => output::print(|to| explanation.write_findings(to)),
        None => Ok(()),
    }
}
