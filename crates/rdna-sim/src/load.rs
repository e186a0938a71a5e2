//! Reads a code object: its segments, kernel descriptors and metadata.

use crate::error::{Result, stop};
use crate::float::Mode;
use crate::generation::{Chip, Feature, Generation};
use crate::instruction::{Instruction, field};
use crate::{Error, ErrorKind};
use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, PF_X, PT_LOAD};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};
use once_cell::race::OnceBox;
use rmpv::Value;
use std::ops::Range;
use std::sync::Arc;

const MAX_IMAGE_BYTES: u64 = 1 << 28;
const MAX_LDS_BYTES: u32 = 1 << 16;
/// The most that ROCr gives a wave.
const MAX_WAVE_SCRATCH_BYTES: u32 = 8_387_584;
const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// A loaded code object.
#[derive(Clone, Debug)]
pub struct CodeObject {
    kernels: Vec<Kernel>,
}

/// A kernel, as its descriptor and metadata declare it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub kernarg_size: u32,
    /// The metadata's `.reqd_workgroup_size`.
    pub workgroup_size: Option<[u32; 3]>,
    pub wave_size: u32,
    pub(crate) generation: Generation,
    pub(crate) max_invocations: u32,
    pub(crate) vgprs: u32,
    pub(crate) sgprs: u32,
    pub(crate) descriptor: Descriptor,
    pub(crate) image: Arc<Image>,
    /// A slot for each word of the code, filled when it first runs.
    /// No thread waits for another to fill one, which the child of a `fork` would do for ever.
    pub(crate) decoded: Vec<OnceBox<Instruction>>,
}

/// An entry of the metadata's `.args`.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<String>,
    /// The `.value_kind`, such as `global_buffer`.
    pub kind: String,
    pub offset: u32,
    pub size: u32,
}

/// The loadable segments, each at its address.
#[derive(Debug, Default)]
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    pub code: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub entry: u64,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub rsrc3: u32,
    pub properties: u32,
}

impl Descriptor {
    /// The SGPRs that each of the first bits of `properties` asks for.
    pub const USER_SGPRS: [u32; 7] = [4, 2, 2, 2, 2, 2, 1];

    pub fn user_sgprs(&self) -> u32 {
        field(self.rsrc2, 1, 5)
    }

    /// Whether a workgroup's waves may run on two compute units, each with its own L0 cache.
    pub fn spans_compute_units(&self) -> bool {
        field(self.rsrc1, 29, 1) == 1
    }

    fn check(&self, wave_size: u32, chip: Chip) -> Result {
        let reserved = chip.generation.reserved_bits();
        let enabled: u32 = (0..7).map(|bit| field(self.properties, bit, 1) * Self::USER_SGPRS[bit as usize]).sum();
        let initialised = self.user_sgprs() + field(self.rsrc2, 7, 4).count_ones();
        let faults = [
            (self.rsrc1 & reserved[0] != 0, "sets bits of COMPUTE_PGM_RSRC1 that must be 0"),
            (self.rsrc2 & reserved[1] != 0, "sets bits of COMPUTE_PGM_RSRC2 that must be 0"),
            (self.rsrc3 & reserved[2] != 0, "sets bits of COMPUTE_PGM_RSRC3 that must be 0"),
            (self.properties & !0x45e != 0, "asks for a scratch register, a dynamic stack or a reserved property"),
            (enabled > self.user_sgprs() || self.user_sgprs() > 16, "has a wrong count of user SGPRs"),
            ((field(self.properties, 10, 1) == 1) != (wave_size == 32), "and the metadata differ in wave size"),
            (self.lds_bytes > MAX_LDS_BYTES, "asks for more than 64 KiB of LDS"),
            (self.scratch_bytes > MAX_WAVE_SCRATCH_BYTES / wave_size, "asks for more scratch than a wave can have"),
            (self.scratch_bytes > 0 && self.rsrc2 & 1 == 0, "has a scratch size but doesn't enable scratch"),
            (!self.entry.is_multiple_of(256), "has an entry that is not aligned to 256 bytes"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
            stop!(Object, "the kernel descriptor {fault}");
        }
        if chip.needs_sixteen_sgprs && wave_size == 32 && initialised < 16 {
            stop!(Hazard, "this GPU needs 16 user and system SGPRs in wave32, but {initialised} are enabled");
        }
        Ok(())
    }
}

impl CodeObject {
    /// Reads and checks a version 5 code object.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(malformed)?;
        let chip = chip(file.elf_header())?;
        let image = Arc::new(Image::load(&file)?);
        let metadata = metadata(&file)?;
        let Some(entries) = metadata["amdhsa.kernels"].as_array().filter(|entries| !entries.is_empty()) else {
            stop!(Object, "the metadata lists no kernel");
        };
        let kernels = entries.iter().map(|entry| {
            let kernel = Kernel::load(&file, &image, entry, chip.generation)?;
            kernel.descriptor.check(kernel.wave_size, chip)?;
            Ok(kernel)
        });
        Ok(Self { kernels: kernels.collect::<Result<_>>()? })
    }

    /// The kernels in the metadata's order. There is at least one.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

fn malformed(error: impl std::fmt::Display) -> Error {
    ErrorKind::Object.because(format_args!("malformed code object: {error}"))
}

fn chip(header: &FileHeader64<LittleEndian>) -> Result<Chip> {
    if header.e_machine(LittleEndian) != EM_AMDGPU || header.e_type(LittleEndian) != ET_DYN {
        stop!(Object, "not a shared object for an AMD GPU");
    }
    if (header.e_ident.os_abi.0, header.e_ident.abi_version) != (64, 3) {
        stop!(Object, "not an HSA code object of version 5");
    }
    let flags = header.e_flags(LittleEndian).0;
    let Some(chip) = Chip::of(flags) else {
        stop!(Object, "the ELF flags {flags:#x} name no RDNA3, RDNA3.5 or RDNA4 chip");
    };
    Ok(chip)
}

impl Image {
    fn load(file: &ElfFile64<LittleEndian>) -> Result<Self> {
        let mut image = Self::default();
        for segment in file.elf_program_headers().iter().filter(|segment| segment.p_type(LittleEndian) == PT_LOAD) {
            let data = segment.data(LittleEndian, file.data()).map_err(|()| malformed("a segment is cut short"))?;
            let (start, size) = (segment.p_vaddr(LittleEndian), segment.p_memsz(LittleEndian));
            if start.saturating_add(size) > MAX_IMAGE_BYTES || data.len() as u64 > size {
                stop!(Object, "a segment is too large");
            }
            let range = start as usize..start as usize + data.len();
            image.bytes.resize(image.bytes.len().max((start + size) as usize), 0);
            image.bytes[range.clone()].copy_from_slice(data);
            if segment.p_flags(LittleEndian).0 & PF_X.0 != 0 {
                image.code = range;
            }
        }
        Ok(image)
    }
}

fn metadata(file: &ElfFile64<LittleEndian>) -> Result<Value> {
    const NT_AMDGPU_METADATA: u32 = 32;
    for segment in file.elf_program_headers() {
        for note in segment.notes(LittleEndian, file.data()).map_err(malformed)?.into_iter().flatten() {
            let note = note.map_err(malformed)?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                let metadata = rmpv::decode::read_value_with_max_depth(&mut note.desc(), 32).map_err(malformed)?;
                if numbers(&metadata["amdhsa.version"]) != Some([1, 2]) {
                    stop!(Object, "the metadata's amdhsa.version is not 1.2");
                }
                return Ok(metadata);
            }
        }
    }
    stop!(Object, "no note segment holds AMDGPU metadata")
}

fn as_number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn numbers<const N: usize>(value: &Value) -> Option<[u32; N]> {
    value.as_array()?.iter().map(as_number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn number(map: &Value, key: &str) -> Result<u32> {
    as_number(&map[key]).ok_or_else(|| malformed(format_args!("the metadata lacks the number {key}")))
}

fn text<'a>(map: &'a Value, key: &str) -> Result<&'a str> {
    map[key].as_str().ok_or_else(|| malformed(format_args!("the metadata lacks the string {key}")))
}

impl Kernel {
    fn load(file: &ElfFile64<LittleEndian>, image: &Arc<Image>, entry: &Value, generation: Generation) -> Result<Self> {
        let symbol = text(entry, ".symbol")?;
        let Some(address) = file.dynamic_symbols().find(|found| found.name() == Ok(symbol)).map(|s| s.address()) else {
            stop!(Object, "the dynamic symbol {symbol} is missing");
        };
        let bytes = image.bytes.get(address as usize..).and_then(|bytes| bytes.first_chunk::<64>());
        let Some(bytes) = bytes.filter(|_| address.is_multiple_of(64)) else {
            stop!(Object, "{symbol} is not loaded at a multiple of 64 bytes");
        };
        let word = |offset: usize| u32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
        let descriptor = Descriptor {
            lds_bytes: word(0),
            scratch_bytes: word(4),
            entry: address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32),
            rsrc1: word(48),
            rsrc2: word(52),
            rsrc3: word(44),
            properties: word(56),
        };
        for (key, offset) in
            [(".group_segment_fixed_size", 0), (".private_segment_fixed_size", 4), (".kernarg_segment_size", 8)]
        {
            if number(entry, key)? != word(offset) {
                stop!(Object, "{symbol} and the metadata differ in {key}");
            }
        }
        let arguments = entry[".args"].as_array().into_iter().flatten().map(|argument| {
            Ok(Argument {
                name: argument[".name"].as_str().map(str::to_owned),
                kind: text(argument, ".value_kind")?.to_owned(),
                offset: number(argument, ".offset")?,
                size: number(argument, ".size")?,
            })
        });
        let kernel = Self {
            name: text(entry, ".name")?.to_owned(),
            arguments: arguments.collect::<Result<_>>()?,
            kernarg_size: word(8),
            workgroup_size: numbers(&entry[".reqd_workgroup_size"]),
            wave_size: number(entry, ".wavefront_size")?,
            generation,
            max_invocations: number(entry, ".max_flat_workgroup_size")?,
            vgprs: number(entry, ".vgpr_count")?,
            sgprs: number(entry, ".sgpr_count")?,
            descriptor,
            image: image.clone(),
            decoded: vec![OnceBox::new(); image.code.len() / 4],
        };
        kernel.check()?;
        Ok(kernel)
    }

    /// The float mode in which a wave starts.
    pub(crate) fn mode(&self) -> Mode {
        let fixed = if self.generation.has(Feature::NanModes) { 0 } else { 1 << Mode::CLAMPS_NAN };
        Mode(self.descriptor.rsrc1 | fixed)
    }

    fn check(&self) -> Result {
        if !matches!(self.wave_size, 32 | 64) {
            stop!(Object, "a wave can't have {} lanes", self.wave_size);
        }
        let allocated = (field(self.descriptor.rsrc1, 0, 6) + 1) * (256 / self.wave_size);
        if self.vgprs > allocated || allocated > 256 {
            stop!(Object, "the metadata declares {} VGPRs, but the descriptor allocates {allocated}", self.vgprs);
        }
        if self.kernarg_size > MAX_KERNARG_BYTES {
            stop!(Object, "the kernel's arguments take more than {MAX_KERNARG_BYTES} bytes");
        }
        if self.arguments.iter().any(|argument| argument.offset.saturating_add(argument.size) > self.kernarg_size) {
            stop!(Object, "an argument lies beyond the kernarg segment's {} bytes", self.kernarg_size);
        }
        Ok(())
    }
}
