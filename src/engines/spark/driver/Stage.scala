package hoprank

import java.io.{BufferedOutputStream, File, InputStream, OutputStream}
import java.nio.file.Files
import java.util.concurrent.TimeUnit

import org.apache.hadoop.fs.FileUtil
import org.apache.spark.{SparkFiles, TaskContext}

class StageFailed(code: Int, said: String) extends Exception(s"stage $code $said")

/** A mapper or reducer, as a child process of the current task. `command` starts with an absolute path or the name of
  * a shipped file, and `feed` writes the standard input.
  */
class Stage(command: Seq[String], plan: Array[Byte], variables: Map[String, String])(feed: OutputStream => Unit) {
  private val task = TaskContext.get()
  private val folder = Files.createTempDirectory(new File(SparkFiles.getRootDirectory()).toPath, "task-").toFile
  private val log = new File(folder, "stderr")
  @volatile private var feedError: Option[Throwable] = None

  private val process = {
    Files.write(new File(folder, "plan.json").toPath, plan)
    val program = if (new File(command.head).isAbsolute) command.head else SparkFiles.get(command.head)
    val builder = new ProcessBuilder(program +: command.tail: _*)
    // With a local master this is inherited, and would let a lost attempt speak for the run.
    builder.environment.remove("HOPRANK_FAILURE_FILE")
    for ((name, value) <- variables) builder.environment.put(name, value)
    builder.directory(folder).redirectError(log).start()
  }

  private val feeder = new Thread(() => {
    try {
      val in = new BufferedOutputStream(process.getOutputStream, 64 << 10)
      feed(in)
      in.close()
      while (!process.waitFor(1, TimeUnit.SECONDS)) if (task.isInterrupted()) process.destroyForcibly()
    } catch {
      case error: Throwable =>
        // A stage that has closed the pipe is ending, and knows why. Any other must not take this for its input's end.
        if (!process.waitFor(1, TimeUnit.SECONDS) || process.exitValue == 0) feedError = Some(error)
        process.destroyForcibly()
    }
  })
  feeder.setDaemon(true)
  feeder.start()

  task.addTaskCompletionListener[Unit] { _ =>
    process.destroyForcibly()
    // The feeder reads Spark's memory, which is about to be freed.
    feeder.join()
    FileUtil.fullyDelete(folder)
  }

  def output: InputStream = process.getInputStream

  /** Once the output has been read: fails the task unless the stage succeeded, and returns its counters' lines. */
  def finish(): String = {
    feeder.join()
    feedError.foreach(throw _)
    val code = process.waitFor()
    val lines = new String(Files.readAllBytes(log.toPath), "UTF-8").split('\n').toList
    val (reports, messages) = lines.partition(_.startsWith("reporter:"))
    if (code != 0) throw new StageFailed(code, messages.takeRight(3).mkString(" "))
    reports.filter(_.startsWith("reporter:counter:")).map(_ + "\n").mkString
  }
}
