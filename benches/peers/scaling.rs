//! How time and memory grow when one dimension of a program is ten times as large.

use anyhow::Result;

use crate::measure::milliseconds;
use crate::scratch::Scratch;

const BUILD: &str = "$TARTC build Main.tart --no-cache -o main";
const OPTIMIZE: &str = "$TARTC build Main.tart --no-cache -O -o optimized";

struct Dimension {
    name: &'static str,
    smaller: usize,
    /// The statement that `main` has for each step.
    statement: fn(usize) -> String,
    /// A module for each step, if it has one.
    module: Option<fn(usize) -> String>,
    commands: &'static [&'static str],
}

const DIMENSIONS: [Dimension; 4] = [
    Dimension {
        name: "branches in a function",
        smaller: 1_000,
        statement: |step| format!("if n % 7 == {} {{ n += {step}; }}", step % 7),
        module: None,
        commands: &[BUILD, OPTIMIZE, "$TATIN cfg main main --format svg", "$TATIN verify main"],
    },
    Dimension {
        name: "safepoints",
        smaller: 1_000,
        statement: |step| format!("text = text.substr({step});"),
        module: None,
        commands: &[BUILD, OPTIMIZE, "$TATIN roots main main", "$TATIN verify main"],
    },
    Dimension {
        name: "statements",
        smaller: 5_000,
        statement: |step| format!("n = n * 3 + {step};"),
        module: None,
        commands: &[BUILD, OPTIMIZE, "$TATIN ast main Main --json", "$TATIN disasm main main --source"],
    },
    Dimension {
        name: "modules",
        smaller: 100,
        statement: |step| format!("n = step{step}(n);"),
        module: Some(|step| format!("def step{step}(n:int) -> int {{ return n + {step}; }}\n")),
        commands: &[BUILD, "$TATIN sync main", "$TATIN diff main main"],
    },
];

pub fn run() -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.sh("$TARTC doc --std -o html")?;
    for Dimension { name, smaller, statement, module, commands } in DIMENSIONS {
        println!("{smaller} and {} {name}", smaller * 10);
        let measure = |size: usize| {
            let body: String = (0..size).map(|step| statement(step) + "\n").collect();
            let head = "@EntryPoint def main(args:String[]) -> int {\nvar n, text = args.size, args[0];";
            scratch.write("Main.tart", format!("{head}\n{body}return n + text.size;\n}}\n"))?;
            if let Some(module) = module {
                (0..size).try_for_each(|step| scratch.write(&format!("step{step}.tart"), module(step)))?;
            }
            commands.iter().map(|command| scratch.time_and_memory(1, command)).collect::<Result<Vec<_>>>()
        };
        for (command, (small, large)) in
            commands.iter().zip(measure(smaller)?.into_iter().zip(measure(smaller * 10)?))
        {
            let (time, memory) = (large.0.div_duration_f64(small.0), large.1 / small.1);
            println!(
                "  {command:<52}{:>8.0} ms{time:>6.1}x{:>7.0} MB{memory:>6.1}x",
                milliseconds(large.0),
                large.1
            );
        }
    }
    Ok(())
}
