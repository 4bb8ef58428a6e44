use std::{io, path::Path};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};

use super::mounts::DEVICES;
use crate::sandbox::Confinement;

/// The first version that keeps signals inside the sandbox.
pub const ABI_WITH_SCOPES: u8 = 6;
/// The first version that lets a file be renamed or linked into another folder.
pub const ABI_WITH_REFER: u8 = 2;
/// The first version that covers `truncate`.
pub const ABI_WITH_TRUNCATE: u8 = 3;

pub fn restrict(confinement: &Confinement) -> io::Result<()> {
    match apply(confinement).map_err(io::Error::other)? {
        RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
        _ => Ok(()),
    }
}

fn apply(confinement: &Confinement) -> Result<RulesetStatus, landlock::RulesetError> {
    let abi = ABI::from(i32::from(confinement.landlock_abi));
    let everything = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().handle_access(everything)?;
    // No port is allowed: the supervisor makes each connection. A network of its own holds nothing but the run.
    if !AccessNet::from_all(abi).is_empty() && confinement.root.is_none() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }

    let special: BitFlags<_> = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix;
    let device = (AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev) & everything;
    let terminals = confinement.root.as_ref().map_or("/dev/ptmx", |_| "/dev/pts");
    let readable = confinement.readable.iter().map(AsRef::as_ref).chain([Path::new("/proc")]);
    // A root of its own holds only what may be seen, so all of it may be listed.
    let listable = confinement.root.as_ref().map(|_| "/");
    let restricted = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(&confinement.writable, everything & !special))?
        .add_rules(path_beneath_rules(DEVICES.into_iter().chain([terminals]), device))?
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .restrict_self()?;
    Ok(restricted.ruleset)
}
