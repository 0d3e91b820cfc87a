//! On a site whose configuration has every setting that is known to get in the way.

use super::{AS_IF_LARGE, uploaded};
use crate::sandbox::Sandbox;

const TASK_OPTIONS: &str = "-Xms3g -Xmx3g -XX:+UseG1GC -XX:OnOutOfMemoryError='kill -9 %p' -Dsite.low='000 '";
const ADMIN_OPTIONS: &str = "-XX:+UseParallelGC -Dsite.high=60";
const HOSTILE: [(&str, &str); 17] = [
    ("mapreduce.input.fileinputformat.list-status.num-threads", "10"),
    ("mapreduce.input.linerecordreader.line.maxlength", "1000"),
    ("mapreduce.task.io.sort.mb", "2047"),
    ("mapreduce.map.java.opts", TASK_OPTIONS),
    ("mapreduce.reduce.java.opts", TASK_OPTIONS),
    ("yarn.app.mapreduce.am.command-opts", "-Xmx1g -XX:OnOutOfMemoryError='kill -9 %p' -Dsite.low=000"),
    ("mapreduce.admin.map.child.java.opts", ADMIN_OPTIONS),
    ("mapreduce.admin.reduce.child.java.opts", ADMIN_OPTIONS),
    ("yarn.app.mapreduce.am.admin-command-opts", ADMIN_OPTIONS),
    // As with a trust store, a JVM without the site's system properties cannot reach the file system.
    ("dfs.client.socket-timeout", "${site.high}${site.low}"),
    ("mapreduce.map.speculative", "true"),
    ("mapreduce.reduce.speculative", "true"),
    ("mapreduce.map.output.compress", "true"),
    ("mapreduce.output.fileoutputformat.compress", "true"),
    ("mapreduce.output.fileoutputformat.compress.codec", "org.apache.hadoop.io.compress.GzipCodec"),
    ("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false"),
    ("mapreduce.fileoutputcommitter.algorithm.version", "1"),
];

/// Runs `job` there, into a folder whose name is not ASCII, and compares it with the local engine.
fn check(folder: &str, job: &str, hadoop_options: &str) -> Sandbox {
    let (sandbox, _) = uploaded(folder);
    let properties =
        HOSTILE.map(|(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>"));
    sandbox.write("added", properties.concat() + "</configuration>");
    sandbox.out(
        "cp -R $HADOOP_CONF_DIR conf; (sed '$d' $HADOOP_CONF_DIR/mapred-site.xml; cat added) > conf/mapred-site.xml",
    );
    let site = "HADOOP_CONF_DIR=conf JAVA_TOOL_OPTIONS='-Dsite.high=60 -Dsite.low=000' HOPRANK_HADOOP_LOG=log";
    let paths = format!("{folder}/g.csv -o {folder}/new/résultats --report page.html");
    sandbox.out(&format!("{site} hoprank {job} {paths} --engine hadoop {hadoop_options}"));
    let out = format!("{folder}/new/résultats");
    let rows = sandbox.out(&format!("LC_ALL=C.UTF-8 hadoop fs -cat '{out}/part-*.gz' {out}/_SUCCESS | gunzip"));
    assert!(!rows.is_empty() && rows == sandbox.out(&format!("hoprank {job} g.csv")));
    assert!(!sandbox.read("log").contains("FAILED"));
    sandbox
}

#[test]
#[ignore = "needs Hadoop"]
fn pagerank_in_blocks() {
    let sandbox = check("site-pagerank", "pagerank --blocks 3 --tolerance 0.5", AS_IF_LARGE);
    assert!(sandbox.read("log").contains("number of splits:3\n"));
}

#[test]
#[ignore = "needs Hadoop"]
fn degrees_in_blocks() {
    check("site-degrees", "degrees --from=0 --within 1 --blocks 2", "");
}

#[test]
#[ignore = "needs Hadoop"]
fn recommend_inside_the_master() {
    let sandbox = check("site-recommend", "recommend", "");
    assert!(sandbox.read("log").contains("uber mode : true"));
}
