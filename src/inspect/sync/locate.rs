//! What a recorded path says about its file, and where the file is after its tree has moved.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::files::without_dots;

/// Whether a line table's entry is no file: `<built-in>`, or the name that rustc gives a codegen unit.
pub(super) fn is_made_up(path: &str) -> bool {
    path.ends_with('>') || path.contains("/@/")
}

/// Whether a file belongs to the start-up code or run-time library that a toolchain links in.
pub(super) fn is_of_toolchain(path: &str) -> bool {
    const ROOTS: [&str; 5] = ["/rustc/", "/rust/deps/", "/usr/lib/go", "/usr/local/go/", "$GOROOT/"];
    const FOLDERS: [&str; 5] =
        ["/csu/", "/sysdeps/", "/libgcc/", "/compiler-rt/", "/library/compiler-builtins/"];
    // A project may have folders of these names too, but then its files are there to be read.
    let is_unshipped_part =
        || FOLDERS.iter().any(|folder| format!("/{path}").contains(folder)) && !Path::new(path).exists();
    ROOTS.iter().any(|root| path.starts_with(root)) || is_unshipped_part()
}

/// Whether a file is one of the system's headers rather than a project's.
pub fn is_system(path: &Path) -> bool {
    ["/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/include", "/usr/local/lib", "/nix/store"]
        .iter()
        .any(|folder| path.starts_with(folder))
}

/// The recorded folders that a new root stands for, the likeliest first.
pub(super) struct Relocation(Vec<PathBuf>);

impl Relocation {
    /// Each of the `paths` that can be found under `root` votes for the folder that would make it so.
    pub(super) fn infer(root: &Path, paths: &[PathBuf]) -> Self {
        let mut votes: FxHashMap<PathBuf, usize> = FxHashMap::default();
        for path in paths.iter().filter(|path| !is_system(path)).map(|path| without_dots(path)) {
            for folder in path
                .ancestors()
                .skip(1)
                .filter(|folder| moved(root, folder, &path).is_some_and(|it| it.is_file()))
            {
                *votes.entry(folder.to_owned()).or_default() += 1;
            }
        }
        let mut folders: Vec<_> = votes.into_iter().collect();
        folders.sort_by(|(a, a_votes), (b, b_votes)| b_votes.cmp(a_votes).then(a.cmp(b)));
        Self(folders.into_iter().map(|(folder, _)| folder).collect())
    }

    /// A file of the main folder is looked for under `root` alone, since the old tree may still be there.
    pub(super) fn apply(&self, root: &Path, path: &Path) -> Option<PathBuf> {
        let plain = Some(without_dots(path)).filter(|path| !is_system(path))?;
        let (main, others) = self.0.split_first()?;
        let elsewhere =
            || others.iter().filter_map(|folder| moved(root, folder, &plain)).find(|it| it.is_file());
        moved(root, main, &plain).or_else(|| elsewhere().filter(|_| !path.exists()))
    }
}

fn moved(root: &Path, folder: &Path, path: &Path) -> Option<PathBuf> {
    Some(root.join(path.strip_prefix(folder).ok().filter(|rest| rest.is_relative())?))
}
