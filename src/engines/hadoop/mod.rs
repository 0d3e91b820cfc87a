//! The Hadoop engine: one streaming job for each round.

mod container;
mod fetch;
mod find;
mod java_options;
mod job_log;
mod settings;
mod site;
mod staging;
pub mod task;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use find::Programs;
use serde::{Deserialize, Serialize};
use site::Site;

use super::cluster_fs::{Client, ClusterFs, brief_client_options, utf8_locale};
use super::examine::Examined;
use super::sources::{Inventory, Place, Source};
use super::{Destination, Engine};
use crate::base::Bytes;
use crate::formats::Stream;
use crate::require;
use crate::rounds::plan::{Plan, Work};
use crate::rounds::shell::{assign, assign_array};
use crate::rounds::store::Store;

#[derive(Serialize, Deserialize)]
pub struct Hadoop {
    program: PathBuf,
    streaming_jar: PathBuf,
    /// What tasks run, if not the launcher's own `hoprank-stage`.
    stage_executable: Option<PathBuf>,
    fs: ClusterFs,
    /// Only the launcher needs it, and it may hold secrets.
    #[serde(skip)]
    site: Site,
}

impl Engine for Hadoop {
    fn name(&self) -> &'static str {
        "hadoop"
    }

    fn defaults(&self, need: Bytes) -> (Bytes, usize) {
        container::choose(need, || self.site.largest_container(&self.program, &self.fs.client.settings))
    }

    fn locate(&self, path: &Path) -> Result<Place> {
        self.fs.locate(path)
    }

    fn default_work(&self, output: Option<&Place>, name: &str) -> Option<Place> {
        self.fs.default_work(output, name)
    }

    fn admit_work(&self, work: &Work, lock: bool) -> Result<()> {
        let (folder, advice) = (&work.folder, "name another folder with --work-dir");
        require!(
            work.is_remote || self.fs.is_local,
            Usage,
            "--work-dir must be where the cluster's tasks can reach it"
        );
        // A join's expression is a setting with quotes and variables.
        let can_be_joined = staging::can_be_input(folder) && !folder.contains(['"', '$']);
        require!(can_be_joined, Usage, "Hadoop cannot join files under {folder}; {advice}");
        if lock && work.is_remote { self.fs.claim(work) } else { Ok(()) }
    }

    fn store(&self, is_remote: bool) -> Arc<dyn Store> {
        self.fs.store(is_remote)
    }

    fn list(&self, paths: &[&Path], inventory: &mut Inventory) -> Result<()> {
        self.fs.list(paths, inventory)
    }

    fn open(&self, source: &Source) -> Result<Stream<'static>> {
        self.fs.open(source)
    }

    fn destination(&self, output: &Place, sources: &[Source], work: &Work) -> Result<Box<dyn Destination>> {
        self.fs.destination(output, sources, work)
    }

    fn stage(&self, files: &[Examined], plan: &mut Plan, scratch: &Path, has_output: bool) -> Result<String> {
        let variables = [
            staging::stage(self, files, plan, scratch)?,
            settings::variables(plan, &self.site, &self.fs.client.settings),
            assign("hadoop", self.program.display()),
            assign("streaming_jar", self.streaming_jar.display()),
            assign_array(
                "client_variables",
                [format!("LC_ALL={}", utf8_locale()), format!("HADOOP_CLIENT_OPTS={}", brief_client_options())],
            ),
            assign("result_is_stored", u8::from(has_output)),
        ];
        Ok(variables.concat())
    }

    fn path_variables(&self) -> &'static [&'static str] {
        &["HADOOP_HOME", "HADOOP_CONF_DIR", job_log::COPY_VARIABLE]
    }

    fn watch(&self, log: &mut dyn BufRead) -> Result<()> {
        job_log::watch(log)
    }

    fn cancel(&self, id: &str) -> Result<()> {
        // The local runner's job ends with its client.
        if id.starts_with("job_local") {
            return Ok(());
        }
        let mapred = self.program.with_file_name("mapred");
        let program = if mapred.is_file() { &mapred } else { &self.program };
        let client = Client { prefix: vec![program.display().to_string(), "job".into()], ..self.fs.client.clone() };
        let retries =
            ["-D", "ipc.client.connect.max.retries=2", "-D", "yarn.resourcemanager.connect.max-wait.ms=10000"];
        client.run(&[&retries[..], &["-kill", id]].concat()).map(drop)
    }
}
