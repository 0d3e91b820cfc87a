//! A cluster's file system, as the engines that run on one see it: HDFS, an object store, or with no configuration this
//! machine's own. Hadoop's `FsShell` does the work, so paths mean what they mean to Hadoop.
//!
//! The methods of [`ClusterFs`] are those of [`Engine`](super::Engine) that concern files.

mod client;
mod listing;
mod outfolder;
pub mod paths;
mod store;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
pub use client::{Client, batches, brief_client_options, utf8_locale};
use outfolder::Outfolder;
use serde::{Deserialize, Serialize};
use store::ClusterStore;

use super::Destination;
use super::sources::{Inventory, Place, Source};
use crate::base::failure::Cause;
use crate::formats::Stream;
use crate::rounds::plan::Work;
use crate::rounds::store::Store;

#[derive(Clone, Serialize, Deserialize)]
pub struct ClusterFs {
    pub client: Client,
    /// The default file system is this machine's, as with Hadoop's local runner.
    pub is_local: bool,
    default_scheme: String,
    overwrite: bool,
}

impl ClusterFs {
    /// `default_scheme` is that of paths without one. With `overwrite`, a result may replace a folder.
    pub fn new(client: Client, default_scheme: &str, overwrite: bool) -> ClusterFs {
        ClusterFs { client, is_local: default_scheme == "file", default_scheme: default_scheme.into(), overwrite }
    }

    /// As [`ClusterFs::new`], but asks Hadoop for the scheme.
    pub fn connect(client: Client, overwrite: bool) -> Result<ClusterFs> {
        let report = client.run(&["-df", "/"])?;
        let report = String::from_utf8_lossy(&report);
        let scheme = report.lines().rev().find_map(paths::scheme);
        let scheme = scheme.ok_or(Cause::Io.failure("`hadoop fs -df /` named no file system"))?;
        Ok(ClusterFs::new(client, scheme, overwrite))
    }

    pub fn scheme_of<'a>(&'a self, path: &'a str) -> &'a str {
        paths::scheme(path).unwrap_or(&self.default_scheme)
    }

    pub fn locate(&self, path: &Path) -> Result<Place> {
        let is_here = self.is_local || path == Path::new("-");
        let plain = || if is_here { Place::Local(path.into()) } else { Place::Remote(path.to_string_lossy().into()) };
        Ok(Place::of_uri(path).unwrap_or_else(plain))
    }

    pub fn default_work(&self, output: Option<&Place>, name: &str) -> Option<Place> {
        match output {
            // Beside the output, so that the result can be renamed into place.
            Some(Place::Remote(output)) => Some(Place::Remote(paths::build_hidden_sibling(output, name))),
            _ => (!self.is_local).then(|| Place::Remote(format!(".{name}"))),
        }
    }

    /// Locks a remote work folder for this run.
    pub fn claim(&self, work: &Work) -> Result<()> {
        store::claim(&self.client, work)
    }

    pub fn store(&self, is_remote: bool) -> Arc<dyn Store> {
        Arc::new(ClusterStore { client: self.client.clone(), is_remote })
    }

    pub fn list(&self, paths: &[&Path], inventory: &mut Inventory) -> Result<()> {
        listing::list(self, paths, inventory)
    }

    pub fn open(&self, source: &Source) -> Result<Stream<'static>> {
        match &source.place {
            Place::Local(path) => Ok(Box::new(File::open(path)?)),
            Place::Remote(path) => self.client.stream("-cat", &paths::literal(path)),
        }
    }

    pub fn destination(&self, output: &Place, sources: &[Source], work: &Work) -> Result<Box<dyn Destination>> {
        Ok(Box::new(Outfolder::check(self, output, sources, work)?))
    }
}
