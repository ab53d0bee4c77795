//! What a gcc or clang command line compiles, and where each result goes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::inspect::source::read_source;

/// Options whose value is the next argument.
const WITH_VALUE: &str = "-I -D -U -L -l -u -T -z -e -B -A -F -include -imacros -isystem -iquote -idirafter -iprefix \
    -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm \
    -target -arch --sysroot --param -specs -dumpbase -dumpbase-ext -dumpdir -resource-dir";
/// Likewise, for those that name or shape a file which a run on the side must not write.
const WRITING_WITH_VALUE: [&str; 6] = ["-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "-aux-info"];
const WRITING_PREFIXES: &str = "-M -Wp,-M -save-temps -ftime-trace -fdump- -gsplit-dwarf -Werror --coverage -coverage \
    -ftest-coverage -fstack-usage -fcallgraph-info -fopt-info -fsave-optimization-record";
/// With any of these the compiler makes no object.
const WITHOUT_OBJECT: [&str; 8] = ["-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help"];
const CPP_EXTENSIONS: [&str; 8] = ["cc", "cpp", "cxx", "c++", "cp", "C", "CPP", "ii"];
const OTHER_EXTENSIONS: [&str; 5] = ["c", "i", "S", "sx", "s"];
/// Response files may name each other, in a circle too.
const DEEPEST_RESPONSE_FILE: usize = 8;

#[derive(Debug, Default, PartialEq)]
pub(super) struct CommandLine {
    /// Empty if the command makes no ELF file from source.
    pub sources: Vec<Source>,
    /// All but the inputs and what names an output.
    pub options: Vec<OsString>,
    pub system_folders: Vec<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Source {
    pub path: PathBuf,
    /// As given with `-x`.
    pub language: Option<OsString>,
    pub output: PathBuf,
}

impl CommandLine {
    pub fn parse(arguments: &[OsString]) -> Self {
        let mut line = Self::default();
        let (mut output, mut language, mut links) = (None, None, true);
        let mut arguments = expanded(arguments.to_vec(), 0).into_iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy().into_owned();
            let mut value = |option: &str| match &argument.as_bytes()[option.len()..] {
                [] => arguments.next(),
                joined => Some(OsStr::from_bytes(joined).to_owned()),
            };
            match text.as_str() {
                option if WITHOUT_OBJECT.contains(&option) => return Self::default(),
                "-c" => links = false,
                "--output" => output = value("--output").map(PathBuf::from),
                option if option.starts_with("--output=") => output = value("--output=").map(PathBuf::from),
                option if option.starts_with("-o") => output = value("-o").map(PathBuf::from),
                option if option.starts_with("-x") => {
                    language = value("-x").filter(|language| language != "none")
                }
                option if option.starts_with("-isystem") => {
                    let folder = value("-isystem").unwrap_or_default();
                    line.system_folders.push(crate::files::identity(folder.as_ref()));
                    line.options.extend(["-isystem".into(), folder]);
                }
                option if WRITING_WITH_VALUE.contains(&option) => drop(arguments.next()),
                option if WRITING_PREFIXES.split_whitespace().any(|prefix| option.starts_with(prefix)) => {}
                option if WITH_VALUE.split_whitespace().any(|other| other == option) => {
                    line.options.extend([argument].into_iter().chain(arguments.next()));
                }
                // Standard input can be read only once, and that is for the compiler.
                "-" => {}
                option if option.starts_with('-') => line.options.push(argument),
                _ => line.sources.push(Source {
                    path: argument.into(),
                    language: language.clone(),
                    output: PathBuf::new(),
                }),
            }
        }
        line.sources.retain(|source| {
            source.language.is_some()
                || source.has_extension(&CPP_EXTENSIONS)
                || source.has_extension(&OTHER_EXTENSIONS)
        });
        for source in &mut line.sources {
            let object = Path::new(source.path.file_name().unwrap_or_default()).with_extension("o");
            source.output = output.clone().unwrap_or(if links { "a.out".into() } else { object });
        }
        line
    }
}

impl Source {
    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
    }

    /// Whether it passes through the preprocessor, and so may include other files.
    pub fn is_preprocessed(&self) -> bool {
        match &self.language {
            Some(language) => language != "assembler" && !language.as_bytes().ends_with(b"cpp-output"),
            None => !self.has_extension(&["s", "i", "ii"]),
        }
    }

    pub fn has_tree(&self) -> bool {
        self.language_name() != "assembly"
    }

    pub fn language_name(&self) -> &'static str {
        match self.language.as_ref().map(|language| language.as_bytes()) {
            Some([b'a', b's', ..]) => "assembly",
            Some([b'c', b'+', ..]) => "c++",
            None if self.has_extension(&["s", "S", "sx"]) => "assembly",
            None if self.has_extension(&CPP_EXTENSIONS) => "c++",
            _ => "c",
        }
    }
}

/// Replaces each `@file` with the words in it.
fn expanded(arguments: Vec<OsString>, depth: usize) -> Vec<OsString> {
    let expand = |argument: OsString| {
        let path = argument.as_bytes().strip_prefix(b"@").filter(|_| depth < DEEPEST_RESPONSE_FILE);
        let text = path.and_then(|path| read_source(OsStr::from_bytes(path).as_ref()).ok());
        let words = text.and_then(|text| shlex::bytes::split(&tatin_formats::source::normalize(&text)));
        words.map_or(vec![argument], |words| {
            expanded(words.into_iter().map(OsString::from_vec).collect(), depth + 1)
        })
    };
    arguments.into_iter().flat_map(expand).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    fn products(line: &str) -> Vec<String> {
        parse(line)
            .sources
            .iter()
            .map(|it| format!("{} > {}", it.path.display(), it.output.display()))
            .collect()
    }

    #[test]
    fn sources_are_told_from_values_and_find_their_outputs() {
        assert_eq!(products("-c src/a.c b.cpp -include x.c"), ["src/a.c > a.o", "b.cpp > b.o"]);
        assert_eq!(products("a.c b.o -lm -oprog"), ["a.c > prog"]);
        assert_eq!(products("-x c a.inc -x none b.o"), ["a.inc > a.out"]);
        assert_eq!(products("-c a.c --output=b.o"), products("-c --output b.o a.c"));
        assert_eq!(products("-c a.c --output=b.o"), ["a.c > b.o"]);
        assert_eq!(products("-E a.c"), [""; 0]);
    }

    #[test]
    fn a_run_on_the_side_writes_none_of_the_users_files() {
        assert_eq!(
            parse("-O2 -MD -MT a.o -MF a.d -Wp,-MMD,b.d --coverage -aux-info a.x -D X -o a.o -c a.c").options,
            ["-O2", "-D", "X"]
        );
    }
}
