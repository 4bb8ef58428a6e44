use std::{collections::BTreeMap, path::Path};

use daylily_core::{cancel::CancelToken, config, procedure::Limits};

use super::{Confinement, Program, Spec, launch, linux};
use crate::{
    Context,
    error::{Result, refuse},
};

/// What the sandbox can enforce on this system.
#[derive(Clone, Debug)]
pub struct Enforcement {
    /// 0 without Landlock.
    pub landlock_abi: u8,
    /// Why namespaces are not used, if they are not.
    pub no_namespaces: Option<String>,
}

impl Enforcement {
    pub(crate) fn probe(settings: config::Sandbox, stages: &Path) -> Self {
        let landlock_abi = linux::landlock_abi().min(settings.landlock_abi.unwrap_or(u8::MAX));
        let no_namespaces = match settings.namespaces {
            true => try_namespaces(landlock_abi, stages).err().map(|error| error.to_string()),
            false => Some("config.toml says namespaces = false".to_owned()),
        };
        Self { landlock_abi, no_namespaces }
    }

    pub fn has_namespaces(&self) -> bool {
        self.no_namespaces.is_none()
    }

    pub fn require_landlock(&self) -> Result<()> {
        if self.landlock_abi == 0 {
            refuse!(
                "the sandbox needs Landlock, which is off here. It takes Linux 5.13 or later, with `landlock` in the \
                 kernel's `lsm=` list"
            );
        }
        Ok(())
    }
}

/// Systems deny namespaces in several ways, some only at the first mount, so the only sure test is the whole set-up.
fn try_namespaces(landlock_abi: u8, stages: &Path) -> Result<()> {
    let root = tempfile::tempdir_in(stages).trying_on("make a stage in", stages)?;
    let spec = Spec {
        program: Program::Nothing,
        environment: BTreeMap::new(),
        folder: Path::new("/").into(),
        limits: Limits::DEFAULT,
        stage: None,
        confinement: Some(Confinement {
            root: Some((root.path().into(), Vec::new())),
            ..Confinement::of_nothing(root.path(), landlock_abi)
        }),
    };
    match launch(&spec, &CancelToken::default())?.failure {
        Some(daylily_core::run::Failure::Refused(why)) => refuse!("{why}"),
        Some(failure) => refuse!("a test of them {failure}"),
        None => Ok(()),
    }
}
