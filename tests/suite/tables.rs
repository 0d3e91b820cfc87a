//! `--where`, `--reverse`, `--without`, `--names`, and the output formats.

use fastrand::Rng;
use itertools::Itertools;

use crate::graphs::{self, Edge};
use crate::reference::{self, PageRank, Recommend, assert_same_rows};
use crate::sandbox::Sandbox;

const OUTPUTS: [&str; 6] = ["out.csv", "out.jsonl", "out.parquet", "out.tsv.gz", "out.csv.zst", "out.jsonl.gz"];

#[test]
fn every_job_sees_the_graph_that_is_left_and_prints_its_names() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let edges = if seed % 8 == 0 { graphs::crawl(seed, 500, 2000) } else { graphs::small(rng) };
        let days = edges.iter().enumerate().map(|(row, _)| if row == 0 { 10 } else { rng.u8(5..20) }).collect_vec();
        let rows = edges.iter().zip(&days).map(|((source, target), day)| format!("{day},{target},{source}\n"));
        let sandbox = Sandbox::with("g", format!("day,from,to\n{}", rows.format("")));
        let mut edges = edges.into_iter().zip(days).filter(|row| row.1 >= 9).map(|row| row.0).collect_vec();

        let (mut nodes, source) = (graphs::nodes(&edges), edges[0].0.clone());
        let removed = nodes.extract_if(.., |node| *node != source && rng.u8(..4) == 0).collect_vec();
        edges.retain(|(a, b)| !removed.contains(a) && !removed.contains(b));
        sandbox.write("removed", removed.join("\n") + "\n424242\n");
        let named = nodes.iter().filter(|_| rng.bool()).cloned().collect_vec();
        sandbox.write("names", named.iter().map(|id| format!("{id}\tthe {id}\n")).join("") + "424242\tnobody\n");
        let name = |id: &str| if named.iter().any(|named| named == id) { format!("the {id}") } else { id.into() };
        let with_names = |rows: String, value: usize| {
            let cell = |(column, cell): (usize, &str)| if column == value { cell.into() } else { name(cell) };
            rows.lines().map(|row| row.split('\t').enumerate().map(cell).join("\t") + "\n").collect::<String>()
        };

        let mut run = |job: &str| {
            let plan = graphs::any_plan(rng).replace("--no-header", "--any-ids");
            sandbox.out(&format!(
                "hoprank {job} --where 'day>=9' --reverse --without removed --names names --side-allow-unmatched {plan}"
            ))
        };
        let suggestions = Recommend { explain: 2, follows: "directed", ..Recommend::plain(3) }.rows(&edges);
        let got = run("recommend g --top 3 --explain 2 --follows directed");
        assert_same_rows(&got, &with_names(suggestions, 2), &format!("seed {seed}"));
        let paths = reference::degree_rows(reference::degrees(&edges, std::slice::from_ref(&source), false), true);
        assert_eq!(run(&format!("degrees g --from={source} --paths")), with_names(paths, 2), "seed {seed}");
        let ranks = PageRank { extra_nodes: nodes, ..PageRank::plain() }.ranks(&edges);
        let ranks = ranks.into_iter().map(|(id, rank)| (name(&id), rank)).collect();
        assert!(reference::distance(&run("pagerank g"), &ranks) < 1e-6, "seed {seed}");
    }
}

#[test]
fn partitions_that_are_ruled_out_are_never_opened_and_the_summary_counts() {
    let sandbox = Sandbox::with("t/day=2027-01-02/kind=a%2Fb/part-0", "1,2,x\n2,3,y\n3,4,x\n");
    sandbox.write("t/day=2026-12-31/kind=a%2Fb/part-0", "\0");
    sandbox.write("t/day=2027-01-02_$folder$", "");
    sandbox.write("t/day=__HIVE_DEFAULT_PARTITION__/kind=a%2Fb/part-0", "\0");
    let run = "hoprank degrees t --from 1 --where 'day>2027-01-01' --where kind=a/b --where 3=x";
    assert_eq!(sandbox.out(&format!("{run} --stats stats 2> log")), "1\t2\t1\n");
    assert!(sandbox.read("log").contains("1 filtered row, 2 filtered files"));
    assert_eq!(["filtered_rows", "filtered_files"].map(|key| sandbox.json("stats")[key].clone()), [1, 2]);
    sandbox.assert_fails_with(&format!("{run} --where kind=c"), 65, &["kind=c leaves no partition"]);
    sandbox.assert_fails_with(&format!("{run} --where 3=z"), 65, &["no row of the input passes --where"]);
    sandbox.assert_fails_with(&format!("{run} --where 7=z"), 65, &["--where", "no column \"7\""]);
    sandbox.assert_fails_with(&format!("{run} --where status=z"), 65, &["--where", "\"status\""]);
    sandbox.assert_fails_with(&format!("{run} <(echo 1,2)"), 65, &["in no such directory"]);
}

#[test]
fn names_files_are_read_as_people_save_them() {
    let sandbox = Sandbox::with("g", "1 2\n");
    let run = "hoprank degrees g --from 1 --names names";
    for text in
        ["2\tNg, A.\n", "2,\"Ng, A.\"\n1,\n", "label;id;born\nNg, A.;2;1999\n", "{\"id\":2,\"name\":\"Ng, A.\"}"]
    {
        sandbox.write("names", text);
        assert_eq!(sandbox.out(run), "1\tNg, A.\t1\n", "{text}");
    }
    for (text, why) in [("2,Ng, A.\n", "3 fields"), ("2\ta\n2\tb\n", "more than one"), ("2\n", "a name")] {
        sandbox.write("names", text);
        sandbox.assert_fails_with(run, 65, &[why]);
    }
}

#[test]
fn the_formats_have_fixed_columns() {
    let sandbox = Sandbox::with("g", "a\tm\nm\t\"b\"x\na\tn\nn\t\"b\"x\n");
    sandbox.write("users", "a\n");
    let run = |options: &str| sandbox.out(&format!("hoprank recommend g --users users --no-header {options}"));
    assert_eq!(
        run("--output-format csv --score resource-allocation --explain 2 --blocks 2"),
        "user,candidate,position,score,mutual,via\na,\"\"\"b\"\"x\",1,1.0,2,\"[\"\"m\"\",\"\"n\"\"]\"\n"
    );
    assert_eq!(
        run("--output-format jsonl"),
        r#"{"user":"a","candidate":"\"b\"x","position":1,"score":2,"mutual":2}"#.to_owned() + "\n"
    );
    assert_eq!(run("--min-mutual 3 -o out.csv.gz; gunzip < out.csv.gz"), "user,candidate,position,score,mutual\n");
    assert_eq!(run("--min-mutual 3 -o out.gz; gunzip < out.gz"), "");
    assert_eq!(run("--output-format tsv -o out.csv; cat out.csv"), "a\t\"b\"x\t2\n");
    sandbox.assert_fails_with("hoprank pagerank g -o out.parquet.gz", 2, &["compressed inside"]);
    sandbox.assert_fails_with("hoprank degrees g --no-header --from z --output-format csv", 65, &["\"z\""]);
    sandbox.assert_fails_with(
        "printf '\\xe9 1\\n' | hoprank pagerank - --no-header --output-format jsonl",
        65,
        &["not UTF-8"],
    );
}

#[test]
fn the_mutual_column_counts_mutual_friends_under_every_score() {
    let edges = graphs::with_hubs(&mut Rng::with_seed(1));
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    for (score, plan) in [("jaccard", ""), ("adamic-adar", "--blocks 3"), ("mutual", "--blocks 2")] {
        let expected = Recommend { score, explain: usize::MAX, ..Recommend::plain(4) }.rows(&edges);
        let rows = sandbox.out(&format!("hoprank recommend g --top 4 --score {score} --output-format csv {plan}"));
        let counts = rows.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse::<usize>().unwrap());
        assert!(counts.eq(expected.lines().map(|row| row.split('\t').count() - 3)), "{score}");
    }
}

fn odd_ring() -> Vec<Edge> {
    let ids = ["=1+1", "'=1+1", "@bo", "-5", "+a b", "a,b", "x;=1", "#tag", "# x", "NULL", "\"q", "é\\", "007", "node"];
    ids.into_iter().map(String::from).circular_tuple_windows().collect()
}

#[test]
fn csv_keeps_formulas_as_text_and_says_so() {
    let sandbox = Sandbox::with("g", graphs::tsv(&odd_ring()));
    let ranks =
        sandbox.out("hoprank pagerank g --no-header --no-quotes --any-ids --comments '' --output-format csv 2> log");
    for cell in ["'=1+1", "''=1+1", "@bo", "-5", "'+a b", "\"x;=1\""] {
        assert!(ranks.contains(&format!("\n{cell},")), "{cell}: {ranks}");
    }
    assert!(sandbox.read("log").contains("put a ' before 3 IDs"));
}

#[test]
fn each_format_is_read_back_exactly() {
    let mut edges = odd_ring();
    edges.extend(odd_ring().into_iter().step_by(3).map(|(id, _)| (id, "@bo".into())));
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let job = "hoprank pagerank g --no-header --no-quotes --any-ids --comments ''";
    let seeds = reference::parse_ranks(&sandbox.out(job)).into_iter().collect();
    let expected = PageRank { seeds, ..PageRank::plain() }.ranks(&edges);
    for (out, blocks) in OUTPUTS.into_iter().zip([1, 3].into_iter().cycle()) {
        sandbox.out(&format!("{job} -o {out} --blocks {blocks} --report page"));
        assert!(sandbox.read("page").contains("<td>'=1+1</td>"), "{out}");
        let ranks = sandbox.out(&format!("{job} --personalize {out} --warm-start {out} --tolerance 1e-9"));
        assert!(reference::distance(&ranks, &expected) < 2e-6, "{out}");
    }
}

/// A table of `source`, `node` and `degree` that links 0 to each of the others.
fn parquet_star(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.out("seq 3000 | sed 's/^/0 n/' | hoprank degrees - --from 0 -o g.parquet");
    std::fs::read(sandbox.path("g.parquet")).unwrap()
}

#[test]
fn damaged_parquet_is_named() {
    let sandbox = Sandbox::new();
    let whole = parquet_star(&sandbox);
    let run = "hoprank degrees bad --columns source,node --from 0 --memory 32M -q";
    let with = |bytes: &[u8]| {
        sandbox.write("bad", bytes);
        &sandbox
    };
    assert_eq!(with(&whole).out(run).lines().count(), 3000);
    with(&whole[..whole.len() - 9]).assert_fails_with(run, 65, &["bad", "cut short"]);
    with(&[&whole[..whole.len() - 8], b"\xff\xff\xff\x7fPAR1"].concat()).assert_fails_with(
        run,
        65,
        &["bad", "footer is longer"],
    );
    with(&[&whole[..7], b"\xfe\xff\xff\xff\x0f", &whole[12..]].concat()).assert_fails_with(
        run,
        65,
        &["bad", "impossible size"],
    );
    // These pages have no checksum, so a flipped byte may also leave a valid file.
    for place in (4..40).chain(whole.len() - 400..whole.len()).step_by(3) {
        let mut flipped = whole.clone();
        flipped[place] ^= 1 << (place % 8);
        let output = with(&flipped).run(run);
        assert!(matches!(output.status.code(), Some(0 | 65)), "{place}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn managed_tables_and_other_formats_are_refused_by_name() {
    let marks = [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "streaming sink"),
        ("data/day=1/_started_71", "no _committed_71"),
    ];
    for (mark, format) in marks {
        let sandbox = Sandbox::with(&format!("env=a/t=1/{mark}"), "{}");
        sandbox.write("env=a/t=1/data/day=1/0000", parquet_star(&sandbox));
        for input in ["env=a/t=1", "env=a/t=1/data/day=1/*"] {
            sandbox.assert_fails_with(&format!("hoprank pagerank {input}"), 65, &[format]);
        }
    }
    Sandbox::with("g", "ORC\0\0\n").assert_fails_with("hoprank pagerank g", 65, &["an ORC file"]);
    Sandbox::with("g", "Obj\x01\x04\x14avro.codec\0").assert_fails_with("hoprank pagerank g", 65, &["an Avro file"]);
}

#[test]
fn rejects_transactional_hive_tables() {
    for directory in ["base_0000002", "delta_0000001_0000001_0000"] {
        let sandbox = Sandbox::with(&format!("t/{directory}/000000_0"), "1\x012\n");
        sandbox.assert_fails_with("hoprank pagerank t", 65, &[directory, "transactional Hive"]);
        assert_eq!(sandbox.out(&format!("hoprank degrees t/{directory} --from 1")), "1\t2\t1\n");
    }
}

#[test]
fn reads_all_current_files_of_a_directory() {
    let sandbox = Sandbox::with("t/hoprank-workshop.tsv", "1\t2\n");
    sandbox.write("t/delta_20270104/part-0", "2\t3\n");
    for name in ["delta_20270104/_started_5", "delta_20270104/_committed_5", "hoprank-work/lock"] {
        sandbox.write(&format!("t/{name}"), "{");
    }
    assert_eq!(sandbox.out("hoprank degrees t --from 1"), "1\t2\t1\n1\t3\t2\n");
}

#[test]
fn partitions_below_the_arguments_are_columns() {
    let sandbox = Sandbox::new();
    for (directory, rows) in
        [("src=1/_day=1", "2,link"), ("src=1/_day=NULL", "3,link\n4,ad"), ("src=3/_day=1", "5,link")]
    {
        sandbox.write(&format!("type=ad/t/{directory}/0.csv"), format!("dst,type\n{rows}\n"));
    }
    for (inputs, blocks) in [("type=ad/t", 1), ("type=ad/t/*", 3)] {
        let run = format!("hoprank degrees {inputs} --from 1 --where 'type!=ad' --blocks {blocks}");
        assert_eq!(sandbox.out(&run), "1\t2\t1\n1\t3\t1\n1\t5\t2\n");
        assert_eq!(sandbox.out(&format!("{run} --where _day=")), "1\t3\t1\n");
    }
}

#[test]
fn rejects_comparison_of_time_with_number() {
    let sandbox = Sandbox::with("g", "from,to,seen,day\n1,2,1700000000,2023-11-14\n");
    let run = "hoprank pagerank g --skip-bad-lines --where";
    sandbox.assert_fails_with(&format!("{run} 'seen<2024-01-01'"), 65, &["epoch seconds is 1704067200"]);
    sandbox.assert_fails_with(&format!("{run} 'day<2024'"), 65, &["write a date"]);
}
