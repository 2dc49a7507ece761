//! Checks the authority's signature.

use der::asn1::{AnyRef, ObjectIdentifier};
use p384::ecdsa::signature::hazmat::PrehashVerifier;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};

use crate::asn1::oid;
use crate::certificate::PublicKeyInfo;
use crate::error::Fault;
use crate::imprint::Hash;

const RSA: ObjectIdentifier = oid("1.2.840.113549.1.1.1");
const RSA_PSS: ObjectIdentifier = oid("1.2.840.113549.1.1.10");
const P256: ObjectIdentifier = oid("1.2.840.10045.3.1.7");
const P384: ObjectIdentifier = oid("1.3.132.0.34");

/// The key's type and `hash` settle the algorithm. A stamp's own name for it, `scheme`, is not
/// signed and is spelled in several ways, so it only chooses between RSA's two paddings.
pub(crate) fn verify(
    key: &PublicKeyInfo<'_>,
    scheme: ObjectIdentifier,
    hash: Hash,
    message: &[u8],
    signature: &[u8],
) -> Result<(), Fault> {
    let curve = key.algorithm.parameters.and_then(|it| AnyRef::decode_as(it).ok());
    let key_type = curve.unwrap_or(key.algorithm.algorithm);
    let algorithm: &dyn VerificationAlgorithm = match (key_type, hash) {
        (RSA | RSA_PSS, Hash::Sha256) if scheme == RSA_PSS => &signature::RSA_PSS_2048_8192_SHA256,
        (RSA | RSA_PSS, Hash::Sha384) if scheme == RSA_PSS => &signature::RSA_PSS_2048_8192_SHA384,
        (RSA | RSA_PSS, Hash::Sha512) if scheme == RSA_PSS => &signature::RSA_PSS_2048_8192_SHA512,
        (RSA, Hash::Sha256) => &signature::RSA_PKCS1_2048_8192_SHA256,
        (RSA, Hash::Sha384) => &signature::RSA_PKCS1_2048_8192_SHA384,
        (RSA, Hash::Sha512) => &signature::RSA_PKCS1_2048_8192_SHA512,
        (P256, Hash::Sha256) => &signature::ECDSA_P256_SHA256_ASN1,
        (P256, Hash::Sha384) => &signature::ECDSA_P256_SHA384_ASN1,
        (P384, Hash::Sha256) => &signature::ECDSA_P384_SHA256_ASN1,
        (P384, Hash::Sha384) => &signature::ECDSA_P384_SHA384_ASN1,
        (P384, Hash::Sha512) => {
            let verified = verify_p384(key.bits.raw_bytes(), hash.of(message).as_ref(), signature);
            return verified.map_err(|_| Fault::BadSignature);
        }
        _ => return Err(Fault::Unsupported(format!("a {key_type} key with {}", hash.name()))),
    };
    let key = UnparsedPublicKey::new(algorithm, key.bits.raw_bytes());
    key.verify(message, signature).map_err(|_| Fault::BadSignature)
}

fn verify_p384(key: &[u8], digest: &[u8], signature: &[u8]) -> Result<(), p384::ecdsa::Error> {
    let signature = p384::ecdsa::Signature::from_der(signature)?;
    p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?.verify_prehash(digest, &signature)
}
