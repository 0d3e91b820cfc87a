//! Parquet that DuckDB and PyArrow write, and results that they read. `make test-tables` installs them.

use itertools::Itertools;

use crate::graphs;
use crate::reference::{self, PageRank, Recommend};
use crate::sandbox::Sandbox;

/// Runs a script that has `sql` and PyArrow, and returns what it prints.
fn python(sandbox: &Sandbox, script: &str) -> String {
    let imports = "from duckdb import sql\nimport pyarrow as pa, pyarrow.parquet as pq, pyarrow.csv, pyarrow.json\n";
    sandbox.write("script.py", format!("{imports}{script}"));
    sandbox.out("python3 script.py")
}

const LINKS: &str = "read_csv('g', delim='\\t', header=false, columns={'src': 'bigint', 'dst': 'bigint'})";

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn every_type_encoding_and_codec_gives_the_rows_of_the_text() {
    let edges = graphs::crawl(4, 5000, 30_000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let script = r#"
for name, kind in dict(i16='smallint', u32='uinteger', u64='ubigint', d9='decimal(9,0)', d38='decimal(38,0)', text='text').items():
    sql(f"copy (select dst::{kind} as target, 0.5 as x, src::{kind} as source from links) to 't/{name}' (format parquet, row_group_size 4096)")
sql("copy (select src as node, list(dst) as links from links group by 1) to 't/lists' (format parquet, parquet_version v2)")
sql("copy (select src % 7 as part, * from links) to 't/hive' (format parquet, partition_by part, compression zstd)")
table = pq.read_table('t/text').select(['source', 'target'])
for codec in ['none', 'snappy', 'gzip', 'brotli', 'lz4', 'zstd']:
    pq.write_table(table, f't/{codec}', compression=codec, data_page_size=2000, row_group_size=7000)
pq.write_table(table, 't/delta', use_dictionary=False, column_encoding='DELTA_BYTE_ARRAY', data_page_version='2.0')
pq.write_table(table.group_by('source').aggregate([('target', 'list')]), 't/arrow-lists', data_page_size=500)
"#;
    sandbox.out("mkdir t");
    python(&sandbox, &format!("links = sql(\"from {LINKS}\")\n{script}"));
    let expected = Recommend::plain(2).rows(&edges);
    assert_eq!(sandbox.list("t").len(), 16);
    for (table, plan) in sandbox.list("t").into_iter().zip(["", "--blocks 3 --threads 3"].into_iter().cycle()) {
        assert!(sandbox.out(&format!("hoprank recommend t/{table} --top 2 {plan}")) == expected, "{table}");
    }
    assert!(sandbox.out("cat t/zstd | hoprank recommend - --top 2") == expected);
    sandbox.assert_fails_with("hoprank recommend t/i16 t/text t/u32", 65, &["another type"]);
    sandbox.assert_fails_with("hoprank recommend t/i16 --columns x,source", 65, &["\"x\" holds decimals"]);
    sandbox.assert_fails_with("hoprank recommend t/i16 g", 65, &["g: ", "not a whole Parquet file"]);
}

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn conditions_keep_the_rows_that_duckdb_keeps() {
    let sandbox = Sandbox::new();
    let script = r#"
sql("""copy (select -1 as src, i as dst, timestamp '2026-12-30' + to_hours(i) as seen, seen::date as day, seen::time as clock,
    (i / 10)::float as single, (i / 100)::decimal(20, 2) as price, i % 3 = 0 as flag, nullif(i % 5, 0) as gappy,
    'k' || lpad(i::text, 4, '0') as label, 18446744073709540000::ubigint + i::ubigint as big from range(9000) t(i))
    to 'duck.parquet' (row_group_size 2048)""")
pq.write_table(pq.read_table('duck.parquet'), 'spark.parquet', use_deprecated_int96_timestamps=True, row_group_size=1000)
for condition in open('conditions'):
    print(*(row[0] for row in sql(f"select dst from 'duck.parquet' where {condition} order by 1").fetchall()))
"#;
    let conditions = [
        "seen>='2027-11-01 10:30:00'",
        "seen<'2027-01-02'",
        "day='2027-03-01'",
        "clock>'21:00:00'",
        "single=0.1",
        "price<=1.1",
        "flag=true",
        "gappy!=2",
        "label>='k8190'",
        "big>18446744073709548990",
    ];
    sandbox.write("conditions", conditions.join("\n"));
    let expected = python(&sandbox, script);
    for ((condition, kept), file) in conditions.iter().zip_eq(expected.lines()).cartesian_product(["duck", "spark"]) {
        let run = format!("hoprank degrees {file}.parquet --from=-1 --where \"{condition}\" --stats stats | cut -f2");
        assert!(sandbox.out(&run).lines().eq(kept.split(' ')), "{file}: {condition}");
        assert_eq!(sandbox.json("stats")["filtered_rows"], 9000 - kept.split(' ').count());
    }
    sandbox.assert_fails_with("hoprank pagerank duck.parquet --where 'day>soon'", 65, &["day>soon", "a date"]);

    // What is not needed is not read: here the first row group, and every column but three.
    let blank = r#"
data, footer = bytearray(open('duck.parquet', 'rb').read()), pq.read_metadata('duck.parquet')
for group in range(footer.num_row_groups):
    for column in range(3 if group else 0, footer.num_columns):
        data[footer.row_group(group).column(column).data_page_offset + 1] = 0xff
open('blanked', 'wb').write(data)
"#;
    python(&sandbox, blank);
    assert_eq!(
        sandbox.out("hoprank degrees blanked --from=-1 --where 'dst>8998' --where 'seen>2027-01-01'"),
        "-1\t8999\t1\n"
    );
    sandbox.assert_fails_with("hoprank degrees blanked --from=-1", 65, &["blanked", "damaged"]);
}

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn weights_nulls_and_side_files() {
    let sandbox = Sandbox::new();
    let script = r#"
sql("copy (from (values ('a', 'b', 1.5), ('a', 'c', 3), ('c', 'a', 1), ('c', 'd', 0), ('b', null, 1), ('x', 'a', 9)) t(src, dst, w)) to 'g.parquet'")
sql("copy (from (values (2.0, 'a'), (1.0, 'd')) t(weight, node)) to 'seeds.parquet'")
sql("copy (select 'x' as user_id, now() as deleted_at) to 'gone.parquet'")
sql("copy (from (values ('Ann', 'a'), (null, 'b')) t(name, id)) to 'names.parquet'")
sql("copy (select '0b4f6c1e-5d1a-4c56-9a0e-3f1c2d7e8a90'::uuid as src, [src] as dst) to 'uuid.parquet'")
"#;
    python(&sandbox, script);
    let job = "hoprank pagerank g.parquet --weight w --personalize seeds.parquet --without gone.parquet --names names.parquet";
    sandbox.assert_fails_with(job, 65, &["g.parquet: row 5", "null in column \"dst\""]);
    let edges = [("Ann", "b"), ("Ann", "c"), ("c", "Ann"), ("c", "d")].map(|(a, b)| (a.into(), b.into()));
    let seeds = [("Ann".into(), 2.0), ("d".into(), 1.0)].into();
    let expected = PageRank { weights: vec![1.5, 3.0, 1.0, 0.0], seeds, ..PageRank::plain() }.ranks(&edges);
    for blocks in [1, 2] {
        assert!(
            reference::distance(&sandbox.out(&format!("{job} --skip-bad-lines --blocks {blocks}")), &expected) < 1e-6
        );
    }
    assert_eq!(sandbox.out("hoprank pagerank uuid.parquet | cut -f1"), "0b4f6c1e-5d1a-4c56-9a0e-3f1c2d7e8a90\n");
}

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn results_load_with_their_types() {
    let sandbox = Sandbox::with("g", "-3\t9000000000\n9000000000\t7\n7\t8\n");
    python(&sandbox, &format!("sql(\"copy (from {LINKS}) to 'g.parquet'\")"));
    for (input, out) in ["g", "g.parquet"].into_iter().cartesian_product(["parquet", "jsonl.zst", "csv.gz"]) {
        sandbox.out(&format!("hoprank degrees {input} --from=-3 --degree 2 --paths --blocks 2 -o {input}-out.{out}"));
    }
    sandbox.out("hoprank recommend g.parquet --explain 1 --exclude <(echo 7) -o some.parquet");
    sandbox.out("hoprank recommend g.parquet --min-mutual 5 -o none.parquet");
    let script = r#"
for input in ['g', 'g.parquet']:
    rows = pq.read_table(f'{input}-out.parquet').to_pylist()
    assert rows == pa.json.read_json(f'{input}-out.jsonl.zst').to_pylist()
    assert sql(f"from '{input}-out.parquet'").fetchall() == [tuple(row.values()) for row in rows]
    print(rows, pa.csv.read_csv(f'{input}-out.csv.gz')['path'].to_pylist())
print(sql("from 'some.parquet'").fetchall(), sql("from 'none.parquet'").fetchall())
"#;
    let expected = [
        r#"[{'source': '-3', 'node': '7', 'degree': 2, 'path': ['-3', '9000000000', '7']}] ['["-3","9000000000","7"]']"#,
        "[{'source': -3, 'node': 7, 'degree': 2, 'path': [-3, 9000000000, 7]}] ['[-3,9000000000,7]']",
        "[(7, -3, 1, 1, 1, [9000000000]), (8, 9000000000, 1, 1, 1, []), (9000000000, 8, 1, 1, 1, [])] []",
    ];
    assert_eq!(python(&sandbox, script).lines().collect_vec(), expected);
}

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn checksums_and_page_sizes_are_checked() {
    let sandbox = Sandbox::new();
    let script = r#"
links = pa.table({'src': range(600_000), 'dst': range(1, 600_001)})
pq.write_table(links, 'summed', write_page_checksum=True, compression='none', use_dictionary=False)
data = bytearray(open('summed', 'rb').read())
data[1000] ^= 1
open('flipped', 'wb').write(data)
sql("copy (from links) to 'one-page' (format parquet, row_group_size 1000000)")
"#;
    python(&sandbox, script);
    sandbox.assert_fails_with("hoprank pagerank flipped", 65, &["flipped", "damaged", "checksum"]);
    let message =
        String::from_utf8(sandbox.run("hoprank degrees one-page --from 0 --within 1 --memory 16M").stderr).unwrap();
    let (_, advice) = message.trim().split_once("which needs --memory ").expect(&message);
    assert_eq!(sandbox.out(&format!("hoprank degrees one-page --from 0 --within 1 --memory {advice}")), "0\t1\t1\n");
}

#[test]
#[ignore = "needs DuckDB and PyArrow"]
fn reads_decimals_empty_pages_and_nested_lists() {
    let sandbox = Sandbox::new();
    let script = r#"
from decimal import Decimal
import json, struct
edges = {'src': [1, 2, 3], 'dst': [2, 3, 4]}
for name, kind in dict(narrow=pa.decimal128(2, 1), wide=pa.decimal128(38, 18)).items():
    pq.write_table(pa.table({**edges, 'price': pa.array(map(Decimal, ['0.5', '1.1', '1.2']), kind)}), name)
pq.write_table(pa.table({'node': [1, 2], 's': [{'out': [2], 'size': 1}, {'out': [3], 'size': 1}]}), 'nested')
index = {'pandas': json.dumps({'index_columns': ['paper']})}
pq.write_table(pa.table({'reference': [2, 3], 'paper': [1, 2]}).replace_schema_metadata(index), 'indexed')

# Two pages of one value become a page of none and a page of two, in the same number of bytes.
schema = pa.schema([pa.field(name, pa.int32(), nullable=False) for name in edges])
plain = dict(compression='none', use_dictionary=False, write_statistics=False, data_page_size=1, write_batch_size=1,
             data_page_version='1.0')
pq.write_table(pa.table({'src': [1, 2], 'dst': [2, 3]}, schema), 'paged', **plain)
data, chunk = open('paged', 'rb').read(), pq.read_metadata('paged').row_group(0).column(0)
header = data[4:chunk.total_compressed_size // 2]
assert header[:9] == bytes([0x15, 0, 0x15, 8, 0x15, 8, 0x2c, 0x15, 2])
page = lambda *values: bytes([0x15, 0, 0x15, 8 * len(values), 0x15, 8 * len(values), 0x2c, 0x15, 2 * len(values)]) + header[9:] + struct.pack(f'<{len(values)}i', *values)
open('paged', 'wb').write(data[:4] + page() + page(1, 2) + data[4 + chunk.total_compressed_size:])
"#;
    python(&sandbox, script);
    for input in
        ["narrow --where 'price<=1.1'", "wide --where 'price<=1.1'", "nested --columns node,s.out", "indexed", "paged"]
    {
        assert_eq!(
            sandbox.out(&format!("hoprank degrees {input} --from 1 --directed")),
            "1\t2\t1\n1\t3\t2\n",
            "{input}"
        );
    }
}
