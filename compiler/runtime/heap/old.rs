//! The old space: chunks that collections fill with survivors.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::region::{Region, release};
use super::{POISON, fill};
use crate::abi::{OLD_SPACE, SPACE_SHIFT};
use crate::object::Object;

const START: u64 = OLD_SPACE << SPACE_SHIFT;
const CHUNK_SIZE: u64 = 256 << 10;
/// Under stress, this many freed chunks wait before one is used again.
const QUARANTINE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Chunk {
    Free,
    /// Objects lie end to end in the first `used` bytes.
    Filled {
        used: u32,
    },
    /// Holds nothing but the objects that were pinned at the last major collection.
    Sparse,
    /// A major collection is moving its objects out.
    Condemned {
        used: u32,
    },
}

pub struct OldSpace {
    region: Region,
    chunks: Vec<Chunk>,
    /// Free chunks that still have their pages, and those that have given them back.
    spare: VecDeque<usize>,
    released: Vec<usize>,
    /// The objects in sparse chunks.
    stragglers: Vec<Object>,
    /// The rest of the chunk that is being filled.
    top: u64,
    limit: u64,
    /// Bytes of objects, but for those in that chunk.
    closed_size: u64,
}

fn start_of(chunk: usize) -> u64 {
    START + chunk as u64 * CHUNK_SIZE
}

fn chunk_of(address: u64) -> usize {
    ((address - START) / CHUNK_SIZE) as usize
}

impl OldSpace {
    pub const fn new() -> Self {
        Self {
            region: Region::new(START),
            chunks: Vec::new(),
            spare: VecDeque::new(),
            released: Vec::new(),
            stragglers: Vec::new(),
            top: 0,
            limit: 0,
            closed_size: 0,
        }
    }

    /// Of the objects.
    pub fn size(&self) -> u64 {
        self.closed_size + self.top - self.limit.saturating_sub(CHUNK_SIZE)
    }

    /// Of the chunks that hold them.
    pub fn footprint(&self) -> u64 {
        (self.chunks.len() - self.spare.len() - self.released.len()) as u64 * CHUNK_SIZE
    }

    pub fn spare_size(&self) -> u64 {
        self.spare.len() as u64 * CHUNK_SIZE
    }

    /// Memory that is not cleared.
    #[inline(always)]
    pub unsafe fn take(&mut self, size: u64, stressed: bool) -> u64 {
        if self.top + size > self.limit {
            self.open_chunk(stressed);
        }
        self.top += size;
        self.top - size
    }

    fn note_use(&mut self) {
        if let Some(start) = self.limit.checked_sub(CHUNK_SIZE) {
            self.chunks[chunk_of(start)] = Chunk::Filled { used: (self.top - start) as u32 };
        }
    }

    #[cold]
    unsafe fn open_chunk(&mut self, stressed: bool) {
        self.note_use();
        self.closed_size = self.size();
        let waiting = if stressed { QUARANTINE } else { 0 };
        let reused = if self.spare.len() > waiting { self.spare.pop_front() } else { self.released.pop() };
        let chunk = reused.unwrap_or_else(|| {
            self.chunks.push(Chunk::Free);
            self.region.reach(self.chunks.len() as u64 * CHUNK_SIZE);
            self.chunks.len() - 1
        });
        (self.top, self.limit) = (start_of(chunk), start_of(chunk + 1));
        self.note_use();
    }

    /// Starts a major collection.
    pub fn condemn(&mut self) {
        self.note_use();
        (self.top, self.limit, self.closed_size) = (0, 0, 0);
        for chunk in &mut self.chunks {
            *chunk = match *chunk {
                Chunk::Filled { used } | Chunk::Condemned { used } => Chunk::Condemned { used },
                Chunk::Sparse => Chunk::Condemned { used: CHUNK_SIZE as u32 },
                Chunk::Free => Chunk::Free,
            };
        }
    }

    #[inline(always)]
    pub fn is_condemned(&self, address: u64) -> bool {
        matches!(self.chunks.get(chunk_of(address)), Some(Chunk::Condemned { .. }))
    }

    /// Ends a major collection: frees each condemned chunk but those that hold a `pinned` object.
    pub unsafe fn sweep(&mut self, pinned: impl Iterator<Item = u64>, stressed: bool) {
        self.stragglers =
            pinned.filter(|&it| super::is_old(it) && self.is_condemned(it)).map(Object).collect();
        for object in &self.stragglers {
            self.chunks[chunk_of(object.0)] = Chunk::Sparse;
            self.closed_size += object.size();
        }
        if stressed {
            self.poison_around_stragglers();
        }
        for (index, chunk) in self.chunks.iter_mut().enumerate() {
            if let Chunk::Condemned { used } = *chunk {
                fill(start_of(index), if stressed { used.into() } else { 0 }, POISON);
                *chunk = Chunk::Free;
                self.spare.push_back(index);
            }
        }
    }

    unsafe fn poison_around_stragglers(&self) {
        for neighbours in self.stragglers.chunk_by(|a, b| chunk_of(a.0) == chunk_of(b.0)) {
            let chunk = chunk_of(neighbours[0].0);
            let mut free = start_of(chunk);
            for object in neighbours {
                fill(free, object.0 - free, POISON);
                free = object.0 + object.size();
            }
            fill(free, start_of(chunk + 1) - free, POISON);
        }
    }

    /// Keeps the pages of at most `size` bytes of free chunks.
    pub unsafe fn release_beyond(&mut self, size: u64) {
        let kept = self.spare.len().min((size / CHUNK_SIZE) as usize);
        self.spare.make_contiguous().sort_unstable();
        let surplus: Vec<usize> = self.spare.drain(kept..).collect();
        for run in surplus.chunk_by(|a, b| a + 1 == *b) {
            release(start_of(run[0]), run.len() as u64 * CHUNK_SIZE);
        }
        self.released.extend(surplus.iter().rev());
    }

    /// Whether an object could start at `address`.
    pub fn holds(&self, address: u64) -> bool {
        match self.chunks.get(chunk_of(address)) {
            Some(&Chunk::Filled { used }) => {
                address % CHUNK_SIZE < used.into() || (self.limit - CHUNK_SIZE..self.top).contains(&address)
            }
            Some(Chunk::Sparse) => self.stragglers.binary_search_by_key(&address, |object| object.0).is_ok(),
            _ => false,
        }
    }

    /// Visits every object, the dead ones too.
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(Object)) {
        self.stragglers.iter().copied().for_each(&mut visit);
        for (index, chunk) in self.chunks.iter().enumerate() {
            let Chunk::Filled { used } = *chunk else { continue };
            let mut next = start_of(index);
            let end = if start_of(index + 1) == self.limit { self.top } else { next + u64::from(used) };
            while next < end {
                visit(Object(next));
                next += Object(next).size();
            }
        }
    }
}
