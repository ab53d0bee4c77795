//! `verify` on LLVM's statepoints: silent on sound code, and not on code with a root taken away.

use tatin::inspect::Binary;
use tatin::inspect::roots::Place;

use crate::support::Workshop;
use crate::support::roots::{functions_with_errors, is_needed};

pub const CODE_GENERATORS: [&str; 3] =
    ["-O0", "-O2", "-O2 -max-registers-for-gc-values=4 -fixup-allow-gcptr-in-csr"];

const RUNTIME: &str =
    "void *allocate(long size) { return 0; } void poll(void) {} void show(void *cell, long number) {}
int personality(void) { return 0; } int main(void) {}\n";

/// Leaves `cells.o` and `runtime.c`.
pub fn compiled(flags: &str) -> Workshop {
    let shop = Workshop::with(&["statepoints.ll"]);
    shop.write("runtime.c", RUNTIME);
    shop.sh("opt-22 -passes=rewrite-statepoints-for-gc -spp-rematerialization-threshold=0 statepoints.ll -o cells.bc");
    shop.sh(&format!("llc-22 {flags} -relocation-model=pic -filetype=obj cells.bc -o cells.o"));
    shop
}

/// The file with each mention of `place` in one record turned into the constant 0.
fn without_root(binary: &Binary, file: &[u8], record: usize, place: Place) -> Vec<u8> {
    let start = binary.sections_named(".llvm_stackmaps")[0].0.offset as usize;
    let id = 0xabcd_ef00u64.to_le_bytes();
    let at = (start..).step_by(8).filter(|&at| file[at..].starts_with(&id)).nth(record).expect("the record");
    let mut changed = file.to_vec();
    for location in changed[at + 16..].chunks_mut(12).take(file[at + 14].into()) {
        let kind = if place.offset().is_some() { 3 } else { 1 };
        if (location[0], u16::from(location[4]), &location[8..])
            == (kind, place.register().0, &(place.offset().unwrap_or(0) as i32).to_le_bytes()[..])
        {
            location.copy_from_slice(&[4, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        }
    }
    changed
}

#[test]
fn removing_a_needed_root_is_caught() {
    let (mut removed, mut escaped) = (0, Vec::new());
    for flags in CODE_GENERATORS {
        let shop = compiled(flags);
        shop.sh("gcc -no-pie cells.o runtime.c -o program");
        assert_eq!(shop.json("verify program").to_string(), "[]", "{flags}");
        let (binary, file) = (shop.open("program"), shop.read("program"));
        for (record, safepoint) in binary.all_safepoints().iter().enumerate() {
            for root in safepoint.roots.iter().filter(|root| is_needed(&binary, safepoint, root.place)) {
                shop.write("mutant", without_root(&binary, &file, record, root.place));
                removed += 1;
                if !functions_with_errors(&shop.open("mutant")).contains(&safepoint.owner()) {
                    escaped.push(format!(
                        "{flags}: {} at {:#x} in {:?}",
                        root.place,
                        safepoint.return_address,
                        binary.function_at(safepoint.owner())
                    ));
                }
            }
        }
    }
    println!("caught {} of {removed}; escaped: {escaped:#?}", removed - escaped.len());
    assert!(removed > 60 && escaped.len() * 20 <= removed);
}

#[test]
fn two_builds_of_one_inline_function_are_caught() {
    let shop = compiled("-O2");
    shop.sh("sed 's/^define /define linkonce_odr /' statepoints.ll | opt-22 -passes=rewrite-statepoints-for-gc -o weak.bc");
    shop.sh("llc-22 -O0 -filetype=obj weak.bc -o slow.o; gcc -no-pie cells.o slow.o runtime.c -o program");
    let run = shop.tatin("verify program --only roots");
    assert!(run.code == Some(1) && run.stdout.contains("follows no call"), "{}", run.stdout);
}

#[test]
fn the_sample_crashes_where_verify_says() {
    let shop = Workshop::with(&[]);
    shop.sh(&format!("cp '{}'/samples/missed-root/* .; make", env!("CARGO_MANIFEST_DIR")));
    let findings: serde_json::Value =
        serde_json::from_str(&shop.tatin("verify program --json").stdout).unwrap();
    let crash = shop.sh("gdb -nx -batch -ex run -ex 'print/x $pc' program 2>&1");
    let used_at = findings[0]["path"][2]["address"].as_str().unwrap();
    assert!(crash.contains("SIGSEGV") && crash.trim_end().ends_with(used_at), "{crash}\n{findings}");
}
