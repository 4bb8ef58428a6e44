use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::{
    files::{BlobId, FilePath},
    toml::{TomlError, TomlFile},
};

pub const MANIFEST_FILE: &str = "procedure.toml";
/// Instructions for a model, in the Agent Skills format. With it, a procedure needs no script.
pub const SKILL_FILE: &str = "SKILL.md";

/// The exact content of a procedure's folder, with a valid manifest. Approval binds to this.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "StoredBundle", try_from = "StoredBundle")]
pub struct Bundle {
    files: Arc<BTreeMap<FilePath, BundleFile>>,
    manifest_text: Arc<str>,
    manifest: Arc<Manifest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BundleFile {
    pub blob: BlobId,
    pub executable: bool,
}

impl Bundle {
    /// `files` holds the manifest too; `manifest` is its content.
    pub fn new(files: BTreeMap<FilePath, BundleFile>, manifest: &TomlFile<'_>) -> Result<Self, TomlError> {
        let parsed = Manifest::parse(manifest, files.contains_key(std::path::Path::new(SKILL_FILE)))?;
        Ok(Self { files: files.into(), manifest_text: manifest.text().into(), manifest: Arc::new(parsed) })
    }

    /// By path within the folder.
    pub fn files(&self) -> &BTreeMap<FilePath, BundleFile> {
        &self.files
    }

    /// With the files of `other` that it lacks.
    pub fn with_files_of(&self, other: &Self) -> Self {
        let files = other.files.iter().chain(self.files()).map(|(path, file)| (path.clone(), *file));
        Self { files: Arc::new(files.collect()), ..self.clone() }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn manifest_text(&self) -> &str {
        &self.manifest_text
    }
}

impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        self.files == other.files
    }
}

/// The manifest is stored as the user wrote it, so that it has one format to keep compatible and not two.
#[derive(Serialize, Deserialize)]
struct StoredBundle {
    files: BTreeMap<FilePath, BundleFile>,
    manifest: String,
}

impl From<Bundle> for StoredBundle {
    fn from(bundle: Bundle) -> Self {
        Self { files: Arc::unwrap_or_clone(bundle.files), manifest: bundle.manifest_text.to_string() }
    }
}

impl TryFrom<StoredBundle> for Bundle {
    type Error = TomlError;

    fn try_from(stored: StoredBundle) -> Result<Self, TomlError> {
        Self::new(stored.files, &TomlFile::new(MANIFEST_FILE, stored.manifest.as_bytes())?)
    }
}
