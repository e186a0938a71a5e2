//! AMD's own runtime loads and launches code objects, over a stand-in for the kernel driver that runs no GPU code.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use wavesmith_backend::{Backend, GpuCode, Job, Runnable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Probes, Trace};
use wavesmith_rdna::Chip;

const LDS_BYTES: u32 = 1024;
const SCRATCH_BYTES: u32 = 256;

#[track_caller]
fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// Describes a machine with one CPU and one GPU, as the kernel driver would. `version` is 110000 for gfx1100.
fn write_topology(folder: &Path, version: u32) {
    let gpu = format!(
        "cpu_cores_count 0, simd_count 192, mem_banks_count 1, caches_count 1, io_links_count 1, p2p_links_count 0, \
        simd_id_base 2147487744, max_waves_per_simd 16, lds_size_in_kb 64, wave_front_size 32, array_count 12, \
        simd_arrays_per_engine 2, cu_per_simd_array 8, simd_per_cu 2, max_slots_scratch_cu 32, \
        gfx_target_version {version}, vendor_id 4098, device_id 29772, location_id 768, domain 0, \
        drm_render_minor 128, num_sdma_engines 2, num_sdma_queues_per_engine 6, num_cp_queues 8, \
        max_engine_clk_fcompute 2400, fw_version 550, capability 500352, sdma_fw_version 20, unique_id 1, num_xcc 1, \
        family_id 145"
    );
    let cpu = "cpu_cores_count 2, simd_count 0, mem_banks_count 1, caches_count 0, io_links_count 1, \
        p2p_links_count 0, cpu_core_id_base 0, max_engine_clk_ccompute 2400";
    let bank =
        |heap: u32| format!("heap_type {heap}, size_in_bytes {}, flags 0, width 64, mem_clk_max 1000", 8u64 << 30);
    for (path, lines) in [
        ("generation_id", "1"),
        ("system_properties", "platform_oem 0, platform_id 0, platform_rev 0"),
        ("nodes/0/gpu_id", "0"),
        ("nodes/0/name", "cpu"),
        ("nodes/0/properties", cpu),
        ("nodes/0/mem_banks/0/properties", &bank(0)),
        ("nodes/0/io_links/0/properties", "type 2, node_from 0, node_to 1, weight 20, flags 1"),
        ("nodes/1/gpu_id", "2"),
        ("nodes/1/name", "gpu"),
        ("nodes/1/properties", &gpu),
        ("nodes/1/mem_banks/0/properties", &bank(1)),
        ("nodes/1/io_links/0/properties", "type 2, node_from 1, node_to 0, weight 20, flags 1"),
        ("nodes/1/caches/0/properties", "processor_id_low 2147487744, level 1, size 32, cache_line_size 128, type 9"),
    ] {
        write(&folder.join(path), lines.replace(", ", "\n") + "\n");
    }
    for empty in ["nodes/0/caches", "nodes/0/p2p_links", "nodes/1/p2p_links"] {
        fs::create_dir_all(folder.join(empty)).unwrap();
    }
}

/// Builds `stand_in.so` and `launch` in `folder`.
fn build_programs(folder: &Path, rocm: &Path) {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip");
    let libraries = rocm.join("lib");
    // The driver's header asks for libdrm's, and needs only its integer types.
    write(&folder.join("drm/drm.h"), "#include <linux/types.h>\n");
    let cc = |source: &str, output: &str| {
        let mut command = Command::new("cc");
        command.current_dir(folder).args(["-Wall", "-o", output]).arg(sources.join(source));
        command
    };
    run(cc("stand_in.c", "stand_in.so").args(["-shared", "-fPIC", "-I.", "-idirafter"]).arg(rocm.join("include")));
    run(cc("launch.c", "launch")
        .args([folder.join("stand_in.so"), libraries.join("libamdhip64.so")])
        .args(["-Wl,--allow-shlib-undefined", &format!("-Wl,--disable-new-dtags,-rpath,{}", libraries.display())]));
}

fn compile(chip: Chip, lanes: u32) -> Vec<u8> {
    let text = format!(
        "workgroup 64\nregion @x = buffer 0\nregion @y = buffer 1\nregion @shared = workgroup {LDS_BYTES}
        region @own = private {SCRATCH_BYTES}\n%me = builtin local_x\n%at = shl %me, 2\n%x = load i32 @x[%at]
        store @shared[%at], %x\nstore @own[%at], %x\n%a = load i32 @shared[%x]\n%b = load i32 @own[%a]\nstore @y[%at], %b"
    );
    let (mut function, probes) = (text.parse::<wavesmith_ir::Function>().unwrap(), Probes::default());
    function.subgroup_size = lanes;
    let job = Job { buffer_slots: 2, symbol: "kernel", ..Job::new(&probes) };
    let code = chip.generate(&Analysed::new(function), &job, &mut Trace::new(&probes)).unwrap();
    let Runnable::Gpu(GpuCode { object, .. }) = code.runnable else { panic!("the target is a GPU") };
    object
}

#[test]
#[ignore = "needs cc, and HIP in `rocm` in the target folder"]
fn hip_hands_the_gpu_our_code_arguments_and_sizes() {
    let temporary = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (folder, rocm) = (temporary.join("hip"), temporary.with_file_name("rocm"));
    build_programs(&folder, &rocm);
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    for (chip, version) in [(Chip::Gfx1100, 110000), (Chip::Gfx1151, 110501), (Chip::Gfx1201, 120001)] {
        write_topology(&folder.join("topology"), version);
        for lanes in [32, 64] {
            let object = compile(chip, lanes);
            write(&folder.join("kernel.hsaco"), &object);
            let code = object::File::parse(&*object).unwrap().section_by_name(".text").unwrap().data().unwrap();
            let output = run(Command::new(folder.join("launch"))
                .current_dir(&folder)
                .args(["kernel.hsaco", &code.len().to_string()])
                .env("KFD_TOPOLOGY", folder.join("topology"))
                .env("HSA_ENABLE_SDMA", "0"));
            let addresses = &output[..16];
            let sizes = words(&[7 * 64, 3, 2, 64, 1, 1, LDS_BYTES, SCRATCH_BYTES, SCRATCH_BYTES * lanes, 36]);
            let launch = [addresses, &sizes, addresses, &words(&[1000, 2000, 7, 3, 2]), code].concat();
            assert_eq!(output, launch.repeat(2), "{chip:?} with {lanes} lanes");
        }
    }
}
