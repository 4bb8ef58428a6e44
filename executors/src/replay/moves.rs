use daylily_core::{
    files::{Move, UserPath},
    procedure::Manifest,
};

use crate::Host;

/// The moves that a hand edit follows: grants that are gone from the disk, each replaced by one that is there.
pub fn moves_between(host: &Host, old: &Manifest, new: &Manifest) -> Vec<Move> {
    let only_in = |these: &[UserPath], those: &[_], exists: bool| {
        let paths = these.iter().filter(|path| !those.contains(*path)).map(|path| path.resolve(&host.home));
        paths.filter(|path| path.exists() == exists).collect::<Vec<_>>()
    };
    let mut moves = Vec::new();
    for (old, new) in [(&old.grants.write, &new.grants.write), (&old.grants.read, &new.grants.read)] {
        let (gone, added) = (only_in(old, new, false), only_in(new, old, true));
        if gone.len() == added.len() {
            moves.extend(gone.into_iter().zip(added).map(|(from, to)| Move { from: from.into(), to: to.into() }));
        }
    }
    moves
}
