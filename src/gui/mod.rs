//! The window: a file per pane.
