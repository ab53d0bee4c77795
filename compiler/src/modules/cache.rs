//! The folder of compiled modules. Entries are replaced whole and carry a checksum, so builds that run at
//! once, or are killed, cannot leave one that is wrong.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::{Code, paths};

/// Past either limit, the entries that were used longest ago are removed.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ENTRIES: usize = 5_000;

const SEAL: &str = "sum";

pub struct Cache {
    folder: PathBuf,
    /// Stands in where the user has no folder to write to.
    temporary: Option<tempfile::TempDir>,
    has_grown: AtomicBool,
}

impl Cache {
    /// The cache in `folder`, or by default under `$XDG_CACHE_HOME`.
    pub fn open(folder: Option<&Path>) -> io::Result<Self> {
        let from = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let default = || {
            from("XDG_CACHE_HOME")
                .or_else(|| Some(from("HOME")?.join(".cache")))
                .map(|home| home.join("tartc"))
        };
        let is_writable = |folder: &PathBuf| {
            fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock"))).is_ok()
        };
        let (folder, temporary) = match folder.map(Path::to_owned).or_else(default).filter(is_writable) {
            Some(folder) => (folder, None),
            None => tempfile::tempdir().map(|temporary| (temporary.path().to_owned(), Some(temporary)))?,
        };
        Ok(Self { folder, temporary, has_grown: AtomicBool::new(false) })
    }

    /// Whether its files outlast this process.
    pub fn is_lasting(&self) -> bool {
        self.temporary.is_none()
    }

    /// The file of the entry that `key` identifies.
    pub fn path(&self, key: &[&[u8]], extension: &str) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        for part in key {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        self.folder.join(&hasher.finalize().to_hex()[..32]).with_extension(extension)
    }

    pub fn read(&self, path: &Path) -> Option<Code> {
        let mut bytes = fs::read(path).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        self.touch(path);
        let hash = blake3::hash(&bytes);
        (hash == *checksum.as_slice()).then(|| Code::of_entry(bytes, path, hash))
    }

    /// A cache that cannot be written only costs time, so a failure is not an error.
    pub fn write(&self, path: &Path, bytes: &[u8]) {
        self.expect(path);
        drop(paths::write_whole(path, &[bytes, blake3::hash(bytes).as_bytes()]));
    }

    /// Gives a checksum to an entry that another program has written, in an entry of its own.
    pub fn seal(&self, path: &Path) {
        if let Ok(bytes) = fs::read(path) {
            self.write(&path.with_extension(SEAL), blake3::hash(&bytes).as_bytes());
        }
    }

    /// Whether such an entry is as it was sealed.
    pub fn is_intact(&self, path: &Path) -> bool {
        let sealed = self.read(&path.with_extension(SEAL)).filter(|_| self.touch(path));
        sealed.is_some_and(|sum| fs::read(path).is_ok_and(|bytes| blake3::hash(&bytes) == *sum))
    }

    /// Notes that `path` is about to be written.
    pub fn expect(&self, path: &Path) {
        self.has_grown.fetch_or(!path.exists(), Ordering::Relaxed);
    }

    /// Marks an entry as used, and tells whether it exists.
    pub fn touch(&self, path: &Path) -> bool {
        File::open(path).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    /// Keeps other processes that ask the same waiting, until the result is dropped.
    pub fn lock(&self) -> Option<File> {
        File::create(self.folder.join("lock")).ok().filter(|file| file.lock().is_ok())
    }

    /// Brings the cache back within its limits.
    pub fn trim(&self) {
        if self.has_grown.swap(false, Ordering::Relaxed) {
            self.trim_to(MOST_BYTES, MOST_ENTRIES);
        }
    }

    fn trim_to(&self, most_bytes: u64, most_entries: usize) {
        let describe = |entry: fs::DirEntry| {
            entry.metadata().and_then(|it| Ok((it.modified()?, it.len(), entry.path()))).ok()
        };
        let mut entries: Vec<_> =
            self.folder.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
        entries.sort_by(|one, other| other.cmp(one));
        let mut total = 0;
        for (index, (_, size, path)) in entries.into_iter().enumerate() {
            total += size;
            if index > 0 && (total > most_bytes || index >= most_entries) {
                drop(fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(Some(folder.path())).unwrap();
        let path = cache.path(&[b"key"], "o");
        cache.write(&path, b"contents");
        assert_eq!(cache.read(&path).as_deref(), Some(&b"contents"[..]));
        fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
        assert!(cache.read(&path).is_none());
    }

    #[test]
    fn the_linker_gets_what_was_read_though_the_entry_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(Some(folder.path())).unwrap();
        let (path, placed) = (cache.path(&[b"key"], "o"), folder.path().join("placed"));
        cache.write(&path, b"old");
        let code = cache.read(&path).unwrap();
        cache.write(&path, b"new");
        code.place_at(&placed).unwrap();
        assert_eq!(fs::read(placed).unwrap(), b"old");
        assert_eq!(cache.read(&path).as_deref(), Some(&b"new"[..]));
    }

    #[test]
    fn the_entries_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(Some(folder.path())).unwrap();
        let paths = [0, 1, 2].map(|index| cache.path(&[&[index]], "o"));
        for (age, path) in (1..).zip(&paths) {
            cache.write(path, &[0; 68]);
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age * 60))
                .unwrap();
        }
        cache.read(&paths[2]).unwrap();
        cache.trim_to(250, 10);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }
}
