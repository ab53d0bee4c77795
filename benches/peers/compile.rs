//! How fast `tartc` compiles, beside clang and Go, on the same generated functions.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::measure::milliseconds;
use crate::scratch::{Scratch, TARTC};

/// Each function is ten lines.
const FUNCTIONS: usize = 10_000;
const FUNCTIONS_IN_A_FILE: usize = 100;
const CLEAN_BUILD: &str = "$TARTC build Main.tart --no-cache -o tart.out";

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Tart,
    C,
    Go,
}

/// Function `index`, which calls the one before it unless it starts a run of ten.
fn function(language: Language, index: usize) -> String {
    let (head, declare, count) = match language {
        Language::Tart => (format!("def f{index}(a:int, b:int) -> int"), "var total =", "k = 0; k < b; ++k"),
        Language::C => (format!("long f{index}(long a, long b)"), "long total =", "(long k = 0; k < b; ++k)"),
        Language::Go => (format!("func f{index}(a int, b int) int"), "total :=", "k := 0; k < b; k++"),
    };
    let rest = if index.is_multiple_of(10) { "a".into() } else { format!("f{}(a, total % 7)", index - 1) };
    let (factor, step) = (index % 97 + 3, index % 13 + 1);
    format!(
        "{head} {{\n  {declare} a * {factor} + b;\n  for {count} {{\n    if ((total ^ k) % 3 == 0) {{\n      total += k * {step};\n    \
         }} else {{\n      total = total / 2 + a;\n    }}\n  }}\n  return (total + {rest}) % 1000003; }}\n"
    )
}

/// A program of `count` functions in each language, which prints the sum of some of their results.
fn write_programs(folder: &Path, count: usize) -> Result<()> {
    let files = count / FUNCTIONS_IN_A_FILE;
    for file in 0..files {
        let indices = file * FUNCTIONS_IN_A_FILE..(file + 1) * FUNCTIONS_IN_A_FILE;
        let all = |language| indices.clone().map(|index| function(language, index)).collect::<String>();
        let sum = indices
            .clone()
            .skip(9)
            .step_by(10)
            .map(|index| format!("f{index}(1, 2)"))
            .collect::<Vec<_>>()
            .join(" + ");
        std::fs::write(
            folder.join(format!("part{file}.tart")),
            format!("{}def part{file}() -> int {{ return {sum}; }}\n", all(Language::Tart)),
        )?;
        std::fs::write(
            folder.join(format!("part{file}.c")),
            format!("{}long part{file}(void) {{ return {sum}; }}\n", all(Language::C)),
        )?;
        std::fs::create_dir_all(folder.join("go"))?;
        std::fs::write(
            folder.join(format!("go/part{file}.go")),
            format!("package main\n{}func part{file}() int {{ return {sum} }}\n", all(Language::Go)),
        )?;
    }
    let sum = (0..files).map(|file| format!("part{file}()")).collect::<Vec<_>>().join(" + ");
    let prototypes: String = (0..files).map(|file| format!("long part{file}(void);\n")).collect();
    std::fs::write(
        folder.join("Main.tart"),
        format!("@EntryPoint def main {{ tart.io.Console.cout.writeLn({sum}); }}\n"),
    )?;
    std::fs::write(
        folder.join("main.c"),
        format!("#include <stdio.h>\n{prototypes}int main(void) {{ printf(\"%ld\\n\", {sum}); }}\n"),
    )?;
    Ok(std::fs::write(
        folder.join("go/main.go"),
        format!("package main\nimport \"fmt\"\nfunc main() {{ fmt.Println({sum}) }}\n"),
    )?)
}

fn row(job: &str, ours: Duration, peer: &str, theirs: Duration) {
    println!(
        "{job:<44} {:>8.1} ms   {peer:<24} {:>8.1} ms {:>6.1}x",
        milliseconds(ours),
        milliseconds(theirs),
        theirs.div_duration_f64(ours)
    );
}

fn hello(bench: &Scratch) -> Result<()> {
    bench.write("Hello.tart", "@EntryPoint def main { tart.io.Console.cout.writeLn(\"hello\"); }\n")?;
    bench.write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n")?;
    let first = bench.time(3, "rm -rf cache; $TARTC run Hello.tart")?;
    println!("{:<44} {:>8.1} ms", "The first run, with an empty cache", milliseconds(first));
    let (ours, theirs) = ("$TARTC run Hello.tart --no-cache", "cc -g hello.c -o hello; ./hello");
    ensure!(bench.sh(ours)? == bench.sh(theirs)?, "the greetings differ");
    row("Compile and run hello world", bench.time(10, ours)?, "cc -g", bench.time(10, theirs)?);
    bench.sh("rm hello.c")?;
    Ok(())
}

fn builds(bench: &Scratch) -> Result<()> {
    write_programs(bench.path(), FUNCTIONS / 10)?;
    bench.sh("$TARTC check Main.tart")?;
    let (small, small_peak) = bench.time_and_memory(3, CLEAN_BUILD)?;
    write_programs(bench.path(), FUNCTIONS)?;
    let (clean, peak) = bench.time_and_memory(3, CLEAN_BUILD)?;
    let clang =
        bench.time(3, "ls *.c | xargs -P \"$(nproc)\" -n 10 clang-22 -O0 -g -c; clang-22 *.o -o c.out")?;
    // A new comment makes Go compile the package again, and not its standard library.
    let go = bench.time(3, "date +//%N >> go/main.go; go build -gcflags='-N -l' -o go.out go/*.go")?;
    ensure!(
        bench.sh("./tart.out")? == bench.sh("./c.out")? && bench.sh("./c.out")? == bench.sh("./go.out")?,
        "the sums differ"
    );
    row("Clean debug build, 100,000 lines", clean, "clang -O0 -g", clang);
    row("", clean, "go build -gcflags=-N -l", go);
    bench.sh("$TARTC build Main.tart -o tart.out")?;
    let edit = bench.time(5, "sed -i '2s/+ b/+ b + 0/' part7.tart; $TARTC build Main.tart -o tart.out")?;
    row("Build again after an edit to one body", edit, "the clean build", clean);
    println!(
        "Ten times the lines take {:.1} times the time, and {peak:.0} MB for {small_peak:.0} MB",
        clean.div_duration_f64(small)
    );
    Ok(())
}

fn import(bench: &Scratch) -> Result<()> {
    let all = |language, prefix: &str| {
        (0..FUNCTIONS).map(|index| format!("{prefix}{}", function(language, index))).collect::<String>()
    };
    bench.sh("mkdir source app")?;
    bench.write("source/Big.tart", format!("namespace Big {{\n{}}}\n", all(Language::Tart, "")))?;
    bench.write("big.h", all(Language::C, "static inline "))?;
    bench.write(
        "app/Use.tart",
        "def use -> int { return Big.f1(1, 2) + Big.f5000(1, 2) + Big.f9999(1, 2); }\n",
    )?;
    bench.write("app/use.c", "long use(void) { return f1(1, 2) + f5000(1, 2) + f9999(1, 2); }\n")?;
    bench.sh("$TARTC lib source -o big.a; mv source elsewhere; clang-22 -x c-header big.h -o big.pch")?;
    let header = bench.time_alone(30, "clang-22", "-fsyntax-only -include-pch big.pch app/use.c")?;
    row(
        "Check a user of a 100,000-line library",
        bench.time_alone(30, TARTC, "check app/Use.tart -I big.a")?,
        "clang, precompiled header",
        header,
    );
    let text = bench.time(3, "clang-22 -fsyntax-only -include big.h app/use.c")?;
    row(
        "The same, and check the library's source too",
        bench.time(3, "$TARTC check app/Use.tart -I elsewhere")?,
        "clang, plain header",
        text,
    );
    let size = |script: &str| Ok::<_, anyhow::Error>(bench.sh(script)?.trim().parse::<f64>()?);
    let tree = size("size -A big.a | awk '$1 == \".debug_tatin_ast\" { print $2 }'")?;
    let (source, header, header_source) =
        (size("wc -c < elsewhere/Big.tart")?, size("wc -c < big.pch")?, size("wc -c < big.h")?);
    println!(
        "The stored tree is {:.1} MB, {:.1} times its source; the header is {:.1} MB, {:.1} times its own",
        tree / 1e6,
        tree / source,
        header / 1e6,
        header / header_source
    );
    Ok(())
}

pub fn run() -> Result<()> {
    let bench = Scratch::new()?;
    hello(&bench)?;
    builds(&bench)?;
    import(&bench)
}
