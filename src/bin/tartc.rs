//! `tartc`, the Tart compiler.

/// A tenth of a build goes to the C library's allocator, and little to this one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tatin_compiler::cli::main()
}
