mod import;
mod offers;
mod rules;

use daylily_core::{
    preferences::{ActionKind, Binding, Doubt},
    procedure::ProcedureName,
};
use jiff::civil::{Date, date};

use super::{
    acts::{Act, suggestion},
    *,
};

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

#[test]
fn a_line_is_about_the_one_procedure_that_it_wants_changed() {
    let names = ["weekly-report", "report", "backup", "digest"].map(|name| name.parse::<ProcedureName>().unwrap());
    let [weekly, report, backup, digest] = &names;
    let all = [(weekly, ""), (backup, "Copy my documents to the NAS"), (digest, "每天生成晨报")];
    for (text, expected) in [
        ("from now on the weekly report is a PDF", Some(weekly)),
        ("Always put the totals first in the weekly report", Some(weekly)),
        ("I prefer weekly reports as PDF", Some(weekly)),
        ("The backup should skip node_modules", Some(backup)),
        ("以后晨报用英文", Some(digest)),
        ("I read the weekly report on the train", None),
        ("I like the weekly report", None),
        ("The weekly report is really useful", None),
        ("The backup drive is in the closet", None),
        ("Never reboot during the backup", None),
        ("No alerts about the backup", None),
        ("Put the weekly report in the backup", None),
        ("Always have a backup plan", None),
    ] {
        assert_eq!(about_procedure(text, &all), expected, "{text}");
    }
    let described = [(report, "Write the weekly report")];
    assert_eq!(about_procedure("from now on the weekly report is a PDF", &described), Some(report));
    assert_eq!(about_procedure("The expense report is a PDF", &described), None);
    assert_eq!(about_procedure("Always report to me first", &described), None);
    assert_eq!(about_procedure("The weekly report is a PDF", &[described[0], all[0]]), None);
}

#[test]
fn a_request_bears_on_advice_of_its_topic() {
    assert!(bears_on("I prefer 30-minute meetings", "Set up a call with Ann"));
    assert!(bears_on("订酒店要含早餐", "帮我找上海的酒店"));
    assert!(!bears_on("I prefer 30-minute meetings", "Please send me the lease in 30 days"));
}
