//! A module's [`Facts`], as the notes of its record.

use crate::flow::lower::Facts;

pub(super) fn write(facts: &Facts) -> Vec<(String, String)> {
    let Facts { entry_points, initializers, description, uses, initialized_from, dispatches, unimplemented } =
        facts;
    let mut notes = Vec::new();
    let mut add = |key: &str, values: &mut dyn Iterator<Item = &String>| {
        notes.extend(values.map(|it| (key.to_owned(), it.clone())))
    };
    add("entry point", &mut entry_points.iter());
    add("initializer", &mut initializers.iter());
    add("description", &mut description.iter());
    add("uses", &mut uses.iter());
    add("initialized from", &mut initialized_from.iter());
    add("dispatches", &mut dispatches.iter());
    notes.extend(
        unimplemented.iter().map(|(method, why)| ("unimplemented".to_owned(), format!("{method}\n{why}"))),
    );
    notes
}

pub(super) fn read(notes: &[(String, String)]) -> Facts {
    let values = |key: &'static str| {
        notes.iter().filter(move |(other, _)| other == key).map(|(_, value)| value.clone())
    };
    let split = |note: String| note.split_once('\n').map(|(method, why)| (method.to_owned(), why.to_owned()));
    Facts {
        entry_points: values("entry point").collect(),
        initializers: values("initializer").collect(),
        description: values("description").next(),
        uses: values("uses").collect(),
        initialized_from: values("initialized from").collect(),
        dispatches: values("dispatches").collect(),
        unimplemented: values("unimplemented").filter_map(split).collect(),
    }
}
