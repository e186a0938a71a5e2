//! Where a path leads once its links are followed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub enum Destination {
    /// A copy of a descriptor that the process was given, as `/dev/stdout` names one. It keeps the position and the
    /// append mode that the shell chose.
    #[cfg_attr(not(unix), allow(dead_code))]
    Descriptor(File),
    /// A device or a pipe, which must stay what it is.
    Device,
    /// A regular file, which need not exist yet. The path is absolute and has no links.
    File(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> Result<Destination> {
        let mut path = std::path::absolute(path)?;
        // `canonicalize` alone would fail on a dangling link, and would pass through a descriptor to its file.
        for _ in 0..MOST_LINKS {
            let names_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
            ensure!(!names_folder, "it names a folder");
            let (folder, name) = path.parent().zip(path.file_name()).context("it names a folder")?;
            let folder = fs::canonicalize(folder)?;
            path = folder.join(name);
            #[cfg(unix)]
            if let Some(file) = descriptor(&path)? {
                return Ok(Destination::Descriptor(file));
            }
            if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) && !path.is_symlink() {
                return Ok(Destination::Device);
            }
            let Ok(target) = fs::read_link(&path) else { return Ok(Destination::File(path)) };
            // Another process's pipe is a link whose text is no path.
            if !folder.join(&target).exists() && path.exists() {
                return Ok(Destination::Device);
            }
            path = folder.join(target);
        }
        bail!("its links go round in a circle")
    }

    pub fn replaces(&self) -> bool {
        matches!(self, Destination::File(_))
    }

    /// The regular file that a write would change.
    pub fn file(&self) -> Option<FileId> {
        match self {
            #[cfg(unix)]
            Destination::Descriptor(file) => FileId::from_metadata(&file.metadata().ok()?),
            Destination::File(path) => FileId::of(path).or_else(|| Some(FileId::Path(path.clone()))),
            _ => None,
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn descriptor(path: &Path) -> Result<Option<File>> {
    let is_listed_in = |folder: &&str| fs::canonicalize(folder).ok().as_deref() == path.parent();
    if !["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"].iter().any(is_listed_in) {
        return Ok(None);
    }
    let number = path.symlink_metadata().ok().and_then(|_| path.file_name()?.to_str()?.parse().ok());
    let number = number.context("that descriptor is not open")?;
    // SAFETY: the system has just listed the descriptor as open, and no other thread closes any.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
    Ok(Some(descriptor.try_clone_to_owned()?.into()))
}

/// Equal for all names of one regular file.
#[derive(PartialEq, Eq)]
pub enum FileId {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl FileId {
    /// `None` unless the path leads to a regular file.
    pub fn of(path: &Path) -> Option<FileId> {
        #[cfg(unix)]
        return FileId::from_metadata(&fs::metadata(path).ok()?);
        #[cfg(not(unix))]
        return fs::canonicalize(path).ok().filter(|path| path.is_file()).map(FileId::Path);
    }

    #[cfg(unix)]
    fn from_metadata(file: &fs::Metadata) -> Option<FileId> {
        use std::os::unix::fs::MetadataExt;

        file.is_file().then(|| FileId::Inode { device: file.dev(), number: file.ino() })
    }
}
