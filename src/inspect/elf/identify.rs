//! Names the files that we do not read.

use crate::inspect::Unreadable;

const OTHER_FORMATS: &[(&[u8], &str)] = &[
    (b"MZ", "a Windows PE file"),
    (b"\x64\x86", "a Windows COFF object"),
    (b"\xcf\xfa\xed\xfe", "a Mach-O file"),
    (b"\xce\xfa\xed\xfe", "a Mach-O file"),
    (b"\xca\xfe\xba\xbe", "a universal Mach-O file or a Java class"),
    (b"\0asm", "a WebAssembly module"),
    (b"BC\xc0\xde", "LLVM bitcode (link it, or compile without -flto)"),
    (b"go object ", "a Go object (open the linked program)"),
    (b"#!", "a script"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
];

pub(super) fn require_x86_64_elf(start: &[u8]) -> Result<(), Unreadable> {
    if !start.starts_with(b"\x7fELF") {
        let known = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic));
        return Err(known.map_or(Unreadable::NotElf, |(_, name)| Unreadable::Unsupported((*name).into())));
    }
    let Some(&[low, high]) = start.get(18..20) else {
        return Err(Unreadable::Truncated { length: start.len() as u64, needed: 64 });
    };
    let (is_64_bit, is_big_endian) = (start[4] == 2, start[5] == 2);
    let machine =
        if is_big_endian { u16::from_be_bytes([low, high]) } else { u16::from_le_bytes([low, high]) };
    let name = match machine {
        62 if is_64_bit && !is_big_endian => return Ok(()),
        62 => "x32",
        3 => "32-bit x86 (i386)",
        2 | 43 => "SPARC",
        8 => "MIPS",
        20 | 21 => "PowerPC",
        22 => "s390",
        40 => "32-bit ARM",
        183 => "AArch64",
        243 => "RISC-V",
        247 => "BPF",
        258 => "LoongArch",
        _ => &format!("machine {machine}"),
    };
    Err(Unreadable::Unsupported(format!("an ELF file for {name}")))
}
