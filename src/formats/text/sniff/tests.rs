//! Each rule against the heads that it decides. A case gives a file, and how it is read or why it is refused.

use std::io::Cursor;

use crate::formats::{Content, Listed, ReadOptions, TableSpec, examine};

/// Each case is a graph, or with `side`, a side file of that graph and content.
#[track_caller]
fn check(side: Option<(&str, Content)>, cases: &[(&str, &str)]) {
    let specs =
        Vec::from_iter(side.map(|(_, content)| TableSpec { content, is_side_file: true, ..Default::default() }));
    let mut failures = Vec::new();
    for &(text, expected) in cases {
        let texts = Vec::from_iter(side.map(|side| side.0).into_iter().chain([text]));
        let files =
            Vec::from_iter((0..texts.len() as u32).map(|table| Listed { table, bytes: 1, ..Default::default() }));
        let examined =
            examine(&files, &specs, |file| Ok(Box::new(Cursor::new(texts[file].to_owned()))), &ReadOptions::default());
        let actual =
            examined.map_or_else(|error| format!("refused: {error:#}"), |all| all[specs.len()].input.describe());
        if !expected.split(" ... ").all(|it| actual.contains(it))
            || actual.starts_with("refused") != expected.starts_with("refused")
        {
            failures.push(format!("{text:?}\n  expected {expected}\n  actual {actual}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn separators() {
    check(
        None,
        &[
            ("a b,c\td\na b,c\te\nf\tg\n", "edges separated by tabs"),
            ("a b;c,d\ne,f;g\n", "edges separated by semicolons"),
            ("1 2,3\n2 3,1\n", "adjacency with spaces, then commas"),
            ("1 [2, 3]\n2 [3]\n", "adjacency with spaces, then commas"),
            ("a: b c\nb:\n", "adjacency with \":\", then spaces"),
            ("a:1,a:2\na:2,a:3\n", "edges separated by commas"),
            ("a b 10:30\nb c 11:00\n", "edges separated by spaces"),
            ("7::8::5\n8::9::3\n", "refused ... --delimiter '::'"),
            ("user,friend,tags\n1,2,a|b\n2,3,c|d\n", "edges separated by commas"),
            ("a,b\t5\nb,c\t2\n", "refused ... may be two IDs"),
        ],
    );
}

#[test]
fn headers() {
    check(
        None,
        &[
            ("cat,dog\n1,2\n", "header \"cat,dog\""),
            ("cat,dog,seen\na,b,2027-01-04\n", r#""cat" -> "dog""#),
            ("buyer,seller\nann,bo\n", "header \"buyer,seller\""),
            ("_c0,_c1\nann,bo\n", "header \"_c0,_c1\""),
            ("# to from\n2\t1\n", r#""from" -> "to""#),
            ("Title\n\nto,from\n--,----\nann,bo\n", r#""from" -> "to""#),
            ("user1,user2\nuser3,user4\n", "no header"),
            ("cat,dog\ndog,eel\n", "no header"),
            ("user,pal\nann,bo\n", "refused ... --header"),
            ("Cat,Dog\na,b\nb,c\nc,d\n", "refused ... --header"),
            ("4 3\n1 2\n2 3\n3 4\n", "refused ... --skip-lines 1"),
            ("3 2\n1 Ann\n2 Bo\n3 Cy\n1 2\n2 3\n", "refused ... --skip-lines 4"),
        ],
    );
}

#[test]
fn names_bind_columns() {
    check(
        None,
        &[
            ("weight,TargetId,fromnodeid\n1,2,3\n", r#""fromnodeid" -> "TargetId""#),
            ("customer_to,customer_from,amount\n1,2,3\n", r#""customer_from" -> "customer_to""#),
            ("source_name,target_name,source_id,target_id\na,b,1,2\n", r#""source_id" -> "target_id""#),
            ("id,user_id,friend_user_id,status\n1,2,3,4\n", r#""user_id" -> "friend_user_id""#),
            ("user_id,follower_id\n1,2\n", r#""follower_id" -> "user_id""#),
            ("protein2,protein1,confidence\n1,2,3\n", r#""protein1" -> "protein2""#),
            ("child,parent,depth\n1,2,3\n", r#""child" -> "parent""#),
            (":END_ID(P),since,:START_ID(P)\n1,2,3\n", r#"":START_ID(P)" -> ":END_ID(P)""#),
            ("Person.id,Person.id\n1,2\n", "edges"),
            (",cat,dog,weight\n0,1,2,3\n", r#""cat" -> "dog""#),
            ("V1,V2,V3\n1,2,3\n", r#"refused ... "V1", "V2", "V3""#),
            ("cat,dog,start_year,end_year\n1,2,3,4\n", "refused ... --columns"),
            ("kind,note,cat,dog\na,b,1,2\n", "refused ... --columns"),
            ("src,dst,target\n1,2,3\n", r#"refused ... "src" -> "dst" and "src" -> "target""#),
            ("target,thing\n1,2\n", "refused ... may put the target first"),
            ("user,followers\n1,\"2,3\"\n", "refused ... --reverse"),
            ("userId,movieId,stars\n1,2,3.5\n", "refused ... two kinds"),
            ("author,paper\n1,2\n", "refused ... two kinds"),
            (":START_ID(Author),:END_ID(Book)\n1,2\n", "refused ... two kinds"),
        ],
    );
}

#[test]
fn shapes() {
    check(
        None,
        &[
            ("1 2 0.5\n2 3 1\n", "edges"),
            ("1 2 1700000000\n2 3 1700000009\n", "edges"),
            ("ann bo 3\nbo cy 1\n", "edges"),
            ("1 2 3\n2 3\n", "adjacency"),
            ("a\tb;c\nb\tc\n", "adjacency with tabs, then semicolons"),
            ("a\tNew York\na\tOslo\n", "edges"),
            ("a\tNew York\nb\tOslo\n", "refused ... one ID or a list"),
            ("1 2 3\n2 3 1\n", "refused ... --columns ... --format"),
            ("1\t1\t2,3\n2\t1\t3,1\n", "refused ... --format"),
            ("a\t0.5\t{b}\nb\t0.5\t{a}\n", "refused ... --format"),
            ("a\t0.5|b,c\nb\t0.5|c,a\n", "refused ... a rank or a count"),
            ("1 2 2 3\n2 1 3\n3 0\n", "refused ... a rank or a count"),
            ("a\t0.5\nb\t0.25\n", "refused ... column 2 holds values"),
            ("id,pal,age\n1,2,30\n", "refused ... --columns"),
            ("user,friends,age\na,b;c,3\nb,a,4\n", "refused ... holds lists"),
            ("user_id,song_id\n1,1\n", "refused ... two kinds"),
            ("user_id,song_id\nu1,s1\n", "edges"),
        ],
    );
}

#[test]
fn formats_that_are_named() {
    check(
        None,
        &[
            ("% mesh\n4 3\n2\n1 3\n2 4\n3\n", "refused ... METIS"),
            ("3 2 1\n2 7\n1 7 3 9\n2 9\n", "refused ... METIS with weights"),
            ("c roads\np sp 2 1\na 1 2 7\n", "refused ... DIMACS"),
            ("a pp b c\nb pp c\nd\n", "refused ... SIF"),
            ("0,1,1\n0,0,1\n1,0,0\n", "refused ... dense matrix"),
            (",a,b,c\na,0,1,1\nb,0,0,1\nc,1,0,0\n", "refused ... dense matrix"),
            ("% sym dynamic\n1 2 -1 5\n", "refused ... removes an edge"),
            ("% bip unweighted\n1 1\n", "refused ... two kinds"),
            ("% sym unweighted\n1 2\n", "each link counts both ways"),
        ],
    );
}

#[test]
fn exclusions_beside_integers() {
    check(
        Some(("1,2\n2,3\n", Content::ExcludedIdsOrPairs)),
        &[
            ("3\n4\n", "IDs in column 1 ... no header"),
            ("banned\n3\n", "header \"banned\""),
            ("user_id,left_on\n", "header \"user_id,left_on\""),
            ("3,4\n5\n", "any others in 2"),
            ("3,2027-01-04\n", "IDs in column 1, no header"),
            ("why,who,when\nspam,3,2027-01-04\n", "refused ... --side-columns"),
            ("id,blocker,blocked\n1,3,4\n", r#""blocker", any others in "blocked""#),
            ("who,strikes\n3,2\n", "refused ... could be IDs"),
            ("3,1700000000\n", "refused ... an ID or a remark"),
            ("ann\nbo\n", "refused ... no values like"),
            ("003\n", "refused ... is not the graph's \"3\""),
        ],
    );
}

#[test]
fn exclusions_beside_names() {
    check(
        Some((&"ann,bo\nbo,cy\n".repeat(600), Content::ExcludedIdsOrPairs)),
        &[
            ("user123\nann\n", "no header"),
            ("member\nann\n", "no header"),
            ("user1,user2\nuser3,user4\n", "any others in 2, no header"),
            ("ann,bo\n", "any others in 2"),
            ("user,blocked\nzed,yan\n", "any others in \"blocked\""),
            ("member_id,mail\nann,ann@example.org\n", "IDs in column \"member_id\", header"),
            ("ann,spam\nbo,fraud\n", "refused ... an ID or a remark"),
            ("user,reason\nann,spam\n", "refused ... --side-header"),
        ],
    );
}

#[test]
fn lists_of_ids_and_numbers() {
    check(
        Some(("1,2\n2,3\n", Content::Ids)),
        &[
            ("age,user\n30,1\n", "IDs in column \"user\""),
            ("town,who\nOslo,1\n", "refused ... --side-columns ID"),
            ("id,user_id\n7,1\n", "refused ... both \"id\" and \"user_id\""),
            ("1,2\n", "refused ... column 2 could be IDs"),
        ],
    );
    check(
        Some(("1,2\n2,3\n", Content::IdsWithOptionalWeight)),
        &[
            ("1\n2\n", "IDs in column 1"),
            ("who,bias\n1,2\n", "refused ... --side-columns ID,WEIGHT"),
            ("weight,age,node\n2,30,1\n", r#""node", weights in "weight""#),
        ],
    );
}
