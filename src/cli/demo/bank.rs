//! What the demo's bank sends.

pub const LOG_IN_PAGE: &str = "<!DOCTYPE html>\n<title>Log in</title>\n<p>Please log in again.</p>\n";

/// Each has its usual amount in cents.
const PAYEES: [(&str, usize); 6] = [
    ("Grocer", 21_400),
    ("Railway", 8_900),
    ("Bakery", 2_300),
    ("Grocer", 16_700),
    ("Bookshop", 3_100),
    ("Power", 7_200),
];

pub fn export(month: usize) -> String {
    let rows = PAYEES.iter().enumerate().map(|(place, (payee, usual))| {
        // The amounts differ from month to month, and are the same in every demo.
        let cents = usual * (80 + (month * month * 7 + place * month * 13) % 41) / 100 + month * 17 + place;
        format!("2026-{month:02}-{:02},{payee},-{}.{:02}\n", 2 + place * 4 + month % 3, cents / 100, cents % 100)
    });
    format!("date,payee,amount\n{}", rows.collect::<String>())
}

pub fn with_semicolons(export: &str) -> String {
    export.replace(',', ";").replace('.', ",")
}
