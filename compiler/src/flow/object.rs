//! Type descriptors, as far as the collector reads them.

use super::{Contents, Element, Symbol, abi};

/// The layout of a class's objects.
#[derive(Clone, Debug, Default)]
pub struct ObjectShape {
    /// Of the fixed part: the header, the fields and a flexible array's count. Rounded up to 8 on use.
    pub size: u32,
    /// Offsets of the references in the fixed part, counted from the header.
    pub references: Vec<u32>,
    /// An element of the flexible array, which starts at `size`.
    pub element: Option<Element>,
}

impl ObjectShape {
    /// A type descriptor in which `rest` starts at [`abi::DESCRIPTOR_SIZE`].
    ///
    /// `name` is a static `String`, and `trace` the [`abi::TraceEntries`] of the class's `@TraceMethod`.
    pub fn descriptor(&self, name: Symbol, trace: Option<Symbol>, mut rest: Contents) -> Contents {
        let element_size = self.element.as_ref().map_or(0, |element| element.size);
        let in_element = self.element.as_ref().map_or(&[][..], |element| &element.references);
        rest.bytes.resize(rest.bytes.len().next_multiple_of(4), 0);

        let mut contents = Contents::default();
        let size = self.size.next_multiple_of(8);
        let counts = [size, element_size, self.references.len() as u32, in_element.len() as u32];
        contents.bytes.extend(counts.into_iter().flat_map(u32::to_le_bytes));
        contents.push_word(u64::from(abi::DESCRIPTOR_SIZE) + rest.bytes.len() as u64);
        contents.push_pointer(name);
        contents.push_pointer(trace);
        contents.append(rest);
        contents.bytes.extend(self.references.iter().chain(in_element).flat_map(|it| it.to_le_bytes()));
        contents
    }
}
