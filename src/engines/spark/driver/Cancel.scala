package hoprank

import java.io.PrintStream

import org.apache.hadoop.util.{Tool, ToolRunner}
import org.apache.spark.deploy.SiteConfiguration

/** Kills the YARN application with the given ID. It uses reflection so that it compiles on a Spark without YARN. */
object Cancel {
  def main(arguments: Array[String]): Unit = {
    val client = Class.forName("org.apache.hadoop.yarn.client.cli.ApplicationCLI").asSubclass(classOf[Tool])
    val tool = client.getConstructor().newInstance()
    client.getMethod("setSysOutPrintStream", classOf[PrintStream]).invoke(tool, System.out)
    sys.exit(ToolRunner.run(SiteConfiguration.load(), tool, Array("application", "-kill") ++ arguments))
  }
}
