//! A layer uses only those below it, and only a registry names a job or an engine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::sandbox::repository;

const LAYERS: [&str; 8] = ["base", "graph", "kernels", "formats", "rounds", "jobs", "engines", "cli"];

/// Each Rust file under `folder`, with its code less the comments.
fn code_under(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(code_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            files.push((
                path,
                text.lines().filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"),
            ));
        }
    }
    files
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// Whether `code` has a path through `module`, or imports it.
fn names(code: &str, module: &str) -> bool {
    let has_word = |text: &str| split_words(text).any(|word| word == module);
    let imports =
        code.split("use ").skip(1).filter(|rest| rest.starts_with("crate::{") || rest.starts_with("super::{"));
    imports.into_iter().any(|rest| has_word(rest.split(';').next().unwrap()))
        || ["crate::", "super::"]
            .iter()
            .any(|root| code.split(root).skip(1).any(|rest| split_words(rest).next() == Some(module)))
}

#[test]
fn no_layer_uses_one_above_it() {
    let source = repository().join("src");
    let folders = fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        folders.filter(|name| !LAYERS.contains(&name.as_str())).count(),
        2,
        "only bin and lib.rs are in no layer"
    );
    for (height, layer) in LAYERS.into_iter().enumerate() {
        for (path, code) in code_under(&source.join(layer)) {
            let above = LAYERS[height + 1..].iter().find(|above| names(&code, above));
            assert_eq!(above, None, "{}", path.display());
        }
    }
    assert!(names("use crate::{graph, jobs};", "jobs") && names("crate::jobs::SCRIPTS", "jobs"));
}

#[test]
fn only_its_registry_names_a_job_or_an_engine() {
    let source = repository().join("src");
    for layer in ["jobs", "engines"] {
        let members = fs::read_dir(source.join(layer)).unwrap().map(|entry| entry.unwrap().path());
        // The cluster's file system is no engine, but what several of them hold.
        for member in members.filter(|path| path.is_dir() && !path.ends_with("cluster_fs")) {
            let path = format!("{layer}::{}", member.file_name().unwrap().display());
            for (file, code) in code_under(&source) {
                let may_name = file.starts_with(&member) || file.starts_with(source.join("bin"));
                assert!(may_name || !code.contains(&path), "{} names {path}", file.display());
            }
        }
    }
}

#[test]
fn rounds_has_no_import_cycle() {
    let directory = repository().join("src/rounds");
    // A subdirectory is one module, except `split`, whose stages are at several levels.
    let get_module = |path: &Path| {
        let name = if path.parent().unwrap().ends_with("records") { path.parent().unwrap() } else { path };
        name.file_stem().unwrap().to_str().unwrap().to_owned()
    };
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    for (path, code) in code_under(&directory) {
        let imports = code.split(';').filter(|statement| statement.trim_start().starts_with("use "));
        let imports = imports.filter(|import| import.contains("super::") || import.contains("crate::rounds"));
        modules.entry(get_module(&path)).or_default().extend(imports.map(|import| format!("{import};")));
    }
    assert!(split_words(&modules["task"]).contains(&"plan"), "imports are found");
    // Modules that import none of the remaining ones are removed until only cycles are left.
    loop {
        let is_leaf = |(name, imports): &(&String, &String)| {
            split_words(imports).all(|word| word == *name || !modules.contains_key(word))
        };
        let Some(leaf) = modules.iter().find(is_leaf).map(|(name, _)| name.clone()) else { break };
        modules.remove(&leaf);
    }
    assert!(modules.is_empty(), "these modules are in a cycle or import one: {:?}", modules.keys());
}

#[test]
fn rounds_and_formats_use_no_kernel() {
    for (path, code) in ["src/rounds", "src/formats"].into_iter().flat_map(|it| code_under(&repository().join(it))) {
        assert!(!names(&code, "kernels"), "{}", path.display());
    }
}
