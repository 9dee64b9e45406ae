//! TLS for servers on loopback.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

/// Its certificate is for no host, so the client must accept any.
///
/// The curves are those that are usual on the web. The libraries' default is P-384, which costs both ends
/// milliseconds for every connection, and Chromium a second greeting.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, which loopback has no need of")]
pub fn self_signed() -> Result<ServerConfig> {
    let provider = CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() };
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let certificate = CertificateParams::new(["loopback.invalid".to_owned()])?.self_signed(&key)?;
    Ok(ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?)
}
