//! A FILE that is Tart source, which is compiled before it is looked at.

use std::path::Path;

use anyhow::Context;

pub fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "tart")
}

pub fn require_readable(file: &Path) -> anyhow::Result<()> {
    crate::inspect::source::read_source(file).map(drop).with_context(|| crate::files::shown(file))
}
