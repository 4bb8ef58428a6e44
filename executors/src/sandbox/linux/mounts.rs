//! The specialist's own root: the stage, with a few real paths mounted into it. What is not granted is not there.

use std::{
    ffi::CString,
    fs,
    os::{fd::OwnedFd, unix::fs::symlink},
    path::{Path, PathBuf},
};

use daylily_core::files::Owner;
use rustix::{
    mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change, unmount},
    process::{chdir, pivot_root},
};

use super::{formats::mount_points_in, sys};
use crate::{
    Context,
    error::Result,
    sandbox::Mount,
    staging::{Handle, inside},
};

/// A run starts with no terminal, so `/dev/tty` can only be one that it has made itself.
pub const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// For the first process in new namespaces, which cannot tell who it was outside them.
pub fn set_up_namespaces(Owner { user, group }: Owner) -> Result<()> {
    sys::start_loopback().trying("set up the run's own network")?;
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ];
    maps.iter().try_for_each(|(file, map)| fs::write(Path::new("/proc/self").join(file), map)).trying("map the user")
}

pub fn enter_root(root: &Path, mounts: &[Mount]) -> Result<()> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).trying("make mounts private")?;
    for step in mounts {
        apply(root, step)?;
    }
    mount_bind_recursive(root, root).trying("mount the stage")?;
    add_devices(root).trying("set up /dev")?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    fs::create_dir_all(root.join("proc")).trying("make /proc")?;
    mount("proc", root.join("proc"), "proc", flags, None).trying("mount /proc")?;
    chdir(root).and_then(|()| pivot_root(".", ".")).trying("change the root")?;
    unmount(".", UnmountFlags::DETACH).trying("leave the old root")
}

fn apply(root: &Path, step: &Mount) -> Result<()> {
    match step {
        Mount::ReadOnly { source, at } => bind_read_only(source, &inside(root, at)).trying_on("mount", at),
        Mount::ReadWrite { source, at } => mount_bind_recursive(&**source, inside(root, at)).trying_on("mount", at),
        Mount::Hide { at } if at.is_dir() => {
            mount("hidden", inside(root, at), "tmpfs", MountFlags::RDONLY, None).trying_on("hide", at)
        }
        Mount::Hide { at } => bind_read_only("/dev/null".as_ref(), &inside(root, at)).trying_on("hide", at),
        Mount::Overlay { at, scratch } => overlay(at, &inside(root, at), scratch).trying_on("put an overlay on", at),
    }
}

fn bind_read_only(source: &Path, target: &Path) -> std::io::Result<()> {
    mount_bind_recursive(source, target)?;
    sys::make_read_only_recursively(target)
}

fn overlay(lower: &Path, upper: &Path, scratch: &Path) -> std::io::Result<()> {
    let hold = |layer| fs::File::open(layer).map(|file| Handle::from(OwnedFd::from(file)));
    // Layers are named by descriptor, because a comma or colon in a name would be read as syntax.
    let layers = [hold(lower)?, hold(upper)?, hold(scratch)?];
    let [lower, upper_layer, work] = layers.each_ref().map(|layer| layer.path.display());
    // `volatile` spares a sync of the whole disk at the end, and leaves a marker that forbids a second mount.
    let _ = fs::remove_dir_all(scratch.join("work/incompat"));
    let options = CString::new(format!("lowerdir={lower},upperdir={upper_layer},workdir={work},userxattr,volatile"))?;
    Ok(mount("overlay", upper, "overlay", MountFlags::empty(), options.as_c_str())?)
}

fn add_devices(root: &Path) -> std::io::Result<()> {
    let (folder, shared_memory) = (root.join("dev"), root.join("dev/shm"));
    fs::create_dir_all(&shared_memory)?;
    // Files are made sooner in memory. That would hide a granted socket, and what is in `shm` must count as staged.
    if fs::read_dir(&folder)?.count() == 1 {
        let staged = Handle::open(&shared_memory)?;
        mount("dev", &folder, "tmpfs", MountFlags::NOSUID, c"mode=755,size=4k,nr_inodes=32")?;
        fs::create_dir(&shared_memory)?;
        mount_bind_recursive(&staged.path, &shared_memory)?;
    }
    for device in DEVICES {
        let target = inside(root, device.as_ref());
        fs::File::create(&target)?;
        bind_read_only(device.as_ref(), &target)?;
    }
    fs::create_dir_all(root.join("dev/pts"))?;
    mount("devpts", root.join("dev/pts"), "devpts", MountFlags::NOSUID | MountFlags::NOEXEC, c"ptmxmode=0666")?;
    let links = [("fd", "fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2"), ("ptmx", "/dev/pts/ptmx")];
    for (name, target) in links {
        let link = folder.join(name);
        if !link.is_symlink() {
            symlink(Path::new("/proc/self").join(target), link)?;
        }
    }
    Ok(())
}

pub fn mount_points() -> Vec<PathBuf> {
    mount_points_in(&fs::read("/proc/self/mounts").unwrap_or_default())
}
