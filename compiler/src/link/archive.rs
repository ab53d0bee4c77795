//! Writes a GNU `ar` archive with a symbol index. It records no time and no owner.

use object::{Object, ObjectSymbol};

use super::Error;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;

/// `members` are the names and the contents of ELF objects.
pub fn archive(members: &[(&str, &[u8])]) -> Result<Vec<u8>, Error> {
    let (mut body, mut long_names) = (Vec::new(), String::new());
    let (mut symbol_names, mut symbol_members) = (Vec::new(), Vec::new());
    for &(name, bytes) in members {
        let refuse = |cause: String| Error::Member { name: name.to_owned(), cause };
        let file = object::File::parse(bytes).map_err(|cause| refuse(cause.to_string()))?;
        for symbol in file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            symbol_names.extend(symbol.name_bytes().map_err(|cause| refuse(cause.to_string()))?);
            symbol_names.push(0);
            symbol_members.push((name, body.len()));
        }
        append(&mut body, &format!("/{}", long_names.len()), bytes);
        long_names.extend([name, "/\n"]);
    }

    let index_size = 4 + 4 * symbol_members.len() + symbol_names.len();
    let body_start =
        MAGIC.len() + 2 * HEADER_SIZE + index_size.next_multiple_of(2) + long_names.len().next_multiple_of(2);
    let mut index = (symbol_members.len() as u32).to_be_bytes().to_vec();
    for (name, offset) in symbol_members {
        let too_far =
            |_| Error::Member { name: name.to_owned(), cause: "a library may hold at most 4 GiB".into() };
        index.extend(u32::try_from(body_start + offset).map_err(too_far)?.to_be_bytes());
    }
    index.extend(symbol_names);

    let mut out = MAGIC.to_vec();
    append(&mut out, "/", &index);
    append(&mut out, "//", long_names.as_bytes());
    out.extend(body);
    Ok(out)
}

fn append(out: &mut Vec<u8>, name: &str, contents: &[u8]) {
    out.extend(format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, contents.len()).bytes());
    out.extend_from_slice(contents);
    out.resize(out.len().next_multiple_of(2), b'\n');
}
