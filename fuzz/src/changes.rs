//! Changes to a procedure, by a repair or by an agent, and replay's view of them.

use std::{
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use daylily_core::{
    files::{Content, Effect, Entry, Move, UserPath},
    procedure::Bundle,
    run::Observation,
};
use daylily_daemon::{
    api::{NewFile, Patch},
    apply_patch,
};
use daylily_executors::{
    Host,
    repair::{calls, rewrite},
    replay::{
        clock,
        compare::{self, Comparison, Facets},
    },
};
use daylily_signal_schema::redact;
use jiff::Timestamp;

use crate::{
    halves,
    host::{SCRIPT, host, with_script},
    network::get,
};

fn script_of(host: &Host, bundle: &Bundle) -> String {
    String::from_utf8(host.blobs.get(bundle.files()[Path::new(SCRIPT)].blob).unwrap()).unwrap()
}

pub fn moves(text: &str) {
    let (host, (paths, script)) = (host(), halves(text));
    let is_plain = |path: &&str| !path.contains(char::is_control) && !path[path.len().min(1)..].contains('~');
    let resolve = |path: &str| Some(path.parse::<UserPath>().ok()?.resolve(&host.home));
    let paths = paths.lines().filter(|path| path.is_ascii()).filter(is_plain).filter_map(resolve);
    let [from, to] = &paths.collect::<Vec<_>>()[..] else { return };
    // What has moved is no longer there, so neither the home nor the new place is inside it.
    if host.home.starts_with(from) || to.starts_with(from) || !rewrite::is_inert(from.to_str().unwrap()) {
        return;
    }
    let (name, moved) =
        (from.file_name().unwrap().to_str().unwrap(), Move { from: from.clone().into(), to: to.clone().into() });
    let Some(bundles) = rewrite::candidates(&host, &with_script(&host, script), std::slice::from_ref(&moved)) else {
        return;
    };
    for rewritten in bundles.iter().map(|bundle| script_of(&host, bundle)) {
        assert_eq!(rewritten.split('\n').count(), script.split('\n').count());
        assert!(script.split('\n').zip(rewritten.split('\n')).all(|(was, is)| was == is || was.contains(name)));
    }
    let planted = |path: &Path| format!("\ncat '{}/x' '/else/where{}'", path.display(), from.display());
    assert!(rewrite::follow_move(&host, &(script.to_owned() + &planted(from)), &moved).ends_with(&planted(to)));
}

pub fn commands(text: &str) {
    for name in [calls::not_found(text), calls::interpreter(text)].into_iter().flatten() {
        assert!(!name.is_empty());
    }
    let renamed = calls::renamed(text, "py3.1", "py3.2");
    assert_eq!(renamed.replace("py3.2", "py3.1"), text.replace("py3.2", "py3.1"));
    assert_eq!(calls::renamed(&renamed, "py3.1", "py3.2"), renamed, "a call was left");
}

pub fn comparison(text: &str) {
    type Scrambler = Box<dyn Fn(&str) -> String + Send + Sync>;
    static SCRAMBLE: LazyLock<Scrambler> = LazyLock::new(|| {
        let today = Observation { started_at: Timestamp::constant(1_800_000_000, 0), ..Observation::default() };
        Box::new(clock::time_scrambler(&host(), &Observation::default(), &today))
    });
    let host = host();
    host.blobs.put(b"").unwrap();
    // Its lines are its output, its errors, the name and content of a file, and requests.
    let run = |text: &str| {
        let mut parts = text.split('\n').map(|part| part.replace('|', "\n"));
        let [stdout, stderr, name, content] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let bytes: Vec<_> = content.chars().map(|character| character as u8).collect();
        let content = Content::File { blob: host.blobs.put(&bytes).unwrap(), size: bytes.len() as u64 };
        let after = Some(Entry::new(content, 0o644, Timestamp::UNIX_EPOCH));
        let effects = vec![Effect { path: PathBuf::from(name).into(), before: None, after }];
        Observation {
            stdout,
            stderr,
            effects,
            exchanges: parts.map(|target| get(&target)).collect(),
            ..Observation::default()
        }
    };
    let (first, rest) = halves(text);
    let runs = [first, halves(rest).0, halves(rest).1].map(run);
    let facets = runs.each_ref().map(|seen| Facets::of(&host, seen, &[]));
    assert!(facets[0].compare(&facets[..1]) == Comparison::Same);
    assert!(!matches!(facets[0].compare(&facets[..2]), Comparison::Different(_)));
    let content = |seen: &Observation| seen.effects[0].after.as_ref().and_then(Entry::blob);
    if runs[0].stdout != runs[1].stdout || content(&runs[0]) != content(&runs[1]) {
        assert!(matches!(facets[0].compare(&facets[1..2]), Comparison::Different(_)));
    }
    facets[2].compare(&facets[..2]);
    compare::preview(&host, &runs[0]);
    assert_eq!(SCRAMBLE(text).len(), text.len());
}

pub fn patch(text: &str) {
    let (host, (script, rest)) = (host(), halves(text));
    let live = with_script(&host, script);
    let writing = |path: &str, content: String| {
        let write = vec![NewFile { path: path.to_owned(), content }];
        apply_patch(
            &Patch { procedure: "a".parse().unwrap(), version: None, write, delete: Vec::new() },
            &live,
            &*host.blobs,
        )
    };
    let (path, content) = halves(rest);
    if let Ok(patched) = writing(path, content.to_owned()) {
        assert!(patched.manifest().sandbox);
        let mut parts = patched.files().keys().flat_map(|path| path.components());
        assert!(parts.all(|part| matches!(part, Component::Normal(_))));
    }
    let patched = writing(SCRIPT, format!("# new\n{}", redact(script))).unwrap();
    assert_eq!(script_of(&host, &patched), format!("# new\n{script}"));
}
