//! Rust lets the modules of a crate import each other in a circle, so this checks that the parts do not.

use std::{fs, iter::Peekable, path::Path};

use walkdir::WalkDir;

/// Returns the folders from the lowest to the highest, in the order in which `parts.rs` makes them.
fn layers() -> Vec<&'static str> {
    let made = include_str!("parts.rs").lines().filter(|line| line.starts_with("        let "));
    let parts = made.filter_map(|line| line.split_whitespace().nth(1)).take_while(|name| *name != "parts");
    ["shared"].into_iter().chain(parts).collect()
}

/// Returns the names directly under `engine` that the source of `module` reaches by `crate::` or `super::`.
fn reached_by(source: &str, module: &[&str]) -> Vec<String> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ");
    let code = ["::", "{", "}", ",", ";", "(", ")", "<", ">", "&", "["]
        .iter()
        .fold(code.replace("pub(super)", "").replace("pub(crate)", ""), |code, it| {
            code.replace(it, &format!(" {it} "))
        });
    let (mut words, mut paths) = (code.split_whitespace().peekable(), Vec::new());
    while let Some(word) = words.peek() {
        match *word {
            "crate" | "super" => read_tree(&mut words, module.to_vec(), &mut paths),
            _ => _ = words.next(),
        }
    }
    let within = paths.into_iter().filter(|path| path.first() == Some(&"engine"));
    within.map(|path| path.get(1).unwrap_or(&"engine").to_string()).collect()
}

fn read_tree<'a>(
    words: &mut Peekable<impl Iterator<Item = &'a str>>,
    mut path: Vec<&'a str>,
    paths: &mut Vec<Vec<&'a str>>,
) {
    loop {
        match words.next() {
            Some("crate") => path.clear(),
            Some("super") => _ = path.pop(),
            Some("{") => {
                while words.next_if_eq(&"}").is_none() {
                    read_tree(words, path.clone(), paths);
                    while words.next_if(|word| ![",", "}"].contains(word)).is_some() {}
                    words.next_if_eq(&",");
                }
                return;
            }
            word => path.extend(word),
        }
        if words.next_if_eq(&"::").is_none() {
            return paths.push(path);
        }
    }
}

#[test]
fn a_part_imports_only_the_parts_below_it() {
    let (source_root, layers) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), layers());
    let mut wrong = Vec::new();
    for entry in WalkDir::new(source_root.join("engine")).min_depth(2) {
        let path = entry.unwrap().into_path();
        let Some(name) = path.strip_prefix(&source_root).unwrap().to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        let module: Vec<_> = name.trim_end_matches("/mod").split('/').collect();
        let place = layers.iter().position(|layer| *layer == module[1]).expect("each folder is made in parts.rs");
        let source = fs::read_to_string(&path).unwrap();
        // The paths in a module of tests start one level further down.
        let reached = reached_by(source.split("#[cfg(test)]").next().unwrap(), &module);
        let above = reached.into_iter().filter(|other| !layers[..=place].contains(&other.as_str()));
        wrong.extend(above.map(|other| format!("{name}.rs imports {other}")));
    }
    assert!(wrong.is_empty(), "a part tells those above it by an event: {wrong:#?}");
}

#[test]
fn an_import_is_found_however_it_is_written() {
    let source = "use crate::{Result, engine::{review::{self, Item as _}, shared::Reply}};
        use super::{Tasks, super::runs::Runs};
        // crate::engine::views is only mentioned.
        pub(super) fn it(_: &crate::engine::Engine) {}";
    assert_eq!(
        reached_by(source, &["engine", "tasks", "queue"]),
        ["review", "review", "shared", "tasks", "runs", "Engine"]
    );
}
