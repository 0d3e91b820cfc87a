//! Finds Hadoop on this machine.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use itertools::Itertools;

use super::Hadoop;
use super::site::Site;
use crate::base::failure::Cause;
use crate::engines::cluster_fs::{Client, ClusterFs, paths};
use crate::engines::{EngineOptions, given_file};

/// Where distributions keep the streaming jar, from Hadoop's home.
const JAR_FOLDERS: [&str; 6] =
    ["share/hadoop/tools/lib", "lib", ".", "../hadoop-mapreduce", "../../jars", "../hadoop-mapreduce-client"];

#[derive(Args)]
pub struct Programs {
    /// The hadoop executable [default: $HADOOP_HOME/bin/hadoop, or on PATH]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    hadoop: Option<PathBuf>,

    /// Hadoop's streaming jar [default: found near the executable]
    #[arg(long, value_name = "FILE", env = "HADOOP_STREAMING_JAR", help_heading = "Cluster")]
    streaming_jar: Option<PathBuf>,
}

impl Hadoop {
    pub fn find(options: &EngineOptions) -> Result<Hadoop> {
        let home = env::var_os("HADOOP_HOME").map(PathBuf::from);
        let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("hadoop"))
            .collect_vec();
        let program = match &options.hadoop.hadoop {
            Some(given) => given_file("--hadoop", given)?.into(),
            None => (home.iter().map(|home| home.join("bin/hadoop")).chain(on_path).find(|program| program.is_file()))
                .ok_or(
                    Cause::Usage.failure("found no `hadoop` in $HADOOP_HOME/bin or on PATH; name it with --hadoop"),
                )?,
        };
        let program = std::path::absolute(program)?;
        let streaming_jar = match &options.hadoop.streaming_jar {
            Some(given) => given.canonicalize().with_context(|| format!("--streaming-jar: {}", given.display()))?,
            None => find_jar(&program, home)?,
        };
        let client =
            Client { prefix: vec![program.display().to_string(), "fs".into()], settings: options.settings.clone() };
        let (stage_executable, site) = (options.stage_executable()?, Site::read(&program, &options.settings));
        let fs = match site.get("fs.defaultFS").and_then(paths::scheme) {
            Some(scheme) => ClusterFs::new(client, scheme, options.overwrite),
            None => ClusterFs::connect(client, options.overwrite)?,
        };
        Ok(Hadoop { program, streaming_jar, stage_executable, fs, site })
    }
}

fn find_jar(program: &Path, home: Option<PathBuf>) -> Result<PathBuf> {
    let installed = program.canonicalize()?.ancestors().nth(2).map(Path::to_owned);
    let homes = [installed, home, env::var_os("HADOOP_MAPRED_HOME").map(PathBuf::from), Some("/usr/lib/hadoop".into())];
    let folders =
        homes.into_iter().flatten().unique().flat_map(|home| JAR_FOLDERS.map(|folder| home.join(folder))).collect_vec();
    let is_jar = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("hadoop-streaming") && name.ends_with(".jar") && !name.contains("sources")
    };
    let jar_in = |folder: &PathBuf| folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_jar).min();
    let looked = || folders.iter().map(|folder| folder.display()).join(", ");
    let jar = folders.iter().find_map(jar_in);
    Ok(std::path::absolute(jar.ok_or_else(|| {
        Cause::Usage
            .failure(format_args!("found no hadoop-streaming*.jar in {}; name it with --streaming-jar", looked()))
    })?)?)
}
