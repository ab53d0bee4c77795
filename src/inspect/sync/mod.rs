//! Whether a binary was built from the sources that are on disk now.
//!
//! Only content counts. The evidence is a source record of ours, or failing that DWARF 5's MD5 sum.

mod declarations;
mod line_map;
mod locate;
mod md5_sum;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use tatin_formats::source::{self, Hash, SourceRecord};

pub use line_map::LineMap;
pub use locate::is_system;
pub use md5_sum::matches_md5;
pub use text::{SourceText, is_word, variable_name_at, word_at};

use super::dwarf::{LineSpan, SourceFile, once_in_parallel};
use super::tree::Home;
use super::{Access, Binary};
use crate::files;
use crate::inspect::source::read_source;
use crate::watch::Stamp;
use locate::Relocation;

/// The hash in the record of a file that a tree names, but whose text was not at hand.
pub const UNKNOWN_HASH: Hash = [0; 32];

/// What MD5 sums alone cannot show.
pub const MD5_CAVEAT: &str = "DWARF's sums cover only the files that gave code or types. An edit to a header that holds \
    only macros, or a change of flags, goes unseen; build through `tatin cc` to record every input.";

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Changed,
    Missing,
    Current,
    Unrecorded,
    Packaged,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Missing => "missing",
            Self::Current => "current",
            Self::Unrecorded => "unrecorded",
            Self::Packaged => "packaged",
        }
    }

    pub fn is_stale(self) -> bool {
        matches!(self, Self::Changed | Self::Missing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Record,
    Md5,
}

#[derive(Clone, Debug)]
pub struct SourceStatus {
    /// The path as the binary has it, which names the file in a selection.
    pub file: Arc<str>,
    /// Where it was looked for.
    pub path: PathBuf,
    /// The file as it was just before it was read, for whoever watches it.
    pub stamp: Stamp,
    pub state: State,
    pub evidence: Option<Evidence>,
    /// The declarations that an edit touched, where the record can tell.
    pub changed: Vec<String>,
    /// Why a file that is there could not be read.
    pub unreadable: Option<String>,
}

/// One place where a file is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention {
    /// An index into [`Binary::modules`].
    pub module: usize,
    /// An index into the module's sources, as in the spans of its tree.
    pub file: u32,
}

impl Mention {
    pub fn record(self, binary: &Binary) -> &SourceRecord {
        &binary.modules()[self.module].info.sources[self.file as usize]
    }
}

/// A file that records name.
struct Recorded {
    file: Arc<str>,
    path: PathBuf,
    home: Home,
    mentions: Vec<Mention>,
}

type Md5Sums = BTreeMap<Arc<str>, Vec<[u8; 16]>>;

/// The source files of one binary. Every method wants the binary that `new` was given.
pub struct Sources {
    recorded: Vec<Recorded>,
    by_identity: FxHashMap<PathBuf, usize>,
    /// Which recorded file each spelling of a path means, as far as anyone has asked.
    spellings: Mutex<FxHashMap<Arc<str>, Option<usize>>>,
    root: Option<PathBuf>,
    relocations: OnceLock<FxHashMap<Option<Home>, Relocation>>,
    md5_sums: OnceLock<Md5Sums>,
    /// The homes that have at least one of their own sources here.
    homes_with_source: OnceLock<FxHashSet<Home>>,
}

impl Sources {
    /// `root` is where the source tree is now, if it has moved.
    pub fn new(binary: &Binary, root: Option<&Path>) -> Self {
        let mut recorded: Vec<Recorded> = Vec::new();
        let (mut by_path, mut spellings) = (FxHashMap::default(), FxHashMap::default());
        for (module, stored) in binary.modules().iter().enumerate() {
            for (file, source) in (0..).zip(&stored.info.sources) {
                let path =
                    files::without_dots(&stored.home.folder().unwrap_or(Path::new("")).join(&source.path));
                let index = *by_path.entry(path.clone()).or_insert(recorded.len());
                if index == recorded.len() {
                    // Two libraries may each have a file of one relative path.
                    let is_taken = spellings.contains_key(source.path.as_str());
                    let file: Arc<str> =
                        files::shown(if is_taken { &path } else { Path::new(&source.path) }).into();
                    spellings.insert(file.clone(), Some(index));
                    recorded.push(Recorded { file, path, home: stored.home.clone(), mentions: Vec::new() });
                }
                recorded[index].mentions.push(Mention { module, file });
            }
        }
        Self {
            by_identity: recorded
                .iter()
                .enumerate()
                .map(|(index, it)| (files::identity(&it.path), index))
                .collect(),
            recorded,
            spellings: Mutex::new(spellings),
            root: root.map(Path::to_owned),
            relocations: OnceLock::new(),
            md5_sums: OnceLock::new(),
            homes_with_source: OnceLock::new(),
        }
    }

    fn recorded(&self, file: &Arc<str>) -> Option<&Recorded> {
        if self.recorded.is_empty() {
            return None;
        }
        let mut spellings = self.spellings.lock().unwrap_or_else(PoisonError::into_inner);
        let index = *spellings.entry(file.clone()).or_insert_with(|| {
            let path = Path::new(&**file);
            // `-ffile-prefix-map` leaves relative paths in DWARF.
            let mut tails = (0..self.recorded.len())
                .take_while(|_| path.is_relative())
                .filter(|&index| self.recorded[index].path.ends_with(path));
            self.by_identity
                .get(&files::identity(path))
                .copied()
                .or_else(|| tails.next().filter(|_| tails.next().is_none()))
        });
        Some(&self.recorded[index?])
    }

    /// The one name of a file that records and line tables may spell differently.
    pub fn name_of(&self, file: &Arc<str>) -> Arc<str> {
        self.recorded(file).map_or(file, |recorded| &recorded.file).clone()
    }

    pub fn name_of_mention(&self, mention: Mention) -> Option<Arc<str>> {
        self.recorded
            .iter()
            .find(|recorded| recorded.mentions.contains(&mention))
            .map(|recorded| recorded.file.clone())
    }

    /// The modules that were built from a file.
    pub fn mentions(&self, file: &Arc<str>) -> &[Mention] {
        self.recorded(file).map_or(&[], |recorded| &recorded.mentions)
    }

    /// Where the recorded files are looked for.
    pub fn recorded_paths(&self, binary: &Binary) -> Vec<PathBuf> {
        self.recorded.iter().map(|recorded| self.path_of(binary, &recorded.file)).collect()
    }

    /// All the code that came from a file, by line and then address.
    pub fn code_of(&self, binary: &Binary, file: &Arc<str>) -> Vec<LineSpan> {
        let Some(recorded) = self.recorded(file) else {
            let mut spans = binary.code_of_file(file);
            spans.retain(|span| span.position.file == *file);
            return spans;
        };
        let mut spans = binary.code_of_file(file.rsplit('/').next().unwrap_or(file));
        spans.retain(|span| self.name_of(&span.position.file) == recorded.file);
        spans
    }

    /// For a caller that will ask only about `files`, so that no other unit's line table is read.
    pub fn limited_to(self, files: Vec<SourceFile>) -> Self {
        self.md5_sums.get_or_init(|| self.sums_of(files));
        self
    }

    /// The files that line tables name and no record does, with their sums.
    fn md5_sums(&self, binary: &Binary) -> &Md5Sums {
        once_in_parallel(&self.md5_sums, || self.sums_of(binary.source_files()))
    }

    fn sums_of(&self, files: Vec<SourceFile>) -> Md5Sums {
        let mut sums = Md5Sums::new();
        for file in files {
            if !locate::is_made_up(&file.path) && self.recorded(&file.path).is_none() {
                sums.entry(file.path).or_default().extend(file.md5);
            }
        }
        sums
    }

    /// The name of every file that the binary mentions.
    pub fn files(&self, binary: &Binary) -> Vec<Arc<str>> {
        self.recorded
            .iter()
            .map(|recorded| &recorded.file)
            .chain(self.md5_sums(binary).keys())
            .cloned()
            .collect()
    }

    /// Where a file is looked for.
    pub fn path_of(&self, binary: &Binary, file: &Arc<str>) -> PathBuf {
        let origin = |file: &Arc<str>| match self.recorded(file) {
            Some(recorded) => (Some(recorded.home.clone()), recorded.path.clone()),
            None => (None, PathBuf::from(&**file)),
        };
        let (home, path) = origin(file);
        let Some(root) = &self.root else { return path };
        let relocations = once_in_parallel(&self.relocations, || {
            let mut groups: FxHashMap<_, Vec<PathBuf>> = FxHashMap::default();
            self.files(binary)
                .iter()
                .map(origin)
                .for_each(|(home, path)| groups.entry(home).or_default().push(path));
            groups.into_iter().map(|(home, paths)| (home, Relocation::infer(root, &paths))).collect()
        });
        relocations.get(&home).and_then(|relocation| relocation.apply(root, &path)).unwrap_or(path)
    }

    /// The state of every file, the worst first.
    pub fn check_all(&self, binary: &Binary) -> Vec<SourceStatus> {
        let mut statuses: Vec<_> =
            self.files(binary).par_iter().map(|file| self.check(binary, file, false).0).collect();
        statuses.sort_by(|a, b| (a.state, &a.path).cmp(&(b.state, &b.path)));
        statuses.dedup_by(|a, b| {
            a.state == b.state && files::without_dots(&a.path) == files::without_dots(&b.path)
        });
        statuses
    }

    /// A file's state, and its text if that was read.
    fn check(&self, binary: &Binary, file: &Arc<str>, wants_text: bool) -> (SourceStatus, Option<Vec<u8>>) {
        let recorded = self.recorded(file);
        let mentions =
            self.mentions(file).iter().filter(|mention| mention.record(binary).hash != UNKNOWN_HASH);
        let sums = if recorded.is_some() { None } else { self.md5_sums(binary).get(file) }
            .map_or(&[][..], Vec::as_slice);
        let evidence =
            mentions.clone().next().map(|_| Evidence::Record).or(sums.first().map(|_| Evidence::Md5));
        let path = self.path_of(binary, file);
        let mut status = SourceStatus {
            file: self.name_of(file),
            stamp: Stamp::of(&path),
            path,
            state: State::Unrecorded,
            evidence,
            changed: Vec::new(),
            unreadable: None,
        };
        // The compiler's own library has no place on disk, whatever the current folder happens to hold.
        if recorded.is_some_and(|recorded| recorded.home == Home::Compiler)
            && status.path.is_relative()
            && self.root.is_none()
        {
            return (SourceStatus { state: State::Packaged, ..status }, None);
        }
        let text = (evidence.is_some() || wants_text).then(|| read_source(&status.path));
        status.unreadable = text
            .as_ref()
            .and_then(|text| text.as_ref().err())
            .filter(|_| status.path.exists())
            .map(ToString::to_string);
        let text = text.and_then(Result::ok);
        status.state = match (evidence, &text) {
            (Some(Evidence::Record), Some(text)) => {
                let hash = source::hash(text);
                let stale: Vec<Mention> =
                    mentions.filter(|mention| mention.record(binary).hash != hash).copied().collect();
                status.changed = declarations::changed(self, binary, file, &stale, text);
                if stale.is_empty() { State::Current } else { State::Changed }
            }
            (Some(Evidence::Md5), Some(text)) if sums.iter().all(|sum| matches_md5(text, sum)) => {
                State::Current
            }
            (Some(Evidence::Md5), Some(_)) => State::Changed,
            (Some(Evidence::Record), None)
                if recorded.is_some_and(|it| self.is_shipped_alone(binary, &it.home)) =>
            {
                State::Packaged
            }
            (Some(Evidence::Md5) | None, _) if locate::is_of_toolchain(file) => State::Packaged,
            (None, _) if is_of_imported_library(binary, file) => State::Packaged,
            (Some(_), None) => State::Missing,
            (None, _) => State::Unrecorded,
        };
        (status, text)
    }

    /// Whether `home` is a library of whose own sources none is here.
    fn is_shipped_alone(&self, binary: &Binary, home: &Home) -> bool {
        let with_source = once_in_parallel(&self.homes_with_source, || {
            let own = self.recorded.iter().filter(|recorded| !locate::is_system(&recorded.path));
            let mut homes: FxHashSet<_> =
                own.filter(|it| self.path_of(binary, &it.file).exists()).map(|it| it.home.clone()).collect();
            let others: FxHashSet<_> =
                self.recorded.iter().map(|it| &it.home).filter(|it| !homes.contains(it)).collect();
            let is_linked = binary.kind().is_linked() && self.root.is_none();
            homes.extend(others.into_iter().filter(|home| is_linked && has_other_sources(home)).cloned());
            homes
        });
        !matches!(home, Home::Own(_)) && !with_source.contains(home)
    }
}

/// A program may have taken only those modules of a library whose sources are gone.
fn has_other_sources(home: &Home) -> bool {
    let Home::Library(path) = home else { return false };
    Binary::open(path, Access::Read).is_ok_and(|library| {
        Sources::new(&library, None).recorded.iter().any(|it| it.path.exists() && !is_system(&it.path))
    })
}

/// A library's templates and inlined bodies give code to its users, which need not hold their records.
fn is_of_imported_library(binary: &Binary, file: &str) -> bool {
    let module = file.rsplit_once('.').map_or(file, |(stem, _)| stem).replace('/', ".");
    let mut builds = binary.modules().iter().filter_map(|module| module.info.build.as_ref());
    builds.any(|build| build.imports.iter().any(|it| it.module == module && it.interface.is_some()))
}

/// Whether any file can be checked at all.
pub fn is_anything_recorded(statuses: &[SourceStatus]) -> bool {
    statuses.iter().any(|status| status.evidence.is_some())
}

/// The verdict in a few words, such as `out of sync: 1 changed, 4 current`.
pub fn summary(statuses: &[SourceStatus]) -> String {
    if !is_anything_recorded(statuses) {
        return "unknown: no source hash is recorded".into();
    }
    let counts = statuses
        .chunk_by(|a, b| a.state == b.state)
        .map(|same| format!("{} {}", same.len(), same[0].state.name()));
    let verdict = match statuses[0].state {
        State::Changed | State::Missing => "out of sync",
        State::Current => "in sync",
        State::Unrecorded | State::Packaged => "no source to compare",
    };
    format!("{verdict}: {}", counts.collect::<Vec<_>>().join(", "))
}
