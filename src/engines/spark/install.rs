//! Finds Spark on this machine, and runs its `spark-submit`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::failure::Cause;
use crate::require;
use crate::rounds::shell;

const NOT_FOUND: &str = "found no Spark: SPARK_HOME is not set, `spark-submit` is not on PATH, and python3 has no \
    `pyspark`; `pip install pyspark` gives a whole one, which needs Java 17 or later";

/// Variables and files by which a site can name a default file system.
const SITE_VARIABLES: [&str; 3] = ["HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"];
const SITE_FILES: [&str; 5] =
    ["spark-env.sh", "spark-defaults.conf", "core-site.xml", "hdfs-site.xml", "hive-site.xml"];

#[derive(Serialize, Deserialize)]
pub struct Install {
    submit: String,
    /// The launcher's, or empty if it has none.
    current_directory: String,
    /// None if `spark-submit` is a distribution's wrapper, which does not show where the rest is.
    home: Option<PathBuf>,
}

impl Install {
    pub fn find() -> Result<Install> {
        let submit = match env::var_os("SPARK_HOME").filter(|home| !home.is_empty()) {
            Some(home) => {
                let submit = Path::new(&home).join("bin/spark-submit");
                require!(submit.is_file(), Usage, "SPARK_HOME is {}, which has no bin/spark-submit", home.display());
                submit
            }
            None => on_path().or_else(in_python_package).ok_or(Cause::Usage.failure(NOT_FOUND))?,
        };
        let home =
            submit.canonicalize()?.ancestors().nth(2).filter(|home| home.join("jars").is_dir()).map(Path::to_owned);
        let submit = std::path::absolute(submit)?.to_str().context("the name of Spark's folder is not UTF-8")?.into();
        let current_directory = env::current_dir().unwrap_or_default().display().to_string();
        Ok(Install { submit, current_directory, home })
    }

    /// Whether nothing configures it, so that a path without a scheme is this machine's. Asking would start a JVM.
    pub fn is_bare(&self) -> bool {
        let Some(home) = &self.home else { return false };
        let settings = env::var_os("SPARK_CONF_DIR").map_or(home.join("conf"), PathBuf::from);
        SITE_VARIABLES.iter().all(|name| env::var_os(name).is_none())
            && SITE_FILES.iter().all(|name| !settings.join(name).exists())
    }

    /// Differs between versions of Spark, and of its Scala.
    pub fn version(&self) -> Result<String> {
        let Some(home) = &self.home else {
            return Ok(self
                .run(&self.build_command(""), &["--version"])?
                .lines()
                .filter(|line| line.contains(" version "))
                .collect());
        };
        let jars: Vec<_> = home.join("jars").read_dir()?.map_ok(|jar| jar.file_name()).try_collect()?;
        Ok(jars.iter().sorted().map(|name| name.display()).join(" "))
    }

    /// The words that start `spark-submit` from any directory, after the shell commands in `setup`.
    ///
    /// It runs in the launcher's current directory, against which relative paths in Spark's settings resolve, and
    /// `driver/Caller.scala` finds the caller's. The script's `.` must therefore leave PATH. SPARK_REMOTE is for Spark
    /// Connect, which has no RDDs, and makes `spark-submit` refuse a master.
    pub fn build_command(&self, setup: &str) -> Vec<String> {
        let script = format!(
            r#"export HOPRANK_CALLER_DIRECTORY="$PWD" PATH="${{PATH#.:}}"; unset SPARK_REMOTE; cd "$0" 2>/dev/null; {setup}exec "$@""#
        );
        ["sh", "-c", &script, &self.current_directory, &self.submit].map(String::from).into()
    }

    /// The words that start a short-lived `class` on this machine, before its jar and its arguments.
    pub fn tool(&self, class: &str, settings: &[String], setup: &str) -> Vec<String> {
        // As a Spark setting, this would replace the site's Java options.
        let quick_start = r#"export SPARK_SUBMIT_OPTS="-XX:TieredStopAtLevel=1 $SPARK_SUBMIT_OPTS"; "#;
        let options = ["--master", "local", "--deploy-mode", "client", "--class", class].into_iter();
        let options = options.chain(settings.iter().flat_map(|setting| ["--conf", setting])).map(String::from);
        self.build_command(&format!("{quick_start}{setup}")).into_iter().chain(options).collect()
    }

    /// Runs the `class` in `jar`.
    pub fn run_class(&self, class: &str, jar: &str, settings: &[String], arguments: &[&str]) -> Result<()> {
        self.run(&self.tool(class, settings, ""), &[&[jar], arguments].concat()).map(drop)
    }

    /// Returns all that `spark-submit` printed.
    fn run(&self, command: &[String], arguments: &[&str]) -> Result<String> {
        let output = shell::command(&command[0]).args(&command[1..]).args(arguments).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("running {}", self.submit))?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(printed) } else { Err(super::log::failure_in(&printed).into()) }
    }
}

fn on_path() -> Option<PathBuf> {
    let folders = env::split_paths(&env::var_os("PATH")?).collect_vec();
    let submit = folders.iter().map(|folder| folder.join("spark-submit")).find(|submit| submit.is_file())?;
    // pip's copy would ask Python for the package at every call.
    let is_from_pip = submit.with_file_name("find_spark_home.py").is_file();
    is_from_pip.then(in_python_package).flatten().or(Some(submit))
}

fn in_python_package() -> Option<PathBuf> {
    // The first entry of the search path is the current folder, which may hold anyone's files.
    let script = "import sys; sys.path = [folder for folder in sys.path if folder]\n\
        from importlib.util import find_spec; print(find_spec('pyspark').origin)";
    let python = env::var_os("PYSPARK_PYTHON").unwrap_or("python3".into());
    let output = shell::command(python).args(["-c", script]).stdin(Stdio::null()).output().ok()?;
    let module = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    Some(module.parent()?.join("bin/spark-submit")).filter(|submit| submit.is_file())
}
