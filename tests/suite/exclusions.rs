//! What `--exclude` and the other side files promise holds however they are given.

use crate::sandbox::Sandbox;

const STAR: &str = "hub,a\nhub,b\nhub,c\nhub,d\n";

#[test]
fn repeated_side_files_add_up() {
    let sandbox = Sandbox::with("g", STAR);
    ["a", "b", "x", "y"].iter().for_each(|id| sandbox.write(id, format!("{id}\n")));
    for blocks in [1, 3] {
        let run = |job: &str| sandbox.out(&format!("hoprank {job} --blocks {blocks}"));
        assert_eq!(run("recommend g --users a --users b --exclude a --exclude b --top 1"), "a\tc\t1\nb\tc\t1\n");
        assert_eq!(run("pagerank g --damping 0 --top 2 --personalize a --personalize b"), "a\t0.5\nb\t0.5\n");
        assert_eq!(run("pagerank g --nodes x --nodes y").lines().count(), 7);
    }
    sandbox.assert_fails_with("mkdir none; hoprank recommend g --exclude a --exclude none", 65, &["none", "no files"]);
}

#[test]
fn a_second_file_after_a_side_option_never_joins_the_graph() {
    let sandbox = Sandbox::with("g", STAR);
    sandbox.write("blocks.1", "a,b\n");
    sandbox.write("blocks.2", "a,c\n");
    for command in ["recommend g --exclude blocks.*", "evaluate --users blocks.* g", "pagerank g --nodes blocks.*"] {
        sandbox.assert_fails_with(&format!("hoprank {command}"), 2, &["blocks.2 would be read as part of the graph"]);
    }
    let first_row = |rest: &str| sandbox.out(&format!("hoprank recommend {rest} --top 1 | sed -n 1p"));
    assert_eq!(first_row("--exclude blocks.1 g"), "a\tc\t1\n");
    assert_eq!(first_row("g blocks.2 --exclude blocks.1"), "a\td\t1\n");
}

#[test]
fn an_explanation_names_nobody_who_is_kept_from_the_user() {
    let sandbox = Sandbox::with("g", "u,blocked\nu,gone\nu,ok\nblocked,c\ngone,c\nok,c\nblocked,d\n");
    sandbox.write("excluded", "blocked\tu\ngone\n");
    for blocks in [1, 3] {
        let run = format!("hoprank recommend g --exclude excluded --users <(echo u) --explain 3 --blocks {blocks}");
        assert_eq!(sandbox.out(&run), "u\tc\t3\tok\nu\td\t1\n");
    }
}
