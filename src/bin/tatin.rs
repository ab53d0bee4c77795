//! The browser and its command line.

fn main() -> std::process::ExitCode {
    tatin::cli::main()
}
