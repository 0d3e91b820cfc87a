//! The engines, and the one registry that names them.
//!
//! An engine owns listing, staging, storage, counters, cancelling and delivery. The files beside this one are what
//! engines share: this machine's files, the folders of a run, and cleaning up.

pub mod cleanup;
mod client_log;
mod cluster_fs;
mod disk;
pub mod examine;
mod hadoop;
pub mod load;
mod local;
mod managed_tables;
pub mod outfile;
pub mod sources;
mod spark;
pub mod workspace;

use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
pub use disk::Disk;
use examine::Examined;
pub use hadoop::task::Attempt;
use outfile::Outfile;
use serde::{Deserialize, Serialize};
use sources::{Inventory, Place, Source};

use crate::base::Bytes;
use crate::formats::Stream;
use crate::formats::output::{Output, OutputFormat, read_back};
use crate::graph::Names;
use crate::require;
use crate::rounds::host::Host;
use crate::rounds::job::Script;
use crate::rounds::plan::{Plan, Work};
use crate::rounds::store::Store;

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    /// This machine, with `sort` as the shuffle
    Local,
    /// Hadoop Streaming; paths mean what they mean to Hadoop
    Hadoop,
    /// One Spark application; paths as on Hadoop
    Spark,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnyEngine {
    Local(local::Local),
    Hadoop(hadoop::Hadoop),
    Spark(spark::Spark),
}

pub const SCRIPTS: [Script; 3] =
    [crate::script!("engine/local.sh"), crate::script!("engine/hadoop.sh"), crate::script!("engine/spark.sh")];

#[derive(Args)]
pub struct EngineOptions {
    /// Where the rounds run
    #[arg(long, default_value = "local", help_heading = "Running")]
    engine: Name,

    /// A setting for the cluster, such as mapreduce.job.queuename=nightly or spark.yarn.queue=nightly
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting, help_heading = "Cluster")]
    settings: Vec<String>,

    /// Replace an existing output folder
    #[arg(long, help_heading = "Cluster")]
    overwrite: bool,

    /// This version's hoprank-stage, built for the cluster's nodes [default: the one beside hoprank]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    stage_executable: Option<PathBuf>,

    #[command(flatten)]
    hadoop: hadoop::Programs,

    #[command(flatten)]
    spark: spark::SparkOptions,
}

impl EngineOptions {
    fn stage_executable(&self) -> Result<Option<PathBuf>> {
        let Some(given) = &self.stage_executable else { return Ok(None) };
        Ok(Some(given_file("--stage-executable", given)?.canonicalize()?))
    }
}

fn given_file<'a>(option: &str, path: &'a Path) -> Result<&'a Path> {
    require!(path.is_file(), Usage, "{option}: {} is not a file", path.display());
    Ok(path)
}

fn setting(text: &str) -> Result<String> {
    ensure!(text.find('=').is_some_and(|position| position > 0), "expected KEY=VALUE");
    Ok(text.into())
}

impl AnyEngine {
    pub fn find(options: &EngineOptions) -> Result<AnyEngine> {
        require!(
            options.spark.master.is_none() || matches!(options.engine, Name::Spark),
            Usage,
            "--master needs --engine spark"
        );
        Ok(match options.engine {
            Name::Local => AnyEngine::Local(local::Local::new(options)?),
            Name::Hadoop => AnyEngine::Hadoop(hadoop::Hadoop::find(options)?),
            Name::Spark => AnyEngine::Spark(spark::Spark::find(options)?),
        })
    }

    pub fn into_engine(self) -> Arc<dyn Engine> {
        match self {
            AnyEngine::Local(engine) => Arc::new(engine),
            AnyEngine::Hadoop(engine) => Arc::new(engine),
            AnyEngine::Spark(engine) => Arc::new(engine),
        }
    }
}

/// An engine, as the launcher sees it. The methods are in the order of a run.
pub trait Engine: Host {
    /// Its script is `scripts/engine/NAME.sh`.
    fn name(&self) -> &'static str;

    /// A task's memory and threads, unless the user gives them. One block would `need` about so much.
    fn defaults(&self, need: Bytes) -> (Bytes, usize);

    /// Where a path that the user gave is.
    fn locate(&self, path: &Path) -> Result<Place>;

    /// Where the work goes without `--work-dir`, under this `name`; none for this machine's temporary folder.
    fn default_work(&self, _output: Option<&Place>, _name: &str) -> Option<Place> {
        None
    }

    /// Refuses a work folder that it cannot use. With `lock`, claims a remote one for this run.
    fn admit_work(&self, _work: &Work, _lock: bool) -> Result<()> {
        Ok(())
    }

    /// The store for local folders, or for remote ones.
    fn store(&self, is_remote: bool) -> Arc<dyn Store>;

    /// Adds the files at and under `paths` to `inventory`.
    fn list(&self, paths: &[&Path], inventory: &mut Inventory) -> Result<()>;

    /// A file's bytes as they are stored.
    fn open(&self, source: &Source) -> Result<Stream<'static>>;

    /// Opens `-o` before the work begins, so that a wrong path fails early.
    fn destination(&self, output: &Place, sources: &[Source], work: &Work) -> Result<Box<dyn Destination>>;

    /// Puts `files` where tasks can read them, and fills in the plan's inputs. Returns its script's variables.
    fn stage(&self, files: &[Examined], plan: &mut Plan, scratch: &Path, has_output: bool) -> Result<String>;

    /// The environment variables in which its script, or what that starts, finds a path.
    fn path_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// `hoprank-stage watch`: follows a round's log, and leaves the round's counters.
    fn watch(&self, _log: &mut dyn BufRead) -> Result<()> {
        Ok(())
    }

    /// Stops the round that its log has reported as running under `id`.
    fn cancel(&self, _id: &str) -> Result<()> {
        Ok(())
    }

    /// Whether one task does all the blocks of a round. Such an engine solves one block straight to standard output.
    fn has_one_task(&self) -> bool {
        false
    }
}

/// A finished folder of part files.
pub struct Parts {
    pub folder: String,
    pub is_remote: bool,
}

impl Parts {
    /// Shows `visit` the result's rows, from so many `parts`, until it has seen enough.
    pub fn for_each_row(
        &self,
        parts: u32,
        output: &Output,
        store: &dyn Store,
        mut visit: impl FnMut(&Names) -> ControlFlow<()>,
    ) -> Result<()> {
        if output.format != OutputFormat::Parquet {
            return read_back(output, store.read(&self.folder)?, visit).map(drop);
        }
        for number in 0..parts {
            if read_back(output, store.open(&format!("{}/{}", self.folder, output.part_name(number)))?, &mut visit)?
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

/// Where the result goes: whole, or not at all.
pub trait Destination {
    /// The one file that takes the rows, if that is what it is.
    fn file(&self) -> Option<&Outfile> {
        None
    }

    fn deliver(self: Box<Self>, result: &Parts, store: &dyn Store) -> Result<()>;
}
