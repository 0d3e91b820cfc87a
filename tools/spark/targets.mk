# The tests run on one Spark at a time: `make test-spark SPARK_VERSION=4.3.0` tries the other.
SPARK_VERSION ?= 3.5.10
SPARK := $(CURDIR)/target/spark/$(SPARK_VERSION)/pyspark
WITH_SPARK := SPARK_HOME=$(SPARK) XDG_CACHE_HOME=$(CURDIR)/target/spark/cache
# Spark's servers ask for no password, so they get a network with only loopback.
OFFLINE := tools/hadoop/cluster.sh alone env -u HADOOP_CONF_DIR

.PHONY: spark test-spark-quick test-spark bench-spark

spark: $(SPARK)/bin/spark-submit

# The pyspark package is a whole Spark.
$(SPARK)/bin/spark-submit:
	python3 -m venv target/spark/venv
	target/spark/venv/bin/pip install --quiet --no-deps --no-compile --target $(dir $(SPARK)) pyspark==$(SPARK_VERSION)

# Each job once on Spark.
test-spark-quick: spark hadoop-suite
	$(WITH_SPARK) $(OFFLINE) $(CLUSTER_TESTS) spark::recommendations spark::degrees_and_evaluation spark::splits

test-spark: spark hadoop hadoop-suite
	$(WITH_SPARK) $(OFFLINE) $(CLUSTER_TESTS) spark:: spark_executors::
	$(WITH_SPARK) HADOOP_HOME=$(HADOOP) HOPRANK_WORKERS=1 tools/hadoop/cluster.sh with $(CLUSTER_TESTS) spark_yarn:: spark_site::

bench-spark: build spark $(VENV)/ready
	$(WITH_SPARK) PATH="$(BIN):$$PATH" $(OFFLINE) $(VENV)/bin/python bench/on_spark.py --cache target/bench $(BENCH)
