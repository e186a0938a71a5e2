//! Counts the instructions of x86 code under callgrind.
//!
//! Valgrind is slow to start and slows all that it runs. So one worker gets all the launches, already compiled, and
//! keeps each one's code at an address of its own. The profile, which has a count for each address, tells them apart.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::iter::zip;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use wavesmith::Target;
use wavesmith_backend::CpuCode;
use wavesmith_runtime::{Executable, StopFlag};

use super::launch::{Counted, Launch};
use crate::case::{Words, to_words};
use crate::engines::HostMemory;
use crate::tools::call;

/// Names the folder that holds a worker's requests, and gets its answers.
const FOLDER_VARIABLE: &str = "WAVESMITH_GAINS_FOLDER";

/// `worker` is a command that calls [`serve`].
pub fn count(launches: &[Launch], worker: &[OsString]) -> Result<Vec<Counted>> {
    ensure!(Target::X86_64V3.is_available(), "this processor lacks x86-64-v3; `--targets gfx1100` needs none");
    let folder = tempfile::tempdir().context("can't make a temporary folder")?;
    let folder = folder.path();
    for (index, launch) in launches.iter().enumerate() {
        let code = launch.program.cpu_code().context("the code is not a CPU's")?;
        let [x, y, z] = launch.case.groups;
        let [scratch_bytes, entry, stop_flag, groups_per_wave, row_axis] = [
            code.scratch_bytes,
            code.prepared_entry,
            code.stop_flag_address,
            code.groups_per_wave as usize,
            code.row_axis,
        ]
        .map(|figure| figure as u32);
        let head = vec![x, y, z, scratch_bytes, entry, stop_flag, groups_per_wave, row_axis];
        let mut parts = vec![head, to_words(&code.bytes), launch.push()];
        parts.extend(launch.inputs().cloned());
        write_parts(&folder.join(format!("request-{index}")), &parts)?;
    }

    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--vgdb=no"]);
    valgrind.args(["--compress-strings=no", "--compress-pos=no", "--callgrind-out-file=profile"]);
    // A longer stretch of gathers overflows valgrind's translator.
    valgrind.arg("--vex-guest-max-insns=10");
    call(valgrind.args(worker).current_dir(folder).env(FOLDER_VARIABLE, folder))
        .context("counting on x86 needs valgrind; `--targets gfx1100` does not")?;
    let profile = generated_instructions(&fs::read_to_string(folder.join("profile"))?)?;

    let counted = launches.iter().enumerate().map(|(index, launch)| {
        let mut parts = read_parts(&folder.join(format!("answer-{index}")))?;
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(cast_slice(&parts.remove(0)));
        let executed = profile.range(start..end).map(|(_, count)| count).sum();
        ensure!(executed > 0, "callgrind's profile has nothing at {start:#x}, where a kernel ran");
        Ok(launch.counted(executed, parts))
    });
    counted.collect()
}

/// How often each instruction ran that is in no file.
pub(super) fn generated_instructions(profile: &str) -> Result<BTreeMap<u64, u64>> {
    let (mut counts, mut is_generated) = (BTreeMap::new(), false);
    let mut lines = profile.lines();
    while let Some(line) = lines.next() {
        if let Some(object) = line.strip_prefix("ob=") {
            is_generated = object == "???";
        } else if line.starts_with("calls=") {
            // The next line repeats what the callee ran.
            lines.next();
        } else if is_generated && let Some((address, count)) = line.strip_prefix("0x").and_then(|l| l.split_once(' ')) {
            *counts.entry(u64::from_str_radix(address, 16)?).or_default() += count.parse::<u64>()?;
        }
    }
    Ok(counts)
}

/// Answers every request, if this process is a worker.
pub fn serve() -> Option<Result<()>> {
    env::var_os(FOLDER_VARIABLE).map(|folder| answer_all(Path::new(&folder)))
}

fn answer_all(folder: &Path) -> Result<()> {
    let mut loaded = Vec::new();
    let requests = (0..).map(|index| folder.join(format!("request-{index}"))).take_while(|path| path.exists());
    for (index, request) in requests.enumerate() {
        let (executable, mut answer) = execute(&read_parts(&request)?)?;
        let addresses = executable.addresses();
        answer.insert(0, to_words(&[addresses.start as u64, addresses.end as u64]));
        write_parts(&folder.join(format!("answer-{index}")), &answer)?;
        loaded.push(executable);
    }
    Ok(())
}

#[allow(unsafe_code)]
fn execute(request: &[Words]) -> Result<(Executable, Vec<Words>)> {
    let ([head, bytes, push], inputs) = request.split_first_chunk().context("a request is cut short")?;
    let [x, y, z, scratch_bytes, entry, stop_flag, groups_per_wave, row_axis] = head[..].try_into()?;
    let code = CpuCode {
        architecture: env::consts::ARCH,
        bytes: cast_slice(bytes).to_vec(),
        text_bytes: 4 * bytes.len(),
        scratch_bytes: scratch_bytes as usize,
        prepared_entry: entry as usize,
        stop_flag_address: stop_flag as usize,
        groups_per_wave,
        row_axis: row_axis as usize,
        range_guard: &[],
        procedures: Vec::new(),
    };
    let failed = |why| anyhow::anyhow!("can't run the code: {why:?}");
    let executable = Executable::load(&code, None).map_err(failed)?;

    let mut memory = HostMemory::new(inputs);
    let mut buffers = memory.buffers();
    let mut words = vec![x, y, z, 0];
    for (buffer, input) in zip(&mut buffers, inputs) {
        buffer.copy_from_slice(input);
        words.extend(to_words(&[buffer.as_mut_ptr().expose_provenance() as u64, 4 * input.len() as u64]));
    }
    words.extend(push);
    let mut arguments = vec![0u64; words.len().div_ceil(2)];
    cast_slice_mut(&mut arguments)[..words.len()].copy_from_slice(&words);
    let total = u64::from(x) * u64::from(y) * u64::from(z);
    // SAFETY: `count` has checked that the processor runs the code, which keeps within its buffers. The arguments are
    // laid out as `CpuCode` says, and the buffers outlive the call.
    unsafe { executable.run(&arguments, [x, y, z], total, 1, &StopFlag::default()) }.map_err(failed)?;
    Ok((executable, buffers.iter().map(|buffer| buffer.to_vec()).collect()))
}

/// Each part follows its length.
fn write_parts(path: &Path, parts: &[Words]) -> Result<()> {
    let mut words = Words::new();
    for part in parts {
        words.push(part.len() as u32);
        words.extend_from_slice(part);
    }
    fs::write(path, cast_slice(&words)).with_context(|| format!("can't write {}", path.display()))
}

fn read_parts(path: &Path) -> Result<Vec<Words>> {
    let words = to_words(&fs::read(path).with_context(|| format!("can't read {}", path.display()))?);
    let (mut rest, mut parts) = (&words[..], Vec::new());
    while let Some(&length) = rest.split_off_first() {
        let part = rest.split_off(..length as usize).with_context(|| format!("{} is cut short", path.display()))?;
        parts.push(part.to_vec());
    }
    Ok(parts)
}
