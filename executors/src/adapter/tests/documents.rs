use super::{TODAY, assert_mended, date_of, objections};

/// Fills a template with a day's readings. In `item`, which is repeated at `ITEMS`, they are those of one room.
fn filled(day: u64, template: &str, item: &str) -> Vec<u8> {
    let mut chance = fastrand::Rng::with_seed(day);
    let items = ["hall", "attic", "cellar"].map(|room| {
        let item = item.replace("ROOM", room).replace("HEAT", &format!("{}.50", chance.u8(17..24)));
        item.replace("OPEN", ["true", "false"][chance.usize(..2)])
    });
    let text = template.replace("ITEMS", &items.join(", ")).replace("DAY", &date_of(day).to_string());
    text.replace("DAMP", &chance.u8(55..70).to_string()).replace("WIND", &format!("3.{}", chance.u8(..10))).into_bytes()
}

const USUAL: &str = r#"{"day": "DAY", "outside": {"damp": DAMP, "wind": WIND}, "rooms": [ITEMS]}"#;
const ROOM: &str = r#"{"name": "ROOM", "heat": HEAT, "open": OPEN}"#;

fn usual(day: u64) -> Vec<u8> {
    filled(day, USUAL, ROOM)
}

#[test]
fn keys_are_put_back_with_their_order_and_their_digits() {
    for (template, item) in [
        (&*format!(r#"{{"ok": true, "data": {USUAL}}}"#), ROOM),
        (&USUAL.replace("outside", "weather"), ROOM),
        (&USUAL.replace("damp", "humidity"), ROOM),
        (r#"{"rooms": [ITEMS], "outside_wind": WIND, "outside_damp": DAMP, "day": "DAY"}"#, ROOM),
        (r#"{"meta": {"day": "DAYT00:00:00"}, "damp": DAMP, "wind": WIND, "results": {"items": [ITEMS]}}"#, ROOM),
        (&USUAL.replace("DAMP", "\"DAMP\"").replace("WIND", "\"WIND\""), ROOM),
        (&USUAL.replace(' ', ""), &ROOM.replace(' ', "")),
        (USUAL, r#"{"id": 7, "label": "ROOM", "state": {"open": OPEN, "heat": HEAT}}"#),
        (USUAL, r#"{"name": "ROOM", "heat": "HEAT °C", "open": "OPEN"}"#),
    ] {
        let changed = |day| {
            let text = String::from_utf8(filled(day, template, item)).unwrap();
            if template.contains(' ') { text } else { text.replace(' ', "") }.into_bytes()
        };
        assert_mended(&format!("{template} {item}"), &usual, &changed);
    }
}

#[test]
fn a_list_is_wrapped_unwrapped_or_taken_from_lines() {
    let as_list = |day| filled(day, "[ITEMS]", ROOM);
    let wrapped = |day| filled(day, r#"{"rooms": [ITEMS]}"#, ROOM);
    let as_lines = |day| String::from_utf8(filled(day, "ITEMS", ROOM)).unwrap().replace("}, ", "}\n").into_bytes();
    assert_mended("wrapped", &as_list, &wrapped);
    assert_mended("unwrapped", &wrapped, &as_list);
    assert_mended("lines", &as_list, &as_lines);
}

#[test]
fn missing_facts_and_two_readings_are_named() {
    for (template, expected) in [
        (r#"{"error": {"code": 60, "text": "Try later"}}"#.to_owned(), "\"outside.wind\" is gone"),
        (format!(r#"{{"data": {}}}"#, USUAL.replace("WIND", "null")), "\"outside.wind\" is left blank"),
        (format!(r#"{{"data": {}}}"#, USUAL.replace("ITEMS", "")), "it has 0 rows"),
        (format!(r#"{{"now": {USUAL}, "forecast": {USUAL}}}"#), "could now be \"now.day\" or \"forecast.day\""),
        (format!(r#"{{"data": {}}}"#, USUAL.replace("wind", "wind_mph")), "\"outside.wind\" is gone"),
        (format!(r#"{{"data": {}}}"#, USUAL.replace("\"wind\": WIND", "\"gust\": 19.5")), "\"outside.wind\" is gone"),
    ] {
        let said = objections(&usual, &filled(TODAY, &template, ROOM));
        assert!(said.contains(expected), "{template}: {said}");
    }
}
