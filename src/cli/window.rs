//! `tatin FILE`: opens the window, or draws it into a picture.

use std::path::PathBuf;

use super::{Outcome, info, input, output};
use crate::pane::Pane;

#[derive(clap::Args)]
pub struct Args {
    /// The file to open
    file: Option<PathBuf>,
    /// What to select: a name, an address, file:line or file:line:column
    #[arg(long, value_name = "TARGET", requires = "file")]
    goto: Option<String>,
    /// The pane to bring to the front
    #[arg(long, value_enum)]
    view: Option<Pane>,
    /// Draw the window into a PNG file; this needs no display
    #[arg(long, value_name = "OUT.png")]
    screenshot: Option<PathBuf>,
    /// The size of the picture
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1600x960", value_parser = parse_size, requires = "screenshot")]
    size: [u16; 2],
    /// The colours
    #[arg(long, value_parser = ["dark", "light"])]
    theme: Option<String>,
    /// Where the sources are now, if they have moved
    #[arg(long, value_name = "DIR", value_parser = input::folder())]
    source_root: Option<PathBuf>,
    /// An older build to compare with in the diff pane
    #[arg(long, value_name = "OLD", requires = "file")]
    against: Option<PathBuf>,
}

fn parse_size(text: &str) -> Result<[u16; 2], &'static str> {
    let side = |text: &str| text.parse().ok().filter(|side| (320..=8192).contains(side));
    let sides = text.split_once('x').and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or("give two numbers from 320 to 8192, as in 1280x800")
}

#[cfg(feature = "gui")]
pub fn run(args: &Args) -> Outcome {
    use crate::gui::{self, Request};

    // A file that cannot be opened is one line and a status, not a window.
    args.file.iter().chain(&args.against).try_for_each(|file| crate::tart::check(file))?;
    let request = Request {
        file: args.file.clone(),
        goto: args.goto.clone(),
        view: args.view,
        source_root: args.source_root.clone(),
        against: args.against.clone(),
        dark: args.theme.as_ref().map(|theme| theme == "dark"),
    };
    match &args.screenshot {
        Some(picture) => Ok(gui::screenshot(request, args.size, picture)?.map_err(super::No)?),
        None => gui::run(request).or_else(|why| fall_back(args, &why.to_string())),
    }
}

#[cfg(not(feature = "gui"))]
pub fn run(args: &Args) -> Outcome {
    const WHY: &str = "this tatin was built without the `gui` feature";
    anyhow::ensure!(args.screenshot.is_none(), "{WHY}, which --screenshot needs");
    fall_back(args, WHY)
}

fn fall_back(args: &Args, why: &str) -> Outcome {
    let file = args.file.as_deref().ok_or_else(|| anyhow::anyhow!("{why}; see --help for the commands"))?;
    info::print(file)?;
    output::note(&format!("showing `info` in place of the window, because {why}"));
    Ok(())
}
