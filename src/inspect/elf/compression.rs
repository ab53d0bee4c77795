//! Compressed sections: zlib, zstd and GNU's older `.zdebug` form.

use std::io::Read;

use object::{LittleEndian as LE, elf};

use super::{Bytes, Section};
use crate::inspect::Unreadable;

/// A section may grow to this size whatever it was before.
const ALWAYS_ALLOWED: u64 = 64 << 20;
/// Beyond that, debug information never shrinks by this much; a run of zeros does.
const MAX_RATIO: u64 = 200;
const MAX_SIZE: u64 = 8 << 30;

pub(super) fn decompress(section: &Section, stored: Bytes) -> Result<Bytes, Unreadable> {
    let damaged = |what: &str| Unreadable::Damaged(what.to_owned());
    let (method, size, packed) = if section.has(elf::SHF_COMPRESSED) {
        let (header, packed) = object::from_bytes::<elf::CompressionHeader64<LE>>(&stored)
            .map_err(|()| damaged("its compression header is cut short"))?;
        (header.ch_type.get(LE), header.ch_size.get(LE), packed)
    } else if section.is_compressed()
        && let Some((size, packed)) = stored.strip_prefix(b"ZLIB").and_then(<[u8]>::split_first_chunk)
    {
        (elf::ELFCOMPRESS_ZLIB, u64::from_be_bytes(*size), packed)
    } else {
        return Ok(stored);
    };
    if size > (packed.len() as u64 * MAX_RATIO).clamp(ALWAYS_ALLOWED, MAX_SIZE) {
        return Err(damaged(&format!(
            "{} bytes claim to decompress to {size}, past the limit",
            packed.len()
        )));
    }
    let mut plain = vec![0; size as usize];
    let complete = match method {
        elf::ELFCOMPRESS_ZLIB => flate2::bufread::ZlibDecoder::new(packed).read_exact(&mut plain).is_ok(),
        elf::ELFCOMPRESS_ZSTD => ruzstd::decoding::FrameDecoder::new()
            .decode_all(packed, &mut plain)
            .is_ok_and(|n| n == plain.len()),
        other => return Err(damaged(&format!("unknown compression method {}", other.0))),
    };
    if complete { Ok(plain.into()) } else { Err(damaged("it does not decompress")) }
}
