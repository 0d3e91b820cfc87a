//! The driver's jar. Every Spark holds a Scala compiler, so the embedded source is compiled on first use, and kept.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::install::Install;
use crate::base::failure::Cause;
use crate::engines::cleanup;

macro_rules! sources {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("driver/", $name)))),+] };
}

const SOURCES: [(&str, &str); 13] = sources!(
    "Caller.scala",
    "Cancel.scala",
    "Driver.scala",
    "Records.scala",
    "Relay.scala",
    "Rounds.scala",
    "Settings.scala",
    "Shell.scala",
    "SiteConfiguration.scala",
    "Split.scala",
    "Stage.scala",
    "Storage.scala",
    "Tasks.scala"
);

/// Returns the jar's path.
pub fn find_or_compile(spark: &Install) -> Result<String> {
    let identity: String = SOURCES.iter().map(|(_, text)| *text).chain([spark.version()?.as_str()]).collect();
    let name = format!("driver-{:016x}.jar", xxh3_64(identity.as_bytes()));
    let advice = "set XDG_CACHE_HOME to a folder that can be written";
    let kept =
        cache().ok_or(Cause::Usage.failure(format_args!("the driver has nowhere to be kept; {advice}")))?.join(&name);
    if kept.is_file() {
        return Ok(kept.display().to_string());
    }

    let folder = tempfile::Builder::new().prefix(".hoprank-").tempdir().context("making a temporary folder")?.keep();
    cleanup::pending().local.push(folder.clone());
    let path = |name: &str| std::path::absolute(folder.join(name)).map(|path| path.display().to_string());
    let (jar, mut files) = (path(&name)?, Vec::new());
    for (name, text) in SOURCES {
        fs::write(path(name)?, text).with_context(|| format!("writing in {}", folder.display()))?;
        files.push(path(name)?);
    }
    let arguments: Vec<&str> = ["-usejavacp", "-d", &jar].into_iter().chain(files.iter().map(String::as_str)).collect();
    spark
        .run_class("scala.tools.nsc.Main", "spark-internal", &[], &arguments)
        .context("compiling the driver, which needs Spark 3.5 or 4")?;
    keep(&jar, &kept).with_context(|| format!("writing {} ({advice})", kept.display()))?;
    Ok(kept.display().to_string())
}

fn cache() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("hoprank"))
}

/// Other runs see the whole jar or none.
fn keep(jar: &str, to: &Path) -> Result<()> {
    let folder = to.parent().context("no folder")?;
    fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(jar, &copy)?;
    copy.as_file().sync_data()?;
    Ok(copy.persist(to).map(drop)?)
}
