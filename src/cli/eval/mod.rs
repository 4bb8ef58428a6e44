//! `daylily model eval`: whether a model is good enough, judged by what comes of small tasks in throw-away homes.

mod exercises;

use std::{
    fs,
    io::{self, IsTerminal},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use daylily_core::{
    chat::Usage,
    config::{Model, SecretSource},
    crontab::quote,
};
use daylily_daemon::api::Today;
use serde::Serialize;
use toml_edit::{DocumentMut, TableLike, value};

use self::exercises::{EXERCISES, Exercise};
use super::{
    Session, decide,
    demo::playground::Playground,
    screen::{BAD, DIM, PLAIN},
    usage,
};

/// Each exercise's home has this for its day's budget.
const MOST_TOKENS_EACH: u64 = 50_000;
/// For a model that does not think at length.
const USUAL_EACH: Usage = Usage { input: 6_000, output: 1_000 };

#[derive(Serialize)]
struct Evaluation {
    usual_tokens: u64,
    most_tokens: u64,
    /// Empty until the user agrees to the cost.
    results: Vec<Score>,
}

#[derive(Serialize)]
struct Score {
    exercise: &'static str,
    passed: bool,
    why: Option<String>,
    tokens: u64,
    seconds: u64,
}

pub fn run(session: &mut Session, yes: bool) -> Result<bool> {
    let model =
        session.config.model.clone().ok_or_else(|| usage("no model is set up; see `daylily model set --help`"))?;
    let count = EXERCISES.len() as u64;
    let (usual_tokens, most_tokens) = (USUAL_EACH.total() * count, MOST_TOKENS_EACH * count);
    let say = |style, line: String| {
        let mut screen = session.screen();
        screen.styled(style, 0, line);
        if session.json { screen.print_to_stderr() } else { screen.print() }
    };
    let cost = |usage: Usage| model.with_alternatives().map(|it| it.cost_of(usage) * count as f64).fold(0.0, f64::max);
    let most =
        cost(Usage { input: 0, output: MOST_TOKENS_EACH }).max(cost(Usage { input: MOST_TOKENS_EACH, output: 0 }));
    let money =
        (most > 0.0).then(|| format!(" In money that is about {:.2}, and at most {most:.2}.", cost(USUAL_EACH)));
    say(
        PLAIN,
        format!(
            "{count} exercises take {} about {usual_tokens} tokens, and at most {most_tokens}, besides your budget.{}",
            model.name,
            money.unwrap_or_default()
        ),
    )?;
    let mut evaluation = Evaluation { usual_tokens, most_tokens, results: Vec::new() };
    let may_ask = !session.json && io::stdin().is_terminal();
    if !(yes || (may_ask && decide::prompt("Start? [y/N] ")?.is_some_and(|answer| answer.starts_with(['y', 'Y'])))) {
        session.present(&evaluation, |screen, _| screen.line("Nothing was sent. --yes starts it."))?;
        return Ok(true);
    }
    let config = config_for(session, &model)?;
    for exercise in EXERCISES {
        let score = attempt(exercise, &config)?;
        let (style, word) = if score.passed { (PLAIN, "passed") } else { (BAD, "failed") };
        say(style, format!("{word}  {} ({} tokens, {}s)", score.exercise, score.tokens, score.seconds))?;
        score.why.iter().try_for_each(|why| say(DIM, format!("        {why}")))?;
        evaluation.results.push(score);
    }
    let passed = evaluation.results.iter().filter(|score| score.passed).count();
    let tokens: u64 = evaluation.results.iter().map(|score| score.tokens).sum();
    session.present(&evaluation, |screen, _| {
        screen.heading(format!("It passed {passed} of {count}, with {tokens} tokens."))
    })?;
    Ok(passed == EXERCISES.len())
}

fn attempt(exercise: &Exercise, config: &str) -> Result<Score> {
    let (home, started) = (Playground::new()?, Instant::now());
    home.write("daylily/config.toml", config)?;
    let why = (exercise.play)(&home).err().map(|error| format!("{error:#}"));
    ensure!(!home.is_interrupted(), "interrupted");
    let tokens = home.ask::<Today>(&["today"])?.spending.tokens;
    Ok(Score { exercise: exercise.name, passed: why.is_none(), why, tokens, seconds: started.elapsed().as_secs() })
}

/// The user's model and sandbox settings, and nothing else of theirs. A fallback would hide the model's failures.
fn config_for(session: &Session, model: &Model) -> Result<String> {
    let own: DocumentMut = fs::read_to_string(session.home().config_file())?.parse()?;
    let mut config = DocumentMut::new();
    config["timezone"] = value("UTC");
    config["budget"]["day_tokens"] = value(MOST_TOKENS_EACH as i64);
    config.extend(["model", "sandbox"].into_iter().filter_map(|key| Some((key, own.get(key)?.clone()))));
    let home = &session.home().user;
    // The key is where the user's real home is.
    let find_key = |table: &mut dyn TableLike, model: &Model| match model.key() {
        Some(SecretSource::File(path)) => _ = table.insert("key_file", value(path.resolve(home).display().to_string())),
        Some(SecretSource::Command(command)) => {
            let command = format!("export HOME={}; cd; {command}", quote(&home.to_string_lossy()));
            table.insert("key_command", value(command));
        }
        _ => {}
    };
    let main = config["model"].as_table_like_mut().context("[model] is not a table")?;
    main.remove("fallback");
    find_key(main, model);
    if let Some(specialists) = main.get_mut("specialists").and_then(|it| it.as_table_like_mut()) {
        find_key(specialists, model.for_specialists());
    }
    Ok(config.to_string())
}
