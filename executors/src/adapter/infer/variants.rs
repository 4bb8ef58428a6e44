//! Good inputs with some columns or keys changed, by which replay finds out whether a script uses them.

use daylily_core::procedure::adapter::{Adapter, JsonType, KeyPath, Step};

use crate::adapter::{
    json::Json,
    table::Table,
    text::{Text, encode},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Filling {
    /// As an adapter leaves what it cannot give back.
    Nothing,
    OtherValues,
}

impl Filling {
    fn cell(self, place: usize) -> String {
        if self == Self::Nothing { String::new() } else { (70_001 + place * 37).to_string() }
    }
}

/// The good input as the adapter would write it, with `names` filled so.
pub fn varied(Adapter { from, to, .. }: &Adapter, good: &[u8], names: &[&str], filling: Filling) -> Option<Vec<u8>> {
    let text = Text::decode(good, to.encoding);
    let written = if to.json.is_some() {
        let (mut document, _) = Json::read(&text.content)?;
        names.iter().for_each(|name| vary_key(&mut document, &KeyPath::new(name).0, filling));
        document.write(to)
    } else {
        let mut table = Table::read(&text, to)?;
        for (place, _) in to.names().iter().enumerate().filter(|(_, name)| names.contains(&name.as_str())) {
            let cells = table.rows.iter_mut().filter_map(|row| row.get_mut(place));
            cells.enumerate().for_each(|(row, cell)| *cell = filling.cell(row));
        }
        table.above.retain(|_| from.above == to.above);
        table.below.retain(|_| from.below == to.below);
        table.write(to)
    };
    encode(&written, to).ok()
}

fn vary_key(document: &mut Json, path: &[Step], filling: Filling) {
    if let (Filling::Nothing, Some((Step::Key(key), parent))) = (filling, path.split_last()) {
        for object in document.at(parent) {
            if let Json::Object(entries) = object {
                entries.retain(|(name, _)| name != key);
            }
        }
    }
    for (place, value) in document.at(path).into_iter().enumerate() {
        *value = match &*value {
            _ if filling == Filling::Nothing => Json::Null,
            Json::Scalar(JsonType::Boolean, word) => Json::Scalar(JsonType::Boolean, (word != "true").to_string()),
            Json::Scalar(sort, _) => Json::Scalar(*sort, filling.cell(place)),
            _ => Json::Scalar(JsonType::Text, filling.cell(place)),
        };
    }
}
