//! Recognizes directories that also hold stale rows, since only a log knows which of their files are current.

use std::fs;

use anyhow::{Result, bail};
use foldhash::HashSet;
use itertools::Itertools;

/// Each table format, a subdirectory of its tables, and the suffix of a file in that.
const LOGS: [(&str, &str, &str); 3] = [
    ("a Delta", "_delta_log", ".json"),
    ("a Hudi", ".hoodie", "hoodie.properties"),
    ("an Iceberg", "metadata", ".metadata.json"),
];

/// Hadoop's patterns, relative to a directory, for all that [`check_markers`] looks for.
pub const MARKER_PATTERNS: [&str; 2] =
    ["{_delta_log,.hoodie,metadata}/*{.json,hoodie.properties}", "{_spark_metadata,_started_*,_committed_*}"];

/// The directories above those of `files` that a table's writer may have named.
pub fn list_ancestors<'a>(files: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_data_file = |file: &&str| {
        let name = file.rsplit('/').next().unwrap_or(file);
        name.starts_with("part-") || name.ends_with(".parquet") || !name.contains('.')
    };
    let ancestors = files.filter(is_data_file).flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end]));
    ancestors.filter(|directory| !directory.is_empty() && !directory.ends_with([':', '/'])).unique().collect()
}

/// Refuses the `directories` that one of the existing `paths` marks as a managed table.
pub fn check_markers<'a>(directories: &[&str], paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let (directories, paths): (HashSet<_>, Vec<_>) = (directories.iter().copied().collect(), paths.collect());
    let commits: HashSet<_> = paths.iter().filter_map(|path| path.split_once("/_committed_")).collect();
    for (directory, name) in paths.iter().filter_map(|path| path.rsplit_once('/')) {
        let (parent, directory_name) = directory.rsplit_once('/').unwrap_or_default();
        let log = LOGS.iter().find(|(_, log, suffix)| directory_name == *log && name.ends_with(suffix));
        if let Some((format, ..)) = log.filter(|_| directories.contains(parent)) {
            bail!(
                "{parent}: this is {format} table, which also holds old and deleted rows; export it as plain Parquet"
            );
        } else if !directories.contains(directory) {
            continue;
        } else if name == "_spark_metadata" {
            bail!(
                "{directory}: this is a Spark streaming sink, and only _spark_metadata lists its committed files; export it"
            );
        } else if let Some(id) = name.strip_prefix("_started_").filter(|id| !commits.contains(&(directory, id))) {
            bail!(
                "{directory}: it has _started_{id} and no _committed_{id}, so it may hold uncommitted rows; export it"
            );
        }
    }
    Ok(())
}

pub fn check_local_files<'a>(files: impl Iterator<Item = &'a str>) -> Result<()> {
    let directories = list_ancestors(files);
    let list = |directory: String| fs::read_dir(directory).into_iter().flatten().flatten();
    let with_logs = |it: &&'a str| LOGS.map(|(_, log, _)| format!("{it}/{log}")).into_iter().chain([it.to_string()]);
    let paths = directories.iter().flat_map(with_logs).flat_map(list).map(|it| it.path().display().to_string());
    check_markers(&directories, paths.collect_vec().iter().map(String::as_str))
}

/// Whether Hive would name a directory of a transactional table so, as in `base_0000002` or `delta_0000001_0000001_0000`.
pub fn is_hive_transaction(directory_name: &str) -> bool {
    let is_write_id = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_digit());
    match directory_name.trim_start_matches("delete_").split('_').collect_vec()[..] {
        ["base", id, ..] => is_write_id(id),
        ["delta", first, last, ..] => is_write_id(first) && is_write_id(last),
        _ => false,
    }
}
