//! The Spark engine: one application for the whole run, and one job for each round.
//!
//! The script starts the driver in `driver/` once, and sends it each round. The driver only moves records between
//! files, Spark's shuffle and our stages. Files are handled as on Hadoop, by `FsShell` from Spark's own jars.

mod install;
mod jar;
mod log;
mod store;
mod task;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use install::Install;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde::{Deserialize, Serialize};

use super::cluster_fs::{Client, ClusterFs, paths, utf8_locale};
use super::examine::Examined;
use super::outfile::Outfile;
use super::sources::{Inventory, Place, Source};
use super::{Destination, Engine, EngineOptions};
use crate::base::Bytes;
use crate::formats::Stream;
use crate::require;
use crate::rounds::plan::{Plan, Work};
use crate::rounds::shell::{assign, assign_array};
use crate::rounds::store::Store;

#[derive(Args)]
pub struct SparkOptions {
    /// Spark's master, such as yarn, spark://HOST:7077 or 'local[4]' [default: Spark's own]
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub master: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Spark {
    install: Install,
    jar: String,
    /// What the executors run. By default it is the one in the script's folder.
    stage_executable: PathBuf,
    master: Option<String>,
    /// The user's `key=value` settings.
    settings: Vec<String>,
    fs: ClusterFs,
}

impl Spark {
    pub fn find(options: &EngineOptions) -> Result<Spark> {
        let settings = options.settings.clone();
        // Spark would drop it with a warning that nobody sees.
        for setting in &settings {
            let advice = "one for Hadoop's file systems starts with spark.hadoop.";
            require!(setting.starts_with("spark."), Usage, "-D {setting} is not a Spark setting; {advice}");
        }
        let install = Install::find()?;
        let jar = jar::find_or_compile(&install)?;
        let mut prefix = install.tool("hoprank.Shell", &settings, "exec 3>&1 >/dev/null; ");
        prefix.push(jar.clone());
        let client = Client { prefix, settings: Vec::new() };
        let may_set_default_fs = |setting: &String| {
            ["spark.hadoop.fs.", "spark.driver.extraClassPath="].iter().any(|key| setting.starts_with(key))
        };
        let is_bare = install.is_bare() && !settings.iter().any(may_set_default_fs);
        let fs = match is_bare {
            true => ClusterFs::new(client, "file", options.overwrite),
            false => ClusterFs::connect(client, options.overwrite)?,
        };
        let stage_executable = options.stage_executable()?.unwrap_or("hoprank-stage".into());
        Ok(Spark { install, jar, stage_executable, master: options.spark.master.clone(), settings, fs })
    }

    /// The command that starts the driver.
    fn submit(&self, plan: &Plan) -> Vec<String> {
        let mut words = self.install.build_command("");
        let mut option = |name: &str, value: &str| words.extend([name.into(), value.into()]);
        self.master.iter().for_each(|master| option("--master", master));
        // The driver talks to the script, so it runs here whatever the site prefers.
        option("--deploy-mode", "client");
        option("--class", "hoprank.Driver");
        option("--conf", &format!("spark.app.name=hoprank {}", plan.command));
        self.settings.iter().for_each(|setting| option("--conf", setting));

        let work = &plan.work;
        words.extend([
            self.jar.clone(),
            format!("executable={}", self.stage_executable.display()),
            format!("work={}", work.folder),
            format!("work_place={}", place(work.is_remote)),
            format!("attempts={}", work.path(&format!("attempts.{}", work.run))),
            format!("threads={}", plan.threads),
        ]);
        let input_paths = plan.inputs.iter().filter_map(|input| input.path.to_str());
        let roots = paths::collect_roots(input_paths.chain([work.folder.as_str()]));
        words.extend(roots.map(|root| format!("file_system={root}")));
        if !self.settings.iter().any(|setting| setting.starts_with("spark.executor.memoryOverhead=")) {
            words.push(format!("stage_megabytes={}", plan.memory.0.div_ceil(1 << 20)));
        }
        words
    }
}

fn place(is_remote: bool) -> &'static str {
    if is_remote { "cluster" } else { "local" }
}

/// An input, as the driver needs to know it.
fn describe(Examined { source, input, packing, .. }: &Examined) -> String {
    let is_splittable = input.is_splittable() && packing.is_plain();
    store::request([
        format!("path={}", source.place.path().display()),
        format!("place={}", place(source.local_path().is_none())),
        format!("bytes={}", source.bytes),
        format!("splittable={}", u8::from(is_splittable)),
    ])
}

impl Engine for Spark {
    fn name(&self) -> &'static str {
        "spark"
    }

    fn defaults(&self, _need: Bytes) -> (Bytes, usize) {
        (Bytes(1 << 30), 1)
    }

    fn locate(&self, path: &Path) -> Result<Place> {
        self.fs.locate(path)
    }

    fn default_work(&self, output: Option<&Place>, name: &str) -> Option<Place> {
        self.fs.default_work(output, name)
    }

    /// Executors reach a local folder through the driver, so any will do.
    fn admit_work(&self, work: &Work, lock: bool) -> Result<()> {
        if lock && work.is_remote { self.fs.claim(work) } else { Ok(()) }
    }

    fn store(&self, is_remote: bool) -> Arc<dyn Store> {
        let files = self.fs.store(is_remote);
        if is_remote { store::through_driver(files) } else { files }
    }

    fn list(&self, paths: &[&Path], inventory: &mut Inventory) -> Result<()> {
        self.fs.list(paths, inventory)
    }

    fn open(&self, source: &Source) -> Result<Stream<'static>> {
        self.fs.open(source)
    }

    fn destination(&self, output: &Place, sources: &[Source], work: &Work) -> Result<Box<dyn Destination>> {
        match output {
            // A file on this machine stays a file.
            Place::Local(path) if path.exists() && !path.is_dir() => Ok(Box::new(Outfile::create(path, sources)?)),
            _ => self.fs.destination(output, sources, work),
        }
    }

    /// Tasks read each file where it is, so nothing is copied.
    fn stage(&self, files: &[Examined], plan: &mut Plan, scratch: &Path, _: bool) -> Result<String> {
        for file in files {
            let mut input = file.input.clone();
            if file.packing.utf8_mark {
                input.count_byte_order_mark();
            }
            plan.inputs.push(input);
        }
        let list: String = files.iter().map(describe).collect();
        std::fs::write(scratch.join("inputs"), list).context("writing the list of inputs")?;
        let replies = scratch.join(log::REPLIES_FIFO);
        mkfifoat(CWD, &replies, Mode::RUSR | Mode::WUSR)
            .map_err(std::io::Error::from)
            .with_context(|| format!("creating {}", replies.display()))?;
        Ok(assign_array("spark_submit", self.submit(plan)) + &assign("java_locale", utf8_locale()))
    }

    fn path_variables(&self) -> &'static [&'static str] {
        &[log::COPY_VARIABLE]
    }

    fn watch(&self, log: &mut dyn BufRead) -> Result<()> {
        log::watch(log)
    }

    /// An application that still waits in YARN's queue outlives its driver.
    fn cancel(&self, id: &str) -> Result<()> {
        self.install.run_class("hoprank.Cancel", &self.jar, &self.settings, &[id])
    }
}
