//! Makes a trial of each test on each target. A trial runs in a process of its own, so that wrong machine code,
//! which may crash or hang, fails only that trial.

mod case;
mod each;
mod emulation;
mod execute;
mod guarded;
mod second_opinion;
mod source;

use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavesmith::Target;
use wavesmith::internal::{Phase, Probes};

pub use case::{Case, Outcome, assert_same, inputs, random};
pub use each::{Each, Invocation};
use source::Source;

/// Names the one trial that this process is to run.
const TRIAL: &str = "WAVESMITH_TRIAL";
/// Names a chip that takes the place of the one in each AMD configuration.
const CHIP: &str = "WAVESMITH_CHIP";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// Each register file is cut to this, or to its minimum.
const HANDFUL: u32 = 4;

/// Lists a module's kernels.
macro_rules! cases {
    ($($name:ident,)*) => {
        pub fn tests() -> Vec<$crate::harness::Test> {
            vec![$($crate::harness::Test::single(stringify!($name), $name),)*]
        }
    };
}
pub(crate) use cases;

pub struct Test {
    name: String,
    cases: Arc<dyn Fn() -> Vec<Case> + Send + Sync>,
    /// The outside program that it needs.
    tool: Option<&'static str>,
    suits: fn(&Configuration) -> bool,
    /// It is WGSL that compiles, and then whether naga gets it right too.
    is_wgsl: bool,
    suits_naga: bool,
}

impl Test {
    pub fn single(name: &str, make: fn() -> Case) -> Test {
        let case = make();
        let suits = match (case.refusal, case.slow) {
            (Some(_), _) => |on: &Configuration| on.name == "interp-32",
            (None, true) => |on: &Configuration| on.lanes <= 16 && on.name != "interp-16" || on.name == "gfx1100-32",
            (None, false) => |_: &Configuration| true,
        };
        let is_wgsl = matches!(case.source, Source::Wgsl(_)) && case.refusal.is_none();
        let (cases, suits_naga) = (Arc::new(move || vec![make()]), is_wgsl && !case.is_beyond_naga);
        Test { name: name.into(), cases, tool: case.source.tool(), suits, is_wgsl, suits_naga }
    }

    /// Generated kernels in IR text, for the targets that have a back end.
    pub fn generated(name: impl Into<String>, make: impl Fn() -> Vec<Case> + Send + Sync + 'static) -> Test {
        let suits = |on: &Configuration| on.target != Target::Interpreter;
        Test { name: name.into(), cases: Arc::new(make), tool: None, suits, is_wgsl: false, suits_naga: false }
    }

    fn runs_on(&self, configuration: &Configuration) -> bool {
        match configuration.method {
            Method::Run | Method::Assemble => (self.suits)(configuration),
            Method::RunThroughNaga => self.suits_naga,
            Method::Validate => self.is_wgsl,
        }
    }
}

/// A target, and how to compile for it.
struct Configuration {
    name: &'static str,
    target: Target,
    lanes: u32,
    adjust: fn(&mut Probes),
    method: Method,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Run,
    /// The code is compared with what LLVM makes of its listing.
    Assemble,
    /// naga translates the WGSL.
    RunThroughNaga,
    /// `spirv-val` reads what the WGSL becomes.
    Validate,
}

const fn on(name: &'static str, target: Target, lanes: u32, adjust: fn(&mut Probes)) -> Configuration {
    Configuration { name, target, lanes, adjust, method: Method::Run }
}

/// In the order of the pipeline, so that the first to fail points at the stage.
const CONFIGURATIONS: &[Configuration] = &[
    Configuration { method: Method::RunThroughNaga, ..on("naga", Target::Interpreter, 8, |_| {}) },
    Configuration { method: Method::Validate, ..on("spirv-val", Target::Interpreter, 8, |_| {}) },
    on("unoptimised", Target::Interpreter, 8, |probes| probes.disabled = vec!["all".into()]),
    on("interp-8", Target::Interpreter, 8, |_| {}),
    on("interp-16", Target::Interpreter, 16, |_| {}),
    on("interp-32", Target::Interpreter, 32, |_| {}),
    on("interp-64", Target::Interpreter, 64, |_| {}),
    on("lowered", Target::X86_64V3, 8, |probes| probes.stop_after = Some(Phase::Lower)),
    on("x86-64-v3", Target::X86_64V3, 8, |_| {}),
    on("x86-64-v4", Target::X86_64V4, 16, |_| {}),
    on("x86-64-v3-32", Target::X86_64V3, 32, |_| {}),
    on("x86-64-v4-32", Target::X86_64V4, 32, |_| {}),
    on("tailored", Target::X86_64V3, 8, |probes| probes.tailors_at_once = true),
    on("spilling-v3", Target::X86_64V3, 8, |probes| probes.registers = Some(HANDFUL)),
    on("spilling-v4", Target::X86_64V4, 16, |probes| probes.registers = Some(HANDFUL)),
    on("aarch64-ext", Target::Aarch64Ext, 8, |_| {}),
    on("aarch64-base-16", Target::Aarch64Base, 16, |probes| probes.long_branches = true),
    on("aarch64-ext-32", Target::Aarch64Ext, 32, |_| {}),
    on("tailored-aarch64", Target::Aarch64Ext, 8, |probes| probes.tailors_at_once = true),
    on("spilling-aarch64", Target::Aarch64Ext, 8, |probes| probes.registers = Some(HANDFUL)),
    on("gfx1100-32", Target::Gfx1100, 32, |_| {}),
    on("gfx1100-64", Target::Gfx1100, 64, |_| {}),
    on("spilling-gfx-32", Target::Gfx1100, 32, |probes| probes.registers = Some(HANDFUL)),
    on("spilling-gfx-64", Target::Gfx1103, 64, |probes| probes.registers = Some(HANDFUL)),
    on("gfx1151-32", Target::Gfx1151, 32, |_| {}),
    on("gfx1201-32", Target::Gfx1201, 32, |_| {}),
    on("spilling-gfx1201-64", Target::Gfx1201, 64, |probes| probes.registers = Some(HANDFUL)),
    Configuration { method: Method::Assemble, ..on("llvm-32", Target::Gfx1100, 32, |_| {}) },
    Configuration {
        method: Method::Assemble,
        ..on("llvm-64", Target::Gfx1103, 64, |probes| probes.registers = Some(HANDFUL))
    },
    Configuration { method: Method::Assemble, ..on("llvm-gfx1201", Target::Gfx1201, 32, |_| {}) },
    Configuration { method: Method::Assemble, ..on("llvm-aarch64-ext", Target::Aarch64Ext, 8, |_| {}) },
    Configuration { method: Method::Assemble, ..on("llvm-aarch64-base", Target::Aarch64Base, 8, |_| {}) },
];

impl Configuration {
    fn with_chosen_chip(&self) -> Configuration {
        let chip = std::env::var(CHIP)
            .ok()
            .filter(|_| !self.target.capabilities().is_cpu && self.target != Target::Interpreter);
        let target = chip.map_or(self.target, |name| name.parse().unwrap_or_else(|error| panic!("{CHIP}: {error}")));
        Configuration { target, ..*self }
    }

    fn probes(&self) -> Probes {
        let mut probes = Probes { verify: true, ..Probes::default() };
        (self.adjust)(&mut probes);
        probes
    }
}

pub fn run(topics: impl IntoIterator<Item = (&'static str, Vec<Test>)>) -> ExitCode {
    let wanted = std::env::var(TRIAL).ok();
    let configurations = Vec::from_iter(CONFIGURATIONS.iter().map(Configuration::with_chosen_chip));
    let mut trials = Vec::new();
    for (topic, tests) in topics {
        for test in tests {
            for configuration in configurations.iter().filter(|configuration| test.runs_on(configuration)) {
                let name = format!("{topic}::{}::{}", test.name, configuration.name);
                if wanted.as_ref() == Some(&name) {
                    return run_here(&test, configuration);
                }
                trials.push(trial(name, test.tool, configuration));
            }
        }
    }
    assert!(wanted.is_none(), "{TRIAL} names no trial");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, tool: Option<&str>, configuration: &Configuration) -> Trial {
    let target = configuration.target;
    let runs_code = configuration.probes().stop_after.is_none() && configuration.method != Method::Assemble;
    if runs_code && !emulation::can_run(target) {
        return Trial::ignorable_test(name, move || Ok(Completion::ignored_with(format!("needs {target}"))));
    }
    let trial = Trial::test(name.clone(), move || run_in_child(&name));
    let tool = match configuration.method {
        Method::Assemble => Some("LLVM 22"),
        Method::Validate => Some("spirv-val"),
        Method::Run | Method::RunThroughNaga => tool,
    };
    match tool {
        Some(tool) => trial.with_kind(format!("needs {tool}")).with_ignored_flag(true),
        None => trial,
    }
}

fn run_in_child(name: &str) -> Result<(), Failed> {
    let output = Command::new(std::env::current_exe()?).env(TRIAL, name).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim()).into())
}

fn run_here(test: &Test, configuration: &Configuration) -> ExitCode {
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        eprintln!("still running after {PATIENCE:?}");
        std::process::exit(1);
    });
    let cases = (test.cases)();
    assert!(!cases.is_empty(), "the test has no kernel");
    let mut compiler = wavesmith::Compiler::new();
    cases.iter().for_each(|case| execute::execute(case, configuration, &mut compiler));
    ExitCode::SUCCESS
}
