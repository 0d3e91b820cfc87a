# A real Hadoop, and the tests that need one.
HADOOP := $(CURDIR)/target/hadoop
HADOOP_SOURCES := $(addprefix tools/hadoop/,install.sh pom.xml hadoop log4j.properties)
# The cluster has no network, so the tests are built before it starts.
CLUSTER_TESTS := env CARGO_NET_OFFLINE=true RUST_TEST_THREADS=2 $(IGNORED_TESTS)

.PHONY: hadoop hadoop-suite test-hadoop-quick test-hadoop test-hadoop-versions test-hadoop-s3

hadoop: $(HADOOP)/bin/hadoop

$(HADOOP)/bin/hadoop: $(HADOOP_SOURCES)
	tools/hadoop/install.sh $(HADOOP)

$(HADOOP)-s3/bin/hadoop: $(HADOOP_SOURCES)
	tools/hadoop/install.sh $(HADOOP)-s3 -Ps3

$(HADOOP)-%/bin/hadoop: $(HADOOP_SOURCES)
	tools/hadoop/install.sh $(HADOOP)-$* -Dhadoop.version=$*

hadoop-suite:
	cargo test --locked --test suite --no-run

# Each job once on YARN.
test-hadoop-quick: hadoop hadoop-suite
	HADOOP_HOME=$(HADOOP) tools/hadoop/cluster.sh with $(CLUSTER_TESTS) hadoop::site

# The lost worker stays dead, so its test gets a cluster of its own.
test-hadoop: hadoop hadoop-suite
	HADOOP_HOME=$(HADOOP) tools/hadoop/cluster.sh with $(CLUSTER_TESTS) hadoop::runner hadoop::site hadoop::yarn \
		hadoop::bare_scripts
	HADOOP_HOME=$(HADOOP) tools/hadoop/cluster.sh with $(CLUSTER_TESTS) hadoop::lost_worker

# The local runner of 2.10 names a folder by the millisecond, so two jobs that start together collide.
test-hadoop-versions: $(HADOOP)-3.3.5/bin/hadoop $(HADOOP)-2.10.2/bin/hadoop hadoop-suite
	HADOOP_HOME=$(HADOOP)-2.10.2 tools/hadoop/cluster.sh alone $(subst THREADS=2,THREADS=1,$(CLUSTER_TESTS)) hadoop::runner
	HADOOP_HOME=$(HADOOP)-3.3.5 tools/hadoop/cluster.sh with $(CLUSTER_TESTS) hadoop::site

# Needs SeaweedFS's `weed` on PATH. The S3A connector's SDK is a download of 640 MB.
test-hadoop-s3: $(HADOOP)-s3/bin/hadoop hadoop-suite
	HADOOP_HOME=$(HADOOP)-s3 HOPRANK_WORKERS=1 HOPRANK_S3=1 tools/hadoop/cluster.sh with $(CLUSTER_TESTS) hadoop::s3
