//! What the window remembers between runs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dock::Dock;

const MOST_RECENT: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub dock: Dock,
    /// `None` follows the desktop.
    pub dark: Option<bool>,
    pub shows_navigator: bool,
    /// `None` suits it to the window.
    pub navigator_width: Option<f32>,
    /// The size of text, where 1 is the usual.
    pub zoom: f32,
    pub window_size: [f32; 2],
    /// The latest first.
    pub recent: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dock: Dock::default(),
            dark: None,
            shows_navigator: true,
            navigator_width: None,
            zoom: 1.0,
            window_size: [1600.0, 960.0],
            recent: Vec::new(),
        }
    }
}

impl Settings {
    pub fn usual_path() -> Option<PathBuf> {
        let configured =
            std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Some(configured.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("tatin/window.json"))
    }

    /// A missing or damaged file gives the defaults.
    pub fn load(path: &Path) -> Self {
        std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        crate::files::replace(path, &serde_json::to_vec_pretty(self)?)
    }

    pub fn remember(&mut self, file: &Path) {
        // JSON cannot hold a path that is not UTF-8.
        if file.to_str().is_some() {
            self.recent.retain(|other| other != file);
            self.recent.insert(0, file.to_owned());
            self.recent.truncate(MOST_RECENT);
        }
    }
}
