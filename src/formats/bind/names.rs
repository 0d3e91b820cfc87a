//! What column names mean. Nothing here looks at a value.

use itertools::Itertools;

use crate::formats::NodeKind;

/// Two names are a pair if they differ only in a source word and a target word from one row of this table.
const PAIRS: [(&str, &str); 11] = [
    ("source src from origin sender referrer referer", "target tgt dst dest destination to receiver recipient"),
    ("follower", "followee followed following user"),
    ("user", "friend friends followee followed following blocked candidate other"),
    ("node", "neighbor neighbors neighbour neighbours"),
    ("citing", "cited"),
    ("blocker", "blocked"),
    ("start", "end"),
    ("left", "right"),
    ("first", "second"),
    ("1", "2"),
    // These have no direction of their own, so the file's order holds.
    ("parent child buyer seller head tail", "parent child buyer seller head tail"),
];
/// Words that do not change what a name means, as in `FromNodeId`.
const FILLERS: &str = "id node vertex user account page url uri";
/// After a word, these make it the name of a kind of node.
const ID_SUFFIXES: &str = "uuid id idx key code number no";
const USERS: &str = "user uid customer client member person account reviewer visitor reader listener player";
const ITEMS: &str = "item product sku asin isbn stockcode movie film book paper song track video article post game";
/// Kinds of node that may be on either side of a bipartite graph.
const OTHER_KINDS: &str = "author actor artist group tag";
const NUMBERS: &str = "weight weights rank pagerank score value probability";
/// What `--names` prints, in order of preference.
pub const LABELS: &str = "name title label username url";
/// What R, Spark, Hive, Polars, DuckDB and Excel put before the number of a column that has no name.
const PLACEHOLDERS: &str = "v x c var col column field";

/// `name` in lower case, with only its letters and digits, and without a type such as RecBole's `:token`.
pub fn normalize(name: &str) -> String {
    let stem = name.split_once(':').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    // A cell that is tried as a name may have megabytes.
    stem.unwrap_or(name).chars().take(256).filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn strip_fillers(mut name: &str) -> &str {
    while let Some(rest) = FILLERS.split(' ').find_map(|word| name.strip_suffix(word).or(name.strip_prefix(word))) {
        name = rest;
    }
    name
}

/// What may be left of `name` without one of `words`: `station` of `from_station`, and nothing of `FromNodeId`.
fn list_remainders(name: &str, words: &str) -> Vec<String> {
    let name = normalize(name);
    let remove =
        |(start, word): (usize, &str)| [&name[..start], &name[start + word.len()..]].map(strip_fillers).concat();
    words.split(' ').flat_map(|word| name.match_indices(word)).map(remove).collect()
}

/// Whether `name` is one of `words`, but for fillers.
fn is_one_of(name: &str, words: &str) -> bool {
    list_remainders(name, words).iter().any(String::is_empty)
}

/// Whether `name` says no more than that these are IDs, as `node` and `member_id` do.
pub fn is_id(name: &str) -> bool {
    is_one_of(name, FILLERS) || get_node_kind(name).is_some()
}

/// pandas and R leave a row index without a name.
pub fn is_row_index(name: &str) -> bool {
    ["", "unnamed", "unnamed0", "indexlevel0"].contains(&&*normalize(name))
}

pub fn is_number(name: &str) -> bool {
    is_among(NUMBERS, &normalize(name))
}

/// Whether `name` ends like `song_id` or `CustomerID`.
pub fn has_id_suffix(name: &str) -> bool {
    let is_camel_case = name.strip_suffix("ID").is_some_and(|stem| stem.ends_with(char::is_lowercase));
    is_camel_case || ["_id", "_ID", ".id", "Id"].iter().any(|end| name.ends_with(end))
}

/// Whether `name` is in any of the tables here, or has an ID's suffix.
pub fn is_known(name: &str) -> bool {
    let mut lists = PAIRS.iter().flat_map(|pair| [pair.0, pair.1]).chain([OTHER_KINDS, NUMBERS, LABELS]);
    let is_word = !name.contains(|letter: char| letter.is_ascii_digit() || "/@#%".contains(letter));
    is_word && (is_id(name) || has_id_suffix(name) || lists.any(|words| is_one_of(name, words)))
}

/// Whether `stem` and a number make a usual name for a column, like `V1` or `node2`.
pub fn is_numbered_stem(stem: &str) -> bool {
    is_among(PLACEHOLDERS, &normalize(stem)) || is_known(stem)
}

/// Neo4j's `:START_ID` and `:END_ID`.
pub fn find_declared_pair(names: &[&str]) -> Option<[usize; 2]> {
    let find = |mark| names.iter().position(|name| name.contains(mark));
    Some([find(":START_ID")?, find(":END_ID")?])
}

/// Each source and target that the table of pairs finds, and whether their names have no other word, unlike `valid_from`
/// and `valid_to`.
pub fn find_pairs(names: &[&str]) -> Vec<([usize; 2], bool)> {
    // A header is not this wide, but a row of data may be.
    let names = &names[..names.len().min(256)];
    let mut found = Vec::from_iter(find_declared_pair(names).map(|pair| (pair, true)));
    for (source_words, target_words) in PAIRS {
        let list_all = |words| names.iter().map(|name| list_remainders(name, words)).collect_vec();
        let (sources, targets) = (list_all(source_words), list_all(target_words));
        // `V1,V2,V3` and `0,1,2` only number the columns.
        let is_numbering = |rest: &String| source_words == "1" && list_all("0 3").concat().contains(rest);
        for (a, b) in (0..names.len()).cartesian_product(0..names.len()).filter(|(a, b)| a != b) {
            let shared = sources[a].iter().filter(|rest| targets[b].contains(rest) && !is_numbering(rest)).min();
            if let Some(rest) = shared.filter(|_| !found.iter().any(|(pair, _)| [[a, b], [b, a]].contains(pair))) {
                found.push(([a, b], rest.is_empty()));
            }
        }
    }
    found
}

/// Whether the second of two names that are no pair may link to the first, as `cited_by` and `followers` do.
pub fn is_reversed(first: &str, second: &str) -> bool {
    let is_in_column = |name: &str, column: usize| {
        let is_in = |words| is_one_of(name, words) || is_one_of(name.trim_end_matches('s'), words);
        PAIRS.iter().any(|pair| is_in([pair.0, pair.1][column]))
    };
    let is_only_in_column = |name, column| is_in_column(name, column) && !is_in_column(name, 1 - column);
    let is_inward = strip_fillers(&normalize(second)).ends_with("by")
        || is_among("inlinks backlinks incoming fans subscribers", &normalize(second));
    is_inward
        || is_only_in_column(first, 1)
        || (is_known(second.trim_end_matches('s')) && !is_id(second) && is_only_in_column(second, 0))
}

/// `item` for `item_id` and `id_item`.
pub fn get_id_stem(name: &str) -> Option<String> {
    let name = normalize(name);
    let stem = ID_SUFFIXES.split(' ').find_map(|suffix| name.strip_suffix(suffix)).or(name.strip_prefix("id"));
    stem.filter(|stem| !stem.is_empty()).map(String::from)
}

/// Whether `name` identifies a bipartite graph's users or its items.
pub fn get_node_kind(name: &str) -> Option<NodeKind> {
    let is_in = |words| get_id_stem(name).into_iter().chain([normalize(name)]).any(|word| is_among(words, &word));
    [(USERS, NodeKind::User), (ITEMS, NodeKind::Item)].into_iter().find(|it| is_in(it.0)).map(|it| it.1)
}

/// Whether two names are of different kinds of node, as `user_no` and `item_no`, or two of Neo4j's ID groups are.
pub fn are_two_kinds(source: &str, target: &str) -> bool {
    let get_kind = |name: &str| match name.split_once(":START_ID").or(name.split_once(":END_ID")) {
        Some((_, group)) => Some(normalize(group)),
        None => get_id_stem(name).or_else(|| {
            let mut words = [USERS, ITEMS, OTHER_KINDS].into_iter().flat_map(|words| words.split(' '));
            words.find(|word| normalize(name).starts_with(word)).map(String::from)
        }),
    };
    get_kind(source).zip(get_kind(target)).is_some_and(|(a, b)| !a.ends_with(&b) && !b.ends_with(&a))
}

pub fn find_name(names: &[&str], name: &str) -> Option<usize> {
    let exact = names.iter().position(|known| *known == name);
    exact.or_else(|| names.iter().position(|known| known.to_lowercase() == name.to_lowercase()))
}

#[test]
fn docs_list_all_words() {
    let page = include_str!("../../../docs/input.md");
    let list = |words: &str| words.split(' ').map(|word| format!("`{word}`")).join(" ");
    for (sources, targets) in PAIRS {
        let targets = if sources == targets { "The same".into() } else { list(targets) };
        assert!(page.contains(&format!("| {} | {targets}", list(sources))), "{sources}");
    }
    for words in [FILLERS, ID_SUFFIXES, USERS, ITEMS, NUMBERS, LABELS] {
        assert!(page.contains(&list(words)), "{words}");
    }
}
