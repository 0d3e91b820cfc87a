//! Spark on the test cluster's YARN, with its files on HDFS.

use rustix::process::Signal;

use crate::graphs;
use crate::hadoop::spy;
use crate::reference::Recommend;
use crate::resume::finished_rounds;
use crate::sandbox::{Sandbox, signal, wait_for};
use crate::spark::wait_for_line;

/// Spark's jars are at the same place on every node, so they need no upload.
const ON_YARN: &str = "--engine spark --master yarn -D \"spark.yarn.jars=local:$SPARK_HOME/jars/*\" \
    -Dspark.{driver,executor}.extraJavaOptions=-XX:TieredStopAtLevel=1";

/// Waits until YARN says that the application in `log` has ended, and returns its report.
fn final_report(sandbox: &Sandbox, log: &str) -> String {
    let id = format!("$(grep -o -m1 'application_[0-9_]*' {log})");
    let ask = format!("hadoop org.apache.hadoop.yarn.client.cli.ApplicationCLI application -status {id}");
    wait_for(|| Some(sandbox.out(&ask)).filter(|report| !report.contains("Final-State : UNDEFINED")))
}

#[test]
#[ignore = "needs Spark and Hadoop"]
fn pagerank_on_hdfs_is_interrupted_and_resumed() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(8, 1500, 9000)));
    sandbox.write("seeds", "0\n700\n");
    sandbox.out("mkdir spark; cp g spark; hadoop fs -put spark spark");
    let job = "hoprank pagerank spark/g --personalize \"file://$PWD/seeds\" --blocks 3 --iterations 12";
    let options = "--memory 2G -D spark.files.maxPartitionBytes=32k --work-dir spark/w --resume -o spark/out";
    let run = format!("HOPRANK_SPARK_LOG=spark.log exec {job} {ON_YARN} {options}");

    let mut launcher = sandbox.command(&format!("{run} 2> log")).spawn().unwrap();
    wait_for_line(&mut launcher, sandbox.path("log"), "superstep 2: error");
    signal(launcher.id(), Signal::INT);
    assert_eq!(launcher.wait().unwrap().code(), None);
    assert!(final_report(&sandbox, "spark.log").contains("hoprank pagerank"));
    // An executor's heap of 1G, its 384M beyond that, and the stage's 2G, rounded up by YARN.
    sandbox
        .out("grep -q 'Assigned container .* of capacity <memory:4096' $HADOOP_CONF_DIR/../logs/ResourceManager.log");

    sandbox.out(&format!("{run} 2> resumed"));
    assert!(!finished_rounds(&sandbox.read("resumed")).contains(&"superstep 2"));
    assert!(sandbox.out("hadoop fs -cat 'spark/out/part-*'") == sandbox.out(job), "the engines differ");
    let files = sandbox.out("hadoop fs -ls -C spark spark/w spark/out/_*");
    assert_eq!(files, "spark/g\nspark/out\nspark/w\nspark/out/_SUCCESS\n");
}

#[test]
#[ignore = "needs Spark and Hadoop"]
fn a_bad_line_is_named_and_a_refused_container_is_explained() {
    let sandbox = Sandbox::with("g.csv", "a,b\n".repeat(40_000) + "lonely\n");
    let run = format!("hoprank recommend \"file://$PWD/g.csv\" {ON_YARN}");
    sandbox.assert_fails_with(&run, 65, &["g.csv, line 40001", "lonely"]);
    sandbox.assert_fails_with(&format!("{run} --memory 100G"), 2, &["102784", "above the max threshold"]);
}

#[test]
#[ignore = "needs Spark and Hadoop"]
fn an_interrupt_ends_an_application_that_has_not_yet_started() {
    let sandbox = Sandbox::with("g", "a,b\n");
    let run = format!("HOPRANK_SPARK_LOG=log exec hoprank recommend \"file://$PWD/g\" {ON_YARN}");
    // Without a compiler, its master is slow to start.
    let mut launcher = sandbox.command(&format!("{run} -D spark.yarn.am.extraJavaOptions=-Xint")).spawn().unwrap();
    wait_for_line(&mut launcher, sandbox.path("log"), "(state: ACCEPTED)");
    signal(launcher.id(), Signal::INT);
    launcher.wait().unwrap();
    assert!(final_report(&sandbox, "log").contains("Final-State : KILLED"));
}

#[test]
#[ignore = "needs Spark and Hadoop"]
fn a_table_that_spark_writes_goes_through_either_engine_and_spark_reads_the_result() {
    let edges = graphs::crawl(5, 300, 2000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let spark = |script: &str| {
        let session = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()\n";
        sandbox.write("script.py", format!("{session}{script}"));
        sandbox.out("$SPARK_HOME/bin/spark-submit --master 'local[1]' --conf spark.ui.enabled=false script.py")
    };
    sandbox.out("hadoop fs -mkdir tables; hadoop fs -put g tables/g");
    spark(
        "links = spark.read.csv('tables/g', sep='\\t', schema='src long, dst long')
links = links.selectExpr('*', 'src % 3 as shard', \"timestamp'2027-01-01 12:00:00' as seen\")
links.write.partitionBy('shard').parquet('tables/t')",
    );
    let job = "hoprank recommend tables/t --where 'shard>0' --where 'seen>2026-12-01' --top 2 --explain 1";
    sandbox.out(&format!("{job} --blocks 2 {ON_YARN} -o tables/spark.parquet --report page"));
    // With `-rm` disabled, the work directory and the old partition are still in the table when Spark reads it.
    spy(&sandbox, "[[ $2 != -rm ]] || exit 0");
    let partition = "tables/hadoop.parquet/day=1";
    sandbox.out(&format!("hadoop fs -mkdir -p {partition}; hadoop fs -put g {partition}/old"));
    sandbox.out(&format!(
        "{job} --blocks 2 --engine hadoop --hadoop spy --output-format parquet --overwrite -o {partition}"
    ));
    assert_eq!(sandbox.out("hadoop fs -ls -C tables/hadoop.parquet").lines().count(), 3);
    sandbox.out(&format!("{job} --engine hadoop -o tables/whole.parquet"));
    let rows = spark(
        "for engine in ['spark', 'hadoop', 'whole']:
    for row in spark.read.parquet(f'tables/{engine}.parquet').orderBy('user', 'position').collect():
        print('row', row.user, row.candidate, row.score, *row.via, sep='\\t')",
    );
    let kept: Vec<_> = edges.into_iter().filter(|(source, _)| source.parse::<u32>().unwrap() % 3 > 0).collect();
    let expected = Recommend { explain: 1, ..Recommend::plain(2) }.rows(&kept);
    assert!(rows.lines().filter_map(|line| line.strip_prefix("row\t")).eq(expected.repeat(3).lines()));
    let parts = sandbox.out(&format!("hadoop fs -ls -C {partition} | sed 's,.*/,,'"));
    assert_eq!(parts, "_SUCCESS\npart-00000.parquet\npart-00001.parquet\n");

    sandbox.out("hadoop fs -mkdir tables/t/_delta_log; hadoop fs -touchz tables/t/_delta_log/0.json");
    sandbox.assert_fails_with(
        "hoprank pagerank tables/t/shard=1 --engine hadoop",
        65,
        &["tables/t: this is a Delta table"],
    );
}
