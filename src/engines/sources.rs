//! The files behind a run's arguments, and finding those on this machine: in folders, or in a pipe.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use super::workspace::WORK_FOLDER;
use super::{Engine, managed_tables};
use crate::formats::lines::STDIN;
use crate::formats::{self, Condition, Partitions, Role};
use crate::require;
use crate::rounds::store::{Original, local_stamp};

#[derive(Clone, PartialEq)]
pub enum Place {
    Local(PathBuf),
    /// As the engine knows it.
    Remote(String),
}

impl Place {
    /// Where a path with a scheme is; none if it has no scheme.
    pub fn of_uri(path: &Path) -> Option<Place> {
        let text = path.to_string_lossy();
        match text.split_once(":/").filter(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))? {
            ("file", path) => Some(Place::Local(format!("/{}", path.trim_start_matches('/')).into())),
            _ => Some(Place::Remote(text.into())),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Place::Local(path) => path,
            Place::Remote(path) => Path::new(path),
        }
    }
}

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub role: Role,
    /// See [`formats::Batch::table`].
    pub table: u32,
    pub partitions: Partitions,
    pub place: Place,
    pub bytes: u64,
    /// Changes when the file does.
    pub stamp: String,
}

impl Source {
    pub fn local_path(&self) -> Option<&PathBuf> {
        if let Place::Local(path) = &self.place { Some(path) } else { None }
    }
}

pub struct Inventory<'a> {
    /// Where pipes are copied to, since the input is read more than once.
    spool: &'a Path,
    pub sources: Vec<Source>,
    /// The graph's files in partitions that `--where` has ruled out.
    pub pruned: Vec<Source>,
    /// Remote directories that have been searched for the markers of managed tables.
    pub checked_directories: HashSet<String>,
    table_count: u32,
}

impl<'a> Inventory<'a> {
    pub fn new(spool: &'a Path) -> Self {
        Inventory {
            spool,
            sources: Vec::new(),
            pruned: Vec::new(),
            checked_directories: HashSet::default(),
            table_count: 0,
        }
    }

    /// Adds the files behind the `arguments` of the next table, without the partitions that fail `conditions`.
    pub fn add_table(
        &mut self,
        engine: &dyn Engine,
        arguments: &[&Path],
        role: Role,
        conditions: &[Condition],
    ) -> Result<()> {
        let start = self.sources.len();
        engine.list(arguments, self)?;
        let mut files = self.sources.split_off(start);
        ensure!(role == Role::Graph || !files.is_empty(), "{}: the directory has no files", arguments[0].display());
        managed_tables::check_local_files(files.iter().filter_map(|file| file.local_path()?.to_str()))?;
        for file in &mut files {
            // A directory that every argument spells out is above the table.
            let is_below = |name: &&str| {
                !arguments.iter().all(|argument| argument.iter().contains(name.as_ref() as &std::ffi::OsStr))
            };
            let directories = file.name.rsplit_once('/').unwrap_or_default().0.split('/').filter(is_below);
            let why = "this is in a transactional Hive table, which also holds old and deleted rows; export it";
            ensure!(!directories.clone().any(managed_tables::is_hive_transaction), "{}: {why}", file.name);
            (file.role, file.table, file.partitions) = (role, self.table_count, Partitions::parse(directories));
        }
        for condition in conditions {
            let outcomes: Vec<_> = files
                .iter()
                .map(|it| it.partitions.passes(condition).transpose().context(it.name.clone()))
                .try_collect()?;
            if let Some(index) =
                outcomes.iter().position(Option::is_none).filter(|_| outcomes.iter().any(Option::is_some))
            {
                bail!("the condition {condition} is on a partition, but {} is in no such directory", files[index].name);
            }
            let (mut outcomes, count) = (outcomes.into_iter(), files.len());
            let pruned = files.extract_if(.., |_| outcomes.next() == Some(Some(false))).collect_vec();
            ensure!(role != Role::Graph || count == 0 || !files.is_empty(), "--where {condition} leaves no partition");
            self.pruned.extend(pruned.into_iter().filter(|_| role == Role::Graph));
        }
        self.sources.extend(files);
        self.table_count += 1;
        Ok(())
    }

    pub fn add(&mut self, name: String, place: Place, bytes: u64, stamp: String) {
        let (role, table, partitions) = Default::default();
        self.sources.push(Source { name, role, table, partitions, place, bytes, stamp });
    }

    /// Whether a path within an input directory leads through the work directory of this run or of another.
    pub fn is_work(&self, path: &Path) -> bool {
        path.iter().any(|name| name == WORK_FOLDER || Some(name) == self.spool.file_name())
    }

    /// The files that others may change.
    pub fn originals(&self) -> Vec<Original> {
        let original = |source: &Source| Original {
            name: source.name.clone(),
            local_path: source.local_path().cloned(),
            stamp: source.stamp.clone(),
        };
        self.sources.iter().filter(|source| !source.place.path().starts_with(self.spool)).map(original).collect()
    }

    pub fn add_local(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            require!(
                self.sources.iter().all(|source| source.name != STDIN),
                Usage,
                "standard input can be read only once"
            );
            return self.add_spooled(STDIN.into(), io::stdin());
        }
        for file in formats::files_under(path)? {
            if file.strip_prefix(path).ok().and_then(Path::parent).is_some_and(|directory| self.is_work(directory)) {
                continue;
            }
            let name = file.display().to_string();
            let metadata = fs::metadata(&file).with_context(|| name.clone())?;
            // Stages have other file descriptors than we do, so /dev/stdin must become the name of its file.
            match file.canonicalize().ok().filter(|path| metadata.is_file() && path.to_str().is_some()) {
                Some(path) => {
                    let stamp = local_stamp(&metadata);
                    self.add(name, Place::Local(path), metadata.len(), stamp);
                }
                None => self.add_spooled(name.clone(), File::open(&file).context(name)?)?,
            }
        }
        Ok(())
    }

    fn add_spooled(&mut self, name: String, mut stream: impl Read) -> Result<()> {
        // Binary data is refused by its first bytes, rather than after it has filled the disk.
        let (mut first, mut text) = (Vec::new(), Vec::new());
        stream.by_ref().take(64 << 10).read_to_end(&mut first).with_context(|| name.clone())?;
        let _ = formats::decode(Box::new(&first[..]), usize::MAX)
            .and_then(|(decoded, _)| decoded.take(64 << 10).read_to_end(&mut text));
        formats::refuse_foreign(&text).with_context(|| name.clone())?;

        let mut stream = first.as_slice().chain(stream);
        let path = self.spool.join(format!("spool-{}", self.sources.len()));
        let (mut hasher, mut buffer, mut bytes) = (Xxh3::new(), vec![0; 256 << 10], 0);
        let mut copy = |mut file: File| loop {
            let read = stream.read(&mut buffer)?;
            io::Write::write_all(&mut file, &buffer[..read])?;
            hasher.update(&buffer[..read]);
            bytes += read as u64;
            if read == 0 {
                return Ok(());
            }
        };
        File::create(&path).and_then(&mut copy).with_context(|| format!("copying {name} to {}", path.display()))?;
        let stamp = format!("{bytes} bytes with checksum {:016x}", hasher.digest());
        self.add(name, Place::Local(path), bytes, stamp);
        Ok(())
    }
}
