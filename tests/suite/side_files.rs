//! A side file's IDs are the ones that the user meant, or the run stops.

use crate::sandbox::Sandbox;

#[test]
fn side_files_are_read_as_people_save_them() {
    let sandbox = Sandbox::with("g", "Ann Ng\tBo\nBo\tNg, Cy\nBo\t#di\n#di\tAnn Ng\nNg, Cy\tAnn Ng\n");
    let ranks = |seeds: &str| {
        sandbox.write("seeds", seeds);
        sandbox.out("hoprank pagerank g --personalize seeds")
    };
    let expected = ranks("Ann Ng\t1\nNg, Cy\t1\n#di\t1\n");
    for seeds in [
        "\u{feff}Ann Ng\r\nNg, Cy\r\n\r\n#di",
        "# mine\nnode;weight\nAnn Ng;2\n\"Ng, Cy\";2\n#di;2\n",
        "id\n#di\nAnn Ng\nNg, Cy\n",
    ] {
        assert_eq!(ranks(seeds), expected, "{seeds:?}");
    }
    assert_eq!(ranks("name,weight\nAnn Ng,3\n\"Ng, Cy\",3\n#di,3\n"), expected);
}

#[test]
fn a_side_file_is_read_by_its_column_names_or_refused() {
    let sandbox = Sandbox::with("g", "1,2\n2,3\n3,4\n");
    // With no damping, the ranks are the personalization.
    let run = "hoprank pagerank g --damping 0 --top 2 --personalize side";
    for side in
        ["node,age,weight\n1,50,1\n2,9,3\n", "Weight;User ID\n1;1\n3;2\n", ",node,score\n0,1,1\n1,2,3\n", "1\n2,3\n"]
    {
        sandbox.write("side", side);
        assert_eq!(sandbox.out(run), "2\t0.75\n1\t0.25\n", "{side:?}");
    }
    for (side, cause) in
        [("node,topic\n1,0\n2,1\n", "--side-columns ID,WEIGHT"), ("id,weight\n1,0.2\n2,\n", "the weight is missing")]
    {
        sandbox.write("side", side);
        sandbox.assert_fails_with(run, 65, &[cause]);
    }
    sandbox.write("side", "age,user\n3,1\n");
    assert_eq!(sandbox.out("hoprank recommend g --users side"), "1\t3\t1\n");
    sandbox.assert_fails_with("hoprank recommend g --users <(echo 1,2,3)", 65, &["column 2 could be IDs"]);
}

#[test]
fn excluded_ids_that_match_no_node_are_counted() {
    let sandbox = Sandbox::with("g", "1,2\n2,3\n3,4\n");
    sandbox.write("excluded", "1,3\n1,8\n8,9\n9\n7\n4\n");
    for blocks in [1, 3] {
        let stats = sandbox.out(&format!("hoprank recommend g --exclude excluded --blocks {blocks} -o out --stats -"));
        assert!(stats.contains("\"unknown_excluded\": 3"), "{stats}");
    }
}

#[test]
fn an_id_in_a_side_file_is_not_cut_at_its_comma() {
    let sandbox = Sandbox::with("g", "a\tb\n");
    sandbox.write("list.txt", "Washington,_D.C.\nc\n");
    assert_eq!(sandbox.out("hoprank pagerank g --nodes list.txt | cut -f1 | sort"), "Washington,_D.C.\na\nb\nc\n");
    sandbox.assert_fails_with("hoprank recommend g --exclude list.txt", 65, &["list.txt", "may be several IDs"]);
}

#[test]
fn exclusions_are_taken_from_their_id_columns_or_refused() {
    let sandbox = Sandbox::with("g", "1,9\n9,2\n9,3\n");
    let run = "hoprank recommend g --users <(echo 1) --exclude list.txt";
    for list in [
        "user_id,reason\n2,spam\n",
        "id,blocker,blocked,date\n3,2,1,2027-01-01\n",
        "2 1\n",
        "2,1,2027-01-01\n",
        "left_on,member\n2027-01-01,2\n",
        "2,spam\n7,fraud; see log\n",
        "{\"user\": 1, \"blocked\": [2, 7]}\n{\"user\": 3, \"blocked\": []}\n",
        "2;04.01.2027\n",
    ] {
        sandbox.write("list.txt", list);
        assert_eq!(sandbox.out(run), "1\t3\t1\n", "{list:?}");
    }
    for (list, cause) in [
        ("left_on,who\n2027-01-01,2\n", "--side-columns"),
        ("3,2,1\n", "column 3 could be IDs"),
        ("02\n", "the graph's \"2\""),
    ] {
        sandbox.write("list.txt", list);
        sandbox.assert_fails_with(run, 65, &["list.txt: ", cause]);
    }
}

#[test]
fn the_first_excluded_id_holds_though_the_head_of_the_graph_lacks_it() {
    let far: String = (0..2000).map(|node| format!("p{node},q{node}\n")).collect();
    for id in ["user7", "node1", "member", "id"] {
        let sandbox = Sandbox::with("g", format!("{far}me,hub\nhub,{id}\nhub,pal\n"));
        sandbox.write("banned", format!("{id}\np1\n"));
        assert_eq!(sandbox.out("hoprank recommend g --users <(echo me) --exclude banned"), "me\tpal\t1\n", "{id}");
    }
}

#[test]
fn side_columns_resolve_ambiguous_pairs() {
    let sandbox = Sandbox::with("g", "ann,bo\n".repeat(5000) + "me,hub\nhub,foe\nhub,pal\n");
    let run = "hoprank recommend g --users <(echo me) --exclude blocks.csv";
    sandbox.write("blocks.csv", "me,foe\n");
    sandbox.assert_fails_with(run, 65, &["blocks.csv", "--side-columns ID,OTHER_ID"]);
    assert_eq!(sandbox.out(&format!("{run} --side-columns 1,2")), "me\tpal\t1\n");
    sandbox.write("blocks.csv", "source,target\nme,foe\n");
    assert_eq!(sandbox.out(run), "me\tpal\t1\n");
}

#[test]
fn the_summary_says_what_was_read() {
    let sandbox = Sandbox::with("g", "% sym unweighted\n1 2\n");
    sandbox.write("seeds", "1\n");
    let summary = sandbox.out("hoprank pagerank g --personalize seeds 2>&1 > /dev/null");
    assert!(summary.contains("declared symmetric, so each link counts both ways\n"), "{summary}");
    assert!(summary.contains("read seeds: rows separated by tabs, IDs in column 1"), "{summary}");
    assert!(summary.contains("--personalize seeds: 1 row read, 1 matched\n"), "{summary}");
}

/// User 1 has the candidates 3 and 5.
const FORK: &str = "source,target\n1,2\n2,3\n3,4\n2,5\n";

#[test]
fn side_options_apply_to_the_preceding_file() {
    let sandbox = Sandbox::with("g", FORK);
    sandbox.write("left", "Export\nid::member::state\n1::3::closed\n2::5::open\n");
    sandbox.write("users", "who\n1\n9\n");
    let options = "--side-skip-lines 1 --side-delimiter :: --side-columns member --side-where state=closed";
    for blocks in [1, 3] {
        let run = format!(
            "hoprank recommend g --users users --side-header --exclude left {options} --blocks {blocks} --stats stats"
        );
        assert_eq!(sandbox.out(&run), "1\t5\t1\n");
        let expected = serde_json::json!([
            {"option": "--users", "file": "users", "rows_read": 2, "rows_matched": 1},
            {"option": "--exclude", "file": "left", "rows_read": 1, "rows_matched": 1},
        ]);
        assert_eq!(sandbox.json("stats")["side_files"], expected);
    }
    sandbox.assert_fails_with("hoprank recommend g --side-header --users users", 2, &["must follow a side file"]);
    sandbox.assert_fails_with("hoprank recommend g --users users --side-columns 1,2", 2, &["--side-columns must be 1"]);
}

#[test]
fn rejects_own_key_beside_member_column() {
    let sandbox = Sandbox::with("g", FORK);
    for header in ["id,member_id", "id,who", "row_id,who"] {
        sandbox.write("left", format!("{header},left_on\n1,3,2027-01-01\n"));
        sandbox.assert_fails_with("hoprank recommend g --without left", 65, &["--side-columns ID"]);
        assert_eq!(sandbox.out("hoprank recommend g --without left --side-columns 2"), "1\t5\t1\n5\t1\t1\n");
    }
}

#[test]
fn rejects_shown_and_names_files_that_match_nothing() {
    let sandbox = Sandbox::with("g", "a1,hub\nhub,b2\n");
    sandbox.write("names", "a1\tAnn\nb2\tBo\n");
    sandbox.write("other", "c3\tCy\n");
    sandbox.out("hoprank recommend g --names names -o monday.parquet; : > empty");
    for (side, blocks) in [("--shown monday.parquet", 1), ("--shown monday.parquet", 3), ("--names other", 3)] {
        let run = format!("hoprank recommend g --blocks {blocks} --shown empty {side}");
        sandbox.assert_fails_with(&run, 65, &[side, "--side-allow-unmatched"]);
        assert_eq!(sandbox.out(&format!("{run} --side-allow-unmatched")), "a1\tb2\t1\nb2\ta1\t1\n");
    }
}

#[test]
fn shown_result_keeps_ids_that_look_like_comments() {
    let sandbox = Sandbox::with("g", "from,to\nhub,# a\nhub,% b\nhub,--\n");
    sandbox.out("hoprank recommend g --top all -o monday.tsv");
    assert_eq!(sandbox.read("monday.tsv").lines().count(), 6);
    assert_eq!(sandbox.out("hoprank recommend g --shown monday.tsv"), "");
}

#[test]
fn rejects_exclusions_that_would_be_lost() {
    let late_key = "{\"user\": 9}\n".repeat(20_000) + "{\"user\": 1, \"blocked\": 3}\n";
    let cases = [
        ("from,to\n1.0,2.0\n2.0,3.0\n", "3\n", "\"3.0\""),
        ("from,to\n1.0,2.0\n2.0,3.0\n", "77\n", "not written as the graph's numbers"),
        ("from,to\nAB1,CD2\n", "ab1\n", "\"AB1\""),
        ("from,to\nann,bo\n", "user,blocked\nann,\"['cy', 'di']\"\n", "several IDs"),
        (FORK, "{\"user\": 1, \"muted\": [3]}\n", "\"muted\""),
        (FORK, &late_key, "no key \"blocked\""),
    ];
    for (graph, excluded, cause) in cases {
        let sandbox = Sandbox::with("g", graph);
        sandbox.write("excluded", excluded);
        sandbox.assert_fails_with("hoprank recommend g --exclude excluded", 65, &[cause]);
    }
}

#[test]
fn bipartite_side_files_follow_the_column_names() {
    let sandbox = Sandbox::with("g", "sku,buyer_ref\n1,7\n2,7\n2,8\n3,8\n2,9\n4,9\n");
    sandbox.write("shown", "sku,buyer_ref\n3,7\n");
    sandbox.write("buyers", "buyer_ref\n7\n");
    assert_eq!(sandbox.out("hoprank recommend g --bipartite items --users buyers --shown shown | cut -f1,2"), "7\t4\n");
    for side in ["items --exclude buyers", "similar --shown shown", "similar --users buyers"] {
        sandbox.assert_fails_with(&format!("hoprank recommend g --bipartite {side}"), 65, &["--side-columns"]);
    }
}

#[test]
fn test_file_is_read_with_the_graph_options() {
    let sandbox = Sandbox::with("old", "n,a,b,status\n7,1,2,yes\n8,2,3,yes\n9,3,4,yes\n");
    sandbox.write("new", "n,a,b,status\n1,1,3,no\n1,2,4,yes\n");
    for (options, expected) in [("", 2), ("--side-where status=no", 2), ("--side-where ''", 4)] {
        sandbox
            .out(&format!("hoprank evaluate old --columns a,b --where status=yes --test new {options} --stats stats"));
        assert_eq!(sandbox.json("stats")["tested_users"], expected, "{options}");
    }
}
