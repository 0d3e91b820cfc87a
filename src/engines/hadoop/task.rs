//! What a task learns from Hadoop, which exports a job's settings with underscores for dots.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::job_log::TASKS;
use super::staging::{SHARE_TICKET, WHOLE_TICKET, is_small};
use super::{Hadoop, fetch};
use crate::engines::Disk;
use crate::engines::cluster_fs::paths;
use crate::engines::sources::Place;
use crate::formats::{Input, Share, Stream, spool};
use crate::rounds::counters::Totals;
use crate::rounds::host::Host;
use crate::rounds::plan::Work;
use crate::rounds::process::{self, Container};
use crate::rounds::store::Store;

/// One attempt at a streaming task.
pub struct Attempt {
    pub container: Container,
    /// The byte of its file at which a mapper's split starts.
    pub split_start: u64,
}

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var_os(name)?.to_string_lossy().parse().ok()
}

fn is_map() -> bool {
    setting("mapreduce_task_ismap").unwrap_or(true)
}

/// A setting that mappers and reducers each have.
fn own_setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    setting(&format!("mapreduce_{}_{name}", if is_map() { "map" } else { "reduce" }))
}

impl Attempt {
    /// None outside a streaming job.
    pub fn current() -> Option<Attempt> {
        std::env::var_os("mapreduce_task_attempt_id")?;
        let timeout = setting("mapreduce_task_timeout").filter(|&millis| millis > 0).unwrap_or(600_000);
        let container =
            Container { cores: own_setting("cpu_vcores").unwrap_or(1), timeout: Duration::from_millis(timeout) };
        Some(Attempt { container, split_start: setting("mapreduce_map_input_start").unwrap_or(0) })
    }
}

impl Host for Hadoop {
    fn container(&self) -> Option<Container> {
        Attempt::current().map(|attempt| attempt.container)
    }

    fn is_last_attempt(&self) -> bool {
        // A job's second master numbers its attempts from 1000. What fails inside a master is run again in containers.
        let id: String = setting("mapreduce_task_attempt_id").unwrap_or_default();
        let earlier = id.rsplit('_').next().and_then(|number| number.parse::<u32>().ok()).unwrap_or(0) % 1000;
        earlier + 1 >= own_setting("maxattempts").unwrap_or(4) && setting("mapreduce_task_uberized") != Some(true)
    }

    fn share<'a>(&self, inputs: &'a [Input]) -> Result<Share<'a>> {
        let uri: String = setting("mapreduce_map_input_file").unwrap_or_default();
        let name = uri.rsplit('/').next().unwrap_or_default();
        let mine = match name.strip_prefix(SHARE_TICKET).and_then(|number| number.parse().ok()) {
            Some(number) => inputs.iter().filter(|input| input.share == Some(number)).collect_vec(),
            None if name == WHOLE_TICKET => inputs.iter().collect(),
            None => {
                let start = Attempt::current().map_or(0, |attempt| attempt.split_start);
                return Ok(Share::Split { input: input_at(inputs, &uri)?, start });
            }
        };
        let is_local = |input: &&Input| matches!(self.fs.locate(&input.path), Ok(Place::Local(_)));
        let (local, remote): (Vec<_>, Vec<_>) = mine.into_iter().partition(is_local);
        if local.len() == inputs.len() {
            return Ok(Share::Files(inputs));
        }
        let open =
            |input: &'a Input| Ok((input, Box::new(File::open(&input.path).context(input.name.clone())?) as Stream));
        let client = fetch::client(&self.fs.client, is_small(remote.iter().copied()));
        Ok(Share::Stored(Box::new(local.into_iter().map(open).chain(fetch::each(client, remote)))))
    }

    /// A mapper reads stored folders by itself only if it is the only one, so its part is all of them.
    fn stored_part(&self, work: &Work, folder: &str) -> Result<Stream<'static>> {
        let shipped =
            Path::new(folder).file_name().and_then(|name| name.to_str()).filter(|name| Path::new(name).is_dir());
        let at_hand = if work.is_remote { shipped } else { Some(folder) };
        let part = if is_map() { "part-*".into() } else { format!("part-{:05}", self.part_number()) };
        match at_hand {
            Some(folder) if is_map() => Disk.read(folder),
            Some(folder) => {
                Ok(Box::new(File::open(format!("{folder}/{part}")).with_context(|| format!("{folder}/{part}"))?))
            }
            None => {
                // Through a file, so that only one JVM at a time takes from the container's memory.
                let printed = fetch::client(&self.fs.client, is_map()).stream("-cat", &format!("{folder}/{part}"))?;
                Ok(Box::new(spool(printed, Path::new("."))?))
            }
        }
    }

    fn part_number(&self) -> u32 {
        setting("mapreduce_task_partition").unwrap_or(0)
    }

    /// Streaming cuts what a task prints into keys and values, so only plain TSV can take that way.
    fn open_part(&self, suffix: &str) -> Result<File> {
        if suffix.is_empty() { process::stdout() } else { Ok(tempfile::tempfile_in(".")?) }
    }

    /// Any other part goes to this attempt's own folder, which Hadoop commits only if it accepts the attempt.
    fn close_part(&self, mut part: File, suffix: &str) -> Result<()> {
        if suffix.is_empty() {
            return Ok(());
        }
        let folder: String = setting("mapreduce_task_output_dir").context("Hadoop gave this task no output folder")?;
        let name = format!("part-{:05}{suffix}", self.part_number());
        match self.fs.locate(Path::new(&folder))? {
            Place::Local(folder) => {
                fs::create_dir_all(&folder).and_then(|()| part.rewind())?;
                Ok(io::copy(&mut part, &mut File::create(folder.join(name))?).map(drop)?)
            }
            Place::Remote(folder) => {
                fetch::client(&self.fs.client, true).put_file(part, &format!("{}/{name}", paths::literal(&folder)))
            }
        }
    }

    fn report(&self, counted: &Totals) -> Result<()> {
        let mut counted = counted.clone();
        counted.add(TASKS.0.into(), 1);
        Ok(counted.write(io::stderr())?)
    }
}

/// The input that Hadoop knows by the full name `uri`.
fn input_at<'a>(inputs: &'a [Input], uri: &str) -> Result<&'a Input> {
    // The end of a path, after any step that only Hadoop can resolve, and any name that a node's locale may have garbled.
    let tail = |input: &Input| {
        let path = input.path.to_string_lossy();
        let names = paths::names(&path);
        let start = names.iter().rposition(|name| *name == ".." || !name.is_ascii()).map_or(0, |last| last + 1);
        names[start..].iter().map(|name| format!("/{name}")).join("")
    };
    let split = inputs.iter().filter(|input| input.share.is_none());
    let longest = split.filter(|input| uri.ends_with(&tail(input))).max_set_by_key(|input| tail(input).len());
    let found = longest.first().filter(|first| longest.iter().all(|other| other.is_read_like(first)));
    found.copied().with_context(|| format!("cannot tell which input {uri} is; give the inputs by their full paths"))
}
