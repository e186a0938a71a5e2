//! The relative links, the anchors and the source paths in the documentation must exist.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// Inline code that starts with one of these is a path from the repository's root.
const SOURCE_FOLDERS: [&str; 6] = [".ci/", "crates/", "docs/", "examples/", "fuzz/", "tools/"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn pages() -> Vec<PathBuf> {
    let files =
        ["", "docs", "docs/internals"].into_iter().flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None::<String>);
    for event in Parser::new(text) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(heading.take()),
            (Event::Text(words) | Event::Code(words), Some(anchor)) => {
                let words = words.to_lowercase().replace(' ', "-");
                anchor.extend(words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_'));
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    target.exists() && (anchor.is_empty() || anchors(&fs::read_to_string(target).unwrap()).contains(&anchor.to_owned()))
}

/// What `text` refers to in vain, if it stands at `page`.
fn broken(page: &Path, text: &str) -> Vec<String> {
    let is_path = |code: &str| SOURCE_FOLDERS.iter().any(|folder| code.starts_with(folder)) && !code.contains(' ');
    let broken = Parser::new(text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) => {
            (!link.contains("://") && !resolves(page, &link)).then_some(link)
        }
        Event::Code(code) => (is_path(&code) && !root().join(&*code).exists()).then_some(code),
        _ => None,
    });
    broken.map(|reference| reference.into_string()).collect()
}

#[test]
fn every_reference_resolves() {
    let mut all = Vec::new();
    // The changelog names what is gone.
    for page in pages().iter().filter(|page| !page.ends_with("CHANGELOG.md")) {
        let references = broken(page, &fs::read_to_string(page).unwrap());
        all.extend(references.iter().map(|reference| format!("{}: {reference}", page.display())));
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn each_kind_of_broken_reference_is_found() {
    let text = "[a](docs/c.md#the-function) [b](docs/c.md#gone) [c](gone.md) ![d](gone.png) `crates/gone` `crates/cli`";
    assert_eq!(broken(&root().join("README.md"), text), ["docs/c.md#gone", "gone.md", "gone.png", "crates/gone"]);
}
