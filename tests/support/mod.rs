//! What both suites need: a scratch folder to build in, and ways to run `tatin` and other tools there.

// Each suite uses its own share of these.
#![allow(dead_code)]

pub mod damage;
pub mod pages;
pub mod roots;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tatin::inspect::{Access, Binary};

/// After this many seconds a command is taken to hang.
const PATIENCE: &str = "240";

pub struct Workshop(tempfile::TempDir);

/// How a run of `tatin` ended.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workshop {
    /// A fresh folder with copies of some of `tests/programs`.
    pub fn with(programs: &[&str]) -> Workshop {
        let workshop = Workshop(tempfile::tempdir().expect("a scratch folder"));
        for program in programs {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(program);
            std::fs::copy(source, workshop.path(program)).expect(program);
        }
        workshop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The folder's own path, as it starts the paths that programs print.
    pub fn root(&self) -> String {
        format!("{}/", self.0.path().canonicalize().expect("a real path").display())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).expect(name);
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).expect(name)
    }

    fn output(&self, command: &mut Command) -> Output {
        let here = self.0.path();
        command
            .current_dir(here)
            .env("TATIN", env!("CARGO_BIN_EXE_tatin"))
            .env("TARTC", env!("CARGO_BIN_EXE_tartc"));
        // Compiled standard libraries are worth keeping between tests.
        command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache")).env("NO_COLOR", "1");
        command.output().expect("the command starts")
    }

    /// Runs shell commands that must succeed, and returns their standard output. `$TATIN` and `$TARTC` are set.
    pub fn sh(&self, script: &str) -> String {
        let output = self.output(Command::new("timeout").args([PATIENCE, "sh", "-ec", script]));
        assert!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Runs `tatin` on arguments that are separated by spaces.
    pub fn tatin(&self, arguments: &str) -> Run {
        let output = self.output(
            Command::new("timeout").args([PATIENCE, env!("CARGO_BIN_EXE_tatin")]).args(arguments.split(' ')),
        );
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("UTF-8 output");
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The output of a command that must succeed with no warning.
    pub fn text(&self, arguments: &str) -> String {
        let run = self.tatin(arguments);
        assert_eq!((run.code, &run.stderr[..]), (Some(0), ""), "tatin {arguments}\n{}", run.stdout);
        run.stdout
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).expect("one JSON document")
    }

    pub fn open(&self, name: &str) -> Binary {
        Binary::open(&self.path(name), Access::Read).expect(name)
    }
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().expect("an array")
}

/// One key of each object in an array, as text, with commas between.
pub fn column(array: &Value, key: &str) -> String {
    let cell = |item: &Value| item[key].as_str().map_or_else(|| item[key].to_string(), str::to_owned);
    items(array).iter().map(cell).collect::<Vec<_>>().join(", ")
}

pub fn named<'a>(array: &'a Value, name: &str) -> &'a Value {
    items(array).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name} in {array}"))
}

pub fn address(value: &Value) -> u64 {
    hex(value.as_str().expect("an address"))
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).expect(text)
}

/// A seeded source of numbers (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % limit
    }
}
