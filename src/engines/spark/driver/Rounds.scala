package hoprank

import java.io.{BufferedInputStream, File, FileInputStream, FileOutputStream}
import java.nio.file.Files

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel
import org.apache.spark.util.SerializableConfiguration

import hoprank.Records.{ByBlock, ByKey, Record}
import hoprank.Storage.closing

/** Runs each round as one job: mappers, a shuffle sorted by key, and reducers that write part files.
  *
  * A round starts from files and ends in files, so no lineage outlasts it and a lost executor costs at most one round.
  */
class Rounds(spark: SparkContext, options: Request) {
  private val cluster = new ClusterFiles(spark.broadcast(new SerializableConfiguration(spark.hadoopConfiguration)))
  private def storage(place: String) = if (place == "local") DriverDisk else cluster
  private val work = storage(options("work_place"))
  private val attempts = options("attempts")
  private val inputs =
    closing(new BufferedInputStream(new FileInputStream(Caller.resolve("inputs"))))(Request.read(_).toVector)
  private val cached = mutable.Map[String, RDD[Record]]()

  // A local master runs the original, since a shipped copy may be on a file system that is mounted noexec.
  private val executable = Caller.resolve(options("executable"))
  private val isShipped = !(spark.isLocal && executable.canExecute)
  private val program = if (isShipped) executable.getName else executable.getPath
  if (isShipped) spark.addFile(executable.toURI.toString)

  private val localInputs = inputs.filter(_("place") == "local").map(_("path"))
  if (work == DriverDisk) Relay.allow(localInputs :+ options("work"), Seq(attempts)) else Relay.allow(localInputs, Nil)

  def run(round: Request): Unit = {
    // Where the stages can open the parts themselves, the JVM stays out of the way and the system does the caching.
    val isDirect = spark.isLocal && work == DriverDisk
    val plan = Files.readAllBytes(Caller.resolve("plan.json").toPath)
    val tasks = new Tasks(options, round, program, plan, work, isDirect)
    val (reducers, output) = (round("reducers").toInt, round("output"))
    for (spent <- cached.keys.toList.diff(round.all("graph"))) cached.remove(spent).foreach(_.unpersist())
    def stored(key: String) = if (isDirect) Nil else round.all(key).map(folder(round, _))

    spark.setJobDescription(round("name"))
    val mapped: RDD[Record] =
      if (round.all("map_read").isEmpty) splits.flatMap(tasks.mapSplit)
      else if (isDirect || round("any_order") == "1") blocks(round).flatMap(tasks.mapParts)
      else merged(stored("map_read")).mapPartitions(tasks.mapRecords)
    val shuffled = mapped.repartitionAndSortWithinPartitions(new ByBlock(reducers))
    val results = spark.runJob(merged(shuffled :: stored("reduce_read")), tasks.reduce _)
    shuffled.cleanShuffleDependencies()

    // Spark accepts one attempt at each task. Only that one's file and counters count.
    for (((file, _), block) <- results.zipWithIndex) work.rename(file, Tasks.part(output, block) + round("suffix"))
    work.create(s"$output/_SUCCESS").close()
    Files.write(Caller.resolve("counters").toPath, results.flatMap(_._2).mkString.getBytes("UTF-8"))
  }

  /** The coordinator's requests about a work folder on the cluster. Content passes through the local `file`. */
  def manage(request: Request): Unit = request.words.head match {
    case "remove" => request.all("path").foreach(cluster.remove)
    case "create" =>
      val unfinished = s"$attempts/${new File(request("path")).getName}"
      closing(cluster.create(unfinished))(_.write(Files.readAllBytes(Caller.resolve(request("file")).toPath)))
      cluster.rename(unfinished, request("path"))
    case "read" =>
      val file = Caller.resolve(request("file"))
      closing(new FileOutputStream(file))(cluster.copyPiece(request("path"), request("start").toLong, _))
  }

  private def blocks(round: Request): RDD[Int] = spark.parallelize(0 until round("blocks").toInt, round("blocks").toInt)

  private def merged(all: List[RDD[Record]]): RDD[Record] = all.reduce(_.zipPartitions(_)(Records.merge))

  private def folder(round: Request, path: String): RDD[Record] = {
    // Tasks can be sent this value, but not the object that holds it.
    val storage = work
    def parts = blocks(round).mapPartitions(block => Tasks.records(storage, path, block.next()))
    if (!round.all("graph").contains(path)) parts
    else cached.getOrElseUpdate(path, parts.setName(path).persist(StorageLevel.MEMORY_AND_DISK))
  }

  private def splits: RDD[Split] = {
    val even = (inputs.map(_("bytes").toLong).sum / spark.defaultParallelism + 1).max(4L << 20)
    val most = even.min(spark.getConf.getSizeAsBytes("spark.files.maxPartitionBytes", "128m"))
    val all = inputs.zipWithIndex.flatMap { case (input, index) =>
      val limit = if (input("splittable") == "1") most else Long.MaxValue
      Split.cut(index, storage(input("place")), input("path"), input("bytes").toLong, limit)
    }
    spark.makeRDD(all.map(split => split -> split.storage.hosts(split.path, split.start)))
  }
}
