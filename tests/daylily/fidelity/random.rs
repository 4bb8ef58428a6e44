//! Random file operations, made plainly and through Daylily, must leave the same tree.
//!
//! `DAYLILY_TEST_SEEDS=100..200` tries other seeds than the usual ones. A rare one fails because a stage counts a file
//! as read once it is opened for reading, or because root's supervisor may do what root itself may.

use std::{cell::Cell, ops::Range};

use fastrand::Rng;

use super::tree::{Detail, Tree, assert_same};
use crate::support::*;

const OPERATIONS: usize = 20;
const FOLDERS: [&str; 7] = ["a", "a", "a/d", "a/d/e", "a/m", "b", "b/d"];
const FILES: [&str; 6] = ["f", "f", "g", "twin", "sparse", "new"];

/// `a` and `b` are granted. One file has a name in each, and one has a name in neither.
const FIRST_TREE: &str = r#"
mkdir -p a/d/e a/many b/d outside
for folder in a a/d a/d/e b b/d; do echo "$folder f" > $folder/f; echo "$folder g" > $folder/g; done
ln a/f a/twin; ln a/d/f a/d/e/twin; ln b/f b/twin; ln a/d/g b/d/twin; ln a/g outside/g
for folder in a b/d; do truncate -s 300K $folder/sparse; echo end >> $folder/sparse; done
setfattr -n user.tag -v first a/f a/d a/d/e/g b/d/f
chmod 750 a/d; chmod 640 a/d/f; chmod 444 b/g; ln -s f a/d/new
(cd a/many; seq $1 | xargs -r touch)
find . -exec touch -h -m -d @1000000000.5 {} + -exec touch -h -a -d @1100000000.5 {} +
"#;

/// What a mode cannot keep, as its question says it.
const LIMITS: [&str; 2] = ["is a hard link between two grants", "was changed and then deleted"];

fn operation(rng: &mut Rng, number: usize, is_root: bool) -> String {
    let mut pick = |names: &[&str]| names[rng.usize(..names.len())].to_owned();
    let [file, other] = [(); 2].map(|()| format!("{}/{}", pick(&FOLDERS), pick(&FILES)));
    let [folder, place] = [["a/d", "a/d/e", "b/d", "a/m"], ["a/m", "b/m", "a/d/m", "a/d"]].map(|names| pick(&names));
    let (any, mode) = (pick(&[&file, &file, &folder]), pick(&["700", "755", "g+w"]));
    // Root's supervisor may make a link in a locked folder, as root itself may.
    let locked = if is_root { &file } else { &any };
    let rename = "perl -e 'rename shift, shift or exit $!'";
    match rng.usize(..24) {
        0 => format!("echo written {number} > {file}"),
        1 | 2 => format!("echo appended {number} >> {file}"),
        3 => format!("echo far {number} | dd of={file} bs=1K seek={} conv=notrunc", rng.usize(..600)),
        4 => format!("truncate -s {}K {file}", rng.usize(..400)),
        5 => format!("sed -i s/^/{number}/ {file}"),
        6 => format!("rm -f {file}"),
        7 => format!("mv -fT {file} {other}"),
        8 => format!("{rename} {file} {other}"),
        9 => format!("{rename} {folder} {place}"),
        10 => format!("ln -f {file} {other}"),
        11 => format!("ln -sfT {} {file}", FILES[number % FILES.len()]),
        12 => format!("cp -alT {folder} a/copy-{number}"),
        13 => format!("cp -aT {file} b/copy-{number}"),
        14 => format!("mkdir {place}"),
        15 => format!("rm -rf {folder}"),
        16 => format!("chmod {mode} {any}"),
        17 => format!("touch -m -d @12000000{number:02} {any}"),
        18 => format!("setfattr -n user.tag -v {number} {any}"),
        19 => format!("setfattr -x user.tag {any}"),
        20 => format!("tr -d '\\0' < {file}"),
        21 => format!("chmod u-w {locked}"),
        22 => format!("cat > {other} < {file}"),
        _ => format!("stat -c '%F %a %s %u %h' {file}"),
    }
}

/// Whether the result could be compared.
fn try_seed(world: &World, seed: u64, padding: usize) -> bool {
    let (mut rng, name) = (Rng::with_seed(seed), format!("job{seed}"));
    let is_root = world.sh("id -u") == "0\n";
    let lines = (0..OPERATIONS).map(|number| {
        format!("({}) 2>/dev/null || echo {number} ended with $?\n", operation(&mut rng, number, is_root))
    });
    let script: String = lines.collect();
    let [plain, staged] = ["plain", "staged"].map(|side| {
        world.sh(&format!("mkdir -p {name}/{side}; cd {name}/{side}; set {padding}; {FIRST_TREE}"));
        Tree::at(world.path(format!("{name}/{side}")))
    });
    let (first, context) = (staged.describe(Detail::Restorable), format!("seed {seed} in {:?}:\n{script}", world.mode));
    // A specialist has none of root's powers, so the plain run has none either.
    world.write(format!("{name}/script"), &script);
    let powerless = "test $(id -u) != 0 || set setpriv --bounding-set -all";
    let printed = world.sh(&format!("cd {name}/plain; {powerless}; \"$@\" sh ../script"));

    let grants = format!("[grants]\nwrite = ['~/{name}/staged/a', '~/{name}/staged/b']");
    world.install(&name, &format!("cd ~/{name}/staged\n{script}"), &grants);
    let report = world.json(&["run", &name]);
    if report["state"] == "waiting" {
        assert_same(&staged.describe(Detail::Restorable), &first, &format!("held, {context}"));
        let question = world.item("approval");
        if LIMITS.iter().any(|limit| question["reasons"].to_string().contains(limit)) {
            world.ok(&["reject", &text(&question["id"])]);
            return false;
        }
        assert!(question["reasons"].to_string().contains("would replace a different"), "{context}{question:#}");
        world.approve(&question);
    }
    assert_eq!(world.runs(&name), ["done"], "{context}{report:#}");
    assert_eq!(text(&report["stdout"]), printed, "{context}");
    assert_same(&staged.describe(Detail::Everything), &plain.describe(Detail::Everything), &context);
    if staged.describe(Detail::Restorable) != first {
        world.ok(&["undo", &text(&report["task"])]);
        assert_same(&staged.describe(Detail::Restorable), &first, &format!("undone, {context}"));
    }
    true
}

fn try_seeds(usual: Range<u64>, padding: usize) {
    if lacks(&["perl", "setfattr"]) {
        return;
    }
    let asked = std::env::var("DAYLILY_TEST_SEEDS").ok();
    let asked = asked.as_ref().map(|range| range.split_once("..").unwrap());
    let seeds = asked.map_or(usual, |(first, end)| first.parse().unwrap()..end.parse().unwrap());
    let (tried, landed) = (Cell::new(0), Cell::new(0));
    in_every_mode(|world| {
        // Without namespaces, a grant of any size is copied.
        for seed in seeds.clone().take(if padding == 0 || world.mode.namespaces { usize::MAX } else { 1 }) {
            tried.update(|count| count + 1);
            landed.update(|count| count + usize::from(try_seed(&world, seed, padding)));
        }
    });
    eprintln!("{} of {} results landed", landed.get(), tried.get());
    assert!(landed.get() * 2 > tried.get(), "most results were held");
}

#[test]
fn in_grants_that_are_copied() {
    try_seeds(0..4, 0);
}

#[test]
fn in_a_grant_under_an_overlay() {
    try_seeds(4..8, 20);
}

#[test]
fn in_a_grant_too_large_for_a_snapshot() {
    try_seeds(8..10, 1100);
}
