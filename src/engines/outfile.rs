//! A result in one file, written whole or not at all.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::cleanup;
use super::disk::sync_directory;
use super::sources::Source;
use super::{Destination, Parts};
use crate::base::failure::is_closed_pipe;
use crate::formats::lines::STDIN;
use crate::require;
use crate::rounds::process;
use crate::rounds::store::Store;

/// A file that replaces another only once it is complete. A device or a pipe is written as it is.
pub struct Outfile {
    pub file: File,
    /// From where it is written to where it belongs.
    rename: Option<(PathBuf, PathBuf)>,
}

impl Outfile {
    pub fn stdout() -> Result<Outfile> {
        Ok(Outfile { file: process::stdout()?, rename: None })
    }

    pub fn create(path: &Path, sources: &[Source]) -> Result<Outfile> {
        let opened = match fs::metadata(path) {
            Ok(old) => Outfile::replacing(path, &old, sources),
            Err(_) => Outfile::beside(path.into(), None),
        };
        opened.with_context(|| path.display().to_string())
    }

    fn replacing(path: &Path, old: &Metadata, sources: &[Source]) -> Result<Outfile> {
        let is_old = |source: &Source| {
            let path =
                source.local_path().map(|path| if source.name == STDIN { Path::new("/dev/stdin") } else { path });
            path.and_then(|path| path.metadata().ok())
                .is_some_and(|input| (input.dev(), input.ino()) == (old.dev(), old.ino()))
        };
        require!(!old.is_file() || !sources.iter().any(is_old), Usage, "an output cannot also be an input");
        require!(!old.is_dir(), Usage, "this is a folder");
        if is_descriptor(path) || !old.is_file() {
            return Ok(Outfile { file: File::options().append(true).open(path)?, rename: None });
        }
        // A link keeps pointing at the file that it names.
        Outfile::beside(path.canonicalize()?, Some(old))
    }

    fn beside(path: PathBuf, old: Option<&Metadata>) -> Result<Outfile> {
        let path = std::path::absolute(path)?;
        require!(path.parent().is_none_or(Path::is_dir), Io, "its folder does not exist");
        let mut pending = cleanup::pending();
        let (file, temporary) = create_partial(&path, if old.is_some() { 0o600 } else { 0o666 })?;
        pending.local.push(temporary.clone());
        if let Some(old) = old {
            // What one group was allowed is not for another, and new content never inherits a setuid bit.
            let has_group =
                fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid())));
            file.set_permissions(Permissions::from_mode(old.mode() & if has_group.is_ok() { 0o777 } else { 0o707 }))?;
        }
        Ok(Outfile { file, rename: Some((temporary, path)) })
    }

    /// The file that it will replace, under its one true name.
    pub fn target(&self) -> Option<PathBuf> {
        let (_, path) = self.rename.as_ref()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }

    pub fn fill(&mut self, mut content: impl Read) -> Result<()> {
        let mut out = io::BufWriter::with_capacity(256 << 10, &self.file);
        io::copy(&mut content, &mut out).and_then(|_| out.flush()).context("writing the result")
    }

    /// Renames the file into place. It is on the disk when this returns, so the checkpoints may then be deleted.
    pub fn commit(self) -> Result<()> {
        let Some((temporary, path)) = self.rename else { return Ok(()) };
        let publish = || {
            self.file.sync_all()?;
            fs::rename(temporary, &path)?;
            path.parent().map_or(Ok(()), sync_directory)
        };
        publish().with_context(|| path.display().to_string())
    }
}

impl Destination for Outfile {
    fn file(&self) -> Option<&Outfile> {
        Some(self)
    }

    fn deliver(mut self: Box<Self>, result: &Parts, store: &dyn Store) -> Result<()> {
        match self.fill(store.read(&result.folder)?) {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => self.commit(),
        }
    }
}

/// Whether `path` leads, by any links, to one of a process's open files, as `/dev/stdout` does.
fn is_descriptor(path: &Path) -> bool {
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    let mut hops = std::iter::successors(Some(path.to_owned()), |hop| Some(folder(hop)?.join(hop.read_link().ok()?)));
    hops.any(|hop| folder(&hop).is_some_and(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd")))
}

/// Makes and locks the file that will become `path`. Its name follows from that of `path`, so that a later run can
/// remove what a killed one left: such a file is there, but no longer locked.
fn create_partial(path: &Path, mode: u32) -> io::Result<(File, PathBuf)> {
    let name = xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes());
    let is_abandoned = |partial: &Path| {
        let locked = File::open(partial).ok().filter(|file| file.try_lock().is_ok());
        locked.filter(|file| is_same_file(file, partial))
    };
    for rival in 0.. {
        let partial = path.with_file_name(format!(".hoprank-{name:016x}-{rival}"));
        if let Some(_lock) = partial.is_file().then(|| is_abandoned(&partial)).flatten() {
            let _ = fs::remove_file(&partial);
        }
        match File::options().write(true).create_new(true).mode(mode).open(&partial) {
            Ok(file) if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && is_same_file(&file, &partial) => {
                return Ok((file, partial));
            }
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    unreachable!("a folder holds fewer files than there are numbers")
}

/// Whether `path` still names the open `file`.
pub fn is_same_file(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|open| path.metadata().is_ok_and(|named| named.ino() == open.ino()))
}
