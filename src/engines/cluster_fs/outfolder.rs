//! A result as Hadoop's users expect it: a folder of part files that appears only when complete.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::listing::{Entry, entries};
use super::paths::{build_hidden_sibling, literal, names, split_name};
use super::{Client, ClusterFs};
use crate::base::failure::{Cause, Failure};
use crate::engines::disk::{sync_directory, sync_files};
use crate::engines::sources::{Place, Source};
use crate::engines::{Destination, Parts, cleanup};
use crate::require;
use crate::rounds::plan::Work;
use crate::rounds::process;
use crate::rounds::store::Store;

/// File systems that rename a folder in one step. Any other may copy it file by file, `_SUCCESS` first.
const ATOMIC_RENAMES: [&str; 4] = ["hdfs", "viewfs", "webhdfs", "swebhdfs"];
const SUCCESS: &str = "_SUCCESS";

pub struct Outfolder {
    cluster: ClusterFs,
    place: Place,
    work: Work,
}

impl Destination for Outfolder {
    /// Moves the finished folder into place. An old one is removed only after that.
    fn deliver(self: Box<Self>, result: &Parts, _: &dyn Store) -> Result<()> {
        match &self.place {
            Place::Local(path) => {
                self.commit_local(&std::path::absolute(path)?.components().collect::<PathBuf>(), result)
            }
            Place::Remote(path) => self.commit_remote(path, result),
        }
    }
}

const APPEARED: &str = "it appeared during the run, and is left as it is";

/// A failure to move a result to `path`, with the locations of the `new` result and of the `old` one, if there is one.
fn build_commit_failure(path: &str, reason: impl Display, new: &str, old: Option<&str>) -> Failure {
    let old = old.map(|old| format!("; the old result is in {old}")).unwrap_or_default();
    Cause::Io.failure(format_args!("cannot finish writing {path}: {reason}{old}; the new result is in {new}"))
}

/// The location of a directory after a failed rename, which an object store performs file by file.
fn describe_partial_rename(from: &str, to: &str) -> String {
    format!("{from} (any files already moved are in {to})")
}

/// Whether the file system confirms that `path` does not exist.
fn is_absent(client: &Client, path: &str) -> bool {
    client.run_if_found(&["-ls", "-d", "--", &literal(path)]).is_ok_and(|listing| listing.is_none())
}

/// Whether `entry` may be `source` under another spelling.
fn is_like(source: &Source, entry: &Entry) -> bool {
    source.bytes > 0
        && source.stamp == entry.stamp()
        && Path::new(&source.name).file_name() == Path::new(&entry.path).file_name()
}

impl Outfolder {
    pub fn check(cluster: &ClusterFs, place: &Place, sources: &[Source], work: &Work) -> Result<Self> {
        let (name, exists, holds_ours) = match place {
            Place::Local(path) => {
                let inputs = sources.iter().filter_map(Source::local_path).cloned();
                let mut ours = inputs.chain(Path::new(&work.folder).canonicalize());
                let holds_ours = path.canonicalize().is_ok_and(|folder| ours.any(|path| path.starts_with(&folder)));
                (path.display().to_string(), path.symlink_metadata().is_ok(), holds_ours)
            }
            Place::Remote(path) => {
                let has_name = names(path).last().is_some_and(|name| *name != "..");
                require!(has_name, Usage, "{path}: an output needs a name of its own");
                let listing = cluster.client.run_if_found(&["-ls", "-R", "--", &literal(path)])?;
                let listed = String::from_utf8_lossy(listing.as_deref().unwrap_or_default());
                let holds_input = entries(&listed).any(|entry| sources.iter().any(|source| is_like(source, &entry)));
                (path.clone(), listing.is_some(), holds_input || listed.contains("hoprank-work/lock"))
            }
        };
        require!(!holds_ours, Usage, "{name}: an output cannot hold an input or the work folder");
        require!(!exists || cluster.overwrite, Usage, "{name} exists; pass --overwrite to replace it");
        Ok(Outfolder { cluster: cluster.clone(), place: place.clone(), work: work.clone() })
    }

    fn commit_local(&self, path: &Path, result: &Parts) -> Result<()> {
        let parent = path.parent().unwrap_or(path);
        let [new, old] = ["new", "old"].map(|age| parent.join(format!(".hoprank-{age}-{}", self.work.run)));
        let created_count = parent.ancestors().take_while(|directory| !directory.exists()).count();
        cleanup::pending().local.push(new.clone());
        self.stage_local(result, parent, &new).with_context(|| path.display().to_string())?;

        // Holding this keeps a signal from coming between the two renames.
        let mut pending = cleanup::pending();
        pending.local.retain(|path| *path != new);
        let fail = |reason: &dyn Display, new: &Path, old: Option<&Path>| {
            let old = old.map(Path::to_string_lossy);
            build_commit_failure(&path.to_string_lossy(), reason, &new.to_string_lossy(), old.as_deref())
        };
        let exists = path.symlink_metadata().is_ok();
        if exists {
            ensure!(self.cluster.overwrite, fail(&APPEARED, &new, None));
            fs::rename(path, &old).map_err(|error| fail(&error, &new, Some(path)))?;
        }
        if let Err(error) = fs::rename(&new, path) {
            bail!(fail(&error, &new, exists.then(|| if fs::rename(&old, path).is_ok() { path } else { &old })));
        }
        let synced = parent.ancestors().take(created_count + 1).try_for_each(sync_directory);
        synced.map_err(|error| fail(&error, path, exists.then_some(&old)))?;
        pending.local.push(old);
        Ok(())
    }

    /// Moves or copies the result to the directory `new` in `parent`, and flushes it to the disk.
    fn stage_local(&self, Parts { folder: result, is_remote }: &Parts, parent: &Path, new: &Path) -> Result<()> {
        fs::create_dir_all(parent)?;
        if *is_remote {
            self.cluster.client.download(result, new)?;
        } else if fs::rename(result, new).is_err() {
            fs::create_dir(new)?;
            for entry in fs::read_dir(result)? {
                entry.and_then(|entry| fs::copy(entry.path(), new.join(entry.file_name())))?;
            }
        }
        Ok(sync_files(new)?)
    }

    /// `-mv` onto a folder moves into it. But it refuses a name that is taken in the folder that it moves into, so the
    /// result first gets its final name in a folder aside, and then goes into the output's parent.
    fn commit_remote(&self, path: &str, result: &Parts) -> Result<()> {
        let (client, run) = (&self.cluster.client, &self.work.run);
        let (parent, name) = split_name(path);
        let path = &format!("{parent}{name}");
        let parent = if parent.is_empty() { "." } else { &parent };
        let new = self.set_aside(path, name, result)?;
        let is_atomic = ATOMIC_RENAMES.contains(&self.cluster.scheme_of(path));
        if !is_atomic {
            client.run(&["-rm", "-f", "-skipTrash", &format!("{}/{SUCCESS}", literal(&new))])?;
        }

        // With the lock and this client, a signal takes effect only after the renames.
        let (mut pending, client) = (cleanup::pending(), client.ignore_signals());
        let rename = |from: &str, to: &str| client.run(&["-mv", &literal(from), &literal(to)]);
        let mut fail = |reason: &dyn Display, location: &str, old: Option<&str>| {
            pending.remote.retain(|(_, directory)| !new.starts_with(directory));
            build_commit_failure(path, reason, location, old)
        };
        let old = build_hidden_sibling(path, &format!("hoprank-old-{run}"));
        let replaces = self.cluster.overwrite
            && (client.run_if_found(&["-mv", &literal(path), &literal(&old)]))
                .map_err(|error| fail(&error, &new, Some(&describe_partial_rename(path, &old))))?
                .is_some();
        let old_location = replaces.then_some(old.as_str());
        if let Err(error) = rename(&new, parent) {
            ensure!(!error.to_string().ends_with("File exists"), fail(&APPEARED, &new, old_location));
            // Onto an existing directory, the old result would move into it. On an object store it could be split.
            if is_atomic && replaces && is_absent(&client, path) && rename(&old, path).is_ok() {
                bail!(fail(&error, &new, Some(path)));
            }
            bail!(fail(&error, &describe_partial_rename(&new, path), old_location));
        }
        if !is_atomic {
            client.run(&["-touchz", &format!("{path}/{SUCCESS}")]).map_err(|error| fail(&error, path, old_location))?;
        }
        // Unlike our own folders, the user's goes to the trash, where the site has one.
        if replaces && let Err(error) = client.run(&["-rm", "-r", &literal(&old)]) {
            process::say(format_args!("hoprank: the old output is left in {old}: {error:#}"));
        }
        Ok(())
    }

    /// Brings the result to the output's file system, under its `name` in a folder that this run will remove.
    fn set_aside(&self, path: &str, name: &str, Parts { folder, is_remote }: &Parts) -> Result<String> {
        let (client, work) = (&self.cluster.client, &self.work);
        // Only the default work folder is sure to be there.
        let is_beside = work.folder.starts_with(&build_hidden_sibling(path, "")) && work.folder.ends_with(&work.run);
        let aside = if is_beside {
            work.folder.clone()
        } else {
            build_hidden_sibling(path, &format!("hoprank-new-{}", work.run))
        };
        if !is_beside {
            cleanup::pending().remote.push((self.cluster.store(true), aside.clone()));
        }
        if !(is_beside && *is_remote) {
            client.run(&["-mkdir", "-p", &aside])?;
        }
        let new = format!("{aside}/{name}");
        if *is_remote {
            let (from, to) = (literal(folder), literal(&new));
            if let Err(error) = client.run(&["-mv", &from, &to]) {
                // A rename across file systems is refused. After a partial one, a copy would nest in the moved files.
                ensure!(!is_beside && is_absent(client, &new), error);
                client.run(&["-cp", &from, &to])?;
            }
        } else {
            client.upload(Path::new(folder), &literal(&new))?;
        }
        Ok(new)
    }
}
