//! The file system that holds a work folder, as an engine provides it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::formats::Stream;
use crate::require;

pub trait Store: Send + Sync {
    /// A round's output as one stream.
    fn read(&self, folder: &str) -> Result<Stream<'static>>;

    /// One file, as it is stored.
    fn open(&self, path: &str) -> Result<Stream<'static>>;

    /// The files in `folder` with such a name, one after another; none if there are none.
    fn read_matching(&self, folder: &str, prefix: &str, suffix: &str) -> Result<Option<Vec<u8>>>;

    /// Writes a new file, which appears whole or not at all, and survives a power cut.
    fn create(&self, path: &str, content: &[u8]) -> Result<()>;

    /// Sees that a round's output would survive a power cut.
    fn make_durable(&self, folder: &str) -> Result<()>;

    /// Removes files and folders, in this order, if they are there.
    fn remove(&self, paths: &[String]) -> Result<()>;

    /// The present stamp of each of these remote inputs; none for one that is gone.
    fn stamps(&self, files: &[&Original]) -> Result<Vec<Option<String>>>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Original {
    pub name: String,
    /// None for a file that only the engine can reach, under its name.
    pub local_path: Option<PathBuf>,
    /// Changes when the file does.
    pub stamp: String,
}

pub fn local_stamp(file: &Metadata) -> String {
    format!("{} bytes from {}.{:09}", file.len(), file.mtime(), file.mtime_nsec())
}

impl Original {
    /// Fails if the file has changed, so that what was read may be no version of it.
    pub(super) fn check(&self, stamp: Option<String>) -> Result<()> {
        require!(stamp.as_ref() == Some(&self.stamp), Io, "{}: the file changed while it was read", self.name);
        Ok(())
    }
}
