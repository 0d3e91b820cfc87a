//! Runs the cases under `fixtures/`, whose README has the format.

use std::fs;

use crate::sandbox::{Sandbox, repository};

fn check(case: &str) {
    let (folder, sandbox) = (repository().join("fixtures").join(case), Sandbox::new());
    sandbox.out(&format!("cp -R '{}'/. .", folder.display()));
    let mut produced = Vec::new();
    for (name, command) in sandbox.read("commands").lines().map(|line| line.split_once(": ").unwrap()) {
        let output = sandbox.run(command);
        sandbox.write(name, &output.stdout);
        if !output.status.success() {
            produced.push((
                format!("{name}.error"),
                format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)),
            ));
        }
        if output.status.success() || !output.stdout.is_empty() {
            produced.push((name.into(), String::from_utf8(output.stdout).unwrap()));
        }
    }
    produced.sort();
    if std::env::var_os("HOPRANK_REWRITE_GOLDEN").is_some() {
        let _ = fs::remove_dir_all(folder.join("expected"));
        fs::create_dir(folder.join("expected")).unwrap();
        return produced.iter().for_each(|(name, text)| fs::write(folder.join("expected").join(name), text).unwrap());
    }
    for (name, text) in &produced {
        assert_eq!(*text, fs::read_to_string(folder.join("expected").join(name)).unwrap_or_default(), "{case}/{name}");
    }
    assert_eq!(produced.into_iter().map(|(name, _)| name).collect::<Vec<_>>(), sandbox.list("expected"));
}

#[test]
fn every_case_gives_its_expected_files() {
    let folders = fs::read_dir(repository().join("fixtures")).unwrap().map(|entry| entry.unwrap());
    let cases: Vec<_> = folders.filter(|entry| entry.path().join("commands").exists()).collect();
    assert!(cases.len() >= 3);
    cases.iter().for_each(|case| check(case.file_name().to_str().unwrap()));
}
