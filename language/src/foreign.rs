//! The little that the rules know of other languages: that a text is in one, and the words that set an end.

use crate::notes::{
    phrases::{Phrases, tails},
    words::{is_han, looks_like_date, normalise},
};

const ENGLISH: Phrases = Phrases(
    "the/i/you/my/your/we/our/it/is/are/be/not/and/or/to/of/for/with/that/this/have/has/please/always/never/from/at/if,
     when/what/should/would/can/they/them/than/but/only/every/any/all/about/before/after/keep/use/like/want/just/more",
);
const FOREIGN: Phrases = Phrases(
    "ich/mir/mich/nicht/kein/keine/und/der/das/den/ist/bitte/immer/nie/ein/eine/mit/auf/bis/zu/du,
     je/le/la/les/des/pas/ne/et/est/une/pour/moi/mes/toujours/jamais/de/en/que/el/los/las/por/para/siempre,
     nunca/una/mis,
     il/di/che/non/mi/sempre/mai/della/gli/uma/meu/com/ik/het/een/niet/geen/altijd/jag/inte/och/jeg/ikke/og/nie/jest",
);

/// German, French, Spanish, Italian, Portuguese, Dutch, the Scandinavian languages, Polish and Russian.
const ENDS: Phrases = Phrases(
    "bis/heute/vorerst/vorübergehend/vorläufig/solange/während/erstmal/momentan/derzeit/zurzeit/übermorgen,
     !jeden/am/goede/guten/elke/ab _ morgen, ^ morgen,
     diese/diesen/dieser/dieses/nächste/nächsten/nächster _? woche/wochen/monat/tage/jahr/wochenende,
     jusqu/jusque/aujourd/demain/pendant/provisoirement/temporairement, tant que/qu, pour le/l moment/instant,
     en attendant,
     ce/cette/ces semaine/mois/soir/week/année/jours, semaine/mois prochain/prochaine,
     hasta/hoy/mientras/temporalmente/durante, !la _ mañana, ^ mañana, por/de ahora/momento/enquanto $/no/não/sin,
     esta/este/estos/nesta/neste/próxima/próximo/próximos/próximas _?
       semana/semanas/mes/mês/días/dias/noche/noite/año/fin,
     fino/finché/oggi/domani/stasera/temporaneamente, per ora/adesso, per il momento,
     questa/questo/prossima/prossimo/prossimi _? settimana/mese/giorni/weekend,
     até/hoje/amanhã/enquanto/temporariamente,
     totdat/vandaag/voorlopig/tijdelijk/zolang/tot, deze/volgende/komende week/maand/dagen,
     tills/indtil/inntil/idag/imorgon/tillfälligt/midlertidig, i dag/morgon/morgen, denna/denne/här/nästa/næste/neste
       vecka/veckan/uge/uken/uka/månad/månaden/måned,
     dopóki/dziś/dzisiaj/jutro/tymczasowo, na razie, tym/przyszłym tygodniu/miesiącu, do końca/odwołania,
     до/пока/сегодня/завтра/временно, этой/этом/следующей/следующем неделе/месяце,
     für/pour/por/per/voor/na/на _? _
       tage/wochen/woche/jours/semaines/semaine/días/dias/semanas/semana/giorni/settimane/dagen/weken/dni/дня/дней",
);
/// Japanese and Korean, whose words are not set apart as the rules need.
const ENDS_WITHIN_WORDS: [&str; 24] = [
    "まで",
    "今日",
    "明日",
    "今夜",
    "今晩",
    "今週",
    "来週",
    "今月",
    "来月",
    "今年",
    "当分",
    "当面",
    "しばらく",
    "一時的",
    "の間",
    "日間",
    "週間",
    "とりあえず",
    "今回",
    "까지",
    "오늘",
    "내일",
    "이번",
    "당분간",
];
/// These may be an end, or may come round again.
const DAYS: Phrases = Phrases(
    "montag/dienstag/mittwoch/donnerstag/freitag/samstag/sonntag/lundi/mardi/mercredi/jeudi/vendredi/samedi/dimanche,
     lunes/martes/miércoles/jueves/viernes/sábado/domingo/lunedì/martedì/mercoledì/giovedì/venerdì/sabato,
     domenica/feira,
     maandag/dinsdag/woensdag/donderdag/vrijdag/zaterdag/zondag/曜/urlaub/vacances/vacaciones/ferie/férias/vakantie,
     januar/februar/märz/april/juni/juli/august/september/oktober/november/dezember, im/en mai,
     janvier/février/mars/avril/juin/juillet/août/septembre/octobre/novembre/décembre,
     enero/febrero/marzo/abril/mayo/junio/julio/agosto/septiembre/octubre/noviembre/diciembre,
     gennaio/febbraio/aprile/maggio/giugno/luglio/settembre/ottobre/dicembre,
     janeiro/fevereiro/março/maio/junho/julho/setembro/outubro/novembro/dezembro/januari/februari/maart/mei/augustus",
);
/// A number with one of these is a time of day or a size.
const NO_DATE: Phrases = Phrases(
    "_ uhr/h/heures/horas/ore/uur/am/pm/時/分/min/minuten/minutes/minutos/minuti/minuter/minut/минут/%/€/euro,
     _ euros/mb/gb",
);
const EXCEPTION: Phrases = Phrases(
    "except/unless/but/only/außer/ausser/aber/nur/sauf/mais/seulement/excepto/salvo/pero/solo/sólo/tranne/eccetto/ma,
     exceto/mas/só/behalve/maar/alleen/utom/men/oprócz/ale/кроме/но/только/但/除",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    EnglishOrChinese,
    Other,
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    NoSign,
    /// A day's name, or a number that may be a date.
    Possible,
    Stated,
}

pub fn language(text: &str) -> Language {
    let words = normalise(text);
    let count = |phrases: Phrases| tails(&words).filter(|tail| phrases.starts(tail)).count();
    let is_kana = |c: char| matches!(c, '\u{3041}'..='\u{30ff}');
    let unknown_letters = words.split(' ').filter(|word| word.contains(|c: char| c.is_alphabetic() && !c.is_ascii()));
    let (english, foreign) = (count(ENGLISH), count(FOREIGN) + unknown_letters.count());
    if text.contains(is_kana) || (foreign > 0 && english == 0 && !text.contains(is_han)) {
        Language::Other
    } else if text.contains(is_han) || (english > foreign && 6 * english >= tails(&words).count()) {
        Language::EnglishOrChinese
    } else {
        Language::Unclear
    }
}

pub fn end_in(text: &str) -> End {
    let words = normalise(&text.replace(['\'', '’'], " "));
    let may_be_date = |tail: &str| {
        let number = tail.split(' ').next().filter(|word| word.starts_with(char::is_numeric));
        number.is_some_and(|number| !number.contains(':') && !NO_DATE.starts(tail))
    };
    if ENDS.found_in(&words)
        || ENDS_WITHIN_WORDS.iter().any(|end| text.contains(end))
        || words.split(' ').any(looks_like_date)
    {
        End::Stated
    } else if DAYS.found_in(&words) || tails(&words).any(may_be_date) {
        End::Possible
    } else {
        End::NoSign
    }
}

pub fn opens_with_exception(text: &str) -> bool {
    let opening = text[..text.floor_char_boundary(40)].trim_start();
    EXCEPTION.starts(&normalise(opening)) || ["ただし", "でも"].iter().any(|word| opening.starts_with(word))
}
