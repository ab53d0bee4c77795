//! The sections through which a compiler and Tatin meet.
