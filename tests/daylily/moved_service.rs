//! A service moves, and only the service itself can show that the repair works.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::{
    repairs::{assert_not_repaired, impatient},
    support::*,
};

const TOKEN: &str = "expense-T0KEN";

/// A procedure that has submitted two receipts, and a service that answers with `redirect` from then on.
fn submitting_expenses(redirect: impl Fn(&str) -> String + Send + Sync + 'static) -> (World, Server) {
    let has_moved = Arc::new(AtomicBool::new(false));
    let flag = has_moved.clone();
    let old = Server::start(
        move |request| if flag.load(Ordering::SeqCst) { redirect(request) } else { http(201, "", "accepted\n") },
    );
    let mut world = impatient(World::new());
    world.set_env("EXPENSES_TOKEN", TOKEN);
    world.add_service("expenses", &old);
    world.configure("header = 'Authorization: Bearer {secret}'\nsecret_env = 'EXPENSES_TOKEN'");
    let script = "env > $TMPDIR/env; ! grep -r T0K[E]N $TMPDIR /proc/self/environ . || exit 9
answer=$(curl -s --data-binary @\"$DAYLILY_FILE\" $EXPENSES_URL/claims); [ \"$answer\" = accepted ]; cat \"$DAYLILY_FILE\" >> ~/submitted";
    world.install("job", script, "[grants]\nwrite = ['~/submitted']\nservices = ['expenses']");
    world.run_on("done", "job", "1", "taxi\n");
    world.run_on("done", "job", "2", "hotel\n");
    has_moved.store(true, Ordering::SeqCst);
    (world, old)
}

#[test]
fn a_moved_service_is_proved_with_one_approved_submission() {
    if lacks(&["curl"]) {
        return;
    }
    let new =
        Server::start(|request| if request.contains(TOKEN) { http(201, "", "accepted\n") } else { http(401, "", "") });
    let location = format!("location: {}/v2/claims\r\n", new.url());
    let (world, old) = submitting_expenses(move |_| http(308, &location, ""));
    world.run_on("failed", "job", "3", "lunch\n");
    world.run_on("failed", "job", "4", "train\n");
    let repair = world.item("procedure");
    assert_eq!(
        (text(&repair["verdict"]), column(&repair["cases"], "outcome").join(" ")),
        ("unproven".into(), "same same still_failing still_failing".into())
    );
    assert_mentions(&repair["wider_grants"], &format!("with their credential, to {}/v2", new.url()));
    assert!(new.received().is_empty());

    world.approve(&world.item("approval"));
    let repair = world.item("procedure");
    assert_eq!(
        (text(&repair["verdict"]), column(&repair["cases"], "outcome").join(" ")),
        ("passed".into(), "same same fixed unreplayable".into())
    );
    assert_eq!(world.read("submitted"), "taxi\nhotel\n");

    world.approve(&repair);
    assert_eq!((world.read("submitted"), new.received().len()), ("taxi\nhotel\nlunch\n".into(), 1));
    world.approve(&world.item("approval"));
    let bodies: Vec<_> = new.received().iter().map(|request| request.lines().last().unwrap().to_owned()).collect();
    assert_eq!((bodies, old.received().len()), (vec!["lunch".into(), "train".into()], 4));
    assert_eq!(world.read("submitted"), "taxi\nhotel\nlunch\ntrain\n");
    assert_eq!(world.sh("grep -rl T0KEN daylily || true"), "");
}

#[test]
fn a_test_submission_stands_only_for_its_own_input_and_an_offer_lapses_once_the_work_is_done() {
    if lacks(&["curl"]) {
        return;
    }
    let new = Server::answering("accepted\n");
    let location = format!("location: {}/claims\r\n", new.url());
    let (world, _old) = submitting_expenses(move |_| http(308, &location, ""));
    world.run_on("failed", "job", "3", "lunch\n");
    world.approve(&world.item("approval"));
    world.write("in/3", "dinner\n");
    world.approve(&world.item("procedure"));
    assert_mentions(&world.item("approval")["reasons"], "POST expenses/claims: 200");
    assert_eq!(world.read("submitted"), "taxi\nhotel\n");
    world.run("done", &["job", "--file", "in/3"]);
    assert!(world.inbox("approval").is_empty());
}

#[test]
fn a_temporary_redirect_or_one_to_a_log_in_page_is_not_a_move() {
    if lacks(&["curl"]) {
        return;
    }
    for (status, location, finding) in
        [(307, "/spare/claims", "That is temporary"), (301, "/login", "exited with status 1")]
    {
        let (world, _old) = submitting_expenses(move |_| http(status, &format!("location: {location}\r\n"), ""));
        world.run_on("failed", "job", "3", "lunch\n");
        assert_not_repaired(&world, finding);
    }
}
