package hoprank

import java.io.{BufferedInputStream, ByteArrayOutputStream, InputStream, RandomAccessFile}

import org.apache.spark.scheduler.{SparkListener, SparkListenerStageSubmitted, SparkListenerTaskEnd}
import org.apache.spark.{SparkContext, Success}

/** Words of the form `key=value`. A key may be repeated. */
case class Request(words: List[String]) {
  def all(key: String): List[String] = words.filter(_.startsWith(key + "=")).map(_.drop(key.length + 1))
  def apply(key: String): String = all(key).head
}

object Request {

  /** Each word ends in a zero byte, and each request in an empty word. */
  def read(in: InputStream): Iterator[Request] = {
    def word(): String = {
      val bytes = new ByteArrayOutputStream
      Iterator.continually(in.read()).takeWhile(_ > 0).foreach(bytes.write)
      bytes.toString("UTF-8")
    }
    def words() = Iterator.continually(word()).takeWhile(_.nonEmpty).toList
    Iterator.continually(words()).takeWhile(_.nonEmpty).map(Request(_))
  }
}

/** One application for a whole run. It serves the requests on standard input until that ends, and replies through a
  * FIFO, which `log.rs` reads. Its other files are in the script's directory too.
  */
object Driver {
  // Opening a FIFO for both reading and writing does not wait for a reader, which may have failed.
  private val replies = new RandomAccessFile(Caller.resolve("driver.replies"), "rw")

  def main(arguments: Array[String]): Unit = {
    var spark: Option[SparkContext] = None
    try {
      val options = Request(arguments.toList)
      spark = Some(new SparkContext(Settings(options)))
      spark.foreach(serve(_, options))
    } catch {
      case error: Throwable =>
        error.printStackTrace()
        val causes = Iterator.iterate(error)(_.getCause).takeWhile(_ != null).toList
        val stage = causes.collectFirst { case stage: StageFailed => stage.getMessage }
        tell("failed", stage.getOrElse(causes.last.toString))
    }
    spark.foreach(_.stop())
    sys.exit()
  }

  def tell(event: String, text: String = ""): Unit =
    synchronized(replies.write(s"$event:${text.replace('\n', ' ')}\n".getBytes("UTF-8")))

  private def serve(spark: SparkContext, options: Request): Unit = {
    if (!sys.env.contains("HOPRANK_SPARK_LOG")) spark.setLogLevel("WARN")
    spark.addSparkListener(new Progress)
    val rounds = new Rounds(spark, options)
    tell("started")
    for (request <- Request.read(new BufferedInputStream(System.in))) {
      if (request.words.head == "round") rounds.run(request) else rounds.manage(request)
      tell("done")
    }
    tell("ended")
  }
}

class Progress extends SparkListener {
  private var (side, finished, tasks) = ("", 0, 0)

  override def onStageSubmitted(event: SparkListenerStageSubmitted): Unit = {
    side = if (event.stageInfo.parentIds.isEmpty) "map" else "reduce"
    finished = 0
    tasks = event.stageInfo.numTasks
  }

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = if (event.reason == Success) {
    finished = (finished + 1).min(tasks)
    Driver.tell("status", s"$side $finished of $tasks")
  }
}
