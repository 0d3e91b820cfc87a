//! A graph and a side file, written as warehouses and notebooks write them, give the result of two clean columns. With no
//! options a run may instead be refused, and must then name an option.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::sandbox::Sandbox;

/// A name and its cells.
type Column = (&'static str, Vec<String>);

/// These state their direction, so they may come in either order.
const DIRECTED_NAMES: [[&str; 2]; 3] = [["sender", "recipient"], ["FromNodeId", "ToNodeId"], ["citing_id", "cited_id"]];
const POSITIONAL_NAMES: [[&str; 2]; 4] = [["mentor", "pupil"], ["x", "y"], ["host_id", "guest_id"], ["u", "v"]];
const USER_NAMES: [&str; 5] = ["member_no", "ListenerID", "shopper", "uid", "visitor_key"];
const ITEM_NAMES: [&str; 5] = ["isbn", "SongId", "widget", "offer_id", "ARTICLE_NUMBER"];
const EXTRA_NAMES: [&str; 9] = ["id", "row_id", "clicks", "price", "seen_on", "verified", "genres", "note", "channel"];

fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn generate_extra_cell(rng: &mut Rng, name: &str, row: usize) -> String {
    match name {
        "id" | "row_id" => (row + 1).to_string(),
        "clicks" => rng.u8(1..25).to_string(),
        "price" => format!("{}.{}5", rng.u8(..40), rng.u8(..10)),
        "seen_on" => format!("2027-01-{:02}T08:15:00Z", rng.u8(1..29)),
        "verified" => choose(rng, &["True", "False"]).into(),
        "genres" => choose(rng, &["Jazz|Soul", "Folk|Pop|Rock", "Punk;Ska"]).into(),
        "note" => choose(rng, &["", "moved; see ticket", "a \"test\", twice", "x -> y", "two\nlines"]).into(),
        _ => choose(rng, &["web", "shop"]).into(),
    }
}

fn format_delimited(columns: &[Column], delimiter: &str) -> String {
    let quote = |cell: &str| match cell.contains(delimiter) || cell.contains(['"', '\n']) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell.into(),
    };
    let rows = (0..columns[0].1.len()).map(|row| columns.iter().map(|column| quote(&column.1[row])).join(delimiter));
    [columns.iter().map(|column| column.0).join(delimiter)].into_iter().chain(rows).join("\n") + "\n"
}

fn format_json_lines(columns: &[Column]) -> String {
    let format_cell = |cell: &String| if cell.parse::<f64>().is_ok() { cell.clone() } else { format!("{cell:?}") };
    let format_row =
        |row: usize| columns.iter().map(|(name, it)| format!("{name:?}: {}", format_cell(&it[row]))).join(", ");
    (0..columns[0].1.len()).map(|row| format!("{{{}}}\n", format_row(row))).collect()
}

fn encode_parquet(columns: &[Column]) -> Vec<u8> {
    fn parse_all<T: std::str::FromStr>(cells: &[String]) -> Option<Vec<T>> {
        cells.iter().map(|cell| cell.parse().ok()).collect()
    }
    let declare = |(name, cells): &Column| match (parse_all::<i64>(cells), parse_all::<f64>(cells)) {
        (Some(_), _) => format!("required int64 {name};"),
        (_, Some(_)) => format!("required double {name};"),
        _ => format!("required binary {name} (UTF8);"),
    };
    let schema = parse_message_type(&format!("message table {{ {} }}", columns.iter().map(declare).join(" "))).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (_, cells) in columns {
        let mut writer = group.next_column().unwrap().unwrap();
        let strings = cells.iter().map(|cell| ByteArray::from(cell.as_str())).collect_vec();
        let written = match (parse_all(cells), parse_all(cells)) {
            (Some(integers), _) => writer.typed::<Int64Type>().write_batch(&integers, None, None),
            (_, Some(floats)) => writer.typed::<DoubleType>().write_batch(&floats, None, None),
            _ => writer.typed::<ByteArrayType>().write_batch(&strings, None, None),
        };
        written.and_then(|_| writer.close()).unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// Writes `columns` with up to three others, in a random format. A partitioned table is partitioned by `columns[0]`.
fn write_table(rng: &mut Rng, sandbox: &Sandbox, path: &str, mut columns: Vec<Column>) {
    let (key, keys) = columns[0].clone();
    let extra_count = rng.usize(..4);
    for name in rng.choose_multiple(EXTRA_NAMES, extra_count) {
        let cells = (0..keys.len()).map(|row| generate_extra_cell(rng, name, row)).collect();
        let index = if rng.bool() { columns.len() } else { rng.usize(..=columns.len()) };
        if columns.iter().all(|column| column.0 != name) {
            columns.insert(index, (name, cells));
        }
    }
    match rng.u8(..7) {
        0 => sandbox.write(path, encode_parquet(&columns)),
        1 => sandbox.write(path, format_json_lines(&columns)),
        2 if columns.len() > 1 => {
            for value in keys.iter().unique() {
                let select = |(name, cells): &Column| {
                    (*name, keys.iter().positions(|it| it == value).map(|row| cells[row].clone()).collect())
                };
                let part = columns.iter().filter(|column| column.0 != key).map(select).collect_vec();
                sandbox.write(&format!("{path}/{key}={value}/0.parquet"), encode_parquet(&part));
            }
        }
        3 => {
            columns.insert(0, ("", (0..keys.len()).map(|row| row.to_string()).collect()));
            sandbox.write(path, format_delimited(&columns, ","));
        }
        _ => sandbox.write(path, format_delimited(&columns, choose(rng, &[",", "\t", ";", "|"]))),
    }
}

fn write_clean(sandbox: &Sandbox, path: &str, columns: &[Column]) {
    sandbox.write(path, format_delimited(columns, "\t").split_once('\n').unwrap().1);
}

/// Writes the files of one case. Returns the clean command, the one with no reading options, and the explicit one.
fn write_case(rng: &mut Rng, sandbox: &Sandbox) -> [String; 3] {
    let (is_bipartite, id_style) = (rng.u8(..3) == 0, rng.u8(..3));
    let format_id = |node: u64| {
        [node.to_string(), (9_000_000_000 + 31 * node).to_string(), format!("n{node}z")][usize::from(id_style)].clone()
    };
    let edges = (1..20).cartesian_product(1..20).filter(|(a, b)| a != b && rng.u8(..6) == 0).collect_vec();
    let (sources, targets): (Vec<_>, Vec<_>) = edges.iter().map(|&(a, b)| (format_id(a), format_id(b))).unzip();
    let (job, names, is_reversible) = match (is_bipartite, rng.bool()) {
        (true, _) => ("--bipartite items", [choose(rng, &USER_NAMES), choose(rng, &ITEM_NAMES)], true),
        (_, true) => ("--follows directed", choose(rng, &DIRECTED_NAMES), true),
        _ => ("--follows directed", choose(rng, &POSITIONAL_NAMES), false),
    };
    let is_reversed = is_reversible && rng.u8(..3) == 0;
    let write = |rng: &mut Rng, path: &str, mut columns: Vec<Column>, is_pair: bool| {
        write_clean(sandbox, &format!("clean-{path}"), &columns);
        let names = columns.iter().map(|column| column.0).join(",");
        if is_pair && is_reversed {
            columns.reverse();
        }
        write_table(rng, sandbox, path, columns);
        names
    };
    let columns = write(rng, "graph", vec![(names[0], sources.clone()), (names[1], targets.clone())], true);
    let [users, ids] = [sources, targets].map(|ids| rng.choose_multiple(ids.into_iter().unique(), 6));
    let id_name = choose(rng, &["id", names[1], if is_bipartite { names[1] } else { "customer_id" }]);
    let option =
        choose(rng, &["--exclude", "--shown", "--names", if is_bipartite { "--exclude" } else { "--without" }]);
    let side_columns = match option {
        "--shown" => vec![(names[0], users), (names[1], ids)],
        "--names" => {
            let labels = (0..6)
                .map(|row| format!("{} {row}", choose(rng, &["Oak", "Elm, The", "Ash; Yew", "Fir | Co"])))
                .collect();
            vec![(id_name, ids), (choose(rng, &["title", "display_name"]), labels)]
        }
        _ => vec![(id_name, ids)],
    };
    let side_names = write(rng, "side", side_columns, option == "--shown");
    let default = format!("hoprank recommend {job} graph {option} side");
    let explicit = format!("{default} --side-columns {side_names} --columns {columns}");
    [format!("hoprank recommend {job} clean-graph {option} clean-side"), default, explicit]
}

#[test]
fn realistic_tables_match_clean_columns_or_are_refused() {
    let (round_count, mut refused_count) = (crate::input_forms::rounds(150), 0);
    for seed in 0..round_count {
        let sandbox = Sandbox::new();
        let [clean, default, explicit] = write_case(&mut Rng::with_seed(seed), &sandbox);
        let (expected, actual) = (sandbox.out(&clean), sandbox.run(&default));
        assert!(!expected.is_empty() && sandbox.out(&explicit) == expected, "seed {seed}: {explicit}");
        let message = String::from_utf8_lossy(&actual.stderr);
        if actual.status.code() == Some(65) {
            assert!(actual.stdout.is_empty() && message.contains("pass --"), "seed {seed}: {message}");
            refused_count += 1;
        } else {
            assert!(actual.stdout == expected.as_bytes(), "seed {seed}: {default}: {message}");
        }
    }
    assert!(refused_count < round_count * 7 / 10, "{refused_count} of {round_count} runs were refused");
}
