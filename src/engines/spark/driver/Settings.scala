package hoprank

import org.apache.spark.SparkConf

/** Our settings for Spark. They are made in the driver because only there are the site's own known. */
object Settings {
  def apply(options: Request): SparkConf = {
    val conf = new SparkConf
    conf.setIfMissing("spark.task.cpus", options("threads"))
    // Records are packed already.
    conf.setIfMissing("spark.shuffle.compress", "false").setIfMissing("spark.shuffle.spill.compress", "false")
    // Each of a shuffle's open streams holds on to this many objects, and ours are large.
    conf.setIfMissing("spark.serializer.objectStreamReset", "4")
    // Kryo shuffles byte arrays whatever the site's serializer, and no site has registered the driver's classes.
    conf.set("spark.kryo.registrationRequired", "false")
    // Spark's temporary files then go with the run's own, however it ends. These masters do not apply the setting to
    // other machines. It is a comma-separated list.
    if (conf.get("spark.master").matches("local.*|yarn|spark:.*") && !Caller.directory.getPath.contains(','))
      conf.setIfMissing("spark.local.dir", Caller.directory.getPath)
    if (conf.get("spark.master").matches("""local(\[.*)?""")) onOneMachine(conf) else onCluster(conf, options)
  }

  /** No other machine has any business with this application. */
  private def onOneMachine(conf: SparkConf): SparkConf =
    conf.setIfMissing("spark.driver.host", "127.0.0.1").setIfMissing("spark.ui.enabled", "false")

  private def onCluster(conf: SparkConf, options: Request): SparkConf = {
    def prepend(key: String, value: String, separator: String) =
      conf.set(key, (value :: conf.getOption(key).toList).mkString(separator))

    val taskCores = conf.get("spark.task.cpus").toDouble.ceil.toInt
    if (conf.get("spark.master").matches("yarn|k8s:.*")) conf.setIfMissing("spark.executor.cores", taskCores.toString)
    // A container holds the JVM, and one stage for each task that it runs at a time.
    for (stage <- options.all("stage_megabytes")) {
      val stages = (conf.getInt("spark.executor.cores", taskCores) / taskCores).max(1)
      conf.set("spark.executor.memoryOverhead", s"${computeOverheadMegabytes(conf) + stages * stage.toLong}m")
    }
    // YARN may cap address space too, and a JVM as it comes reserves more than the master's small container allows.
    prepend("spark.yarn.am.extraJavaOptions", "-XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m", " ")
    // Under Kerberos, executors get delegation tokens only for the default file system and for these.
    for (root <- options.all("file_system")) prepend("spark.kerberos.access.hadoopFileSystems", root, ",")
    prepend("spark.plugins", classOf[Relay].getName, ",")
  }

  /** The overhead that Spark would give an executor's JVM. Setting it explicitly disables the factor and the minimum. */
  private def computeOverheadMegabytes(conf: SparkConf): Long = {
    val isKubernetes = conf.get("spark.master").startsWith("k8s:")
    val defaultFactor = if (isKubernetes) conf.getDouble("spark.kubernetes.memoryOverheadFactor", 0.1) else 0.1
    val factor = conf.getDouble("spark.executor.memoryOverheadFactor", defaultFactor)
    val proportional = (factor * conf.getSizeAsMb("spark.executor.memory", "1g")).toLong
    val default = proportional.max(conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"))
    conf.getSizeAsMb("spark.executor.memoryOverhead", s"${default}m")
  }
}
