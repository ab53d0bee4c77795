//! Tells when any of some files has changed and then been left alone for a moment.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// No one event means that a linker has finished, so we wait for silence.
const QUIET: Duration = Duration::from_millis(150);
/// Events stop for good when a folder is removed, and never come on some file systems.
const POLL: Duration = Duration::from_secs(1);

/// Watches until it is dropped.
pub struct Watch(Sender<Message>);

enum Message {
    Files(Vec<Stamp>),
    Event,
    Stop,
}

/// A file as it was at one moment. Taken before the file is read, it catches a write during the reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    path: PathBuf,
    state: Option<(u64, u64, i64, i64)>,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let state = path.metadata().ok().map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()));
        Self { path: path.to_owned(), state }
    }
}

impl Watch {
    /// `on_change` is called on another thread, with the files that changed.
    pub fn start(on_change: impl Fn(Vec<PathBuf>) + Send + 'static) -> Self {
        let (sender, messages) = channel();
        let events = sender.clone();
        std::thread::spawn(move || run(&messages, &events, on_change));
        Self(sender)
    }

    /// Adds the files that are not watched yet.
    pub fn add(&self, files: Vec<Stamp>) {
        // The thread ends only when we are dropped.
        let _ = self.0.send(Message::Files(files));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

fn run(messages: &Receiver<Message>, events: &Sender<Message>, on_change: impl Fn(Vec<PathBuf>)) {
    let mut reported: Vec<Stamp> = Vec::new();
    let mut last_seen = Vec::new();
    let mut _watcher = None;
    let mut wait = POLL;
    loop {
        match messages.recv_timeout(wait) {
            Ok(Message::Files(files)) => {
                let mut known: BTreeSet<PathBuf> = reported.iter().map(|file| file.path.clone()).collect();
                let count = reported.len();
                reported.extend(files.into_iter().filter(|file| known.insert(file.path.clone())));
                if reported.len() > count {
                    _watcher = watch_folders(&reported, events.clone());
                }
                wait = QUIET;
            }
            Ok(Message::Event) => wait = QUIET,
            Err(RecvTimeoutError::Timeout) => {
                let now: Vec<Stamp> = reported.iter().map(|file| Stamp::of(&file.path)).collect();
                // After an event the silence is proved. A change that only polling found is looked at twice.
                if now != reported && (wait == QUIET || now == last_seen) {
                    let changed = now.iter().zip(&reported).filter(|(new, old)| new != old);
                    on_change(changed.map(|(new, _)| new.path.clone()).collect());
                    reported.clone_from(&now);
                    _watcher = watch_folders(&reported, events.clone());
                }
                (last_seen, wait) = (now, POLL);
            }
            Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// Folders are watched, since a watch on a file dies when a linker replaces it. Polling covers any failure.
fn watch_folders(files: &[Stamp], events: Sender<Message>) -> Option<RecommendedWatcher> {
    let both_ends = |file: &Stamp| [std::path::absolute(&file.path), file.path.canonicalize()];
    let paths: BTreeSet<PathBuf> = files.iter().flat_map(both_ends).flatten().collect();
    let folders: BTreeSet<PathBuf> =
        paths.iter().filter_map(|path| Some(path.parent()?.to_owned())).collect();
    let handler = move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| event.paths.iter().any(|path| paths.contains(path))) {
            let _ = events.send(Message::Event);
        }
    };
    // The default mask reports opens, and so our own reads.
    let mut watcher =
        RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE)).ok()?;
    for folder in folders {
        let _ = watcher.watch(&folder, RecursiveMode::NonRecursive);
    }
    Some(watcher)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_still_watched_after_its_folder_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let (folder, file) = (root.path().join("build"), root.path().join("build/a.out"));
        let (sender, changes) = channel();
        let watch = Watch::start(move |files| sender.send(files).unwrap());
        watch.add(vec![Stamp::of(&file)]);
        for contents in ["one", "three"] {
            let _ = std::fs::remove_dir_all(&folder);
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(&file, contents).unwrap();
            assert_eq!(changes.recv_timeout(Duration::from_secs(20)).unwrap(), std::slice::from_ref(&file));
        }
    }
}
