//! The embedded scripts, and running one of them.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};

use super::progress::Progress;
use super::stage::EXIT_PIPE_CLOSED;
use crate::base::Bytes;
use crate::base::failure::{Cause, Failure};
use crate::engines::{self, Engine, cleanup};
use crate::rounds::integrity::verify_datasets;
use crate::rounds::job::Script;
use crate::rounds::plan::Plan;
use crate::rounds::process::{FAILURE_FILE_VARIABLE, event};
use crate::rounds::shell;
use crate::{jobs, require, script};

const BARE_SCRIPTS: [Script; 7] = [
    script!("bare/deg2.sh"),
    script!("bare/degn.sh"),
    script!("bare/pagerank.sh"),
    script!("bare/lib/driver.sh"),
    script!("bare/lib/hadoop.sh"),
    script!("bare/lib/local.sh"),
    script!("bare/lib/task.sh"),
];

fn all() -> impl Iterator<Item = Script> {
    let libraries = [script!("lib/launch.sh"), script!("lib/chain.sh")];
    libraries.into_iter().chain(jobs::SCRIPTS).chain(engines::SCRIPTS).chain(BARE_SCRIPTS)
}

/// Huge pages and one heap spare the stages most page faults. Fixed thresholds make glibc give large arrays back at
/// once, so that a block does not inherit the last one's peak. What counts as large depends on the `memory`.
fn allocator_settings(memory: Bytes) -> String {
    let large = (memory.0 / 32).min(4 << 20);
    let settings = [("hugetlb", 1), ("arena_max", 1), ("mmap_threshold", large), ("trim_threshold", 2 * large)];
    settings.map(|(name, value)| format!("glibc.malloc.{name}={value}")).join(":")
}

const STAGE: &str = "hoprank-stage";

/// Writes the scripts to `folder`, but never over an edited one.
pub fn export(folder: &Path) -> Result<()> {
    for Script { name, text } in all() {
        let path = folder.join(name);
        require!(
            fs::read(&path).map_or(true, |old| old == text.as_bytes()),
            Usage,
            "{} exists and differs",
            path.display()
        );
    }
    for Script { name, text } in all() {
        let path = folder.join(name);
        let mode =
            fs::Permissions::from_mode(if name.trim_start_matches("bare/").contains('/') { 0o644 } else { 0o755 });
        let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
        written
            .and_then(|()| fs::set_permissions(&path, mode))
            .with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}

/// The full path of a folder of exported scripts, if they speak to this version's stages.
pub fn exported(folder: &Path) -> Result<PathBuf> {
    const FORMAT_LINE: &str = "# hoprank scripts, format 3";
    let (name, chain) = (folder.display(), folder.join("lib/chain.sh"));
    let is_current = fs::read_to_string(&chain).with_context(|| chain.display().to_string())?.contains(FORMAT_LINE);
    let advice = "export them again with `hoprank scripts FOLDER`, and repeat your edits";
    require!(is_current, Usage, "the scripts in {name} are from another version of hoprank; {advice}");
    Ok(folder.canonicalize()?)
}

/// The block-grain executable, which is installed beside this one.
fn stage_executable() -> Result<PathBuf> {
    let stage = std::env::current_exe()?.canonicalize()?.with_file_name(STAGE);
    require!(stage.is_file(), Io, "{} is missing; install it along with hoprank", stage.display());
    Ok(stage)
}

/// Runs a job's `script` in the run's `folder`, in a process group of its own.
pub fn run(
    script: &Path,
    folder: &Path,
    engine: &Arc<dyn Engine>,
    memory: Bytes,
    stdout: Stdio,
    mut progress: Progress,
) -> Result<()> {
    std::os::unix::fs::symlink(stage_executable()?, folder.join(STAGE))
        .with_context(|| format!("writing in {}", folder.display()))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([".".into()].into_iter().chain(std::env::split_paths(&inherited)))?;
    let mut command = shell::command("bash");
    command
        .arg(script)
        .current_dir(folder)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(stdout)
        .stderr(Stdio::piped());
    command.env("PATH", path).env("HOPRANK_PLANNED", "1").env("GLIBC_TUNABLES", allocator_settings(memory));
    let failure_file = folder.join("failure");
    command.env(FAILURE_FILE_VARIABLE, &failure_file).env("LC_ALL", "C");
    // The script runs in another folder than we do, so paths must not stay relative.
    for (name, path) in
        engine.path_variables().iter().chain(&["TMPDIR"]).filter_map(|name| Some((name, std::env::var_os(name)?)))
    {
        match std::path::absolute(&path) {
            Ok(path) => command.env(name, path),
            Err(_) => command.env_remove(name),
        };
    }
    let mut child = {
        let mut pending = cleanup::pending();
        let child = command.spawn().context("starting bash")?;
        pending.script = Some(Pid::from_child(&child));
        child
    };
    let lifeline = child.stdin.take();

    let mut reported_failure = None;
    for line in
        BufReader::new(child.stderr.take().context("no pipe from the script")?).split(b'\n').map_while(Result::ok)
    {
        let line = String::from_utf8_lossy(&line);
        if let Some(text) = line.strip_prefix(event::STATUS) {
            progress.status(text);
        } else if let Some(name) = line.strip_prefix(event::PHASE) {
            progress.phase(name);
        } else if let Some(text) = line.strip_prefix(event::DONE) {
            progress.done(text);
        } else if let Some(id) = line.strip_prefix(event::RUNNING) {
            cleanup::pending().round = (!id.is_empty()).then(|| (engine.clone(), id.into()));
        } else if let Some(failure) = line.strip_prefix(event::FAILURE).and_then(Failure::decode) {
            reported_failure = Some(failure);
        } else {
            progress.pass_on(&line);
        }
    }
    drop(progress);
    cleanup::script_ended();
    let status = child.wait()?;
    drop(lifeline);
    match (status.code(), reported_failure.or_else(|| Failure::decode(&fs::read_to_string(failure_file).ok()?))) {
        (Some(0), _) => Ok(()),
        (_, Some(failure)) => {
            // Either cause may be the consequence of a damaged dataset.
            if let (Cause::Bug | Cause::BadData, Ok(plan)) = (failure.cause, Plan::load(folder)) {
                verify_datasets(&plan, &*engine.store(plan.work.is_remote))?;
            }
            bail!(failure)
        }
        (code, None) if code == Some(EXIT_PIPE_CLOSED.into()) || status.signal() == Some(Signal::PIPE.as_raw()) => {
            Err(std::io::Error::from(ErrorKind::BrokenPipe).into())
        }
        (_, None) => bail!(Cause::Io.failure(format_args!("{} ended with {status}", script.display()))),
    }
}
