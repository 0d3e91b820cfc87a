//! What a path means to Hadoop.

use itertools::Itertools;

const WILDCARDS: [char; 7] = ['\\', '*', '?', '[', ']', '{', '}'];

/// `path` with its wildcards escaped.
pub fn literal(path: &str) -> String {
    path.chars().flat_map(|c| WILDCARDS.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

pub fn has_wildcards(path: &str) -> bool {
    path.contains(WILDCARDS)
}

pub fn scheme(path: &str) -> Option<&str> {
    path.split_once(":/").map(|(scheme, _)| scheme).filter(|scheme| !scheme.contains('/'))
}

/// The scheme and the host, which may both be missing, and the rest.
pub fn split_root(path: &str) -> (&str, &str) {
    let Some(scheme) = scheme(path) else { return ("", path) };
    let rest = &path[scheme.len() + 1..];
    let host = rest.strip_prefix("//").map_or(0, |rest| 2 + rest.find('/').unwrap_or(rest.len()));
    path.split_at(scheme.len() + 1 + host)
}

/// The distinct root directories, such as `hdfs://warehouse/`, of those `paths` that have a scheme.
pub fn collect_roots<'a>(paths: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    paths.map(|path| split_root(path).0).filter(|root| !root.is_empty()).unique().map(|root| format!("{root}/"))
}

/// The parent of `path` with its trailing slash, which is empty for a bare name, and the last name.
pub fn split_name(path: &str) -> (String, &str) {
    let (root, mut rest) = split_root(path);
    while let Some(trimmed) = rest.strip_suffix('/').or(rest.strip_suffix("/.")) {
        rest = trimmed;
    }
    let (parent, name) = rest.rsplit_once('/').unwrap_or(("", rest));
    (if name == rest && root.is_empty() { String::new() } else { format!("{root}{parent}/") }, name)
}

/// A path beside `path` that readers of the parent skip. Spark would take `_day=1.SUFFIX` for a partition, hence the dot.
pub fn build_hidden_sibling(path: &str, suffix: &str) -> String {
    let (parent, name) = split_name(path);
    format!("{parent}.{name}.{suffix}")
}

/// The names along a path, without the steps that lead nowhere.
pub fn names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in split_root(path).1.split('/').filter(|name| !["", "."].contains(name)) {
        if name == ".." && names.last().is_some_and(|last| *last != "..") {
            names.pop();
        } else {
            names.push(name);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_sibling_shares_the_parent_directory() {
        for (path, expected) in [
            ("ranks", ".ranks.x"),
            ("/ranks//", "/.ranks.x"),
            ("ranks/day=1/.", "ranks/.day=1.x"),
            ("s3a://bucket/ranks", "s3a://bucket/.ranks.x"),
            ("s3a://bucket", "s3a://bucket/..x"),
        ] {
            assert_eq!(build_hidden_sibling(path, "x"), expected);
        }
    }
}
