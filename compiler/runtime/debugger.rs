//! Puts `printers.py` where gdb looks for a program's own scripts.

// An entry is the byte 4, a line with its name, the Python text and a zero. The section is loaded ("a") and retained
// ("R"), or else stripping the runtime's own debug information would take it too.
core::arch::global_asm!(
    r#"
    .pushsection .debug_gdb_scripts, "aR", @progbits
    .ascii "\004tart-printers\n"
    .incbin "runtime/printers.py"
    .byte 0
    .popsection
"#
);
