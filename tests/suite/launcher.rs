//! What the launcher does around a job: its summary, its files and its helper commands.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;

#[test]
fn the_summary_and_the_stats_tell_how_the_input_was_read() {
    let sandbox = Sandbox::with("g.csv", "# note\nTo;From\nb;a\nb;a\nc;c\nbroken\nc;b\n");
    for blocks in [1, 3] {
        let log = sandbox
            .out(&format!("hoprank recommend g.csv --skip-bad-lines --stats stats --blocks {blocks} 2>&1 > out"));
        assert!(log.contains("read g.csv: edges separated by semicolons, columns \"From\" -> \"To\", header"), "{log}");
        assert!(log.contains("found 4 links, 1 repeat, 1 self-loop, 1 skipped line"), "{log}");
        let stats = sandbox.json("stats");
        assert_eq!(["nodes", "edges", "blocks", "rows"].map(|key| stats[key].as_u64().unwrap()), [3, 2, blocks, 2]);
    }
    assert_eq!(sandbox.out("hoprank recommend g.csv --skip-bad-lines --blocks 2 -q 2>&1 > out"), "");
}

#[test]
fn the_output_keeps_its_permissions_and_its_links() {
    let sandbox = Sandbox::with("g", "a,m\nm,b\n");
    sandbox.out("echo old > real; chmod 640 real; ln -s real link; hoprank recommend g -o link");
    assert_eq!(sandbox.read("real"), "a\tb\t1\nb\ta\t1\n");
    assert!(sandbox.path("link").is_symlink());
    assert_eq!(sandbox.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(sandbox.out("hoprank recommend g -o /dev/stdout | cat"), sandbox.read("real"));
}

#[test]
fn names_of_files_and_folders_stay_text() {
    let sandbox = Sandbox::with("it's $(touch x) g", "`touch x`,m\nm,$HOME\n");
    let odd = r#"odd="$PWD/a b:'\"\$(touch x);*"; mkdir -p "$odd"; export TMPDIR=$odd"#;
    for rest in ["", "--blocks 2", "--blocks 2 --work-dir \"$odd\""] {
        let rows = sandbox.out(&format!("{odd}; hoprank recommend it*g {rest} -o \"$odd/out\"; cat \"$odd/out\""));
        assert_eq!(rows, "$HOME\t`touch x`\t1\n`touch x`\t$HOME\t1\n");
    }
    assert_eq!(sandbox.out("find . -name x"), "");
}

#[test]
fn progress_says_what_each_round_does_and_how_many_there_are() {
    let sandbox = Sandbox::with("g", "a,m\nm,b\n");
    for (job, rounds) in [("recommend g", 6), ("recommend g --score walk", 8), ("evaluate g --test <(echo a,b)", 6)] {
        let log = sandbox.out(&format!("hoprank {job} --blocks 2 2>&1 > /dev/null | grep ^round | cut -d, -f1"));
        assert_eq!(log, (1..=rounds).map(|round| format!("round {round} of {rounds}\n")).collect::<String>(), "{job}");
    }
    let log = sandbox.out("hoprank pagerank g --blocks 2 2>&1 > /dev/null");
    assert!(log.contains("round 3, superstep 1: error at most ") && log.contains(", aiming for 1e-6, "), "{log}");
}

#[test]
fn a_dry_run_makes_nothing() {
    let sandbox = Sandbox::with("g", "a,b\n");
    let plan = sandbox.out("hoprank degrees g --from a --blocks 2 --dry-run -o out --work-dir w --stats stats");
    assert!(plan.contains("in 2 blocks") && plan.contains("hoprank-stage map degn-send graph."), "{plan}");
    assert_eq!(sandbox.list("."), [".tmp", "g"]);
}

#[test]
fn the_report_stands_alone_and_escapes_ids() {
    let sandbox = Sandbox::with("<b>.tsv", "<script>alert(1)</script>\tm\nm\ta&b\n");
    for (job, charts) in
        [("pagerank", 3), ("pagerank --blocks 2", 4), ("recommend", 3), ("degrees --from m --paths", 3)]
    {
        let rows = sandbox.out(&format!("hoprank {job} --report page.html -- '<b>.tsv'"));
        let page = sandbox.read("page.html");
        assert!(rows.contains("<script>") && page.contains("&lt;script&gt;") && page.contains("a&amp;b"), "{job}");
        assert!(["<script", "<b>", "src=", "href="].iter().all(|text| !page.contains(text)), "{job}");
        assert_eq!(page.matches("<svg").count(), charts, "{job}");
    }
}

#[test]
fn exported_scripts_run_and_an_edit_is_never_overwritten() {
    let sandbox = Sandbox::with("g", "a,m\nm,b\n");
    assert_eq!(sandbox.out("hoprank scripts mine; mine/deg2.sh g - --blocks 2"), "a\tb\t1\nb\ta\t1\n");
    sandbox.out("echo 'touch \"$HERE/edited\"' >> mine/deg2.sh; mine/deg2.sh g out --blocks 2; test -e edited");
    sandbox.assert_fails_with("hoprank scripts mine", 2, &["deg2.sh", "differs"]);
    // The first release's scripts had no line with their format.
    sandbox.out("sed -i.old '/scripts, format/d' mine/lib/chain.sh");
    sandbox.assert_fails_with("mine/deg2.sh g -", 2, &["another version", "export them again"]);
}

#[test]
fn there_are_completions_and_man_pages() {
    let sandbox = Sandbox::new();
    assert!(sandbox.out("source <(hoprank completions bash); complete -p hoprank").contains("_hoprank"));
    sandbox.out("hoprank man pages");
    assert!(
        sandbox.read("pages/hoprank-pagerank.1").contains("damping")
            && sandbox.read("pages/pr-map.1").contains("share")
    );
    assert_eq!(sandbox.out("hoprank --version"), format!("hoprank {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_missing_hadoop_or_jar_names_the_option() {
    let sandbox = Sandbox::with("g", "a,b\n");
    sandbox.assert_fails_with("hoprank pagerank g --engine hadoop --hadoop nowhere", 2, &["--hadoop", "nowhere"]);
    sandbox.assert_fails_with("hoprank pagerank hdfs:///g", 2, &["--engine hadoop"]);
    if !std::path::Path::new("/usr/lib/hadoop").exists() {
        sandbox.write("home/bin/hadoop", "");
        let run =
            "env -u HADOOP_STREAMING_JAR -u HADOOP_MAPRED_HOME HADOOP_HOME=home hoprank pagerank g --engine hadoop";
        sandbox.assert_fails_with(run, 2, &["home/share/hadoop/tools/lib", "--streaming-jar"]);
    }
}
