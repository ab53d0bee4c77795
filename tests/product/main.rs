//! Tests of both programs that need only Rust and `cc`.
