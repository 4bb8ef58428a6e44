//! Midnight, and the nightly pass.

use crate::support::*;

#[test]
fn the_day_ends_at_local_midnight() {
    let mut world = World::new();
    world.edit("daylily/config.toml", "UTC", "Asia/Tokyo");
    world.set_now("2027-03-10T23:00:00+09:00");
    world.ok(&["tell", "Always send reports as PDF"]);
    world.ok(&["tell", "what time is it"]);
    assert!(!world.read("daylily/preferences.md").contains("PDF"));

    world.set_now("2027-03-10T23:59:59+09:00");
    let _daemon = world.start();
    wait_until("the nightly pass", || world.read("daylily/preferences.md").contains("- Always send reports as PDF"));
    let day = &world.json(&["status"])["day"];
    assert_eq!(
        (&day["date"], &day["brief"], &day["notes_today"]),
        (&"2027-03-11".into(), &serde_json::json!(["Always send reports as PDF"]), &0.into())
    );
}

#[test]
fn the_users_file_survives_and_holds_at_once() {
    let world = World::new();
    let own = "# Mine\r\n\r\n* No calls on Fridays\r\n";
    world.write("dotfiles/prefs.md", own);
    world.sh("ln -s ../dotfiles/prefs.md daylily/preferences.md");
    world.ok(&["tell", "--lasting", "Use metric units"]);
    world.ok(&["consolidate"]);
    assert!(world.read("dotfiles/prefs.md").starts_with(own) && world.path("daylily/preferences.md").is_symlink());
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["No calls on Fridays", "Use metric units"]);

    world.write("dotfiles/prefs.md", own);
    world.ok(&["consolidate"]);
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["No calls on Fridays"]);
}

#[test]
fn a_line_of_the_users_is_replaced_only_after_a_yes() {
    let world = World::new();
    world.write("daylily/preferences.md", "- Keep backups for 30 days\n");
    world.ok(&["tell", "--lasting", "Keep backups for 90 days"]);
    world.ok(&["consolidate"]);
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["Keep backups for 30 days"]);
    world.approve(&world.item("preference"));
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["Keep backups for 90 days"]);
}

#[test]
fn a_failed_night_is_shown_and_the_next_covers_both_days() {
    let mut world = World::new();
    world.set_now("2027-03-10T09:00:00Z");
    world.ok(&["tell", "--lasting", "Use metric units"]);
    std::fs::write(world.path("daylily/preferences.md"), b"- caf\xe9\n").unwrap();
    world.set_now("2027-03-11T09:00:00Z");
    world.ok(&["tell", "--lasting", "Book window seats"]);
    assert_mentions(&world.json(&["status"])["problems"], "preferences.md:1: this is not UTF-8");

    world.write("daylily/preferences.md", "");
    world.set_now("2027-03-12T09:00:00Z");
    assert_eq!(column(&world.json(&["prefs"]), "written"), ["true", "true"]);
}
