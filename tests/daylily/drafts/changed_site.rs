//! An expense site moves its form and renames a field, and a model mends the script from what the site has said.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use serde_json::json;

use crate::{repairs::impatient, support::*};

const SCRIPT: &str = r#"curl -fsSL -o /dev/null SITE/expenses/new
curl -fsS -H "Authorization: Bearer $KEY" --data-urlencode "amount@$DAYLILY_FILE" SITE/expenses
cat "$DAYLILY_FILE" >> ~/submitted"#;

struct ExpenseSite {
    server: Server,
    has_changed: Arc<AtomicBool>,
    claims: Arc<Mutex<Vec<String>>>,
}

fn expense_site() -> ExpenseSite {
    let (has_changed, claims) = (Arc::new(AtomicBool::new(false)), Arc::<Mutex<Vec<String>>>::default());
    let (is_new, accepted) = (has_changed.clone(), claims.clone());
    let server = Server::start(move |request| {
        let (action, field) =
            if is_new.load(Ordering::SeqCst) { ("/v2/claims", "total") } else { ("/expenses", "amount") };
        let (path, body) = (request.split(' ').nth(1).unwrap(), request.split_once("\r\n\r\n").unwrap().1);
        match body.strip_prefix(&format!("{field}=")) {
            _ if path == format!("{action}/new") => {
                http(200, "", &format!("<form action=\"{action}\" method=post><input name=\"{field}\"></form>"))
            }
            _ if path == "/expenses/new" => http(302, &format!("location: {action}/new\r\n"), ""),
            _ if path != action => http(404, "", "no such page"),
            Some(amount) if request.contains("Bearer expense-T0KEN") => {
                accepted.lock().unwrap().push(amount.to_owned());
                http(201, "", "accepted\n")
            }
            _ => http(422, "", "that is no claim"),
        }
    });
    ExpenseSite { server, has_changed, claims }
}

/// It knows nothing of the new site but what it is shown.
fn repairer(asked: &Asked) -> Say {
    let quoted = |after: &str| asked.results[0].split(after).nth(1).unwrap().split('"').next().unwrap();
    let edit =
        |old: &str, new: String| call("edit_file", json!({"path": "~/procedure/main.sh", "old": old, "new": new}));
    match asked.results.len() {
        0 => call("read_file", json!({"path": "~/input/failed.txt"})),
        1 => edit("/expenses\n", format!("{}\n", quoted("action=\""))),
        2 => edit("amount@", format!("{}@", quoted("name=\""))),
        3 => call("rerun_case", json!({})),
        _ => say("The form has moved, and its field has a new name."),
    }
}

#[test]
fn the_repair_is_replayed_tried_once_for_real_and_the_missed_claims_go_out_once_each() {
    if lacks(&["curl"]) {
        return;
    }
    let (site, mut world) = (expense_site(), impatient(World::new()));
    let (address, claims) = (format!("localhost:{}", site.server.port), || site.claims.lock().unwrap().join(" "));
    world.set_env("EXPENSES_KEY", "expense-T0KEN");
    let settings = format!(
        "[secrets]\nKEY = {{ env = 'EXPENSES_KEY' }}\n[grants]\nwrite = ['~/submitted']\nhosts = ['{address}']"
    );
    world.install("job", &SCRIPT.replace("SITE", &format!("http://{address}")), &settings);
    world.run_on("done", "job", "taxi", "11");
    world.run_on("done", "job", "hotel", "22");

    site.has_changed.store(true, Ordering::SeqCst);
    let model = Model::start(&world, Wire::Anthropic, "", repairer);
    for (file, amount) in [("lunch", "33"), ("train", "44"), ("books", "55")] {
        world.run_on("failed", "job", file, amount);
    }
    let (repair, shown) = (world.item("procedure"), model.asked().pop().unwrap());
    assert_mentions(&shown.results[0], &format!("POST http://{address}/expenses\n"));
    assert_mentions(&shown.results[3], "total=33\n\n## Answer 3\nnot sent: no recording answers it");
    assert!(!shown.body.to_string().contains("T0KEN"));
    assert_eq!(
        (text(&repair["verdict"]), column(&repair["cases"], "outcome").join(" ")),
        ("unproven".into(), "unreplayable unreplayable still_failing still_failing still_failing".into())
    );
    assert_mentions(&repair["cases"][0]["details"], &format!("POST {address}/v2/claims has no recording"));
    assert_eq!(claims(), "11 22");

    let consent = world.item("approval");
    assert_mentions(&consent["reasons"], &format!("to {address}."));
    world.approve(&consent);
    let repair = world.item("procedure");
    assert_eq!(
        (text(&repair["verdict"]), claims(), world.read("submitted")),
        ("passed".into(), "11 22 33".into(), "1122".into())
    );

    world.approve(&repair);
    // These had sent a request when they failed, so the user is asked about each.
    let offers = world.inbox("approval");
    assert_eq!((offers.len(), claims()), (2, "11 22 33".into()));
    offers.iter().for_each(|offer| _ = world.approve(offer));
    world.run_on("done", "job", "dinner", "66");
    assert_eq!((claims(), world.read("submitted")), ("11 22 33 44 55 66".into(), "112233445566".into()));
    assert_eq!(world.json(&["review"]), json!([]));
    assert_eq!(world.sh("grep -rl T0KEN daylily || true"), "");
}
