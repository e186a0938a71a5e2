use wavesmith::{Compiler, FindingKind, FloatMode, Module};

/// Random kernels stray outside their buffers and return before barriers on purpose, but have no other fault.
#[test]
fn random_kernels_keep_their_results_and_draw_no_false_report() {
    let (mut compiler, options) = (Compiler::new(), crate::options(8).float_mode(FloatMode::Strict));
    wavesmith_generate::check(0..24, 8, |kernel| {
        let module = Module::from_spirv_words(kernel.spirv());
        let compiled = compiler.compile(&module, &options).map_err(|why| why.to_string())?;
        let mut buffers = kernel.buffers.clone();
        let mut dispatch = compiled.dispatch(kernel.groups);
        for (slot, bytes) in (0u32..).zip(&mut buffers) {
            dispatch.bind_mut(slot, bytes);
        }
        let findings = dispatch.push_bytes(&kernel.push).sanitize().map_err(|why| why.to_string())?;
        drop(dispatch);
        match findings.iter().find(|finding| matches!(finding.kind, FindingKind::Race | FindingKind::Uninitialised)) {
            Some(finding) => Err(finding.to_string()),
            None => Ok(buffers),
        }
    });
}
