//! `tartc`, the Tart compiler.

fn main() -> std::process::ExitCode {
    tatin_compiler::cli::main()
}
