//! A work folder on Hadoop's file system, or with the local runner on this machine's.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use itertools::Itertools;
use rustix::process::{Pid, test_kill_process};

use super::client::{Client, is_not_found};
use super::listing::entries_under;
use super::paths::literal;
use crate::engines::Disk;
use crate::engines::workspace::LOCK_FILE;
use crate::formats::output::Output;
use crate::formats::{Stream, files_under};
use crate::require;
use crate::rounds::checkpoint;
use crate::rounds::plan::Work;
use crate::rounds::store::{Original, Store};

pub struct ClusterStore {
    pub client: Client,
    /// Otherwise no `hadoop fs` call is needed to reach the files.
    pub is_remote: bool,
}

impl Store for ClusterStore {
    fn read(&self, folder: &str) -> Result<Stream<'static>> {
        // Hadoop has compressed a part that has an extension, unless that starts like one of ours.
        let is_as_written = |part: &PathBuf| {
            let name = part.file_name().unwrap_or_default().to_string_lossy();
            part.extension().is_none() || Output::extensions().any(|extension| name.contains(extension))
        };
        if !self.is_remote && files_under(Path::new(folder))?.iter().all(is_as_written) {
            return Disk.read(folder);
        }
        // `-text` takes rows that start with `Obj` or `SEQ` for Avro or a sequence file, so it gets compressed parts only.
        let folder = if self.is_remote { literal(folder) } else { format!("file://{}", literal(folder)) };
        let pattern = format!("{folder}/part-*{{[0-9][0-9][0-9],{}*}}", Output::extensions().join("*,"));
        let mut plain = BufReader::new(self.client.stream("-cat", &pattern)?);
        match plain.fill_buf() {
            Err(error) if is_not_found(&error) => self.client.stream("-text", &format!("{folder}/part-*.*")),
            outcome => Ok(outcome.map(drop).map(|()| Box::new(plain))?),
        }
    }

    fn open(&self, path: &str) -> Result<Stream<'static>> {
        if self.is_remote { self.client.stream("-cat", &literal(path)) } else { Disk.open(path) }
    }

    fn read_matching(&self, folder: &str, prefix: &str, suffix: &str) -> Result<Option<Vec<u8>>> {
        match self.is_remote {
            true => self.client.run_if_found(&["-cat", &format!("{folder}/{prefix}*{suffix}")]),
            false => Disk.read_matching(folder, prefix, suffix),
        }
    }

    fn create(&self, path: &str, content: &[u8]) -> Result<()> {
        if self.is_remote { self.client.put(content, path) } else { Disk.create(path, content) }
    }

    /// Hadoop's file systems see to that themselves.
    fn make_durable(&self, folder: &str) -> Result<()> {
        if self.is_remote { Ok(()) } else { Disk.make_durable(folder) }
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        if !self.is_remote || paths.is_empty() {
            return Disk.remove(paths);
        }
        let action = ["-rm", "-r", "-f", "-skipTrash"].map(String::from);
        self.client.run(&action.into_iter().chain(paths.iter().map(|path| literal(path))).collect_vec()).map(drop)
    }

    fn stamps(&self, files: &[&Original]) -> Result<Vec<Option<String>>> {
        let entries = entries_under(&self.client, &files.iter().map(|file| literal(&file.name)).collect_vec())?;
        let stamps: HashMap<_, _> = entries.iter().map(|entry| (&entry.path, entry.stamp())).collect();
        Ok(files.iter().map(|file| stamps.get(&file.name).cloned()).collect())
    }
}

/// HDFS has no lock that ends with its holder, so the file names the holder, and one that has died here is replaced.
pub fn claim(client: &Client, work: &Work) -> Result<()> {
    let (path, system) = (work.path(LOCK_FILE), rustix::system::uname());
    let host = system.nodename().to_string_lossy();
    match client.run_if_found(&["-cat", &path])? {
        Some(holder) => {
            let holder = String::from_utf8_lossy(&holder).trim().to_owned();
            let process = holder.strip_prefix(&format!("{host} ")).and_then(|id| Pid::from_raw(id.parse().ok()?));
            let has_ended = process.is_some_and(|process| test_kill_process(process) == Err(rustix::io::Errno::SRCH));
            let advice = format!("if that process has ended, remove {path}");
            require!(has_ended, Usage, "another run ({holder}) is using {}; {advice}", work.folder);
            client.run(&["-rm", "-f", "-skipTrash", &path])?;
        }
        None => {
            let listing = client
                .run_if_found(&["-ls", "-C", &work.folder])?
                .map(|names| String::from_utf8_lossy(&names).into_owned());
            let is_ours =
                listing.as_ref().is_none_or(|names| names.is_empty() || names.contains(checkpoint::FILE_PREFIX));
            require!(is_ours, Usage, "hoprank did not make {}, so it will not use it", work.folder);
            client.run(&["-mkdir", "-p", &work.folder])?;
        }
    }
    let claimed = client.put(format!("{host} {}\n", std::process::id()).as_bytes(), &path);
    claimed.with_context(|| format!("another run may be using {}", work.folder))
}
