//! A work folder on this machine.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::formats::{Stream, concatenate, files_under};
use crate::rounds::store::{Original, Store};

pub struct Disk;

impl Store for Disk {
    fn read(&self, folder: &str) -> Result<Stream<'static>> {
        let open = |path| Ok(Box::new(File::open(path)?) as Stream);
        Ok(concatenate(files_under(Path::new(folder))?.into_iter().map(open)))
    }

    fn open(&self, path: &str) -> Result<Stream<'static>> {
        Ok(Box::new(File::open(path).with_context(|| path.to_owned())?))
    }

    fn read_matching(&self, folder: &str, prefix: &str, suffix: &str) -> Result<Option<Vec<u8>>> {
        let mut text = None;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(|name| name.starts_with(prefix) && name.ends_with(suffix)) {
                text.get_or_insert_with(Vec::new).extend(fs::read(entry.path())?);
            }
        }
        Ok(text)
    }

    fn create(&self, path: &str, content: &[u8]) -> Result<()> {
        let write = || {
            let folder = Path::new(path).parent().unwrap_or(Path::new("."));
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content)?;
            file.as_file().sync_data()?;
            fs::rename(file.keep()?.1, path)?;
            // The new name must be on the disk before the file that it replaces is removed.
            sync_directory(folder)
        };
        write().with_context(|| format!("writing {path}"))
    }

    fn make_durable(&self, folder: &str) -> Result<()> {
        sync_files(Path::new(folder)).with_context(|| format!("writing {folder}"))
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        paths.iter().try_for_each(|path| remove_local(Path::new(path)))
    }

    fn stamps(&self, files: &[&Original]) -> Result<Vec<Option<String>>> {
        Ok(vec![None; files.len()])
    }
}

/// Flushes each file in `directory` to the disk, and then the directory's entries.
pub fn sync_files(directory: &Path) -> io::Result<()> {
    fs::read_dir(directory)?.try_for_each(|entry| File::open(entry?.path())?.sync_all())?;
    sync_directory(directory)
}

/// Flushes the entries of `directory`, unless it is write-only or its file system has no fsync for directories.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

pub fn remove_local(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).context(format!("removing {}", path.display()))
        }
        _ => Ok(()),
    }
}
