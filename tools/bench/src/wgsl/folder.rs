//! Reads a folder of shaders, which may be laid out as Vello's is.
//!
//! `#import NAME` stands for `shared/NAME.wgsl`. In a file named `permutations`, the lines `+ VARIANT: FLAG...` after a
//! shader's name give the flags that its `#ifdef`s test.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("can't read {}", path.display()))
}

/// The name and the text of each variant of each shader.
pub fn shaders(folder: &Path) -> Result<Vec<(String, String)>> {
    let listing = folder.join("permutations");
    let permutations = if listing.exists() { read(&listing)? } else { String::new() };
    let mut shaders = Vec::new();
    for file in folder.read_dir().with_context(|| format!("can't list {}", folder.display()))? {
        let path = file?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wgsl")) else { continue };
        let listed =
            permutations.lines().skip_while(|&line| line != name).skip(1).map_while(|line| line.strip_prefix("+ "));
        let mut variants = Vec::from_iter(listed.map(|line| line.split_once(':').unwrap_or((line, ""))));
        if variants.is_empty() {
            variants.push((name, ""));
        }
        for (variant, flags) in variants {
            shaders.push((variant.to_owned(), expand(&read(&path)?, folder, flags, &mut Vec::new())?));
        }
    }
    ensure!(!shaders.is_empty(), "{} has no .wgsl file", folder.display());
    shaders.sort();
    Ok(shaders)
}

fn expand(text: &str, folder: &Path, flags: &str, imported: &mut Vec<String>) -> Result<String> {
    let (mut expanded, mut conditions) = (String::new(), Vec::new());
    for line in text.lines() {
        let (mut words, is_on) = (line.split_whitespace(), !conditions.contains(&false));
        let is_set = |flag| flags.split_whitespace().any(|set| set == flag);
        match (words.next(), words.next()) {
            (Some("#ifdef"), Some(flag)) => conditions.push(is_set(flag)),
            (Some("#ifndef"), Some(flag)) => conditions.push(!is_set(flag)),
            (Some("#else"), _) => *conditions.last_mut().context("an #else has no #ifdef")? ^= true,
            (Some("#endif"), _) => drop(conditions.pop()),
            _ if !is_on => {}
            (Some("#import"), Some(name)) if imported.iter().any(|earlier| earlier == name) => {}
            (Some("#import"), Some(name)) => {
                imported.push(name.to_owned());
                expanded += &expand(&read(&folder.join(format!("shared/{name}.wgsl")))?, folder, flags, imported)?;
            }
            (Some(word), _) if word.starts_with('#') => bail!("`{word}` is not a directive"),
            _ => expanded.extend([line, "\n"]),
        }
    }
    Ok(expanded)
}
