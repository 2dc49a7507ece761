//! Finds the certificate that signed a token, and checks that it did.
//!
//! The signature covers only the *signed attributes*. One of those is the digest of the token's
//! content, which has the time and the imprint. Another is the digest of the signer's certificate,
//! so that no other certificate for the same key can be put in its place.

use der::asn1::{AnyRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode, Tag};
use ring::digest;
use rustls_pki_types::CertificateDer;

use crate::asn1::{self, SignedData, SignerInfo, SigningCertificate, TST_INFO, oid};
use crate::certificate::Certificate;
use crate::error::Fault;
use crate::imprint::Hash;
use crate::signature;

const CONTENT_TYPE: ObjectIdentifier = oid("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: ObjectIdentifier = oid("1.2.840.113549.1.9.4");
const SIGNING_CERTIFICATE: ObjectIdentifier = oid("1.2.840.113549.1.9.16.2.12");
const SIGNING_CERTIFICATE_V2: ObjectIdentifier = oid("1.2.840.113549.1.9.16.2.47");

/// Gives the one of `certificates` that signed. Whether it can be trusted is not decided here.
pub(crate) fn check<'a>(
    token: &SignedData<'_>,
    certificates: &'a [CertificateDer<'a>],
) -> Result<&'a CertificateDer<'a>, Fault> {
    let info: SignerInfo<'_> = asn1::only_member(token.signer_infos).map_err(Fault::malformed)?;
    let hash = Hash::named(&info.digest_algorithm)?;
    let content_digest = hash.of(token.encap_content_info.content.as_bytes());
    let signed_digest = attribute::<&OctetStringRef>(&info, MESSAGE_DIGEST)?;
    if attribute(&info, CONTENT_TYPE)? != Some(TST_INFO) {
        return Err(Fault::malformed("it was signed as another sort of content"));
    } else if signed_digest.map(OctetStringRef::as_bytes) != Some(content_digest.as_ref()) {
        return Err(Fault::BadSignature);
    }

    let (der, certificate) = find(&info, certificates)?;
    // The attributes are stored under another tag than the one that they were signed with.
    let mut signed = info.signed_attrs.to_der().map_err(Fault::malformed)?;
    let set = AnyRef::from_der(&signed).and_then(|it| AnyRef::new(Tag::Set, it.value())?.to_der());
    signed = set.map_err(Fault::malformed)?;
    let scheme = info.signature_algorithm.algorithm;
    signature::verify(&certificate.key, scheme, hash, &signed, info.signature.as_bytes())?;
    if certificate.is_for_time_stamping() { Ok(der) } else { Err(Fault::WrongUsage) }
}

fn find<'a>(
    info: &SignerInfo<'_>,
    certificates: &'a [CertificateDer<'a>],
) -> Result<(&'a CertificateDer<'a>, Certificate<'a>), Fault> {
    let mut fault = Fault::NoCertificate;
    for der in certificates {
        match Certificate::parse(der).filter(|it| it.is_named_by(info.sid)) {
            Some(certificate) if is_signing_certificate(info, der)? => {
                return Ok((der, certificate));
            }
            Some(_) => fault = Fault::OtherCertificate,
            None => {}
        }
    }
    Err(fault)
}

/// The attribute has two versions. At least one must be there, and each that is there must agree.
fn is_signing_certificate(info: &SignerInfo<'_>, der: &[u8]) -> Result<bool, Fault> {
    let mut agreements = Vec::new();
    for version in [SIGNING_CERTIFICATE, SIGNING_CERTIFICATE_V2] {
        let Some(SigningCertificate { certs, .. }) = attribute(info, version)? else { continue };
        let Some(named) = certs.first() else { return Ok(false) };
        let digest = match (version, &named.hash_algorithm) {
            // Still sound here: it would take a second certificate with the digest of a given one.
            (SIGNING_CERTIFICATE, _) => digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, der),
            (_, Some(algorithm)) => Hash::named(algorithm)?.of(der),
            (_, None) => Hash::Sha256.of(der),
        };
        agreements.push(digest.as_ref() == named.cert_hash.as_bytes());
    }
    Ok(!agreements.is_empty() && !agreements.contains(&false))
}

fn attribute<'a, T>(info: &SignerInfo<'a>, id: ObjectIdentifier) -> Result<Option<T>, Fault>
where
    T: Decode<'a, Error = der::Error>,
{
    let mut found = info.signed_attrs.iter().filter(|attribute| attribute.id == AnyRef::from(&id));
    match (found.next(), found.next()) {
        (None, _) => Ok(None),
        (Some(it), None) => asn1::only_member(it.values).map(Some).map_err(Fault::malformed),
        _ => Err(Fault::malformed(format!("it has the attribute {id} twice"))),
    }
}
