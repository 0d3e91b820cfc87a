fn main() -> std::process::ExitCode {
    hoprank::protocol::task::run_bare(hoprank::recommend::bare::reduce2)
}
