//! The certificates that the caller trusts, and the chain from a signer to one of them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, UnixTime};
use webpki::{EndEntityCert, KeyUsage, VerifiedPath};

use crate::certificate::{Certificate, TIME_STAMPING};
use crate::error::{Cause, Error, Fault};

const MAX_BYTES: usize = 4 << 20;

/// The certificates that you trust to vouch for a time stamp's signer.
///
/// Each certificate authority among them is trusted, and so is a signer that issued its own
/// certificate. Any other certificate earns no trust, but can stand in for one that a stamp left out.
#[derive(Debug, Clone)]
pub struct Roots {
    pub(crate) certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    /// Parses one or more certificates in PEM. A byte order mark, CRLF, indentation and text
    /// around the certificates make no difference.
    ///
    /// # Errors
    /// If there is no certificate, one is damaged, or the text is larger than 4 MiB.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        let not_roots = |why| Error(Cause::NotRoots(why));
        let pem = pem.as_ref();
        if pem.len() > MAX_BYTES {
            return Err(not_roots("it is larger than 4 MiB"));
        }
        // Joining files leaves their byte order marks in the middle.
        let text = String::from_utf8_lossy(pem).replace('\u{feff}', "");
        let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let certificates: Option<Vec<_>> = CertificateDer::pem_slice_iter(text.as_bytes())
            .map(|der| der.ok().filter(|der| Certificate::parse(der).is_some()))
            .collect();
        match certificates.ok_or_else(|| not_roots("a certificate in it is damaged"))? {
            none if none.is_empty() && pem.contains(&0) => {
                Err(not_roots("it is DER or UTF-16, and not PEM in UTF-8"))
            }
            none if none.is_empty() => {
                Err(not_roots("it has no `-----BEGIN CERTIFICATE-----` line"))
            }
            certificates => Ok(Self { certificates }),
        }
    }

    /// Reads a file of such certificates.
    ///
    /// # Errors
    /// As for [`from_pem`](Self::from_pem), or a failed read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut pem = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut pem))
            .map_err(|error| Error(Cause::Read(error)))?;
        Self::from_pem(pem)
    }

    /// Checks that a chain leads from `signer` through `others` to a root, all valid at `time`.
    pub(crate) fn check_chain(
        &self,
        signer: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        time: Duration,
    ) -> Result<(), Fault> {
        // webpki takes a root for a bare name and key, so its dates and limits are checked here.
        let (mut anchors, mut depths) = (Vec::new(), Vec::new());
        for der in &self.certificates {
            let Some(root) = Certificate::parse(der).filter(|it| it.is_valid_at(time.as_secs()))
            else {
                continue;
            };
            if der == signer && root.is_self_issued() {
                return Ok(());
            } else if let Some(depth) = root.issuers_below()
                && let Ok(anchor) = webpki::anchor_from_trusted_cert(der)
            {
                anchors.push(anchor);
                depths.push(depth as usize);
            }
        }
        let is_short_enough = |path: &VerifiedPath<'_>| {
            let length = path.intermediate_certificates().count();
            let mut roots = anchors.iter().zip(&depths);
            let fits = roots.any(|(anchor, depth)| anchor == path.anchor() && length <= *depth);
            if fits { Ok(()) } else { Err(webpki::Error::PathLenConstraintViolated) }
        };
        // Nor does it look at an issuer's key usage.
        let may_issue = |der: &&CertificateDer<'_>| {
            Certificate::parse(der).is_some_and(|it| it.issuers_below().is_some())
        };
        let issuers: Vec<_> = others.iter().filter(may_issue).cloned().collect();

        let signer = EndEntityCert::try_from(signer).map_err(explain)?;
        let path = signer.verify_for_usage(
            webpki::ALL_VERIFICATION_ALGS,
            &anchors,
            &issuers,
            UnixTime::since_unix_epoch(time),
            KeyUsage::required_if_present(TIME_STAMPING.as_bytes()),
            None,
            Some(&is_short_enough),
        );
        path.map(drop).map_err(explain)
    }
}

fn explain(error: webpki::Error) -> Fault {
    use webpki::Error::{
        CertExpired, CertNotValidYet, InvalidSignatureForPublicKey, UnknownIssuer,
    };

    Fault::Untrusted(match error {
        CertExpired { .. } => "a certificate had expired by the stamp's time".to_owned(),
        CertNotValidYet { .. } => "a certificate was not yet valid at the stamp's time".to_owned(),
        UnknownIssuer | InvalidSignatureForPublicKey => {
            "no given root that was valid at the stamp's time vouches for it".to_owned()
        }
        other => format!("its chain of certificates is refused ({other})"),
    })
}
