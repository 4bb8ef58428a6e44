//! The roots that vouch for real servers, and telling a run's programs to trust its authority as well.

use std::{collections::BTreeMap, fs, io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use daylily_core::files::FilePath;
use rustls::pki_types::CertificateDer;
use rustls_native_certs::load_certs_from_paths;

use crate::staging::Stage;

const BUNDLE_FILE: &str = "/daylily/certificates.pem";
const WGET_FILE: &str = "/daylily/wgetrc";

/// Where Debian and Arch, Fedora, and SUSE keep the system's roots.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Each names a file of certificates. The first serves OpenSSL and Go, and the others programs with roots of their own.
const VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "HTTPLIB2_CA_CERTS",
    "PERL_LWP_SSL_CA_FILE",
    "PIP_CERT",
];

/// The system's, and those that any of the `environments` names.
pub fn roots(environments: [&BTreeMap<String, String>; 2]) -> Vec<CertificateDer<'static>> {
    let values = |name: &'static str| environments.into_iter().filter_map(move |variables| variables.get(name));
    let system = SYSTEM_BUNDLES.into_iter().map(Path::new).find(|file| file.is_file());
    let mut files: Vec<_> = VARIABLES.into_iter().flat_map(values).map(Path::new).chain(system).collect();
    files.retain(|file| file.is_absolute() && file.is_file());
    files.sort();
    files.dedup();
    let folders = values("SSL_CERT_DIR").flat_map(|folders| folders.split(':')).map(Path::new);
    let in_folders = folders.flat_map(|folder| load_certs_from_paths(None, Some(folder)).certs);
    let mut roots: Vec<_> =
        files.into_iter().flat_map(|file| load_certs_from_paths(Some(file), None).certs).chain(in_folders).collect();
    roots.sort_by(|a, b| a[..].cmp(b));
    roots.dedup();
    roots
}

/// Writes the certificates to the stage, and returns the variables that lead there.
pub fn install<'a>(
    stage: &Stage,
    certificates: impl Iterator<Item = &'a CertificateDer<'static>>,
) -> io::Result<Vec<(String, FilePath)>> {
    fs::write(stage.at(BUNDLE_FILE), certificates.map(pem).collect::<String>())?;
    // Where wget is built with GnuTLS, it heeds none of the variables.
    let settings = fs::read_to_string("/etc/wgetrc").unwrap_or_default();
    fs::write(stage.at(WGET_FILE), format!("{settings}\nca_certificate = {}\n", stage.seen(BUNDLE_FILE).display()))?;
    let files = VARIABLES.into_iter().map(|name| (name, BUNDLE_FILE)).chain([("SYSTEM_WGETRC", WGET_FILE)]);
    Ok(files.map(|(name, file)| (name.to_owned(), stage.seen(file))).collect())
}

fn pem(certificate: &CertificateDer<'_>) -> String {
    let lines: String = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
