//! One real run that may reach whatever the user may, so that all that it needs is seen.

use std::{path::Path, sync::Arc};

use crate::{
    ExecError,
    broker::Network,
    run::{Job, Purpose, Ran, settled},
    sandbox::{Confinement, Supervisor},
    staging::Stage,
};

impl Job<'_> {
    pub(super) fn watched(self) -> Ran {
        if let Some(path) = self.host.forbidden.first() {
            let path = self.host.short(path);
            let why = format!("your preferences say never to touch {path}, and nothing would keep this run out of it");
            return settled(Err(ExecError::Refused(why)));
        }
        // It is no task, so no recovery would repeat it, and there is nothing to note before it sends.
        let network = Network::Watched(Arc::new(|| true));
        let stage = Stage::bare(self.host, self.bundle);
        settled(stage.and_then(|stage| self.perform(&stage, None, Supervisor::start(false)?, network, Purpose::Trace)))
    }

    /// It shuts nothing out, and is there only so that the supervisor sees the run's calls.
    pub(in crate::run) fn open_confinement(self, stage: &Stage) -> Confinement {
        let everything = || vec![Path::new("/").into()];
        let nothing = Confinement::of_nothing(&stage.root, self.host.enforcement().landlock_abi);
        Confinement { readable: everything(), writable: everything(), ..nothing }
    }
}
