//! Times Tatin beside the tools that people use today: `cargo bench --bench peers -- [AREA]...`.
//!
//! Each area is a module that prints its own table. With no argument, all of them run.

mod commands;
mod compile;
mod measure;
mod others;
mod programs;
mod scaling;
mod scratch;
#[cfg(feature = "gui")]
mod window;

type Area = (&'static str, fn() -> anyhow::Result<()>);

const AREAS: &[Area] = &[
    ("compile", compile::run),
    ("programs", programs::run),
    ("commands", commands::run),
    ("others", others::run),
    ("scaling", scaling::run),
    #[cfg(feature = "gui")]
    ("window", window::run),
];

fn main() -> anyhow::Result<()> {
    // Cargo passes `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let names: Vec<&str> = AREAS.iter().map(|(name, _)| *name).collect();
    anyhow::ensure!(
        wanted.iter().all(|word| names.contains(&word.as_str())),
        "the areas are: {}",
        names.join(", ")
    );
    for (name, run) in
        AREAS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n== {name}");
        run()?;
    }
    Ok(())
}
