package hoprank

import java.io.{FileOutputStream, PrintStream}

import org.apache.hadoop.fs.{FileSystem, FsShell, Path}
import org.apache.hadoop.util.ToolRunner
import org.apache.spark.deploy.SiteConfiguration

/** `hadoop fs`, with the file systems and settings that the driver will have. It prints to descriptor 3, because
  * `spark-submit` may have printed to standard output by now.
  */
object Shell {
  def main(arguments: Array[String]): Unit = {
    System.setOut(new PrintStream(new FileOutputStream("/dev/fd/3", true), false, "UTF-8"))
    val conf = SiteConfiguration.load()
    // Relative local paths are the caller's. The working directory belongs to the cached instance.
    conf.setBoolean("fs.file.impl.disable.cache", false)
    FileSystem.getLocal(conf).setWorkingDirectory(new Path(Caller.directory.toURI))
    sys.exit(ToolRunner.run(conf, new FsShell, arguments))
  }
}
