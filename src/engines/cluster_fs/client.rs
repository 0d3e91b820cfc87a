//! Calls to one of Hadoop's command-line tools, mostly `FsShell`. Each starts a JVM, so callers batch them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::paths::literal;
use crate::formats::{Stream, transport_error};
use crate::require;
use crate::rounds::shell;

const NOT_FOUND: &str = "No such file or directory";

#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    /// The words that start the tool, such as `hadoop fs`, or `java -cp JARS org.apache.hadoop.fs.FsShell`.
    pub prefix: Vec<String>,
    /// The user's `key=value` settings.
    pub settings: Vec<String>,
}

/// A value for `LC_ALL` under which Java keeps a path that is not ASCII. Under `C` it has question marks instead.
pub fn utf8_locale() -> &'static str {
    static LOCALE: LazyLock<String> = LazyLock::new(|| {
        let installed = Command::new("locale").arg("-a").output().map(|output| output.stdout).unwrap_or_default();
        let installed = String::from_utf8_lossy(&installed);
        let is_utf8 = |name: &&str| name.to_lowercase().replace('-', "").ends_with(".utf8");
        let best =
            installed.lines().filter(is_utf8).max_by_key(|name| (name.starts_with("C."), name.starts_with("en_US")));
        best.unwrap_or("C.UTF-8").to_owned()
    });
    &LOCALE
}

/// `HADOOP_CLIENT_OPTS` for a client that moves little data, and so would end before the optimizing compiler paid off.
pub fn brief_client_options() -> String {
    format!("-XX:TieredStopAtLevel=1 {}", std::env::var("HADOOP_CLIENT_OPTS").unwrap_or_default())
}

/// Cuts `items` into runs whose paths fit one command line.
pub fn batches<T>(items: &[T], path_bytes: impl Fn(&T) -> usize) -> Vec<&[T]> {
    const BYTES_A_CALL: usize = 200 << 10;
    let longest = items.iter().map(path_bytes).max().unwrap_or(0);
    items.chunks((BYTES_A_CALL / (longest + 16)).max(1)).collect()
}

/// The lines in which `FsShell` itself says why `action`, such as `-ls`, failed. The JVM and log4j write there too.
fn own_complaints<'a>(stderr: &'a str, action: &str) -> impl Iterator<Item = &'a str> {
    let opening = format!("{}: ", action.trim_start_matches('-'));
    stderr.lines().filter(move |line| line.trim_start_matches('-').starts_with(&opening))
}

/// The line of a failed command's stderr that says why.
fn complaint<'a>(stderr: &'a str, action: &str) -> &'a str {
    const NOISE: [&str; 7] = [" WARN ", " INFO ", " DEBUG ", "WARNING", "SLF4J", "log4j:", "Picked up "];
    let is_telling = |line: &&str| !line.trim().is_empty() && !NOISE.iter().any(|noise| line.contains(noise));
    own_complaints(stderr, action).next().or_else(|| stderr.lines().find(is_telling)).unwrap_or("it gave no reason")
}

fn brief(command: &mut Command) -> &mut Command {
    command.env("HADOOP_CLIENT_OPTS", brief_client_options())
}

/// Hadoop must still find its configuration from there.
fn in_folder<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let absolute = |name| Some((name, std::path::absolute(std::env::var_os(name)?).ok()?));
    command.envs(["HADOOP_HOME", "HADOOP_CONF_DIR"].into_iter().filter_map(absolute)).current_dir(folder)
}

/// A command that has ended.
struct Ended {
    action: String,
    output: Output,
}

impl Ended {
    fn complaint(&self) -> String {
        complaint(&String::from_utf8_lossy(&self.output.stderr), &self.action).to_owned()
    }

    fn printed(self) -> Result<Vec<u8>> {
        require!(self.output.status.success(), Io, "hadoop: {}", self.complaint());
        Ok(self.output.stdout)
    }
}

impl Client {
    /// A client whose commands ignore the signals that end a run. Ctrl-C reaches the whole process group.
    pub fn ignore_signals(&self) -> Client {
        let wrapper = ["sh", "-c", r#"trap '' INT TERM HUP; exec "$@""#, "sh"].map(String::from);
        Client { prefix: [&wrapper, &self.prefix[..]].concat(), ..self.clone() }
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = shell::command(&self.prefix[0]);
        command.args(&self.prefix[1..]).args(self.settings.iter().flat_map(|setting| ["-D", setting])).args(arguments);
        command.env("LC_ALL", utf8_locale()).stdin(Stdio::null());
        command
    }

    fn execute(
        &self,
        arguments: &[impl AsRef<OsStr>],
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Ended> {
        let output = prepare(&mut self.command(arguments)).output();
        let action = arguments.first().map(|action| action.as_ref().to_string_lossy().into_owned()).unwrap_or_default();
        Ok(Ended { action, output: output.with_context(|| format!("running {}", self.prefix[0]))? })
    }

    /// Runs the tool, and returns what it printed.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        self.execute(arguments, brief)?.printed()
    }

    /// As [`Client::run`], but none if a path does not exist.
    pub fn run_if_found(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
        let ended = self.execute(arguments, brief)?;
        let is_missing = !ended.output.status.success() && ended.complaint().ends_with(NOT_FOUND);
        if is_missing { Ok(None) } else { ended.printed().map(Some) }
    }

    /// The paths that match any of `patterns`, a line each.
    pub fn matches(&self, patterns: &[String]) -> Result<String> {
        let ended = self.execute(&[&["-ls", "-C", "-d", "--"].map(String::from), patterns].concat(), brief)?;
        Ok(String::from_utf8_lossy(&ended.output.stdout).into())
    }

    /// Writes a new file, and fails if there is one.
    pub fn put(&self, content: &[u8], path: &str) -> Result<()> {
        let mut file = tempfile::tempfile()?;
        file.write_all(content)?;
        self.put_file(file, path)
    }

    /// As [`Client::put`], with all of `file`.
    pub fn put_file(&self, mut file: File, path: &str) -> Result<()> {
        file.rewind()?;
        self.execute(&["-put", "-", path], |command| brief(command).stdin(file))?.printed().map(drop)
    }

    /// Copies a local folder to a new remote one.
    pub fn upload(&self, folder: &Path, to: &str) -> Result<()> {
        // Hadoop reads local names as URIs, so the folder's own path is kept out of its sight.
        let arguments = ["-put".as_ref(), folder.file_name().unwrap_or_default(), to.as_ref()];
        self.execute(&arguments, |command| in_folder(command, &folder.join("..")))?.printed().map(drop)
    }

    /// Copies a remote folder to a new local one.
    pub fn download(&self, folder: &str, to: &Path) -> Result<()> {
        let folder = literal(folder);
        let arguments = ["-get".as_ref(), folder.as_ref(), to.file_name().unwrap_or_default()];
        self.execute(&arguments, |command| in_folder(command, to.parent().unwrap_or(to)))?.printed().map(drop)
    }

    /// What `-cat` or `-text` prints. Dropping the stream ends the command.
    pub fn stream(&self, action: &str, pattern: &str) -> Result<Stream<'static>> {
        self.stream_all(action, &[pattern])
    }

    /// As [`Client::stream`], for one pattern after another.
    pub fn stream_all(&self, action: &str, patterns: &[impl AsRef<OsStr>]) -> Result<Stream<'static>> {
        let stderr = tempfile::tempfile()?;
        // With its default of 4 KiB, the copy spends its time in system calls.
        let mut command = self.command(&["-D", "io.file.buffer.size=262144", action, "--"]);
        let child = command.args(patterns).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn();
        let child = child.with_context(|| format!("running {}", self.prefix[0]))?;
        #[cfg(target_os = "linux")]
        let _ = child.stdout.as_ref().map(|pipe| rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20));
        Ok(Box::new(Printed { action: action.into(), child, stderr, said: Vec::new() }))
    }
}

/// Whether a stream failed because nothing matched its pattern.
pub fn is_not_found(error: &io::Error) -> bool {
    error.to_string().ends_with(NOT_FOUND)
}

struct Printed {
    action: String,
    child: Child,
    stderr: File,
    /// As much of `stderr` as has been read.
    said: Vec<u8>,
}

impl Read for Printed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.child.stdout.as_mut().map_or(Ok(0), |stdout| stdout.read(buffer))?;
        let has_failed = read == 0 && !buffer.is_empty() && !self.child.wait()?.success();
        // After a file that fails, the command goes on with the next, whose bytes must not pass for the first one's.
        let mut news = [0; 4096];
        while let count @ 1.. = self.stderr.read_at(&mut news, self.said.len() as u64)? {
            self.said.extend_from_slice(&news[..count]);
        }
        let said = String::from_utf8_lossy(&self.said);
        if has_failed || own_complaints(&said, &self.action).next().is_some() {
            return Err(transport_error(format!("hadoop: {}", complaint(&said, &self.action))));
        }
        Ok(read)
    }
}

impl Drop for Printed {
    fn drop(&mut self) {
        drop(self.child.stdout.take());
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_found_below_what_the_jvm_and_the_site_print() {
        let noise = "Picked up JAVA_TOOL_OPTIONS: -Dx=1\nlog4j:WARN No appenders\n";
        assert_eq!(complaint(&format!("{noise}Welcome!\nls: `a': Denied\n"), "-ls"), "ls: `a': Denied");
        assert_eq!(complaint(&format!("{noise}Error: no main class\n"), "-ls"), "Error: no main class");
    }
}
