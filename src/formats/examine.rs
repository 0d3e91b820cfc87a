//! Decides how each file of a run is read. With `input`, this is the one module that names the input formats.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::bind::{GraphSample, TableContext};
use super::codecs::peek;
use super::open::unreadable;
use super::{Batch, Content, Input, Layout, Packing, Partitions, ReadOptions, Role, Stream, TableSpec, parquet, text};
use crate::base::parallel::lock;
use crate::graph::Names;

/// A file of a run.
#[derive(Default)]
pub struct Listed {
    pub name: String,
    pub path: PathBuf,
    /// If not, only the engine can open it.
    pub is_local: bool,
    pub bytes: u64,
    pub role: Role,
    /// See [`Batch::table`].
    pub table: u32,
    pub partitions: Partitions,
}

pub struct Examined {
    /// Its index among the listed files.
    pub file: usize,
    pub input: Input,
    pub packing: Packing,
    /// Estimated from the head.
    pub links: f64,
}

/// Examines the files of one table.
pub(super) struct Examiner<'a> {
    pub files: &'a [Listed],
    pub options: &'a ReadOptions,
    pub context: TableContext<'a>,
    open: &'a (dyn Fn(usize) -> Result<Stream<'static>> + Sync),
    /// Opening a remote file takes a second, so the stream that showed its format is kept.
    peeked: Mutex<Option<(usize, Stream<'static>)>>,
}

impl Examiner<'_> {
    pub fn open(&self, file: usize) -> Result<Stream<'static>> {
        let peeked = lock(&self.peeked).take().filter(|(peeked, _)| *peeked == file);
        peeked.map_or_else(|| (self.open)(file), |(_, stream)| Ok(stream))
    }

    pub fn describe(&self, file: usize, layout: Arc<Layout>, links: f64) -> Examined {
        let Listed { name, path, bytes, role, table, partitions, .. } = &self.files[file];
        let (name, path, mut partitions) = (name.clone(), path.clone(), partitions.clone());
        partitions.0.retain(|it| {
            layout.binding.clone().list_columns().any(|column| column.index.is_none() && column.name == it.0)
        });
        let input = Input {
            name,
            path,
            role: *role,
            table: *table,
            bytes: *bytes,
            share: None,
            layout: Some(layout),
            unseen: false,
            partitions,
        };
        Examined { file, input, packing: Packing::default(), links }
    }

    /// The first of `files` decides whether they are Parquet or text.
    fn examine(&self, files: &[usize], visit_head: &mut dyn FnMut(&Batch)) -> Result<Vec<Examined>> {
        let Some(&file) = files.first() else { return Ok(Vec::new()) };
        let peeked = self.open(file).and_then(|stream| Ok(peek(stream, parquet::MAGIC.len())?));
        let (magic, stream) = peeked.map_err(|error| unreadable(&self.files[file].name, error))?;
        *lock(&self.peeked) = Some((file, stream));
        (if magic == parquet::MAGIC { parquet::examine } else { text::files::examine })(self, files, visit_head)
    }
}

/// Examines the files that have rows: those of the graph, and then of each of `side_specs`. `open` gives a file's stored
/// bytes by its index.
pub fn examine(
    files: &[Listed],
    side_specs: &[TableSpec],
    open: impl Fn(usize) -> Result<Stream<'static>> + Sync,
    options: &ReadOptions,
) -> Result<Vec<Examined>> {
    let (mut all, mut graph) = (Vec::new(), GraphSample::default());
    for (table, spec) in (0..).zip([&options.graph].into_iter().chain(side_specs)) {
        let own = files.iter().positions(|file| file.table == table && file.bytes > 0).collect_vec();
        let partitions = &list_partition_columns(&own.iter().map(|&file| &files[file].partitions).collect_vec());
        let context = TableContext { spec, partitions, graph: None };
        let examiner = Examiner { files, options, context, open: &open, peeked: Mutex::default() };
        if table == 0 {
            let mut sample = GraphSample::default();
            all = examiner.examine(&own, &mut |head| sample.add(head))?;
            let Some(model) = all.iter().max_by_key(|it| it.input.bytes) else {
                let names = files.iter().filter(|file| file.table == 0).take(3).map(|file| &file.name).join(", ");
                bail!("{names}{}the input has no edges", if names.is_empty() { "" } else { ": " })
            };
            graph = sample.finish(model.input.layout(), options.reverse);
            continue;
        } else if spec.content == Content::Edges {
            all.extend(examiner.examine(&own, &mut |_| ())?);
            continue;
        }
        // A directory of side files may hold results in several formats, so only the parts of one Parquet table go together.
        let is_part = |file: usize| {
            files[file].name.ends_with(".parquet") && (files[file].name.contains("/part-") || !partitions.is_empty())
        };
        let get_parent = |file: usize| files[file].path.parent().filter(|_| partitions.is_empty());
        let examiner = Examiner { context: TableContext { graph: Some(&graph), ..context }, ..examiner };
        for parts in own.chunk_by(|&a, &b| is_part(a) && is_part(b) && get_parent(a) == get_parent(b)) {
            let (mut spelling, is_checked) = (Ok(()), spec.content.is_exclusion() && !spec.allows_unmatched);
            let mut check = |head: &Batch| {
                if is_checked && spelling.is_ok() {
                    spelling = graph.check_spelling(head);
                }
            };
            all.extend(examiner.examine(parts, &mut check)?);
            spelling.with_context(|| files[parts[0]].name.clone())?;
        }
    }
    Ok(all)
}

/// The partition columns that all `files` have, each with its values in the first thousand.
fn list_partition_columns(files: &[&Partitions]) -> Vec<(String, Names)> {
    let names = files.iter().take(1).flat_map(|first| &first.0).map(|(name, _)| name).unique();
    let list_values = |name| files.iter().take(1000).filter_map(move |it| it.get(name)).filter(|it| !it.is_empty());
    let shared = names.filter(|name| files.iter().all(|it| it.get(name).is_some()));
    shared.map(|name| (name.clone(), list_values(name).map(|it| it.to_string()).collect())).collect()
}
