//! What a stage's specialist is allowed.

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use daylily_core::files::{FilePath, Snapshot};

use super::{
    OWN_FOLDER, Stage,
    layout::{Disk, Layout},
    list,
    paths::carve,
    toolchains::SYSTEM_SECRETS,
    walk,
};
use crate::{
    Context, Host,
    error::Result,
    host::within,
    sandbox::{Confinement, Mount, View},
};

const SSH_INCLUDES: &str = "/etc/ssh/ssh_config.d";

impl Stage {
    pub(super) fn confine_by_mounts(&self, host: &Host, layout: &Layout, pieces: Vec<PathBuf>) -> Result<Confinement> {
        let mut confinement = self.confinement_for_writes(host, layout, &|path| path.into());
        for folder in ["/tmp", "/dev/shm", "/proc"] {
            fs::create_dir_all(self.at(folder)).trying_on("make", folder)?;
        }
        let mut mounts = Vec::new();
        for (index, base) in layout.overlaid.iter().cloned().enumerate() {
            let scratch = self.folder.join(format!("overlay-{index}"));
            fs::create_dir(&scratch).trying("prepare an overlay")?;
            mounts.push(Mount::Overlay { at: base.into(), scratch: scratch.into() });
        }
        let read_copies = layout.copied.iter().filter(|path| !within(path, &layout.staged) && self.at(path).exists());
        for path in read_copies {
            let holds_writes = layout.staged.iter().chain(&layout.direct).any(|written| written.starts_with(path));
            mounts.extend(
                (!holds_writes).then(|| Mount::ReadOnly { source: self.at(path).into(), at: path.clone().into() }),
            );
            confinement.readable.push(path.clone().into());
        }
        let secrets: Vec<_> = system_secrets().filter(|path| within(path, &pieces)).collect();
        for piece in pieces.into_iter().filter(|piece| !piece.is_symlink()).map(FilePath::from) {
            mounts.push(Mount::ReadOnly { source: piece.clone(), at: piece.clone() });
            confinement.readable.push(piece);
        }
        // In a namespace the system's files seem to be nobody's, and `ssh` refuses to include those.
        if layout.uses_sockets && secrets.is_empty() && Path::new(SSH_INCLUDES).is_dir() {
            let copies = self.folder.join("ssh");
            fs::create_dir(&copies).trying_on("copy", SSH_INCLUDES)?;
            for path in list(SSH_INCLUDES.as_ref()).trying_on("list", SSH_INCLUDES)? {
                let _ = fs::copy(&path, copies.join(path.file_name().unwrap_or_default()));
            }
            mounts.push(Mount::ReadOnly { source: copies.into(), at: Path::new(SSH_INCLUDES).into() });
        }
        let direct = layout.direct.iter().map(|path| FilePath::from(path.clone()));
        mounts.extend(direct.map(|path| Mount::ReadWrite { source: path.clone(), at: path }));
        mounts.extend(secrets.into_iter().map(|path| Mount::Hide { at: path.into() }));

        self.lock_folders_in_tmp(layout, &confinement.writable).trying("prepare /tmp")?;
        confinement.writable.extend(["/tmp", "/dev/shm"].map(|folder| Path::new(folder).into()));
        confinement.root = Some((self.root.clone().into(), mounts));
        Ok(confinement)
    }

    /// The run has a `/tmp` of its own to write in. Where the user's files are below the real one, the folders on the
    /// way to them must still refuse writes, and Landlock cannot take back below what it allows above.
    fn lock_folders_in_tmp(&self, layout: &Layout, writable: &[FilePath]) -> io::Result<()> {
        let unlocked: Vec<_> =
            writable.iter().map(|path| self.at(path)).chain(layout.overlaid.iter().map(|path| self.at(path))).collect();
        let below_tmp = walk(&self.at("/tmp"), &unlocked).skip(1).filter(|(_, metadata)| metadata.is_dir());
        let folders: Vec<_> = below_tmp.map(|(path, _)| path).collect();
        folders.iter().try_for_each(|folder| fs::set_permissions(folder, Permissions::from_mode(0o555)))
    }

    pub(super) fn confine_by_rules(
        &self,
        host: &Host,
        layout: &Layout,
        snapshot: &Snapshot,
        pieces: Vec<PathBuf>,
    ) -> Result<Confinement> {
        let mut confinement = self.confinement_for_writes(host, layout, &|path| self.at(path).into());
        // Today's grants can be read by their absolute paths too.
        let real = snapshot.roots.iter().filter(|_| layout.disk != Disk::Recorded).map(|root| root.real.to_path_buf());
        let holes: Vec<_> = layout.protected.iter().cloned().chain(system_secrets()).collect();
        for root in pieces.into_iter().chain(real) {
            // A rule on a link would be a rule on what it leads to.
            let holes = if layout.exempt.contains(&root) { &[] } else { &holes[..] };
            let allowed = carve(&root, holes)?.into_iter().filter(|piece| !piece.is_symlink());
            confinement.readable.extend(allowed.map(FilePath::from));
        }
        confinement.readable.push(self.root.clone().into());
        Ok(confinement)
    }

    fn confinement_for_writes(&self, host: &Host, layout: &Layout, seen: &dyn Fn(&Path) -> FilePath) -> Confinement {
        let mut writable = BTreeSet::from([seen(OWN_FOLDER.as_ref())]);
        for root in &layout.staged {
            // A file is replaced, a missing path is made, and a folder is deleted and made anew, through the folder
            // above. Whatever else the run leaves there is found afterwards, and fails it.
            let mut folders = root.ancestors().skip(layout.may_remake_roots.into());
            writable.insert(seen(folders.find(|folder| self.at(folder).is_dir()).unwrap_or(root)));
        }
        writable.extend(layout.direct.iter().map(|path| path.clone().into()));
        Confinement {
            writable: writable.into_iter().collect(),
            view: (layout.is_mirrored() && layout.disk != Disk::Recorded).then(|| self.view(layout)),
            ..Confinement::of_nothing(&self.root, host.enforcement().landlock_abi)
        }
    }

    fn view(&self, layout: &Layout) -> View {
        let portable = |paths: &[PathBuf]| paths.iter().map(|path| path.clone().into()).collect();
        let mirrored = layout.copied.iter().chain(&layout.overlaid).chain(&layout.large_copies);
        View {
            stage: self.folder.clone().into(),
            root: self.root.clone().into(),
            granted: portable(&layout.granted),
            mirrored: mirrored.map(|path| path.clone().into()).collect(),
            staged: portable(&layout.staged),
            overlaid: portable(&layout.overlaid),
            counts_reads: false,
            locks: Vec::new(),
        }
    }
}

fn system_secrets() -> impl Iterator<Item = PathBuf> {
    SYSTEM_SECRETS.iter().map(PathBuf::from).filter(|path| rustix::process::geteuid().is_root() && path.exists())
}
