//! The manual's commands do what it says.
//!
//! A `sh` block is run as it is. In a `console` block, each command after `$ ` is run, and must print the lines below it
//! in that order, where `…` stands for any text.

use std::{fs, path::Path};

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)).unwrap()
}

/// Each with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn shows(output: &str, expected: &str) -> bool {
    let mut pieces = expected.lines().flat_map(|line| line.split('…')).map(str::trim_end);
    pieces.try_fold(output, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

fn follow(world: &mut World, page: &str) {
    world.put_bin_on_path();
    world.sh("mkdir -p bin; ln -s $DAYLILY bin/daylily");
    let (mut lasting, mut daemon) = (String::new(), None);
    for (language, block) in blocks(page) {
        if language == "sh" {
            world.sh(block);
            lasting.extend(block.split_inclusive('\n').filter(|it| it.starts_with("cd ") || it.starts_with("export ")));
        }
        for step in format!("\n{block}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            if command == "daylily start" {
                daemon = Some(world.start_by(world.program("sh").args(["-c", &format!("{lasting}exec {command}")])));
                continue;
            }
            // A command whose output is not shown must at least succeed.
            let run = || world.sh(&format!("{lasting}{command} 2>&1 || {}", !expected.is_empty()));
            if daemon.is_some() && !expected.is_empty() {
                wait_until(step, || shows(&run(), expected));
            } else {
                let output = run();
                assert!(shows(&output, expected), "{step}\nprinted:\n{output}");
            }
        }
    }
}

#[test]
fn the_tutorial_works_as_it_is_written() {
    for mut world in [Mode::NAMESPACES, Mode::OLD_KERNEL].into_iter().filter_map(World::in_mode) {
        follow(&mut world, &page("tutorial.md"));
    }
}

#[test]
fn so_do_the_guides_that_need_no_server() {
    let crontab = "printf '#!/bin/sh\\necho \"@daily ~/bin/backup.sh\"' > bin/crontab; chmod +x bin/*";
    for (name, script, setup) in [
        ("backup", "bin/backup.sh", &*format!("mkdir notes backups; {crontab}")),
        ("downloads", "photos.sh", "mkdir Downloads Photos; touch Downloads/beach.jpg"),
    ] {
        let (mut world, page) = (World::new(), page(&format!("how-to/{name}.md")));
        world.write(script, blocks(&page).next().unwrap().1);
        world.sh(setup);
        follow(&mut world, &page);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["", "docs", "docs/how-to"].into_iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.chars().filter(|it| it.is_alphanumeric() || "-_".contains(*it)).collect()
    };
    let mut broken = Vec::new();
    for file in folders.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"))
    {
        let text = fs::read_to_string(&file).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|it| !it.contains(':'))
        {
            let (path, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !(heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading)) {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
