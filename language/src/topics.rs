//! What a line of advice is about.

use daylily_core::procedure::ProcedureName;

use crate::{
    compare::Gist,
    notes::{
        MAX_NOTE_BYTES,
        phrases::{Phrases, first_word, tails},
        words::normalise,
    },
    rules::{Force, force_of},
};

const DETERMINER: Phrases = Phrases("the/my/our/a/an/each/every/all");
/// Opens a description in Chinese, before the thing that the procedure makes.
const MAKES: Phrases =
    Phrases("每天/每周/每月/每晚/自动/定期/生成/撰写/编写/整理/发送/汇总/制作/写/做/发/一份/我的/的");
const ENDS_OBJECT: Phrases = Phrases("in/on/at/to/for/from/with/of/into/and/by/as/that/when/every/each, 并/到/给");
/// Before a name, these make it a time, a comparison or a topic of talk.
const ONLY_MENTIONS: Phrases = Phrases(
    "during/after/before/while/when/whenever/until/about/like/than/unlike/if/because/since/for, 关于/像/比/如果",
);
/// After a name, these show that it is not the first half of another: "the backup drive".
const AFTER_NAME: Phrases = Phrases(
    "$,
     is/are/should/must/shall/will/can/needs/need/has/have/goes/go/gets/get/runs/run/comes/uses/includes/starts/skips,
     lists/shows/covers/keeps/does/do/as/in/on/at/to/into/with/without/by/from/every/only/always/never/not/no/and/so,
     under/before/after/short/shorter/longer/brief/weekly/daily/monthly/earlier/later/*ed/please/procedure,
     job/too/going,
     用/要/改/都/不/别/只/应/必须/请/里/中/发/放/存/加/写/以后/一律/统一/每/在/按/导出/得/需要/换",
);
const OPINION: Phrases = Phrases(
    "is/are *ly/so/very/not? great/good/fine/nice/useful/helpful/important/boring/perfect/mine/for, is/are what/why/how,
     不错/很",
);
const WISH: Phrases = Phrases("i/we would? *ly? want/need/prefer/expect/like/rather");

/// The one procedure that a lasting line wants changed, if that is plain.
pub fn about_procedure<'a>(text: &str, procedures: &[(&'a ProcedureName, &str)]) -> Option<&'a ProcedureName> {
    if text.len() > MAX_NOTE_BYTES || text.trim_end().ends_with(['?', '？']) || force_of(text) != Force::Advice {
        return None;
    }
    let words = plain(text);
    let mut named: Vec<_> = procedures
        .iter()
        .filter_map(|&(name, description)| {
            let description = plain(description);
            let names = [plain(name.as_str()), product(&description).to_owned()];
            let lengths = names.iter().filter(|name| wants_changed(&words, name, &description)).map(String::len);
            Some((names.clone(), lengths.max()?, name))
        })
        .collect();
    named.sort_by_key(|&(_, length, _)| length);
    let (names, length, best) = named.pop()?;
    // "The weekly report" also names `report`, but names `weekly-report` better.
    let is_part_of_best =
        |other: &[String; 2]| names.iter().any(|name| other.iter().any(|part| !part.is_empty() && name.contains(part)));
    named.iter().all(|(other, shorter, _)| *shorter < length && is_part_of_best(other)).then_some(best)
}

/// Whether something that the user asks for touches the topic of a line. Loose, as it only saves a line from pruning.
pub fn bears_on(line: &str, words: &str) -> bool {
    let words = &words[..words.floor_char_boundary(MAX_NOTE_BYTES)];
    !Gist::of(line).topics().is_disjoint(Gist::of(words).topics())
}

/// Normalised, with the parts of `weekly_report` apart.
fn plain(text: &str) -> String {
    normalise(&text.replace(['_', '.'], " "))
}

/// "Weekly report" in "Write the weekly report from my notes". One word is too little to go by.
fn product(description: &str) -> &str {
    let after_verb = tails(description).take(3).find_map(|tail| DETERMINER.strip(tail));
    let object = if description.is_ascii() { after_verb.unwrap_or(description) } else { MAKES.strip_all(description) };
    let length = object.len() - tails(object).find(|tail| ENDS_OBJECT.starts(tail)).map_or(0, str::len);
    Some(object[..length].trim_end()).filter(|object| tails(object).count() > 1).unwrap_or_default()
}

fn wants_changed(words: &str, name: &str, description: &str) -> bool {
    let singular = name.strip_suffix('s').unwrap_or(name);
    let mentions = tails(words).filter(|_| !singular.is_empty()).filter_map(|tail| {
        let after = tail.strip_prefix(singular)?;
        let after = after.strip_prefix('s').unwrap_or(after);
        (!after.starts_with(|c: char| c.is_ascii_alphanumeric()))
            .then(|| (words[..words.len() - tail.len()].trim_end(), after.trim_start()))
    });
    mentions.into_iter().any(|(before, after)| {
        let lead = DETERMINER.strip_end(before);
        let last_word = tails(before).last().and_then(first_word).map(|(word, _)| word);
        // "The expense report" is another report, and "report errors at once" is none.
        let is_the_thing = lead.is_some()
            || !name.is_ascii()
            || name.contains(' ')
            || last_word.is_some_and(|word| !word.is_ascii() || description.contains(&format!("{word} {name}")))
            || (Phrases("$, from now on $, going forward $").starts(before)
                && Phrases("should/must/is/are/runs").starts(after));
        let lead = lead.unwrap_or(before);
        let own_words = tails(lead).find(|tail| Phrases("i/we").starts(tail));
        let is_wish = own_words.is_none_or(|own| WISH.starts(own) && !after.is_empty());
        let only_mentions =
            ONLY_MENTIONS.strip_end(lead).is_some_and(|rest| !rest.is_empty() || !lead.ends_with("for"));
        let says_more = !after.is_empty() || tails(lead).count() > 1;
        is_the_thing && is_wish && says_more && !only_mentions && AFTER_NAME.starts(after) && !OPINION.starts(after)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
