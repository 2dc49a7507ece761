//! TLS: whom to trust, and the hash that binds a password login to the certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::url::{Key, Parameters, invalid};
use crate::Error;
use crate::error::Result;

const MAX_PEM_BYTES: u64 = 16 << 20;

/// What the server must show.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Trust {
    /// Nothing: plain text will do if it has no TLS.
    Optional,
    /// Any certificate.
    Any,
    /// A certificate from one of the roots in this file.
    Issuer(PathBuf),
    /// A certificate for the host's name, from one of the roots in this file or else the system's.
    Full(Option<PathBuf>),
}

pub(super) struct Tls {
    pub(super) config: Arc<ClientConfig>,
    pub(super) name: ServerName<'static>,
    pub(super) is_optional: bool,
}

impl Tls {
    pub(super) fn new(host: &str, trust: &Trust, parameters: &Parameters) -> Result<Self> {
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| invalid("its host is not a valid name or address"))?;
        // The one provider that builds with only a C compiler. It has no post-quantum key exchange.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(invalid)?;
        let nameless = |roots| Arc::new(Nameless { roots, algorithms });
        let builder = match trust {
            Trust::Full(Some(file)) => builder.with_root_certificates(roots(file)?),
            Trust::Full(None) => builder.with_root_certificates(system_roots()?),
            Trust::Issuer(file) => {
                builder.dangerous().with_custom_certificate_verifier(nameless(Some(roots(file)?)))
            }
            Trust::Any | Trust::Optional => {
                builder.dangerous().with_custom_certificate_verifier(nameless(None))
            }
        };
        let mut config = match (parameters.get(Key::SslCert), parameters.get(Key::SslSecret)) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => builder
                .with_client_auth_cert(
                    read_pem(Key::SslCert, certificate.as_ref())?,
                    read_pem::<PrivateKeyDer<'_>>(Key::SslSecret, key.as_ref())?.swap_remove(0),
                )
                .map_err(|cause| invalid(format_args!("sslcert and sslkey are unfit: {cause}")))?,
            _ => return Err(invalid("sslcert and sslkey must be given together")),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.resumption = rustls::client::Resumption::disabled();
        Ok(Self { config: Arc::new(config), name, is_optional: *trust == Trust::Optional })
    }
}

/// The file's items of one kind, of which there is at least one.
fn read_pem<T: PemObject>(key: Key, file: &Path) -> Result<Vec<T>> {
    use std::io::Read as _;
    let what = format!("the {} file {}", key.name(), file.display());
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|file| file.take(MAX_PEM_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(&format!("read {what}"), cause))?;
    if bytes.len() as u64 > MAX_PEM_BYTES {
        return Err(invalid(format_args!("{what} is longer than {MAX_PEM_BYTES} bytes")));
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let items = T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>();
    items.ok().filter(|items| !items.is_empty()).ok_or_else(|| {
        let item = if key == Key::SslSecret { "unencrypted private key" } else { "certificate" };
        invalid(format_args!("{what} holds no {item} in PEM form (DER and UTF-16 are not read)"))
    })
}

fn roots(file: &Path) -> Result<RootCertStore> {
    usable(read_pem(Key::SslRootCert, file)?).ok_or_else(|| {
        invalid(format_args!("the sslrootcert file {} holds no usable certificate", file.display()))
    })
}

fn system_roots() -> Result<RootCertStore> {
    usable(rustls_native_certs::load_native_certs().certs)
        .ok_or_else(|| invalid("the system has no root certificates; give sslrootcert=FILE"))
}

fn usable(certificates: Vec<CertificateDer<'static>>) -> Option<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Some(roots).filter(|roots| !roots.is_empty())
}

/// The checks of the modes below `verify-full`: never the name, and the issuer only if there are roots.
#[derive(Debug)]
struct Nameless {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Nameless {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// RFC 5929's `tls-server-end-point`: the certificate, hashed as its issuer hashed it to sign it.
pub(super) fn end_point_hash(certificate: &[u8]) -> Option<Vec<u8>> {
    let (fields, _) = der_element(certificate)?;
    let (_, after_signed_part) = der_element(fields)?;
    let (algorithm, _) = der_element(after_signed_part)?;
    let hash = match der_element(algorithm)?.0 {
        // The identifiers of RSA and of ECDSA with each SHA-2 hash.
        [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 11]
        | [0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2] => &digest::SHA256,
        [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 12]
        | [0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 3] => &digest::SHA384,
        [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 13]
        | [0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 4] => &digest::SHA512,
        _ => return None,
    };
    Some(digest::digest(hash, certificate).as_ref().to_vec())
}

/// The content of the first DER element, and what follows it.
fn der_element(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = match *bytes {
        [_, length @ ..=0x7f, ref rest @ ..] | [_, 0x81, length, ref rest @ ..] => {
            (length.into(), rest)
        }
        [_, 0x82, high, low, ref rest @ ..] => (u16::from_be_bytes([high, low]), rest),
        _ => return None,
    };
    rest.split_at_checked(length.into())
}
