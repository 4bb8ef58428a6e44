//! Reads a mention of a day or a period as its last day. Weeks end on Sunday.

use jiff::{Span, ToSpan, civil::Date};

use super::{
    numbers::number,
    phrases::{Phrases, first_word},
};

const MONTHS: &str = "january/jan, february/feb, march/mar, april/apr, may, june/jun, july/jul, august/aug
    , september/sept/sep, october/oct, november/nov, december/dec";
const WEEKDAYS: &str =
    "monday/mon/一, tuesday/tue/tues/二, wednesday/wed/weds/三, thursday/thu/thur/thurs/四, friday/fri/五, saturday/sat/六
    , sunday/sun/日/天";
const ORDINAL: Phrases = Phrases("st/nd/rd/th");
const PART_OF: Phrases = Phrases("the? end/rest/remainder/whole/all of? the?");
const THIS_WEEK: Phrases = Phrases("of? this week, 这/本 一/个? 周/星期/礼拜");
const NEXT_WEEK: Phrases = Phrases("of? next week, 下 一/个? 周/星期/礼拜");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// "Friday", which may also mean every Friday.
    Weekday,
    Day,
    Period,
    /// "Three days", counted from today.
    Length,
}

pub struct Mention<'a> {
    pub last_day: Date,
    pub shape: Shape,
    /// The words after it.
    pub rest: &'a str,
}

/// The mention that `text` starts with.
pub fn mention(text: &str, today: Date) -> Option<Mention<'_>> {
    let shaped = |shape| move |(last_day, rest)| Mention { last_day, shape, rest };
    let day = |text| {
        (calendar_day(text, today).or_else(|| near_day(text, today)).map(shaped(Shape::Day)))
            .or_else(|| weekday(text, today))
    };
    day(text)
        .or_else(|| period(text, today).map(shaped(Shape::Period)))
        // "The end of Saturday" is Saturday, so the words before it all tell its role.
        .or_else(|| PART_OF.strip(text).and_then(day))
        .or_else(|| length(text, today).map(shaped(Shape::Length)))
}

fn near_day(text: &str, today: Date) -> Option<(Date, &str)> {
    let days = [
        ("the? day after tomorrow, 后天/明后天/明后两天", today.saturating_add(2.days())),
        ("tomorrow, 明天/明日/明晚/明早/今明两天/今明", today.saturating_add(1.day())),
        (
            "today/tonight/eod, this morning/afternoon/evening, end/rest of the? day/morning/afternoon/evening
             , 今天/今日/今晚/今早",
            today,
        ),
    ];
    look_up(&days, text)
}

fn calendar_day(text: &str, today: Date) -> Option<(Date, &str)> {
    let (word, after_word) = first_word(text)?;
    if let (true, Ok(date)) = (word.contains('-'), word.parse()) {
        return Some((date, after_word));
    }
    if let Some((a, b)) = word.split_once('/') {
        // Day and month may come in either order; the nearer reading is the likelier.
        let (a, b) = (a.parse().ok()?, b.parse().ok()?);
        return Some((next_date(today, a, b).into_iter().chain(next_date(today, b, a)).min()?, after_word));
    }
    let (month, day, rest) = if let Some((month, rest)) = month(text) {
        let (day, rest) = number(end_of_range(skip("the", rest)))?;
        (month, day, skip("st/nd/rd/th/日/号", rest))
    } else {
        let (day, rest) = number(end_of_range(text))?;
        match (month(skip("st/nd/rd/th? of?", rest)), ORDINAL.strip(rest).or(rest.strip_prefix('号'))) {
            (Some((month, rest)), _) => (month, day, rest),
            (None, Some(rest)) if !Phrases("floor/century/time/attempt/of").starts(rest) => {
                let month = i16::from(today.month());
                (if day >= today.day().into() { month } else { month % 12 + 1 }, day, rest)
            }
            (None, _) => return None,
        }
    };
    let date = next_date(today, month, day)?;
    match number(rest) {
        Some((year @ 2000..2100, rest)) => Some((date.with().year(year).build().ok()?, rest)),
        _ => Some((date, rest)),
    }
}

fn weekday(text: &str, today: Date) -> Option<Mention<'_>> {
    let name = |text| numbered(WEEKDAYS, text);
    let in_week = |weeks: i16, day: i16| sunday(today).saturating_add((7 * weeks + day - 7).days());
    let dated = |weeks, (day, rest)| Mention { last_day: in_week(weeks, day), shape: Shape::Day, rest };
    if let Some(found) = NEXT_WEEK.strip(text).or_else(|| Phrases("next").strip(text)).and_then(name) {
        return Some(dated(1, found));
    }
    let this = THIS_WEEK.strip(text).or_else(|| Phrases("this coming?").strip(text));
    let (day, rest) = name(this.or_else(|| Phrases("周/星期/礼拜").strip(text)).or(text.is_ascii().then_some(text))?)?;
    if let Some(rest) = NEXT_WEEK.strip(rest) {
        return Some(dated(1, (day, rest)));
    }
    if let Some((last_day, rest)) = calendar_day(skip("the", rest), today) {
        return Some(Mention { last_day, shape: Shape::Day, rest });
    }
    // Said on a Friday, "this Friday" is today and "until Friday" is a week away.
    let has_passed = in_week(0, day) < today || (in_week(0, day) == today && this.is_none());
    let shape = if this.is_some() { Shape::Day } else { Shape::Weekday };
    Some(Mention { shape, ..dated(has_passed.into(), (day, rest)) })
}

fn period(text: &str, today: Date) -> Option<(Date, &str)> {
    let part = PART_OF.strip(text);
    let end_of_month = |ahead: i8| today.first_of_month().saturating_add(ahead.months()).last_of_month();
    let periods = [
        ("next week/weekend, this week and next, 下 一/个? 周末/周/星期/礼拜", sunday(today).saturating_add(1.week())),
        ("next month, 下 个? 月 底?", end_of_month(1)),
        (
            "this coming? week/weekend, for/over/through/until the week/weekend, eow, 这/本 一/个? 周末/周/星期/礼拜",
            sunday(today),
        ),
        ("this month, for the month !of, eom, month end, 这/本 个? 月 底?, 月底/月末", end_of_month(0)),
        ("this quarter, quarter end, 这/本 个? 季度", end_of_month(2 - (today.month() - 1) % 3)),
        ("this year, year end, 今年/年底/年末", today.last_of_year()),
    ];
    if let Some(found) = look_up(&periods, part.unwrap_or(text)) {
        return Some(found);
    }
    // "The rest of the week" is "this week".
    if let Some((unit, rest)) = part.and_then(first_word)
        && let Some((last_day, _)) = look_up(&periods, &format!("this {unit}"))
    {
        return Some((last_day, rest));
    }
    // "May" and "March" are also verbs, so an English month needs a word that leads up to it.
    let lead = Phrases("for the month of, in/for/during/through/throughout/this").strip(text);
    named_period(part.or(lead).or((!text.starts_with(char::is_lowercase)).then_some(text))?, today)
}

/// A month, a quarter or this year, by name.
fn named_period(text: &str, today: Date) -> Option<(Date, &str)> {
    if let Some((quarter, rest)) = numbered("q1, q2, q3, q4", text) {
        return Some((next_month_end(today, 3 * quarter)?, rest));
    }
    match month(text) {
        Some((month, rest)) => number(end_of_range(skip("the", rest)))
            .is_none()
            .then_some((next_month_end(today, month)?, skip("底/末/份", rest))),
        None => number(text)
            .filter(|&(year, rest)| year == today.year() && !rest.starts_with('年'))
            .map(|(_, rest)| (today.last_of_year(), rest)),
    }
}

fn length(text: &str, today: Date) -> Option<(Date, &str)> {
    let (count, rest) = number(text).or_else(|| Some((1, Phrases("a/an").strip(text).unwrap_or(text))))?;
    let (unit, rest) = numbered(
        "hour/hours/小时, day/days/天, week/weeks/周/星期, fortnight, month/months/月",
        skip("more/个", rest),
    )?;
    let span = match unit {
        1 => Span::new().try_days(count / 24),
        2 => Span::new().try_days(count),
        3 => Span::new().try_weeks(count),
        4 => Span::new().try_weeks(2 * i32::from(count)),
        _ => Span::new().try_months(count),
    };
    Some((today.checked_add(span.ok()?).ok()?, rest))
}

/// "15-16 March" ends on the 16th.
fn end_of_range(text: &str) -> &str {
    text.split_once('-').filter(|(start, _)| start.parse::<u8>().is_ok()).map_or(text, |(_, end)| end)
}

fn month(text: &str) -> Option<(i16, &str)> {
    numbered(MONTHS, text).or_else(|| {
        let (month, rest) = number(text)?;
        Some((month, rest.strip_prefix('月')?.trim_start()))
    })
}

/// Which of the phrases `text` starts with, counted from 1.
fn numbered<'t>(phrases: &'static str, text: &'t str) -> Option<(i16, &'t str)> {
    phrases.split(',').zip(1..).find_map(|(phrase, place)| Some((place, Phrases(phrase).strip(text)?)))
}

fn look_up<'t>(table: &[(&'static str, Date)], text: &'t str) -> Option<(Date, &'t str)> {
    table.iter().find_map(|&(phrases, date)| Some((date, Phrases(phrases).strip(text)?)))
}

fn skip<'t>(phrase: &'static str, text: &'t str) -> &'t str {
    Phrases(phrase).strip(text).unwrap_or(text)
}

fn sunday(today: Date) -> Date {
    today.saturating_add((7 - today.weekday().to_monday_one_offset()).days())
}

fn next_date(today: Date, month: i16, day: i16) -> Option<Date> {
    let (month, day) = (month.try_into().ok()?, day.try_into().ok()?);
    (today.year()..=today.year() + 1).filter_map(|year| Date::new(year, month, day).ok()).find(|&date| date >= today)
}

fn next_month_end(today: Date, month: i16) -> Option<Date> {
    Some(next_date(today.first_of_month(), month, 1)?.last_of_month())
}
