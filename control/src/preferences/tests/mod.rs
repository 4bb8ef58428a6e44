mod import;
mod offers;

use daylily_core::preferences::{ActionKind, Binding, Doubt};
use daylily_language::{
    rules::{Force, force_of},
    topics::about_procedure,
};
use jiff::civil::{Date, date};

use super::acts::{Act, suggestion};

const WEDNESDAY: Date = date(2027, 3, 10);

#[test]
fn only_the_third_act_alike_leads_to_a_suggestion() {
    let undid = |subject: &str| Act::Undid { subject: subject.to_owned() };
    let acts = ["Tidy_v2.1", "sync", "Tidy_v2.1", "Tidy_v2.1", "sync", "Tidy_v2.1"].map(undid);
    let asked: Vec<_> = (0..=acts.len()).filter(|&count| suggestion(&acts[..count], WEDNESDAY).is_some()).collect();
    assert_eq!(asked, [4]);

    let question = suggestion(&acts[..4], WEDNESDAY).unwrap();
    assert_eq!(question.doubt, Doubt::Suggested { source: "your 3 undos of Tidy_v2.1".into() });
    let landing = Binding::AskBeforeLanding { procedure: "Tidy_v2.1".into() };
    assert_eq!(force_of(&question.text), Force::Enforced(vec![landing]));

    for kind in [ActionKind::Deleting, ActionKind::ChangingFiles, ActionKind::Sending, ActionKind::RunningCommands] {
        let question = suggestion(&vec![Act::Refused(kind); 3], WEDNESDAY).unwrap();
        assert_eq!(force_of(&question.text), Force::Enforced(vec![Binding::AskBefore(kind)]));
    }
    let question = suggestion(&vec![Act::Rejected { subject: "sync".into() }; 3], WEDNESDAY).unwrap();
    assert_eq!(force_of(&question.text), Force::Advice);
    assert_eq!(about_procedure(&question.text, &[(&"sync".parse().unwrap(), "")]), None);
}
