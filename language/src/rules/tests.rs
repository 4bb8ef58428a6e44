use daylily_core::preferences::{Document, InForce, NoteKind};

use super::*;
use crate::{
    lists::lines_of,
    notes::{classify, preferences_in},
};

const WEDNESDAY: Date = Date::constant(2027, 3, 10);

fn shown(text: &str) -> String {
    match force_of(text) {
        Force::Enforced(bindings) => bindings.iter().map(Binding::to_string).collect::<Vec<_>>().join("; "),
        Force::Unreadable(_) => "unreadable".to_owned(),
        Force::Advice => "advice".to_owned(),
    }
}

/// Each line of the table is what is shown, a colon, and wordings separated by `|`.
fn check(table: &str) {
    let mut wrong = Vec::new();
    for (expected, wordings) in table.lines().filter_map(|line| line.trim().split_once(": ")) {
        for text in wordings.split(" | ") {
            let kind = classify(text, WEDNESDAY).kind;
            let is_kept = matches!(kind, NoteKind::Lasting | NoteKind::Temporary);
            let parts: Vec<_> = preferences_in(text, WEDNESDAY).iter().map(|part| shown(&part.text)).collect();
            if shown(text) != expected || (expected != "advice" && (!is_kept || parts.join("; ") != expected)) {
                wrong.push(format!("{text}: {}, {kind:?}, told as {parts:?}", shown(text)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn paths() {
    check(
        "never touch ~/taxes: Never touch ~/taxes | Please don’t ever touch “~/taxes/”. | Hands off $HOME/taxes/*!
        never touch ~/taxes: ~/taxes is off limits | Leave ~/taxes alone | You must not read or modify anything in ~/taxes
        never touch ~/taxes: Stay out of my ~/taxes folder, it's private | Don't touch ~/taxes until Friday
        never touch ~/taxes: **Never** touch **~/taxes** | ~/taxes must not be touched | 别动~/taxes目录里的文件
        never touch ~/taxes: You are not allowed to access ~/taxes
        never touch /mnt/photos; never touch ~/My Documents: Keep out of /mnt/photos and `~/My Documents`
        never touch ~/a; never touch ~/.ssh; never touch /b: Never access ~/a, ~/.ssh, or /b.
        never touch ~/税务: 不要碰 ~/税务 | 以后千万别动~/税务里的东西。 | ~/税务不要碰
        never touch ~/a; ask before sending: Never touch ~/a and always ask before sending
        never touch ~/a without asking: Never touch ~/a except for backups | Never touch ~/a, except for backups
        never touch ~/a without asking: On weekends, never touch ~/a | 不要碰 ~/a，除非是备份 | Never touch PDFs in ~/a
        never touch ~/a without asking: Never touch ~/a. Reading is fine. | ~/a is off limits on Sundays
        never touch ~/a without asking: Never touch ~/a without asking | Never touch ~/a unless I say so
        never touch ~/a without asking: Keep out of ~/a (except when I ask) | Leave ~/a alone unless it is full
        never touch ~/a, but ask for ~/a/in: Never touch ~/a except ~/a/in | Never touch ~/a, apart from ~/a/in/
        never touch ~/a, but ask for ~/a/in: Never touch anything in ~/a other than ~/a/in | 不要碰 ~/a，除了 ~/a/in
        never touch ~/a, but ask for ~/a/in: Never touch ~/a (but ~/a/in is fine) | Except for ~/a/in, never touch ~/a
        never touch ~/a, but ask for ~/a/in: Never touch ~/a excluding ~/a/in | Never touch ~/a save for ~/a/in
        never touch ~/My; never touch ~/My Documents: Never touch ~/My Documents
        never touch ~/a; never touch ~/b: Never touch ~/a or anything in ~/b | Never touch: Work: ~/a, ~/b
        never touch ~/a; never touch ~/b: Never touch ~/a (private), ~/b | Never touch: - ~/a - ~/b
        never touch ~/a: Never touch ~/a or ~/*.pdf | Folders you must never touch: ~/a
        unreadable: Never touch my tax folder | Never touch ~/*.pdf | Never touch my files except ~/a
        unreadable: Never delete files in ~/x | Never touch ~/a/../b
        advice: ~/taxes is not off limits | ~/taxes is no longer off limits | You can touch ~/taxes | Is ~/a off limits?
        advice: Don't leave ~/a alone | Ann says never touch ~/a | Save scans in ~/taxes | Never read the comments
        advice: Never forget to touch ~/stamp | 可以碰 ~/税务 | ~/税务 不是禁区",
    );
}

#[test]
fn quiet_hours() {
    check(
        "quiet from 22:00 to 07:00: Don't notify me between 10pm and 7am | Quiet hours: 22:00-07:00 | No alerts 10pm–7am
        quiet from 22:00 to 07:00: Between 10 p.m. and 7 a.m., do not disturb me | No pings after 10pm or before 7am
        quiet from 22:00 to 07:00: 晚上10点到早上7点不要打扰我 | 每天22点至7点，别给我发通知 | Quiet hours are 10pm - 7am
        quiet from 22:00 to 07:00: No notifications from 10pm until 7 every night | Be quiet from 22 to 7 this week
        quiet from 23:30 to 06:30: 晚上十一点半到早上六点半免打扰 | Never wake me between 11:30pm and 6.30am
        quiet from 00:00 to 08:00: No alerts from midnight to 8am | 晚上12点到早上8点别吵我
        quiet from 13:00 to 15:00: Don't interrupt me from 1 to 3pm
        unreadable: Don't disturb me at night | No alerts after 10pm | No alerts from 10 to 7 | 晚上别打扰我
        unreadable: No alerts between 10pm and 7am on weekends | No alerts from 10pm to 7am, unless it is urgent
        unreadable: No alerts about staging between 10pm and 7am | No alerts from 25:00 to 07:00
        advice: Notify me between 10pm and 7am | No meetings between 12 and 1pm | You can wake me from 10pm to 7am",
    );
}

#[test]
fn mutes() {
    check(
        "mute notices about the staging server: No alerts about the staging server | Mute the staging server
        mute notices about the staging server: Stop notifying me about the staging server until Friday
        mute notices about staging: No more staging alerts | Ignore alerts from staging, they are just noise
        mute notices about staging; mute notices about ci: I don't want notifications about staging or CI
        mute notices about /var/log/app.log: No alerts for /var/log/app.log
        mute notices about 测试服务器: 不要给我发测试服务器的告警 | 测试服务器的告警别通知我了 | 屏蔽关于测试服务器的通知
        mute every notice: No alerts this week | Mute all notifications until the migration is done | 这周不要通知我
        mute every notice: I have a cold this week, no alerts | Until Friday no alerts | Don't disturb me today | No alerts
        mute every notice: No alerts for the next 3 days | 周五之前别发通知 | No alerts until 2027-03-14
        unreadable: No alerts on weekends | No alerts next week | No alerts until 5pm | No alerts for 2 hours
        unreadable: No alerts about staging unless it is down | No alerts this week, except for the disk | 周末别通知我
        unreadable: No alerts about minor things | Don't notify me when a backup succeeds | No alerts while I am in a meeting
        unreadable: No alerts this week, call me for outages | No email notifications | Tomorrow, no alerts
        advice: Don't mute staging | Unmute staging | Always alert me about staging | Mute the TV | No alerts came today
        advice: Never ignore alerts about staging | 不要屏蔽测试服务器的告警 | 不要关闭通知 | Don't stop notifying me",
    );
}

#[test]
fn asking() {
    check(
        "ask before deleting: Always ask before deleting anything | Never delete anything without asking me first
        ask before deleting: Before you delete a file, check with me | Deletions need my approval | 删除文件之前，先问我
        ask before deleting: Ask before deleting photos, except on Sundays | 未经我同意不要删除任何东西
        ask before sending: Could you always get my OK before you send an email? | 发邮件前要跟我确认
        ask before changing files: Ask me before editing my files | Never edit ~/a without asking
        ask before running commands: Confirm before running shell commands | 执行命令前先问我
        ask before deleting; ask before sending; ask before changing files: Ask before deleting, moving or sending files
        ask before the results of tidy land: Ask before the results of `tidy` land. | tidy 的结果生效前先问我
        ask before deleting; ask before changing files: Ask before deleting, or changing files
        unreadable: Always ask before booking a flight | Ask before changing my calendar
        advice: You don't need to ask before deleting | Don't ask before deleting | Never ask before sending
        advice: Delete old logs without asking | No need to ask before deleting | Before deleting, don't ask me
        advice: Deletions don't need my approval | 删除文件前不用问我 | Stop asking before running commands
        advice: Don't hesitate to delete without asking | Why do you ask before deleting?",
    );
}

#[test]
fn caps() {
    check(
        "spend at most 5.00 a day: Never spend more than $5 a day | Daily budget: 5 euros | Max $5/day | 每天最多花5美元
        spend at most 5.00 a day: Keep model costs under five dollars per day | 每天花费不要超过五块钱
        spend at most 0.50 a task: Don't spend over 50 cents on a single task without asking
        spend at most 1200.50 a month: Cap spending at £1,200.50 a month
        spend at most 200000 tokens a week: Use at most 200k tokens a week | 每周不超过20万 token
        unreadable: keep spending low | Never spend more than $5 | Never spend more than $5 a day on weekends
        unreadable: Never spend more than $5 an hour | Never spend more than 2,50 € a day | 别花太多钱
        advice: Never spend more than $50 a week on groceries | Never spend less than $5 a day
        advice: You can spend more than $5 a day | Don't limit spending to $5 a day | I spent $5 a day",
    );
}

#[test]
fn silence_does_not_outlast_what_was_meant() {
    let force = |until| {
        force_today(&InForce { text: "No alerts this week".into(), until, written: true, in_context: None }, WEDNESDAY)
    };
    assert_eq!(force(Some(WEDNESDAY)), Force::Enforced(vec![Binding::Mute { subject: None }]));
    assert!(matches!(force(None), Force::Unreadable(why) if why.contains("(until YYYY-MM-DD)")));
    assert_eq!(classify("No more alerts", WEDNESDAY).kind, NoteKind::Temporary);
    assert_eq!(classify("Never notify me", WEDNESDAY).kind, NoteKind::Lasting);
}

#[test]
fn every_wording_that_is_offered_as_a_fix_works() {
    let texts =
        ["Keep out of my tax folder", "Never touch ~/*.pdf", "Never edit ~/a", "No alerts at night", "No loud alerts"];
    for text in texts.into_iter().chain(["Ask before buying", "Keep costs low", "No alerts, unless asked"]) {
        let Force::Unreadable(why) = force_of(text) else { panic!("{text}") };
        let fixes: Vec<_> = why.split('"').skip(1).step_by(2).map(force_of).collect();
        assert!(!fixes.is_empty() && fixes.iter().all(|fix| matches!(fix, Force::Enforced(_))), "{why}");
    }
}

#[test]
fn any_jumble_is_read_and_each_part_of_it_reads_the_same_alone() {
    let pieces: Vec<_> =
        "never touch |no alerts |ask before |spend at most |I prefer tea|find it|and |until |this week\
                          |~/|/|a|`|“|$|9|32767|:|-|pm |点|到|别|的|前|, |. |；|\n|İ|btw "
            .split('|')
            .collect();
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let text: String = (0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        for part in preferences_in(&text, WEDNESDAY) {
            assert_eq!(preferences_in(&part.text, WEDNESDAY), [part], "{text:?}");
        }
    }
}

#[test]
fn a_rule_that_waits_for_a_deed_is_enforced_and_ends() {
    for (text, expected) in [
        ("Never touch ~/taxes until I have filed", "never touch ~/taxes"),
        ("Never touch ~/taxes until it has been checked", "never touch ~/taxes"),
        ("No alerts about db until I have fixed it", "mute notices about db"),
        ("No alerts about db, until I've fixed it", "mute notices about db"),
        ("在我报完税之前不要碰 ~/税务", "never touch ~/税务"),
        ("不要碰 ~/税务，直到我报完税", "never touch ~/税务"),
    ] {
        assert_eq!((shown(text).as_str(), classify(text, WEDNESDAY).kind), (expected, NoteKind::Temporary), "{text}");
    }
}

#[test]
fn half_of_a_list_of_paths_says_that_it_is_not_enforced() {
    for text in ["~/e", "`~/My Documents`", "/a, /b", "Never touch", "Never touch these folders:", "不要碰以下目录："]
    {
        assert!(matches!(force_of(text), Force::Unreadable(why) if why.contains("Never touch ~/taxes")), "{text}");
    }
    assert_eq!(shown("Never touch these folders: ~/a, ~/b"), "never touch ~/a; never touch ~/b");
    assert_ne!(classify("~/e", WEDNESDAY).kind, NoteKind::Lasting);
}

#[test]
fn an_end_that_the_file_cannot_read_silences_nothing() {
    let force = |text: &str| {
        force_today(&InForce { text: text.into(), until: None, written: true, in_context: None }, WEDNESDAY)
    };
    for rule in ["No alerts about prod", "No alerts from 10pm until 7am", "屏蔽测试服务器的告警"] {
        assert!(matches!(force(rule), Force::Enforced(_)), "{rule}");
        for end in ["(until 2027/03/01)", "(until 2027-02-30)", "(Till spring).", "（直到 2027.3.1）"] {
            let force = force(&format!("{rule} {end}"));
            assert!(matches!(force, Force::Unreadable(why) if why.contains("(until YYYY-MM-DD)")), "{rule} {end}");
        }
    }
    assert!(matches!(force("No alerts about prod until 2027/03/01"), Force::Unreadable(_)));
    assert!(matches!(force("Never touch ~/a (until 2027/03/01)"), Force::Enforced(_)));
}

#[test]
fn a_ban_covers_the_paths_that_are_listed_under_it() {
    let enforced = |file: &str| {
        let document = Document::parse(file);
        let current = lines_of(&document).into_iter().filter(|(_, line)| line.until.is_none_or(|end| end >= WEDNESDAY));
        current.map(|(_, line)| shown(line.in_full())).collect::<Vec<_>>().join(" | ")
    };
    for file in [
        "- Never touch:\n  - ~/a\n  - `~/b`",
        "* **Never touch these folders:**\r\n\t1. ~/a (my returns)\r\n\t2. ~/b/",
        "Never touch:\n- ~/a\n- ~/b",
        "Do not touch any of the following.\n\n- ~/a\n- ~/b",
        "## Off limits\n### Work\n- ~/a\n### Home\n- ~/b",
        "## Folders to leave alone\n- ~/a\n- ~/b",
        "## Things to never do\n- Touch ~/a\n- Never read ~/b",
        "- 不要碰以下目录：\n  - ~/a\n  - ~/b",
    ] {
        assert_eq!(enforced(file), "never touch ~/a | never touch ~/b", "{file}");
    }
    for (file, expected) in [
        ("- Never touch:\n  - ~/a\n- Save scans in ~/b", "never touch ~/a | advice"),
        ("# Never touch\n- ~/a\n## Learned\n- Save scans in ~/b", "never touch ~/a | advice"),
        ("## Never touch\n- ~/a\n- Ask before sending", "never touch ~/a | ask before sending"),
        ("- Never touch, except for backups:\n  - ~/a", "never touch ~/a without asking"),
        ("- Never touch:\n  - ~/a\n    - except ~/a/in", "never touch ~/a, but ask for ~/a/in"),
        ("- Never touch ~/a\n  - except ~/a/in", "never touch ~/a, but ask for ~/a/in"),
        ("- Never touch: (until 2027-03-01)\n  - ~/a", ""),
        ("- Never open attachments:\n  - move them to ~/a", "advice"),
        ("- Never touch ~/a\n  - Scans go in ~/b", "never touch ~/a | advice"),
        ("# Do not share\n- Hands off:\n  - ~/a\n  - ~/b/*.pem", "never touch ~/a | unreadable"),
        ("## No longer off limits\n- ~/a", "advice"),
    ] {
        assert_eq!(enforced(file), expected, "{file}");
    }
}

#[test]
fn a_request_binds_its_task_with_all_but_what_holds_notices() {
    for (request, expected) in [
        ("Tidy ~/work, but don't touch ~/work/a", "never touch ~/work/a"),
        ("Tidy ~/work before lunch and leave ~/work/a alone", "never touch ~/work/a"),
        ("Tidy ~/work. Keep out of ~/work/a except ~/work/a/b.", "never touch ~/work/a, but ask for ~/work/a/b"),
        ("Tidy ~/work; ask me before moving any files. Don't notify me today.", "ask before changing files"),
        ("Tidy ~/work; don't ask me first", ""),
    ] {
        let conditions: Vec<_> = conditions_in(request).iter().map(Binding::to_string).collect();
        assert_eq!(conditions.join("; "), expected, "{request}");
    }
}
