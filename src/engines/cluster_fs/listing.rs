//! Finds the files behind paths that mean what they mean to Hadoop.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;

use super::client::{Client, batches};
use super::{ClusterFs, paths};
use crate::engines::managed_tables;
use crate::engines::sources::{Inventory, Place};
use crate::formats::is_hidden;
use crate::rounds::store::local_stamp;

/// How `hadoop fs -put` marks a file that it is still writing.
const UNFINISHED: &str = "._COPYING_";

pub struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    pub modified: String,
}

impl Entry {
    /// Changes when the file does.
    pub fn stamp(&self) -> String {
        format!("{} bytes from {}", self.bytes, self.modified)
    }
}

/// Everything at and under `patterns`.
pub fn entries_under(client: &Client, patterns: &[String]) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for patterns in batches(patterns, String::len) {
        let listing = client.run(&[&["-ls", "-R", "--"].map(String::from), patterns].concat())?;
        all.extend(entries(&String::from_utf8_lossy(&listing)));
    }
    Ok(all)
}

/// What `hadoop fs -ls` listed.
pub fn entries(listing: &str) -> impl Iterator<Item = Entry> {
    listing.lines().filter_map(parse_entry)
}

/// Reads `-rw-r--r--   3 owner group   1234 2027-01-31 23:59 path`. Owners may be blank or hold spaces, so the date
/// is the landmark.
fn parse_entry(line: &str) -> Option<Entry> {
    const DATE: &[u8] = b" 0000-00-00 00:00 ";
    let is_date = |text: &[u8]| {
        text.iter().zip(DATE).all(|(byte, form)| byte == form || (*form == b'0' && byte.is_ascii_digit()))
    };
    let start = line.as_bytes().windows(DATE.len()).position(is_date)?;
    let (modified, path) = line[start..].split_at(DATE.len());
    let bytes = line[..start].rsplit(' ').next()?.parse().ok()?;
    Some(Entry { path: path.into(), is_folder: line.starts_with('d'), bytes, modified: modified.trim().into() })
}

pub fn list(cluster: &ClusterFs, paths: &[&Path], inventory: &mut Inventory) -> Result<()> {
    let mut patterns = Vec::new();
    for path in paths {
        match cluster.locate(path)? {
            Place::Local(path) if !path.exists() && paths::has_wildcards(&path.to_string_lossy()) => {
                patterns.push(format!("file://{}", std::path::absolute(path)?.display()))
            }
            Place::Local(path) => inventory.add_local(&path)?,
            Place::Remote(pattern) => patterns.push(pattern),
        }
    }
    let entries = entries_under(&cluster.client, &patterns)?;
    let is_private =
        |name: &str| is_hidden(name.as_bytes()) || name.ends_with(UNFINISHED) || inventory.is_work(Path::new(name));
    let is_input = |entry: &&Entry| !entry.is_folder && is_asked_for(&entry.path, &patterns, is_private);
    let files: Vec<&Entry> = entries.iter().filter(is_input).collect();
    refuse_managed_tables(&cluster.client, &patterns, &files, &entries, &mut inventory.checked_directories)?;
    for entry in files {
        let place = cluster.locate(Path::new(&entry.path))?;
        let stamp = if let Place::Local(path) = &place { local_stamp(&path.metadata()?) } else { entry.stamp() };
        inventory.add(entry.path.clone(), place, entry.bytes, stamp);
    }
    Ok(())
}

/// The `entries` under the `arguments` show their own markers, so only the directories above need a request. A request
/// starts a JVM, so those `checked` for an earlier table are skipped.
fn refuse_managed_tables(
    client: &Client,
    arguments: &[String],
    files: &[&Entry],
    entries: &[Entry],
    checked: &mut HashSet<String>,
) -> Result<()> {
    let directories = managed_tables::list_ancestors(files.iter().map(|file| file.path.as_str()));
    let listed_depth = arguments.iter().map(|argument| paths::names(argument).len()).max().unwrap_or(0);
    let unlisted =
        directories.iter().filter(|it| paths::names(it).len() < listed_depth && checked.insert(it.to_string()));
    let patterns: Vec<String> = unlisted
        .flat_map(|it| managed_tables::MARKER_PATTERNS.map(|pattern| format!("{}/{pattern}", paths::literal(it))))
        .collect();
    let found =
        batches(&patterns, String::len).into_iter().map(|batch| client.matches(batch)).collect::<Result<String>>()?;
    managed_tables::check_markers(&directories, entries.iter().map(|entry| entry.path.as_str()).chain(found.lines()))
}

/// Whether one of `patterns` spells out every private name in `path`. A wildcard also matches `_temporary`, and then
/// Hadoop lists what is in that folder, but not the folder.
fn is_asked_for(path: &str, patterns: &[String], is_private: impl Fn(&str) -> bool) -> bool {
    let names = paths::names(path);
    let is_private = |name: &str| name != ".." && is_private(name);
    let spells_out = |pattern: &String| {
        let given = paths::names(pattern);
        names.iter().enumerate().all(|(depth, name)| match given.get(depth) {
            Some(given) if !paths::has_wildcards(given) => given == name,
            Some(given) => !is_private(name) || given.split(['{', ',', '}']).any(&is_private),
            None => !is_private(name),
        })
    };
    !names.iter().copied().any(is_private) || patterns.iter().any(spells_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_keeps_spaces_in_paths() {
        let entry =
            parse_entry("-rw-r--r--   1 ann domain users       1234 2027-01-31 23:59 /data/my  graph.tsv").unwrap();
        assert_eq!((&*entry.path, entry.bytes, entry.is_folder), ("/data/my  graph.tsv", 1234, false));
        assert!(parse_entry("Found 2 items").is_none());
    }

    #[test]
    fn only_a_pattern_that_spells_a_hidden_name_reaches_it() {
        let reaches = |pattern: &str, path| is_asked_for(path, &[pattern.into()], |name| is_hidden(name.as_bytes()));
        for pattern in ["t", "t/*", "t/*/*", "*/*/0", "other/_temporary"] {
            assert!(!reaches(pattern, "t/_temporary/0/part-0"), "{pattern}");
        }
        for pattern in ["t/_temporary", "./t//_temporary/*", "t/_*", "t/{a,_temporary}", "u/../t/_temporary"] {
            assert!(reaches(pattern, "t/_temporary/0/part-0"), "{pattern}");
        }
        assert!(reaches("hdfs:///.a/*", "hdfs://host:9000/.a/b") && reaches("../*", "../t/part-0"));
        assert!(!reaches("_a", "_a/_a/part-0"));
    }
}
