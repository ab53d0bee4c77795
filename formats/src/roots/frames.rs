//! The call sites of one function: their roots, their handlers and their places in the source.

use rustc_hash::FxHashMap;

use super::{Fault, Located, Words};
use crate::Error;

const MAGIC: [u8; 4] = *b"TFRM";

/// An index into [`Frames::roots`] or [`Frames::places`], or the end of a list.
pub type Link = Option<u32>;

/// What a collector, an unwinder and a backtrace need to know of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frames<'a> {
    /// In bytes.
    pub code_size: u32,
    /// Finds the [`flow::Function`](crate::flow::Function) that describes the same code.
    pub code_hash: u32,
    /// `rbp - rsp` in the function's body.
    pub frame_size: u32,
    /// In order of offset. A call that is not listed never collects.
    pub sites: Vec<Site>,
    /// Linked lists that share their tails, as nested scopes share their variables.
    pub roots: Vec<Root>,
    /// The first is the function's own declaration. Empty for code that backtraces leave out.
    pub places: Vec<Place<'a>>,
}

/// A call or a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// From the function's start: a call's return address, or the start of a trapping instruction.
    pub offset: u32,
    /// What happens here.
    pub kind: SiteKind,
    /// Where an exception lands, from the function's start.
    pub handler: Option<u32>,
    /// The first root. See [`Frames::roots_at`].
    pub roots: Link,
    /// The innermost place.
    pub place: Link,
}

/// Only a `Call` is a safepoint. The others end the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// A call during which objects may move.
    Call = 0,
    /// Faults if a reference is null.
    NullReference = 1,
    /// Faults if a divisor is zero.
    DivisionByZero = 2,
    /// Never runs.
    Unreachable = 3,
}

/// A stack slot that holds a reference or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    /// From `rbp`.
    pub offset: i32,
    /// An earlier root.
    pub next: Link,
}

/// One line of a backtrace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place<'a> {
    /// A qualified name.
    pub function: &'a str,
    /// Empty without debug information.
    pub file: &'a str,
    /// 0 without debug information.
    pub line: u32,
    /// An earlier place, at which this function was inlined.
    pub caller: Link,
}

impl<'a> Frames<'a> {
    /// The roots of a site: each one's index in [`Self::roots`], and its offset from `rbp`.
    pub fn roots_at(&self, site: &Site) -> impl Iterator<Item = (usize, i32)> {
        let root =
            |link: Link| link.and_then(|index| Some((index as usize, self.roots.get(index as usize)?)));
        std::iter::successors(root(site.roots), move |(_, last)| root(last.next))
            .map(|(index, root)| (index, root.offset))
    }

    /// One record, still to be relocated at [`ADDRESS_OFFSET`](super::ADDRESS_OFFSET).
    pub fn write(&self) -> Vec<u8> {
        let link = |link: Link| link.map_or(0, |index| index + 1);
        let mut words = vec![self.code_size, self.code_hash, self.frame_size];
        words.extend([self.sites.len(), self.roots.len(), self.places.len()].map(|count| count as u32));
        for site in &self.sites {
            let handler = site.handler.unwrap_or(0);
            words.extend([site.offset, site.kind as u32, handler, link(site.roots), link(site.place)]);
        }
        words.extend(self.roots.iter().flat_map(|root| [root.offset as u32, link(root.next)]));

        let (mut text, mut starts) = (Vec::new(), FxHashMap::default());
        let mut intern = |string: &'a str| {
            *starts.entry(string).or_insert_with(|| {
                let start = text.len() as u32;
                text.extend(string.bytes().chain([0]));
                start
            })
        };
        for place in &self.places {
            words.extend([intern(place.function), intern(place.file), place.line, link(place.caller)]);
        }
        super::write(MAGIC, &words, &text)
    }

    /// The records of a [`FRAMES_SECTION`](super::FRAMES_SECTION).
    pub fn read(section: &'a [u8]) -> impl Iterator<Item = Result<Located<Self>, Error>> {
        super::read(section, MAGIC, Self::parse)
    }

    fn parse(mut words: Words<'a>) -> Result<Self, Fault> {
        let [code_size, code_hash, frame_size, site_count, root_count, place_count] = words.take()?;
        let (sites, roots, places) =
            (words.rows(site_count)?, words.rows(root_count)?, words.rows(place_count)?);
        let link = |word: u32, limit: u32| {
            (word <= limit).then(|| word.checked_sub(1)).ok_or("a link leads nowhere")
        };
        let string = |start: u32| {
            let bytes = words.0.get(start as usize..)?;
            str::from_utf8(&bytes[..memchr::memchr(0, bytes)?]).ok()
        };
        let string = |start| string(start).ok_or("a name is not terminated UTF-8");

        let site = |[offset, kind, handler, roots, place]: [u32; 5]| {
            use SiteKind::{Call, DivisionByZero, NullReference, Unreachable};
            let kinds = [Call, NullReference, DivisionByZero, Unreachable];
            Ok(Site {
                offset,
                kind: *kinds.get(kind as usize).ok_or("a site is of no known kind")?,
                handler: (handler != 0).then_some(handler),
                roots: link(roots, root_count)?,
                place: link(place, place_count)?,
            })
        };
        let root = |([offset, next], index): ([u32; 2], u32)| {
            Ok(Root { offset: offset as i32, next: link(next, index)? })
        };
        let place = |([function, file, line, caller], index): ([u32; 4], u32)| {
            Ok(Place { function: string(function)?, file: string(file)?, line, caller: link(caller, index)? })
        };
        Ok(Self {
            code_size,
            code_hash,
            frame_size,
            sites: sites.into_iter().map(site).collect::<Result<_, Fault>>()?,
            roots: roots.into_iter().zip(0..).map(root).collect::<Result<_, Fault>>()?,
            places: places.into_iter().zip(0..).map(place).collect::<Result<_, Fault>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Frames<'static> {
        let call =
            Site { offset: 20, kind: SiteKind::Call, handler: Some(40), roots: Some(1), place: Some(1) };
        let outer = Place { function: "app.main", file: "Main.tart", line: 3, caller: None };
        Frames {
            code_size: 64,
            code_hash: 7,
            frame_size: 32,
            sites: vec![call],
            roots: vec![Root { offset: -8, next: None }, Root { offset: -24, next: Some(0) }],
            places: vec![outer, Place { function: "app.inner", line: 9, caller: Some(0), ..outer }],
        }
    }

    #[test]
    fn a_table_reads_back() {
        let section = example().write();
        let read = Frames::read(&section).next().unwrap().unwrap().table;
        assert_eq!(read, example());
        assert_eq!(read.roots_at(&read.sites[0]).collect::<Vec<_>>(), [(1, -24), (0, -8)]);
    }

    #[test]
    fn a_cyclic_list_is_refused() {
        let mut table = example();
        table.roots[0].next = Some(1);
        assert!(matches!(Frames::read(&table.write()).next(), Some(Err(Error::Malformed { .. }))));
    }

    #[test]
    fn damage_is_reported_and_stays_local() {
        let record = example().write();
        for index in 20..record.len() {
            let mut section = record.repeat(2);
            section[index] ^= 0x40;
            let read: Vec<_> = Frames::read(&section).map(|record| record.map(|it| it.table)).collect();
            assert_eq!(read, [Err(Error::Checksum { offset: 0 }), Ok(example())]);
        }
        for length in 1..record.len() {
            assert_eq!(
                Frames::read(&record[..length]).collect::<Vec<_>>(),
                [Err(Error::Truncated { offset: 0 })]
            );
        }
    }
}
