package hoprank

import java.io.File

/** The process that started `spark-submit`, which itself runs in the user's directory: see `install.rs`. */
object Caller {
  def directory: File = new File(sys.env("HOPRANK_CALLER_DIRECTORY"))

  def resolve(path: String): File = directory.toPath.resolve(path).toFile
}
