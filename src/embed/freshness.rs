//! Refuses to record a text that a binary may not have been built from, since stale code would then look fresh.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tatin_formats::source::line_hashes;

use crate::files::{identity, shown};
use crate::inspect::Binary;
use crate::inspect::sync::{Sources, UNKNOWN_HASH, matches_md5};

#[derive(Debug, thiserror::Error)]
#[error("{input} {why}; rebuild {binary} and embed again")]
pub struct Refusal {
    input: String,
    why: String,
    binary: String,
}

/// What line tables say of one file.
#[derive(Default)]
struct Claims {
    sums: Vec<[u8; 16]>,
    last_line: u32,
}

pub(super) fn check(binary: &Binary, inputs: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let built = binary.path().metadata()?;
    let (claims, sources) = (claims(binary), Sources::new(binary, None));
    for (path, text) in inputs {
        let refuse =
            |why: String| Err(Refusal { input: shown(path), why, binary: shown(binary.path()) }.into());
        let absolute = identity(path);
        let own = claims.get(&absolute);
        let sums = own.map_or(&[][..], |own| &own.sums);
        let mentions = sources.mentions(&shown(&absolute).into()).iter();
        let records: Vec<_> =
            mentions.map(|mention| mention.record(binary)).filter(|it| it.hash != UNKNOWN_HASH).collect();
        if !sums.iter().all(|sum| matches_md5(text, sum)) {
            return refuse("does not have the MD5 sum that the DWARF records for it".into());
        }
        if !records.iter().all(|record| record.matches(text)) {
            return refuse("differs from the record that is already there".into());
        }
        if !sums.is_empty() || !records.is_empty() {
            continue;
        }
        // The time of the last change to the inode, unlike the modification time, cannot be set back.
        let input = path.metadata()?;
        if (input.ctime(), input.ctime_nsec()).max((input.mtime(), input.mtime_nsec()))
            > (built.mtime(), built.mtime_nsec())
        {
            return refuse("was written after the binary was built".into());
        }
        let (lines, needed) = (line_hashes(text).len(), own.map_or(0, |own| own.last_line));
        // Some compilers place a file's initialiser on the line after its last.
        if needed as usize > lines + 1 {
            return refuse(format!("has {lines} lines, but the DWARF has code for line {needed}"));
        }
    }
    Ok(())
}

fn claims(binary: &Binary) -> FxHashMap<PathBuf, Claims> {
    let per_unit = binary.debug().own_units().flat_map_iter(|unit| {
        let table = unit.lines();
        let mut last_lines = vec![0; table.files.len()];
        for row in table.sequences().flatten() {
            if let Some(last) = last_lines.get_mut(row.file as usize) {
                *last = row.line.max(*last);
            }
        }
        table.files.iter().zip(last_lines).filter_map(|(file, last)| Some((file.clone()?, last)))
    });
    let mut identities: FxHashMap<Arc<str>, PathBuf> = FxHashMap::default();
    let mut claims: FxHashMap<PathBuf, Claims> = FxHashMap::default();
    for (file, last_line) in per_unit.collect::<Vec<_>>() {
        let path = identities.entry(file.path).or_insert_with_key(|path| identity(path.as_ref().as_ref()));
        let own = claims.entry(path.clone()).or_default();
        own.last_line = own.last_line.max(last_line);
        own.sums.extend(file.md5.filter(|sum| !own.sums.contains(sum)));
    }
    claims
}
