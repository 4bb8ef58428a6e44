//! Giving an answer to what waits, by a command or by stepping through the inbox.

use std::{collections::VecDeque, io::Write};

use anyhow::Result;
use daylily_core::{
    id::ReviewId,
    review::{Decision, Ruling},
};
use daylily_daemon::api::{Choice, Done, Request, ReviewItem, TaskStatus, request};

use super::{
    Session, ask,
    ids::ItemId,
    screen::{self, BOLD},
    show, usage,
};

pub fn rule(session: &mut Session, id: ItemId, ruling: Ruling) -> Result<bool> {
    match (id, ruling) {
        (ItemId::InFleet(id), ruling) => carry_out(session, request::FleetDecide { id, ruling, content: None }),
        (ItemId::Here(id), Ruling::Approve { accept_changes }) => {
            carry_out(session, request::Approve { id, accept_changes })
        }
        (ItemId::Here(ReviewId::Approval(id)), Ruling::ApproveSteps(steps)) => {
            carry_out(session, request::Narrow { id, steps })
        }
        (ItemId::Here(_), Ruling::ApproveSteps(_)) => Err(usage("--only is for a plan")),
        (ItemId::Here(id), Ruling::Reject { reason }) => carry_out(session, request::Reject { id, reason }),
    }
}

/// Makes the decision, and stays for what follows from it.
pub fn carry_out(session: &mut Session, request: impl Request<Answer = Done>) -> Result<bool> {
    let done = session.client.call(request)?;
    Ok(follow_up(session, done)?.0)
}

/// Shows what a decision did. Returns whether what followed went well, and what that has left waiting in turn.
fn follow_up(session: &mut Session, done: Done) -> Result<(bool, Vec<ReviewId>)> {
    // With --json there is one value to print, and the coordinator's answer is the more telling.
    if !session.json || done.follow_up.is_none() {
        session.present(&done, show::done)?;
    }
    let (has_failed, reports) = match (done.awaited, done.follow_up) {
        (Some(task), _) => {
            ask::follow(session, task).map(|report| (report.state == TaskStatus::Failed, vec![report]))?
        }
        (_, Some(words)) => {
            ask::turn(session, words, Default::default()).map(|answer| (answer.has_failed(), answer.reports))?
        }
        _ => (false, Vec::new()),
    };
    Ok((!has_failed, reports.into_iter().flat_map(|report| report.approvals).map(ReviewId::Approval).collect()))
}

/// Shows each item and asks, as `git add -p` does. It needs a terminal.
pub fn step_through(session: &mut Session, mut waiting: VecDeque<ReviewId>) -> Result<()> {
    let mut place = 0;
    while let Some(id) = waiting.pop_front() {
        let item = session.client.call(request::Review { id })?;
        // An earlier answer may have settled it.
        if item.state != Decision::Pending {
            continue;
        }
        session.client.let_go();
        let mut screen = session.screen();
        screen.gap();
        show::item_without_hint(&mut screen, &item);
        screen.print()?;
        place += 1;
        let done = match choose(&item, &format!("({place}/{})", place + waiting.len()))? {
            Step::Quit => break,
            Step::Skip => continue,
            Step::Approve(request) => session.client.call(request),
            Step::Narrow(request) => session.client.call(request),
            Step::Reject(request) => session.client.call(request),
        };
        match done.map_err(Into::into).and_then(|done| follow_up(session, done)) {
            Ok((_, mut next)) => {
                next.retain(|id| !waiting.contains(id));
                waiting = next.into_iter().chain(waiting).collect();
            }
            Err(error) => screen::complain(&format!("{error:#}")),
        }
    }
    Ok(())
}

enum Step {
    Approve(request::Approve),
    Narrow(request::Narrow),
    Reject(request::Reject),
    Skip,
    Quit,
}

fn choose(item: &ReviewItem, position: &str) -> Result<Step> {
    let (id, wording) = (item.id, &item.wording);
    let decisions = item.choices.iter().map(|choice| match choice {
        Choice::Approve => ('y', &*wording.approve.help),
        Choice::AcceptChanges => ('a', "approve, and accept that past runs would differ"),
        Choice::ApproveSteps => ('o', "approve only some steps"),
        Choice::Reject => ('n', &*wording.reject.help),
        Choice::RejectWithReason => ('r', &*wording.reject_with_reason.as_ref().unwrap_or(&wording.reject).help),
    });
    let keys: Vec<_> = decisions.chain([('s', "leave it for later"), ('q', "quit")]).collect();
    let question = format!(
        "{position} {} [{},?]? ",
        wording.question,
        keys.iter().map(|(key, ..)| key.to_string()).collect::<Vec<_>>().join(",")
    );
    loop {
        let Some(typed) = prompt(&question)? else { return Ok(Step::Quit) };
        let key = typed.to_lowercase().chars().next().filter(|key| keys.iter().any(|(known, ..)| known == key));
        return Ok(match (key, id) {
            (Some(key @ ('y' | 'a')), _) => Step::Approve(request::Approve { id, accept_changes: key == 'a' }),
            (Some('o'), ReviewId::Approval(id)) => match prompt("Which steps? ")?.filter(|steps| !steps.is_empty()) {
                Some(steps) => Step::Narrow(request::Narrow {
                    id,
                    steps: steps.split([',', ' ']).filter(|step| !step.is_empty()).map(str::to_owned).collect(),
                }),
                None => continue,
            },
            (Some('n'), _) => Step::Reject(request::Reject { id, reason: None }),
            (Some('r'), _) => match prompt("Why? ")?.filter(|reason| !reason.is_empty()) {
                None => continue,
                reason => Step::Reject(request::Reject { id, reason }),
            },
            (Some('s'), _) => Step::Skip,
            (Some(_), _) => Step::Quit,
            (None, _) => {
                screen::print(
                    keys.iter().map(|(key, meaning)| format!("{key} - {meaning}\n")).collect::<String>().as_bytes(),
                )?;
                continue;
            }
        });
    }
}

/// `None` at the end of the input.
pub fn prompt(question: &str) -> Result<Option<String>> {
    write!(anstream::stdout(), "{BOLD}{question}{BOLD:#}").and_then(|()| std::io::stdout().flush())?;
    let mut line = String::new();
    Ok((std::io::stdin().read_line(&mut line)? > 0).then(|| line.trim().to_owned()))
}
