//! The example procedures, built into the binary.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Example {
    /// File invoices from Downloads by their text
    Invoices,
    /// Append each bank export to a ledger
    Ledger,
    /// Write a dated report from an HTTP API
    Report,
    /// Delete old installers and archives from Downloads
    Cleanup,
}

macro_rules! files {
    ($example:literal: $($file:literal),*) => {
        ($example, &[$(($file, include_str!(concat!("../../examples/", $example, "/", $file)))),*])
    };
}

impl Example {
    /// Its name, and each file's name and content.
    pub fn contents(self) -> (&'static str, &'static [(&'static str, &'static str)]) {
        match self {
            Self::Invoices => files!("invoices": "procedure.toml", "invoices.py"),
            Self::Ledger => files!("ledger": "procedure.toml", "ledger.py", "banks.ini", "rules.csv"),
            Self::Report => files!("report": "procedure.toml", "report.py"),
            Self::Cleanup => files!("cleanup": "procedure.toml", "cleanup.py"),
        }
    }
}
