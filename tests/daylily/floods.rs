//! More signals than anyone means to send.

use crate::support::*;

#[test]
fn emit_stops_at_its_hourly_limit_and_names_the_first_line_that_is_not_stored() {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    world.configure("[emit]\nper_hour = 3");
    let line = r#"{"kind": "door.opened", "subject": "front"}"#;
    world.emit(&[line.into()]);
    let refusal = world.sh(&format!("(echo; yes '{line}') | $DAYLILY emit 2>&1 || test $? = 1"));
    assert_mentions(&refusal, "stored 2 signals, and nothing from line 4 on: it passes the limit of 3 signals an hour");
    assert_mentions(&refusal, "send it after 13:00:");
    assert_eq!(world.count("door.opened"), 3);
    world.set_now("2030-01-01T13:30:00Z");
    world.emit(&[line.into()]);
    assert_eq!(world.count("door.opened"), 4);
}

#[test]
fn a_source_with_too_many_incidents_opens_one_for_the_rest_and_hides_no_other_source() {
    let world = World::new();
    // Halted, so that no specialist looks into each.
    world.ok(&["halt"]);
    let stalled = |job: u32| format!(r#"{{"kind": "job.stalled", "subject": "job {job}"}}"#);
    world.emit(&(0..300).map(stalled).collect::<Vec<_>>());
    world.emit(&[stalled(300)]);
    world.fails(1, &["exec", "--name", "backup", "--", "false"]);
    let subjects = || column(&world.inbox("incident").into(), "subject");
    assert_eq!(subjects()[99..], ["job 99", "emit signals", "backup"]);
    assert_eq!(world.notices().iter().filter(|notice| notice.contains("which is the limit")).count(), 1);
    assert_eq!(world.count("job.stalled"), 301);

    world.ok(&["dismiss", "i1"]);
    world.emit(&[stalled(200)]);
    assert_eq!(subjects()[98..], ["job 99", "emit signals", "backup", "job 200"]);
    (2..=11).for_each(|number| _ = world.ok(&["dismiss", &format!("i{number}")]));
    assert_eq!(subjects()[88..], ["job 99", "backup", "job 200"]);
}
