// SparkHadoopUtil is private to Spark's packages.
package org.apache.spark.deploy

import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkConf

object SiteConfiguration {

  /** Hadoop's configuration as the driver has it: with `hive-site.xml`, `spark.hadoop.*` and the `AWS_*` variables. */
  def load(): Configuration = SparkHadoopUtil.get.newConfiguration(new SparkConf)
}
