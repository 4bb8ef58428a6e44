//! A host for tests, with no configuration and nowhere to keep blobs.

use std::{path::Path, sync::Arc};

use daylily_core::config::Config;

use crate::{Host, NoBlobs};

pub fn host(home: &Path) -> Host {
    let config = Config::parse("config.toml", b"").unwrap();
    let mut host = Host::new(home.into(), Vec::new(), home.join("stages"), config, Arc::new(NoBlobs));
    host.environment = [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into();
    host
}
