//! What a binary holds.
