//! WGSL, which naga turns into SPIR-V.

use std::error::Error as _;
use std::mem::ManuallyDrop;
use std::{panic, thread};

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Literal, ScalarKind, ShaderStage, Span, WithSpan};

use crate::error::{Result, error, listed};
use crate::wgsl_depth::{self, Depths, Excess};
use crate::{Error, Interface, Location, Options, PushConstant, ScalarType, SpecConstant, Value, module};

/// Half of what Rust gives a new thread.
const SPARE_STACK_BYTES: usize = 1 << 20;

pub(crate) struct Wgsl {
    source: Text,
    module: naga::Module,
    info: ModuleInfo,
    overrides: Vec<SpecConstant>,
}

struct Text {
    name: String,
    text: String,
    /// A generous estimate of what naga needs, since it recurses through each chain of operators, of `else if`
    /// and of declarations.
    stack_bytes: usize,
}

impl Text {
    fn new(name: &str, text: &str) -> Result<Text> {
        let text = text.trim_start_matches('\u{feff}');
        let source = |stack_bytes| Text { name: name.to_owned(), text: text.to_owned(), stack_bytes };
        match wgsl_depth::measure(text) {
            // The frames, in KiB, are those of an unoptimised build.
            Ok(Depths { branches, operators, declarations }) => {
                Ok(source((64 * branches + 8 * operators + 4 * declarations) << 10))
            }
            Err(Excess { message, at }) => {
                Err(error!(TooLarge, "{message}").at(source(0).locate(Span::from(at..at + 1))))
            }
        }
    }

    /// Calls `work` here, or on a thread with a larger stack if the text may need one.
    fn with_stack<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.stack_bytes <= SPARE_STACK_BYTES {
            return work();
        }
        thread::scope(|scope| {
            let thread =
                thread::Builder::new().stack_size(self.stack_bytes + 2 * SPARE_STACK_BYTES).spawn_scoped(scope, work);
            let thread = thread.map_err(|why| error!(System, "can't get a stack for reading {}: {why}", self.name))?;
            thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }

    fn locate(&self, span: Span) -> Option<Location> {
        let place = span.is_defined().then(|| span.location(&self.text))?;
        Some(Location::in_source(&self.name, &self.text, place.line_number, Some(place.line_position)))
    }

    fn parse_error(&self, error: &naga::front::wgsl::ParseError) -> Error {
        // naga calls this an internal error, and gives it no place.
        if error.notes().any(|note| note.contains("recursion limit")) {
            return error!(
                TooLarge,
                "{} nests brackets, types or blocks more deeply than WGSL's parser allows", self.name
            );
        }
        let mut message = error.message().to_owned();
        for remark in error.labels().map(|(_, label)| label).chain(error.notes()) {
            if !message.contains(remark) {
                message = format!("{message}\n{remark}");
            }
        }
        error!(InvalidKernel, "{message}").at(error.labels().find_map(|(span, _)| self.locate(span)))
    }

    fn validation_error(&self, error: &WithSpan<ValidationError>) -> Error {
        let causes = std::iter::successors(error.as_inner().source(), |&cause| cause.source());
        let message = causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}"));
        // The spans go from the whole function inwards.
        error!(InvalidKernel, "{message}").at(error.spans().filter_map(|&(span, _)| self.locate(span)).last())
    }
}

impl Drop for Wgsl {
    /// Dropping recurses too. If there is no stack to be had, the module leaks.
    fn drop(&mut self) {
        let module = ManuallyDrop::new(std::mem::take(&mut self.module));
        let _ = self.source.with_stack(move || {
            drop(ManuallyDrop::into_inner(module));
            Ok(())
        });
    }
}

impl Wgsl {
    pub(crate) fn parse(name: &str, text: &str) -> Result<Wgsl> {
        let source = Text::new(name, text)?;
        let (module, info) = source.with_stack(|| {
            let module = naga::front::wgsl::parse_str(&source.text).map_err(|error| source.parse_error(&error))?;
            let info = Validator::new(ValidationFlags::all(), spv::supported_capabilities())
                .validate(&module)
                .map_err(|error| source.validation_error(&error))?;
            Ok((module, info))
        })?;
        let overrides = module.overrides.iter().map(|(_, item)| describe_override(&module, item)).collect();
        Ok(Wgsl { source, module, info, overrides })
    }

    fn entries(&self) -> impl Iterator<Item = &str> {
        let compute = self.module.entry_points.iter().filter(|entry| entry.stage == ShaderStage::Compute);
        compute.map(|entry| entry.name.as_str())
    }

    fn choose_entry(&self, wanted: Option<&str>) -> Result<&str> {
        let mut fitting = self.entries().filter(|&name| wanted.is_none_or(|wanted| wanted == name));
        let all = || listed(self.entries().map(|name| format!("`{name}`")));
        match (fitting.next(), fitting.next(), wanted) {
            (Some(name), None, _) => Ok(name),
            (Some(_), ..) => Err(error!(InvalidArgument, "choose one of the module's entry points: {}", all())),
            (None, _, Some(name)) => {
                Err(error!(InvalidArgument, "no compute entry point is named `{name}`; the module has {}", all()))
            }
            (None, _, None) => Err(error!(InvalidKernel, "{} has no `@compute` entry point", self.source.name)),
        }
    }

    pub(crate) fn to_spirv(&self, options: &Options) -> Result<Vec<u32>> {
        let values = options.values_for(&self.overrides)?.into_iter();
        let values = values.map(|(constant, bits)| (key(constant), Value::from_bits(constant.ty, bits).to_f64()));
        self.translate(self.choose_entry(options.entry.as_deref())?, &values.collect())
    }

    pub(crate) fn interfaces(&self) -> Result<Vec<Interface>> {
        // naga needs a value for every override. For those with no default, one of these should give valid sizes.
        let unset = self.module.overrides.iter().zip(&self.overrides).filter(|((_, item), _)| item.init.is_none());
        let unset: Vec<String> = unset.map(|(_, constant)| key(constant)).collect();
        let stand_ins = |value| unset.iter().map(|key| (key.clone(), value)).collect();
        let mut interfaces = Vec::new();
        for entry in self.entries() {
            let words = self.translate(entry, &stand_ins(1.0)).or_else(|_| self.translate(entry, &stand_ins(64.0)))?;
            interfaces.extend(module::describe(&words)?.into_iter().map(|interface| self.complete(interface)));
        }
        Ok(interfaces)
    }

    /// Restores what the translation lost.
    pub(crate) fn complete(&self, mut interface: Interface) -> Interface {
        interface.spec_constants.clone_from(&self.overrides);
        if let [PushConstant { name, .. }] = &mut interface.push_constants[..]
            && name == "0"
            && let Some(variable) = self.immediate_name(&interface.entry)
        {
            name.clone_from(variable);
        }
        interface
    }

    /// The name of the `var<immediate>` that an entry point uses.
    fn immediate_name(&self, entry: &str) -> Option<&String> {
        let uses = self.info.get_entry_point(self.module.entry_points.iter().position(|point| point.name == entry)?);
        let mut used = self.module.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty());
        used.find(|(_, variable)| variable.space == AddressSpace::Immediate)?.1.name.as_ref()
    }

    fn translate(&self, entry: &str, values: &PipelineConstants) -> Result<Vec<u32>> {
        self.source.with_stack(|| self.translate_here(entry, values))
    }

    fn translate_here(&self, entry: &str, values: &PipelineConstants) -> Result<Vec<u32>> {
        let (module, info) = process_overrides(&self.module, &self.info, Some((ShaderStage::Compute, entry)), values)
            .map_err(|error| self.override_error(error))?;
        // The compiler confines every access itself, and never assumes that a loop ends.
        let unchecked = BoundsCheckPolicy::Unchecked;
        let options = spv::Options {
            lang_version: (1, 6),
            flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
            bounds_check_policies: BoundsCheckPolicies {
                index: unchecked,
                buffer: unchecked,
                image_load: unchecked,
                binding_array: unchecked,
            },
            force_loop_bounding: false,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
            debug_info: Some(spv::DebugInfo {
                source_code: &self.source.text,
                file_name: &self.source.name,
                language: spv::SourceLanguage::WGSL,
            }),
            ..spv::Options::default()
        };
        let pipeline = spv::PipelineOptions { shader_stage: ShaderStage::Compute, entry_point: entry.to_owned() };
        let mut words = spv::write_vec(&module, &info, &options, Some(&pipeline))
            .map_err(|error| error!(Unsupported, "{error}"))?;
        crate::wgsl_mend::mend_extensions(&mut words);
        Ok(words)
    }

    fn override_error(&self, error: PipelineConstantError) -> Error {
        match error {
            PipelineConstantError::MissingValue(missing) => {
                let mut overrides = self.module.overrides.iter().zip(&self.overrides);
                let found = overrides.find(|(_, constant)| key(constant) == missing).map(|(found, _)| found);
                let name = found.and_then(|(_, item)| item.name.as_ref()).unwrap_or(&missing);
                error!(InvalidArgument, "the override `{name}` has no default, so it must be set")
                    .at(found.and_then(|(handle, _)| self.source.locate(self.module.overrides.get_span(handle))))
            }
            PipelineConstantError::ValidationError(error) => self.source.validation_error(&error),
            other => error!(InvalidArgument, "the overrides' values don't fit the kernel: {other}"),
        }
    }
}

/// How naga identifies an override.
fn key(constant: &SpecConstant) -> String {
    constant.id.map_or_else(|| constant.name.clone().unwrap_or_default(), |id| id.to_string())
}

fn describe_override(module: &naga::Module, item: &naga::Override) -> SpecConstant {
    let scalar = module.types[item.ty].inner.scalar().expect("a valid override is a scalar");
    let ty = match scalar.kind {
        ScalarKind::Sint => format!("i{}", scalar.width * 8).parse(),
        ScalarKind::Uint => format!("u{}", scalar.width * 8).parse(),
        ScalarKind::Float => format!("f{}", scalar.width * 8).parse(),
        _ => Ok(ScalarType::Bool),
    };
    let default = item.init.and_then(|init| literal(module, init));
    SpecConstant { id: item.id.map(u32::from), name: item.name.clone(), ty: ty.expect("a concrete type"), default }
}

fn literal(module: &naga::Module, mut expression: naga::Handle<Expression>) -> Option<Value> {
    while let Expression::Constant(constant) = module.global_expressions[expression] {
        expression = module.constants[constant].init;
    }
    let Expression::Literal(literal) = module.global_expressions[expression] else { return None };
    Some(match literal {
        Literal::Bool(value) => value.into(),
        Literal::U16(value) => value.into(),
        Literal::I16(value) => value.into(),
        Literal::U32(value) => value.into(),
        Literal::I32(value) => value.into(),
        Literal::U64(value) => value.into(),
        Literal::I64(value) | Literal::AbstractInt(value) => value.into(),
        Literal::F16(value) => value.to_f32().into(),
        Literal::F32(value) => value.into(),
        Literal::F64(value) | Literal::AbstractFloat(value) => value.into(),
    })
}
