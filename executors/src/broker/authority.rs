//! The certificate authority that one run trusts. Its key never leaves this process's memory.

use std::{io, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, SerialNumber,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivatePkcs8KeyDer},
};

use super::client::provider;

pub const HTTP_1: &[u8] = b"http/1.1";

/// Its certificates keep rcgen's dates, which span centuries, so they hold at whatever time a case is replayed.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> io::Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Daylily, for one run");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        KeyPair::generate()
            .and_then(|key| CertifiedIssuer::self_signed(params, key))
            .map(Self)
            .map_err(io::Error::other)
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.0.der()
    }

    /// A server that passes for `name`.
    pub fn server(&self, name: &str, speaks_http: bool) -> io::Result<Arc<ServerConfig>> {
        let mut params = CertificateParams::new([name.to_owned()]).map_err(io::Error::other)?;
        params.distinguished_name.push(DnType::CommonName, "Daylily's broker");
        params.serial_number = Some(SerialNumber::from(getrandom::u64().map_err(io::Error::other)?));
        // Python verifies strictly from 3.13, and then wants all of these.
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let chain = vec![params.signed_by(&key, &self.0).map_err(io::Error::other)?.der().clone()];
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            })
            .map_err(io::Error::other)?;
        config.alpn_protocols.extend(speaks_http.then(|| HTTP_1.to_vec()));
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }
}
