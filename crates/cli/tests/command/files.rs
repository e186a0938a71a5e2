//! Buffers in files.

use std::io::Cursor;

use png::{BitDepth, ColorType};

use crate::Folder;

/// Changes nothing.
const PASS: &str = "wavesmith run increment.wgsl --groups 0";

pub fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn arrays_become_little_endian_and_row_major_and_keep_their_type_and_shape() {
    let folder = Folder::new();
    let record = "[('a', '<u2'), ('b', '|u1', (2,))]";
    for (input, descr, shape, bytes) in [
        (
            npy("'>i2'", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]),
            "'<i2'",
            &[2, 3][..],
            &[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0][..],
        ),
        (npy("'|u1'", "True", "(2, 2, 2)", &[0, 4, 2, 6, 1, 5, 3, 7]), "'|u1'", &[2, 2, 2], &[0, 1, 2, 3, 4, 5, 6, 7]),
        (npy("'>c8'", "False", "()", &[1, 2, 3, 4, 5, 6, 7, 8]), "'<c8'", &[], &[4, 3, 2, 1, 8, 7, 6, 5]),
        (npy("'|b1'", "False", "(2,)", &[1, 0]), "'|b1'", &[2], &[1, 0]),
        (npy("'<f2'", "True", "(0, 4)", &[]), "'<f2'", &[0, 4], &[]),
        (npy(record, "False", "(1,)", &[1, 2, 3, 4]), "[('a', '<u2'), ('b', '|u1', (2,)), ]", &[1], &[1, 2, 3, 4]),
    ] {
        folder.write("in.npy", input);
        folder.ok(&format!("{PASS} --bind 0=bytes:in.npy --save 0=out.npy"));
        let saved = folder.read("out.npy");
        let mut rest = &saved[..];
        let header = npyz::NpyHeader::from_reader(&mut rest).unwrap();
        assert_eq!(
            (&*header.dtype().descr(), header.shape(), header.order(), rest),
            (descr, shape, npyz::Order::C, bytes)
        );
    }
}

#[test]
fn broken_arrays_are_refused() {
    let folder = Folder::new();
    for (input, words) in [
        (b"1,2,3".to_vec(), "not a valid .npy file"),
        (npy("'<f4'", "False", "(2,)", &[0; 7]), "shorter than its header says"),
        (npy("'<U3'", "False", "(1,)", &[0; 12]), "not numeric"),
        (npy("'|O'", "False", "(1,)", &[0; 8]), "not numeric"),
        (npy("'<f4'", "False", "(1000000000,)", &[]), "under 2 GiB"),
        (npy("'<f4'", "False", "(4294967296, 4294967296, 2)", &[]), "in.npy"),
        (npy("[('a', '>u2')]", "False", "(1,)", &[0; 2]), "big-endian"),
    ] {
        folder.write("in.npy", input);
        folder.fails(&format!("{PASS} --bind 0=in.npy"), 1, words);
    }
}

#[test]
fn a_field_may_have_any_name() {
    let folder = Folder::new();
    // NumPy writes Latin-1 in version 1 if it can, and otherwise UTF-8 in version 3.
    let mut latin = npy("[('?', '<u4')]", "False", "(1,)", &[7, 0, 0, 0]);
    *latin.iter_mut().find(|byte| **byte == b'?').unwrap() = 0xe9;
    let mut wide = npy("[('大', '<u4')]", "False", "(1,)", &[7, 0, 0, 0]);
    wide.splice(6..10, [3, 0, wide[8], 0, 0, 0]);
    for (input, name) in [(latin, "'é'"), (wide, "'大'")] {
        folder.write("data.npy", input);
        for count in [8, 9] {
            folder.ok("wavesmith run increment.wgsl --bind 0=data.npy --save 0=data.npy");
            let saved = folder.read("data.npy");
            assert!(
                saved[6] == 3 && String::from_utf8_lossy(&saved).contains(name) && saved.ends_with(&[count, 0, 0, 0])
            );
        }
    }
}

#[test]
#[cfg(unix)]
fn a_pipe_is_known_by_its_contents() {
    let folder = Folder::new();
    let piped =
        |file| folder.shell(&format!("cat {file} | $wavesmith run increment.wgsl --bind 0=/dev/stdin --print 0"));
    folder.write("in.npy", npy("'<i8'", "False", "(1,)", &41i64.to_le_bytes()));
    folder.write("short.bin", [1, 0, 0, 0]);
    assert_eq!([piped("in.npy").stdout, piped("short.bin").stdout], ["42\n", "2 0 0 0\n"]);
    folder.write("in.npz", b"PK\x03\x04 and so on");
    folder.ok(&format!("{PASS} --bind 0=zeros:u8:2x2 --save 0=in.png"));
    assert!(piped("in.npz").stderr.contains("a .npz file"));
    assert_eq!(piped("in.png").stdout, "4278190081 4278190081\n".repeat(2));
}

#[test]
fn encoded_files_are_raw_bytes_only_on_request() {
    let folder = Folder::new();
    for name in ["a.npz", "a.csv", "a.PNG", "a.jpg"] {
        folder.write(name, "1,2\n");
        folder.fails(&format!("{PASS} --bind 0={name} --print 0"), 1, &format!("bytes:{name}"));
        assert_eq!(folder.ok(&format!("{PASS} --bind 0=bytes:{name} --print 0")), "49 44 50 10\n");
    }
    folder.fails(&format!("{PASS} --bind 0=u32:1 --save 0=a.csv"), 1, "not as .csv");
    assert_eq!(folder.read("a.csv"), b"1,2\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_lack_of_memory_is_an_error() {
    let folder = Folder::new();
    let bytes = 600 << 20;
    folder.write("columns.npy", npy("'<u4'", "True", &format!("({}, 2)", bytes / 8), &[]));
    for name in ["columns.npy", "large.bin"] {
        let file = std::fs::File::options().append(true).create(true).open(folder.path(name)).unwrap();
        file.set_len(bytes + 128).unwrap();
    }
    // There is room for one such buffer, but not for two.
    for rest in [
        &format!("0=zeros:u8:{bytes} --repeat 1"),
        "0=u32:1 --repeat 4000000000 --json",
        "0=columns.npy",
        "0=large.bin",
    ] {
        let outcome = folder.shell(&format!("ulimit -v 1100000; $wavesmith run increment.wgsl --bind {rest}"));
        assert!(outcome.status == Some(1) && outcome.stderr.contains("out of memory"), "{rest}: {outcome:?}");
    }
}

#[test]
fn a_raw_file_can_be_replaced_by_its_result() {
    let folder = Folder::new();
    folder.write("data.bin", [255, 0, 0, 0, 9]);
    folder.ok("wavesmith run increment.wgsl --bind 0=data.bin --save 0=data.bin");
    assert_eq!(folder.read("data.bin"), [0, 1, 0, 0, 9]);
}

#[test]
#[cfg(unix)]
fn saving_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    folder.write("real.bin", "old");
    std::fs::set_permissions(folder.path("real.bin"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.bin", folder.path("link.bin")).unwrap();
    folder.ok(&format!("{PASS} --bind 0=u8:7 --save 0=link.bin"));
    assert_eq!(folder.read("real.bin"), [7]);
    assert_eq!(folder.path("real.bin").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

pub fn picture(file: Vec<u8>) -> (png::OutputInfo, Vec<u8>) {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut samples).unwrap(), samples)
}

#[test]
fn image_shaped_buffers_become_pictures() {
    let folder = Folder::new();
    let floats = [-1.0f32, 0.5, 7.0].map(f32::to_le_bytes).concat();
    for (input, width, colour, depth, want) in [
        (
            npy("'|u1'", "False", "(1, 2, 2)", &[1, 2, 3, 4]),
            2,
            ColorType::GrayscaleAlpha,
            BitDepth::Eight,
            &[1, 2, 3, 4][..],
        ),
        (npy("'<u4'", "False", "(1, 1)", &[1, 2, 3, 4]), 1, ColorType::Rgba, BitDepth::Eight, &[1, 2, 3, 4]),
        (npy("'<u2'", "False", "(1, 2)", &[1, 2, 3, 4]), 2, ColorType::Grayscale, BitDepth::Sixteen, &[2, 1, 4, 3]),
        (npy("'<f4'", "False", "(1, 1, 3)", &floats), 1, ColorType::Rgb, BitDepth::Eight, &[0, 128, 255]),
    ] {
        folder.write("in.npy", input);
        folder.ok(&format!("{PASS} --bind 0=bytes:in.npy --save 0=out.PNG"));
        let (info, samples) = picture(folder.read("out.PNG"));
        assert_eq!(
            (info.width, info.height, info.color_type, info.bit_depth, &*samples),
            (width, 1, colour, depth, want)
        );
    }

    let before = folder.read("out.PNG");
    for (source, words) in
        [("u8:16", "HEIGHTxWIDTH"), ("u8:2x2x5", "1 to 4 channels"), ("i64:2x2", "samples"), ("u8:0x2", "empty")]
    {
        folder.fails(&format!("{PASS} --bind 0=zeros:{source} --save 0=out.PNG"), 1, words);
    }
    assert_eq!(folder.read("out.PNG"), before);
}

#[test]
fn the_example_draws_its_scene() {
    let folder = Folder::new();
    let outcome =
        folder.run("wavesmith run scene.wgsl --groups 4,3 --bind image=zeros:u8:24x32x4 --save image=scene.png");
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    let (_, samples) = picture(folder.read("scene.png"));
    let pixels = samples.as_chunks::<4>().0;
    assert!(pixels.iter().all(|&[.., alpha]| alpha == 255));
    let [sky, ring, ball] = [(0, 0), (11, 6), (20, 13)].map(|(x, y)| pixels[y * 32 + x].map(u32::from));
    assert!(
        sky[2] > 200 && sky[2] > sky[0] && ring[0] > ring[2] + 50 && ball[2] > ball[0] + 50,
        "{sky:?} {ring:?} {ball:?}"
    );
}
