//! Tests that compare with other compilers and tools, and fail if one is absent.
