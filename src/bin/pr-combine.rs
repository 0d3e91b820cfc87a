fn main() -> std::process::ExitCode {
    hoprank::protocol::task::run_bare(hoprank::pagerank::bare::combine)
}
