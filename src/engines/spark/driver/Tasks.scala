package hoprank

import java.io.{File, OutputStream}

import org.apache.spark.TaskContext

import hoprank.Records.Record
import hoprank.Storage.closing

/** What a round's tasks do on the executors. With `isDirect`, the stages open their stored parts themselves. */
class Tasks(options: Request, round: Request, program: String, plan: Array[Byte], work: Storage, isDirect: Boolean)
    extends Serializable {
  import Tasks._

  // The script's settings for the stages' allocator, taken here on the driver.
  private val allocator = sys.env.get("GLIBC_TUNABLES").map("GLIBC_TUNABLES" -> _).toMap

  def mapSplit(split: Split): Iterator[Record] =
    mapped(start("map", Map("HOPRANK_SPLIT" -> s"${split.index} ${split.start}"))(split.copyTo))

  def mapParts(block: Int): Iterator[Record] = mapped(start("map") { in =>
    for (folder <- round.all("map_read") if !isDirect) closing(work.open(part(folder, block), 0))(Storage.copy(_, in))
  })

  def mapRecords(records: Iterator[Record]): Iterator[Record] = mapped(start("map")(write(records)))

  /** A mapper's counters follow its records into the shuffle, so they arrive once however often it has run. */
  private def mapped(stage: Stage): Iterator[Record] = {
    val records = Records.read(stage.output, TaskContext.getPartitionId())
    records ++ Iterator(CountersKey -> stage.finish().getBytes("UTF-8"))
  }

  /** Returns the file that it wrote, and its counters with any that it got from mappers. */
  def reduce(records: Iterator[Record]): (String, String) = {
    val (input, counters) = (records.buffered, new StringBuilder)
    while (input.hasNext && input.head._1.sameElements(CountersKey))
      counters ++= new String(input.next()._2, "UTF-8")
    val stage = start("reduce")(write(input))
    val file = s"${options("attempts")}/${TaskContext.get().taskAttemptId()}"
    closing(work.create(file))(Storage.copy(stage.output, _))
    (file, counters.append(stage.finish()).toString)
  }

  private def start(side: String, variables: Map[String, String] = Map.empty)(feed: OutputStream => Unit): Stage = {
    val order = if (side == "map" && round("any_order") == "1") Seq("--any-order") else Nil
    val folders = if (isDirect) round.all(s"${side}_read").map(new File(_).getName) else Nil
    val ownPart = "HOPRANK_PART" -> TaskContext.getPartitionId().toString
    val command = Seq(program, side, round(side)) ++ order ++ folders
    new Stage(command, plan, allocator ++ variables + ownPart)(feed)
  }
}

object Tasks {

  /** Sorts before every record of block 0. */
  private val CountersKey = "0000".getBytes("US-ASCII")

  def part(folder: String, block: Int): String = "%s/part-%05d".formatLocal(java.util.Locale.ROOT, folder, block)

  def records(storage: Storage, folder: String, block: Int): Iterator[Record] = {
    val in = storage.open(part(folder, block), 0)
    TaskContext.get().addTaskCompletionListener[Unit](_ => in.close())
    Records.read(in, block)
  }

  private def write(records: Iterator[Record])(to: OutputStream): Unit = records.foreach(record => to.write(record._2))
}
