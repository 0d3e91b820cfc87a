//! On a Spark site whose configuration has every setting that is known to get in the way.

use crate::graphs;
use crate::sandbox::Sandbox;
use crate::spark::{RECORDED, read_setting};

const SPARK_DEFAULTS: &str = "\
spark.ui.showConsoleProgress true
spark.serializer org.apache.spark.serializer.KryoSerializer
spark.kryo.registrationRequired true
spark.executor.memoryOverheadFactor 0.75
spark.driver.defaultJavaOptions -Dsite.port=9000 -XX:TieredStopAtLevel=1
spark.executor.defaultJavaOptions -Dsite.port=9000 -XX:TieredStopAtLevel=1
spark.files conf/lookup.txt
spark.io.compression.codec zstd
spark.kerberos.access.hadoopFileSystems hdfs://archive/
";

/// A second name for HDFS, which resolves only with this file, AWS_ACCESS_KEY_ID and the site's Java options.
const HIVE_SITE: [(&str, &str); 4] = [
    ("dfs.nameservices", "warehouse"),
    ("dfs.ha.namenodes.warehouse", "only"),
    ("dfs.namenode.rpc-address.warehouse.only", "${fs.s3a.access.key}:${site.port}"),
    (
        "dfs.client.failover.proxy.provider.warehouse",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
    ),
];

const ENVIRONMENT: &str = "SPARK_CONF_DIR=conf SPARK_REMOTE=sc://localhost AWS_ACCESS_KEY_ID=localhost \
    AWS_SECRET_ACCESS_KEY=unused TMPDIR=noexec HOPRANK_SPARK_LOG=log";

#[test]
#[ignore = "needs Spark and Hadoop"]
fn hostile_site_gives_the_local_result_on_a_local_master_and_on_yarn() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(8, 1500, 9000)));
    let properties =
        HIVE_SITE.map(|(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>"));
    sandbox.write("conf/hive-site.xml", format!("<configuration>{}</configuration>", properties.concat()));
    sandbox.write("conf/spark-defaults.conf", SPARK_DEFAULTS);
    sandbox.write("conf/lookup.txt", "unused\n");
    sandbox.out("mkdir noexec events; hadoop fs -put g /spark-site.tsv");
    let job = "hoprank pagerank --blocks 2 --iterations 2";
    let expected = sandbox.out(&format!("{job} g"));
    let run_on_site = |options: &str| {
        // The timeout only keeps a lost reply from hanging the test.
        let run = format!("{ENVIRONMENT} timeout 600 {job} hdfs://warehouse/spark-site.tsv --engine spark {options}");
        sandbox.write("run.sh", format!("mount -t tmpfs -o noexec none noexec; {run}"));
        sandbox.out("unshare --mount bash -e run.sh");
    };

    run_on_site("--master 'local[2]' -o \"file://$PWD/out\"");
    assert!(sandbox.out("cat out/part-*") == expected);

    let output = "hdfs://localhost:9000/spark-site-ranks";
    run_on_site(&format!("--master yarn -D \"spark.yarn.jars=local:$SPARK_HOME/jars/*\" {RECORDED} -o {output}"));
    assert!(sandbox.out(&format!("hadoop fs -cat '{output}/part-*'")) == expected);
    assert!(sandbox.read("log").contains("\r[Stage "), "the progress bar never appeared");
    // 0.75 of the heap's 1G, and the stage's 1G.
    assert_eq!(read_setting(&sandbox, "spark.executor.memoryOverhead"), "1792m");
    assert_eq!(
        read_setting(&sandbox, "spark.kerberos.access.hadoopFileSystems"),
        "hdfs://localhost:9000/,hdfs://warehouse/,hdfs://archive/"
    );
}
