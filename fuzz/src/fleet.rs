//! What comes from the fleet's server, and the names of machines and their items.

use daylily_connectors::fleet::Key;
use daylily_core::{fleet::FleetId, secret::Secret};

pub fn fleet(bytes: &[u8]) {
    let key = Key::new(&Secret::on_first_line(&"A".repeat(43)).unwrap()).unwrap();
    assert_eq!(key.open("a", bytes), None);
    assert_eq!(key.open("a", &key.seal("a", bytes.to_vec()).unwrap()).unwrap(), bytes);

    let text = String::from_utf8_lossy(bytes);
    let (id, words) = crate::halves(&text);
    let _ = Secret::on_first_line(id).map(|secret| Key::new(&secret));
    if let Ok(id) = id.parse::<FleetId>() {
        assert_eq!(id.to_string().parse::<FleetId>().unwrap(), id);
        assert_eq!(id.machine.qualify(words, &[]), words);
        let prefix = format!("{}:", id.machine);
        if !words.contains(':') {
            assert_eq!(id.machine.qualify(words, &[id.item]).replace(&prefix, "").len(), words.len());
        }
    }
}
