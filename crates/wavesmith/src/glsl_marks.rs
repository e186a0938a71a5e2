//! Neither GLSL compiler takes a byte-order mark. If a source has one, they read copies of all the sources instead,
//! laid out as the originals are, so that each `#include` finds what it would have found.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

const MARK: &[u8] = "\u{feff}".as_bytes();
const HEADER_WORDS: usize = 5;
const OP_STRING: u32 = 7;

/// A folder that stands for the root of the file system.
pub(crate) struct Copies {
    root: PathBuf,
    /// What stands for the working directory.
    pub directory: PathBuf,
}

impl Copies {
    /// Copies `source` and all that it may include into `root`, unless none of them has a mark.
    pub fn if_marked(source: &Path, include_dirs: &[PathBuf], root: PathBuf) -> io::Result<Option<Copies>> {
        let mut folders = include_dirs.to_vec();
        let (mut waiting, mut seen, mut files) = (vec![source.to_owned()], HashSet::new(), Vec::new());
        while let Some(path) = waiting.pop() {
            // A pipe can be read only once. Whether a file that can't be read is needed is for the compiler to say.
            if !path.is_file() || !seen.insert(place(&root, &path)?.pop()) {
                continue;
            }
            let Ok(bytes) = fs::read(&path) else { continue };
            let folder = path.with_file_name("");
            if !folders.contains(&folder) {
                folders.push(folder);
            }
            for name in included_names(&String::from_utf8_lossy(&bytes)) {
                waiting.extend(folders.iter().map(|folder| folder.join(name)));
            }
            files.push((path, bytes));
        }
        if !files.iter().any(|(_, bytes)| bytes.starts_with(MARK)) {
            return Ok(None);
        }
        // A path such as `a/../b` needs every folder that it passes through.
        let make_folder = |path: &Path| place(&root, path)?.iter().try_for_each(fs::create_dir_all);
        folders.iter().try_for_each(|folder| make_folder(&Path::new(".").join(folder)))?;
        make_folder(Path::new("."))?;
        let copy_of = |path: &Path| place(&root, path).map(|mut steps| steps.pop().expect("the root is a step"));
        for (path, bytes) in &files {
            fs::write(copy_of(path)?, without_mark(bytes))?;
        }
        Ok(Some(Copies { directory: copy_of(Path::new("."))?, root }))
    }

    /// How a program that runs in [`Copies::directory`] names the copy of `path`.
    pub fn name(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(if path.is_absolute() { place(&self.root, path)?.pop().expect("the root is a step") } else { path.into() })
    }

    /// The reverse of [`Copies::name`].
    pub fn original<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(&*self.root.to_string_lossy()).unwrap_or(name)
    }

    /// Gives the files that a module names their original names.
    pub fn rename_files(&self, module: &[u32]) -> Vec<u32> {
        let (header, mut rest) = module.split_at(HEADER_WORDS.min(module.len()));
        let mut renamed = header.to_vec();
        while let Some(inst) = rest.first().and_then(|&first| rest.split_off(..(first as usize >> 16).max(1))) {
            match *inst {
                [first, id, ref text @ ..] if first & 0xffff == OP_STRING => {
                    let text = Vec::from_iter(text.iter().flat_map(|word| word.to_le_bytes()).take_while(|&b| b != 0));
                    let mut bytes =
                        str::from_utf8(&text).map_or(&text[..], |name| self.original(name).as_bytes()).to_vec();
                    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
                    renamed.extend([(2 + bytes.len() as u32 / 4) << 16 | OP_STRING, id]);
                    renamed.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
                }
                _ => renamed.extend(inst),
            }
        }
        renamed.extend(rest);
        renamed
    }
}

pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(MARK).unwrap_or(bytes)
}

/// Each step of the way from `root` to the copy of `path`. No number of `..` leaves `root`.
fn place(root: &Path, path: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut at, mut steps) = (root.to_owned(), vec![root.to_owned()]);
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::Normal(name) => at.push(name),
            Component::ParentDir if at != root => _ = at.pop(),
            _ => continue,
        }
        steps.push(at.clone());
    }
    Ok(steps)
}

/// Those in comments and in code that is left out count too, which does no harm.
fn included_names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("include").filter_map(|(at, word)| {
        let name = text[at + word.len()..].trim_start().strip_prefix(['"', '<'])?;
        name.split(['"', '>', '\n']).next()
    })
}
