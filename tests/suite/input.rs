//! Files as people save them give the clean file's graph, or a message that names the cause.

use std::io::Write;

use itertools::Itertools;

use crate::sandbox::Sandbox;

/// The links that a file is read as, like `1>2 1>3`, sorted. The bare mapper shows them, and the launcher must agree.
#[track_caller]
fn links(text: impl AsRef<[u8]>, options: &str) -> String {
    let sandbox = Sandbox::with("g", text);
    let mapped = sandbox.out(&format!("deg2-map1 {options} < g"));
    let links = mapped.lines().step_by(2).sorted().collect_vec();
    sandbox.write("clean", links.join("\n"));
    let clean = sandbox
        .out("hoprank pagerank clean --delimiter tab --format edges --no-header --no-quotes --any-ids --comments ''");
    assert_eq!(sandbox.out(&format!("hoprank pagerank g {options}")), clean);
    links.iter().map(|link| link.replace('\t', ">")).join(" ")
}

#[test]
fn integer_files_of_many_kinds_are_one_graph() {
    let files = [
        "1,2\r1,3\r2,3",
        "\u{feff} 1 , 2 \n\n,\n1,3,\n2,3\n\x1a",
        "1\t2\n1   3\n 2 3\n",
        "1|2\n1|3\n2|3\n",
        "1 -> 2\n1 -> 3\n2 -> 3\n",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n1\t3\n#1\t9\n2\t3\n#the end\n",
        "# to,from\n2,1\n3,1\n3,2\n",
        "sep=;\nx;y\n1;2\n1;3\n2;3\n",
        "Links, March\n\nleft,right\n1,2\n1,3\n2,3\n",
        "My graph,,\nExported 2027,,\nSRC_ID,DST_ID,WHEN\n1,2,x\n1,3,y\n2,3,z\n",
        "Graph of links\n1 2\n1 3\n2 3\n",
        "Links - March\n1 2\n1 3\n2 3\n",
        "src,dst\n1,2\n\u{feff}src,dst\n1,3\n2,3\n",
        "weight,TargetId,fromnodeid\n9,2,1\n9,3,1\n9,3,2\n",
        ",0,1\n0,1,2\n1,1,3\n2,2,3\n",
        "Unnamed: 0,a,b\n0,1,2\n1,1,3\n2,2,3\n",
        "id,user_id,friend_id,created_at\n7,1,2,2027-01-01\n8,1,3,2027-01-01\n9,2,3,2027-01-02\n",
        "\"V1\" \"V2\"\n\"1\" 1 2\n\"2\" 1 3\n\"3\" 2 3\n",
        "1;2;0,5\n1;3;1,5\n2;3;2\n",
        "1 2 1700000000\n1 3 1700000001\n2 3 1700000002\n",
        "{\"source\": 1, \"target\": 2}\n{\"source\": 1, \"target\": 3, \"note\": 0}\n{\"target\": 3, \"source\": 2}\n",
        "pal,mate,tags\n1,2,a|b\n1,3,c|d\n2,3,e|f\n",
        "1 2 {'weight': 1, 'kind': 'a'}\n1 3 {'weight': 2, 'kind': 'b'}\n2 3 {}\n",
        "source,target,note\n1,2,\"two\r\nlines, 7,8\"\n1,3,\n2,3,\"\"\"x\"\"\"\n",
        "%%MatrixMarket matrix coordinate real general\n%c\n3 3 3\n1 2 .5\n1 3 1\n2 3 1e3\n",
        "cited_paper_id,citing_paper_id\n2,1\n3,1\n3,2\n",
        "friend,user,Remarks\n2,1,x\n3,1,y\n3,2,z\n",
        "node2 node1\n2 1\n3 1\n3 2\n",
        "1 2 3\n2 3\n",
        "1,2,3\n2,3\n3\n",
        "1: 2 3\n2: 3\n3:\n",
        "1 2,3\n2 3\n",
        "1\t[2, 3]\n2\t[3]\n3\t[]\n",
        "1\x012\x023\n2\x013\n",
        "user,friends\n1,\"2,3\"\n2,3\n",
        "node;neighbors\n1;2|3\n2;3\n",
    ];
    files.iter().for_each(|file| assert_eq!(links(file, ""), "1>2 1>3 2>3", "{file:?}"));
}

#[test]
fn text_ids_are_kept_whole() {
    let files = [
        ("ann:bo,cy\nbo:cy,ann\n", "ann>bo ann>cy bo>ann bo>cy"),
        ("ann\t['bo', 'cy']\nbo\t['cy']\n", "ann>bo ann>cy bo>cy"),
        ("a\t{(b),(c)}\nb\t{}\n", "a>b a>c"),
        ("a\t[f(x), g(y)]\n", "a>f(x) a>g(y)"),
        ("\"5\\\" x 2\\\", steel\",bolt\n", "5\" x 2\", steel>bolt"),
        ("\"Low\"\x01Low\n", "\"Low\">Low"),
        (" src | dst\n-----+-----\n ann | bo\n", "ann>bo"),
        ("Ann Ng,shop\nBo Li,shop\n", "Ann Ng>shop Bo Li>shop"),
        ("to_station,from_station\nOslo,Bergen\n", "Bergen>Oslo"),
        ("cy,di,\nann,bo,1\ned,fi,2\n", "ann>bo cy>di ed>fi"),
        ("user:1,user:2\nuser:2,user:3\n", "user:1>user:2 user:2>user:3"),
        ("user1,user2\nuser3,user4\n", "user1>user2 user3>user4"),
        ("buyer,seller\nann,bo\n", "ann>bo"),
        ("V1,V2\nann,bo\n", "ann>bo"),
        ("_c0,_c1\nu7,u8\n", "u7>u8"),
        ("Column1;Column2\nann;bo\n", "ann>bo"),
        ("v1,v2\nv3,v4\n", "v1>v2 v3>v4"),
        ("the,of\nfrom,to\nto,the\n", "from>to the>of to>the"),
        ("10 Elm St,5 Oak Rd\n5 Oak Rd,Mill\n", "10 Elm St>5 Oak Rd 5 Oak Rd>Mill"),
        ("Paris\tParis, Texas\nParis\tRome\n", "Paris>Paris, Texas Paris>Rome"),
        ("\"Al\" Y\tBo\n", "\"Al\" Y>Bo"),
        ("#rust,#go\nann,#rust\n# a note\n", "#rust>#go ann>#rust"),
        ("%C3%85land,Oslo\n%22x%22,Oslo\n", "%22x%22>Oslo %C3%85land>Oslo"),
        ("#notes\nann,bo\n", "ann>bo"),
        ("ann bo 0.5\nbo cy 2\n", "ann>bo bo>cy"),
        ("NA,ZA\nZA,NA\n", "NA>ZA ZA>NA"),
        ("from,to\n\"7\"\" nail\",:)\nbolt,nut\n", "7\" nail>:) bolt>nut"),
        ("007,7\n7,seven\n", "007>7 7>seven"),
    ];
    files.iter().for_each(|(file, expected)| assert_eq!(links(file, ""), *expected, "{file:?}"));
}

#[test]
fn a_file_that_declares_itself_symmetric_is_read_so() {
    let files = [
        "% sym unweighted\n1 2\n",
        "# Undirected graph: friends\n1\t2\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n",
        "Source,Target,Type\n1,2,Undirected\n",
    ];
    files.iter().for_each(|file| assert_eq!(links(file, ""), "1>2 2>1", "{file:?}"));
}

#[test]
fn an_ambiguous_file_is_refused_with_the_option_that_settles_it() {
    let files = [
        ("1 2 3\n2 3 1\n", "--format adjacency", "1>2 1>3 2>1 2>3"),
        ("1,2,1\n1,3,1\n2,3,1\n", "--columns 1,2", "1>2 1>3 2>3"),
        ("paper,cited_by\n1,2\n", "--columns cited_by,paper", "2>1"),
        ("0,5,7\n1,5,8\n", "--format edges --columns 2,3", "5>7 5>8"),
        ("1 2 5\n2 3 7\n3 1\n", "--format edges", "1>2 2>3 3>1"),
        ("1 2 3\n2 1 3 4\n3 1 2\n1 4 2\n", "--format edges", "1>2 1>4 2>1 3>1"),
        ("A 0.25 B C\nB 0.25 C\nC 0.25 A B\n", "--format edges --columns 1,3", "A>B B>C C>A"),
        ("source,target,weight\nann,bo,1\n#rust,\"Doe, J\",\n", "--comments ''", "#rust>Doe, J ann>bo"),
        ("ann knows bo\nann knows cy\n", "--format edges --columns 1,3", "ann>bo ann>cy"),
        ("1\t2,3\n1\t4\n", "--format adjacency", "1>2 1>3 1>4"),
        ("ann\tbo,cy\n", "--format edges", "ann>bo,cy"),
        ("shop,payer,payee\nx,ann,bo\n", "--columns Payer,3", "ann>bo"),
        ("who,whom\nu1,u2\nu2,u3\nu3,u1\n", "--header", "u1>u2 u2>u3 u3>u1"),
        ("Student,Partner\nann,bo\nbo,cy\ncy,di\n", "--header", "ann>bo bo>cy cy>di"),
        ("1 2 5000000000000000000000\n", "--format adjacency", "1>2 1>5000000000000000000000"),
        ("0,1\nann,bo\n", "--header", "ann>bo"),
        ("u1\tu2 u3\nu4\tu5\n", "--format adjacency", "u1>u2 u1>u3 u4>u5"),
        ("ann\tbo cy\ndi\tbo\n", "--format adjacency", "ann>bo ann>cy di>bo"),
        ("source,target\ntarget,sink\n", "--no-header", "source>target target>sink"),
        ("Links, March\nsource,target\nann,bo\n", "--skip-lines 1", "ann>bo"),
        ("#rust,ann\nann,bo\n", "--comments ''", "#rust>ann ann>bo"),
        ("ann,bo\n#bo,cy\n", "--comments '#'", "ann>bo"),
        ("\"ann\tbo\n", "--no-quotes", "\"ann>bo"),
        ("% bip unweighted\n1 2\n", "--columns 1,2", "1>2"),
        ("% asym dynamic\n1 2 -1 5\n", "--format edges", "1>2"),
        ("A B,C,D\nB A,C\nC A\n", "--delimiter space", "A>B A>C A>D B>A B>C C>A"),
        ("Ann\tNew York\nBo\tRoute 66\n", "--format edges", "Ann>New York Bo>Route 66"),
        ("7::8::5\n8::9::3\n", "--delimiter '::' --format edges", "7>8 8>9"),
        ("id,pal_no,age\n1,2,30\n", "--columns 1,2", "1>2"),
        ("userId,songId\n1,2\n", "--columns 1,2", "1>2"),
        ("from,to,target\n1,2,3\n", "--columns 1,3", "1>3"),
        ("4 3\n1 2\n2 3\n3 4\n", "--skip-lines 1", "1>2 2>3 3>4"),
        ("a pp b\nb pp c\n", "--columns 1,3", "a>b b>c"),
        ("007,7\n7,1e3\n", "--any-ids", "007>7 7>1e3"),
        ("(a,b)\n", "--any-ids", "(a>b)"),
        ("ann,null\n", "--any-ids", "ann>null"),
        ("\"Low\"\tbo\nLow\tbo\n", "--no-quotes", "\"Low\">bo Low>bo"),
    ];
    for (file, options, expected) in files {
        Sandbox::with("doubt.txt", file).assert_fails_with(
            "hoprank pagerank doubt.txt",
            65,
            &["doubt.txt", options.split(' ').next().unwrap()],
        );
        assert_eq!(links(file, options), expected, "{file:?}");
    }
}

#[test]
fn a_longer_head_of_plain_words_shows_its_doubts() {
    let rows = |row: fn(char) -> String| ('a'..='z').map(row).collect::<String>();

    let star = rows(|letter| format!("{letter}o,hub\n"));
    let headed = format!("payer,payee\n{star}");
    Sandbox::with("g", &headed).assert_fails_with("hoprank pagerank g", 65, &["payer,payee", "--header"]);
    assert_eq!(links(headed, "--header"), links(star, ""));
    let pairs = rows(|letter| format!("{letter}o,{letter}y\n"));
    assert_eq!(links(pairs, "").split(' ').count(), 26);

    let lists = rows(|letter| format!("{letter}o\t{letter}y {letter}u\n"));
    Sandbox::with("g", &lists).assert_fails_with("hoprank pagerank g", 65, &["one ID or a list", "--format"]);
    assert_eq!(links(lists, "--format adjacency").split(' ').count(), 52);
}

#[test]
fn a_bad_file_is_refused_by_its_cause() {
    let files: [(&[u8], &str); 25] = [
        (b"1,2\n2,\n", "line 2: the target is empty"),
        (b"1\t2\t0.5\n2\t3\t0.5\n\t3\t4\n3\t1\t1.5\n", "line 3: the source is empty"),
        (b"1\t2\t0.5\n2\t3\t0.5\n3\t\t4\n3\t1\t1.5\n", "line 3: the target is empty"),
        (b"1\t2\t3\t4\n2\t3\n\t1\t4\n4\t1\t2\n", "line 3: the source is empty"),
        (b"1,2\r\n2,3\r\n\r\n4", "line 4: a field is missing"),
        (b"source,target\nNg, A.,Li\nann,bo\n", "line 2: 3 fields"),
        (b"a\x01b\nb\x01\\N\n", "missing value"),
        (b"who,whom\n1,2\n2,NA\n3,NA\n", "line 3: the ID \"NA\" stands for a missing value"),
        (b"source,target\n-,-\n1,2\n", "line 2: the ID \"-\" stands for a missing value"),
        (b"source,target\nann,bo\nbo,#N/A\n", "missing value"),
        (b"\"\",\"from\",\"to\"\n\"1\",\"a\",\"NA\"\n\"2\",\"b\",NA\n", "line 2: the ID \"NA\" stands for"),
        (b"source,target\n1,2.0\n2,NaN\n3,NaN\n", "would match none"),
        (b"src,dst\nint,int\n1,2\n2,3\n", "line 2: the ID \"int\" is not an integer"),
        (b"src,dst\n1,2\n2,3\nTotal,2\n", "line 4: the ID \"Total\" is not an integer"),
        (b"1 Ann\n2 Bo\n3 Cy\n#\n1 2\n2 3\n", "line 5: the ID \"2\" is an integer in a column of names"),
        (b"1,2.0\n2,3.0\n", "would match none"),
        (b"source,target\nann,\"b\to\"\n", "cannot hold a tab"),
        (b"source,target\nann,\"b\no\"\n", "cannot hold a line break"),
        (b"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "declares 2 entries"),
        (b"%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 4\n", "nodes 1 to 3"),
        (b"%%MatrixMarket matrix coordinate pattern general\n3 4 1\n1 2\n", "square"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"<?xml version=\"1.0\"?>\n<graphml>\n", "XML"),
        (b"[{\"source\": 1, \"target\": 2}]\n", "JSON"),
        (b"user,friend\n", "no edges"),
    ];
    for ((file, cause), blocks) in files.into_iter().cartesian_product([1, 2]) {
        Sandbox::with("g", file).assert_fails_with(&format!("hoprank pagerank g --blocks {blocks}"), 65, &[cause]);
    }
}

#[test]
fn what_follows_the_head_is_held_to_its_layout() {
    let cases = [
        ("N\tN", "7\t8,9", "--format"),
        ("N\tN", "7\t8\t9", "3 fields"),
        ("N\tN", "7\tNA", "missing value"),
        ("N\tN", "7\t\0\0", "binary"),
        ("N\tN", "1e+05\t7", "would match none"),
        ("N\tN", "Total\t7", "not an integer"),
        ("N\tN,7", "0\tNone", "missing value"),
        ("N\tN\t0.5", "7\t8\t9\t10", "4 fields"),
        ("N\tpageN", "7\t8", "an integer in a column of names"),
        ("N\tpageN", "x\tpage7", "not an integer"),
        ("aN\tbN", "a7\tNULL", "missing value"),
        ("aN\tbN", "a7\t\"b7\"", "--no-quotes"),
    ];
    for (form, odd, cause) in cases {
        let rows = |nodes: std::ops::Range<u32>| nodes.map(|n| form.replace('N', &n.to_string()) + "\n").join("");
        let sandbox = Sandbox::with("late.txt", format!("{}{odd}\n{}", rows(1..40_001), rows(40_001..40_100)));
        sandbox.assert_fails_with("hoprank pagerank late.txt", 65, &["late.txt, line 40001", cause]);
    }
}

#[test]
fn the_command_in_a_refusal_converts_the_file() {
    let files = [
        ("METIS", "% a path\n3 2\n2\n1 3\n2\n", "1>2 2>1 2>3 3>2"),
        ("DIMACS", "c roads\np sp 3 2\na 1 2 40\na 2 3 9\n", "1>2 2>3"),
        ("SIF", "a pp b c\nb pp c\n", "a>b a>c b>c"),
        ("SIF", "gene a\tbinds\tgene b\tc\nc\tbinds\tgene b\n", "c>gene b gene a>c gene a>gene b"),
        ("dense matrix", "0,1,1\n0,0,1\n0,0,0\n", "1>2 1>3 2>3"),
    ];
    for (format, file, expected) in files {
        let sandbox = Sandbox::with("FILE", file);
        let message = String::from_utf8(sandbox.run("hoprank pagerank FILE").stderr).unwrap();
        assert!(message.contains(format), "{message}");
        assert_eq!(links(sandbox.out(message.split_once("convert it with: ").unwrap().1), ""), expected, "{message}");
    }
}

#[test]
fn picking_columns_does_not_cut_adjacency_lists_short() {
    for lists in ["1 2 3\n2 3\n3 1 2 4\n", "a\tb,c\nb\tc\n"] {
        Sandbox::with("g", lists).assert_fails_with(
            "hoprank pagerank g --columns 2,1",
            65,
            &["adjacency lists", "--format edges"],
        );
    }
}

#[test]
fn rejects_starting_rank_in_adjacency_lists() {
    for (rank, command) in
        ["1.0", "0.25", "1"].into_iter().cartesian_product(["pr-init <", "hoprank pagerank --format adjacency"])
    {
        let sandbox = Sandbox::with("g", "a\tR\tb\tc\nb\tR\tc\nc\tR\ta\n".replace('R', rank));
        sandbox.assert_fails_with(&format!("{command} g"), 65, &["opens with a rank"]);
    }
}

#[test]
fn a_weight_is_read_from_networkx_attributes() {
    let sandbox = Sandbox::with("g", "a b {'kind': 'x y', 'cost': 4}\na c {'cost': 0.5, 'weight': 9}\n");
    sandbox.write("clean", "a b 4\na c 0.5\n");
    assert_eq!(sandbox.out("hoprank pagerank g --weight cost"), sandbox.out("hoprank pagerank clean --weight 3"));
    sandbox.assert_fails_with("hoprank pagerank g --weight weight", 65, &["line 1", "the weight is missing"]);
}

#[test]
fn any_number_of_lines_can_be_skipped() {
    let sandbox = Sandbox::with("g", "a \"long preface\r\n".repeat(50_000) + "to,from,note\n2,1,\"x\ny\"\n");
    assert_eq!(sandbox.out("deg2-map1 --skip-lines 50000 < g"), "1\t2\n2\t1\n");
    for blocks in [1, 3] {
        let run = format!("hoprank degrees g --skip-lines 50000 --from 1 --directed --blocks {blocks}");
        assert_eq!(sandbox.out(&run), "1\t2\t1\n");
    }
    sandbox.assert_fails_with("deg2-map1 --skip-lines 60000 < g", 65, &["--skip-lines 60000 passes the end"]);
    sandbox.assert_fails_with(
        "echo 3, >> g; hoprank pagerank g --skip-lines 50000",
        65,
        &["line 50004: the source is empty"],
    );
}

#[test]
fn a_corrupt_archive_is_not_a_bad_line() {
    let text: String = (1..400_000).map(|node| format!("{node}\t{}\n", node + 1)).collect();
    // Stored blocks let a changed byte through to the text, and only the checksum shows it.
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    archive.write_all(text.as_bytes()).unwrap();
    let archive = archive.finish().unwrap();
    for (place, garbage) in [(100, b'x'), (3_000_000, b'x'), (3_000_000, 0)] {
        let mut damaged = archive.clone();
        damaged[place] = garbage;
        let sandbox = Sandbox::with("g.gz", damaged);
        for run in ["hoprank pagerank g.gz", "hoprank pagerank g.gz --skip-bad-lines", "deg2-map1 < g.gz > /dev/null"] {
            sandbox.assert_fails_with(run, 65, &["the archive is corrupt"]);
        }
    }
}

#[test]
fn input_past_the_limits_is_refused_without_reading_it_all() {
    let sandbox = Sandbox::with("long", format!("a,{}\n", "x/".repeat(40_000)));
    sandbox.assert_fails_with("hoprank pagerank long", 65, &["line 1", "limit of 64K"]);
    sandbox.assert_fails_with("hoprank pagerank /dev/zero", 65, &["binary"]);
    sandbox.assert_fails_with("deg2-map1 < <(yes x | tr -d '\\n')", 65, &["limit of 64K"]);
    sandbox.write("wide", format!("1 2\n2 {}\n", "3 ".repeat(2_000_000)));
    sandbox.assert_fails_with("hoprank pagerank wide --memory 16M", 65, &["line is longer", "--memory"]);
}

#[test]
fn a_hub_in_the_first_row_is_read_whole() {
    for (first, between, last) in [(" ", " ", ""), ("\t", ",", ""), (r#"",""#, r#"",""#, "\"")] {
        let targets = (2..100_000).join(between);
        let sandbox = Sandbox::with("g", format!("{last}0{first}{targets}{last}\n{last}1{first}2{last}\n"));
        assert_eq!(sandbox.out("hoprank degrees g --from 1 --degree 3").lines().count(), 99_997);
    }
}

#[test]
fn a_matrix_market_size_counts_the_nodes() {
    let sandbox = Sandbox::with("g", "%%MatrixMarket matrix coordinate pattern general\n4 4 2\n1 2\n2 1\n");
    for blocks in [1, 3] {
        assert_eq!(sandbox.out(&format!("hoprank pagerank g --blocks {blocks} | cut -f1 | sort")), "1\n2\n3\n4\n");
    }
}

#[test]
fn the_parts_of_a_folder_are_read_together() {
    let sandbox = Sandbox::with("clean", "1,2\n1,3\n2,3\n3,1\n3,2\n4,1\n");
    let expected = sandbox.out("hoprank pagerank clean");
    let folders = [
        ["1 2 3\n2 3\n", "3 1 2\n", "4 1\n"],
        ["1\t2,3\n2\t3\n", "4\t1\n", "3\t1,2\n"],
        ["to,from\n2,1\n3,1\n", "from\tto\n2\t3\n3\t1\n", "src,dst\n3,2\n4,1\n"],
    ];
    for parts in folders {
        ["a", "day=2/b", "c"].iter().zip(parts).for_each(|(name, part)| sandbox.write(&format!("g/{name}"), part));
        ["g/_SUCCESS", "g/.a.crc", "g/_temporary/d"].iter().for_each(|name| sandbox.write(name, "9,9\n"));
        assert_eq!(sandbox.out("hoprank pagerank g"), expected, "{parts:?}");
    }
    sandbox.write("g/c", "3,2\n4,1\n");
    sandbox.assert_fails_with("hoprank pagerank g", 65, &["g/c has no header", "--columns"]);
}

#[test]
fn the_files_of_a_run_hold_the_same_kind_of_table() {
    let cases = [
        ("source,target\n1,2\n", "id,name\n1,Ann\n", "another header"),
        ("from,to\nann,bo\n", "id,name\nann,Ann\n", "another header"),
        ("1,2\n2,3\n", "1,Ann\n", "another kind of ID"),
        ("1 2 3\n2 3\n", "3 1 0.5\n", "another format"),
        ("1 2 3\n2 3\n", "4,5,6\n", "--format"),
        (&"1,2\n".repeat(30), "3,4\nTotal,5\n", "not an integer"),
    ];
    for (links, other, cause) in cases {
        let sandbox = Sandbox::with("g/links", links);
        sandbox.write("g/other", other);
        sandbox.assert_fails_with("hoprank pagerank g", 65, &["g/other", cause]);
    }
}
