//! The parts of an X.509 certificate (RFC 5280) that webpki does not show or does not check.

use der::asn1::{AnyRef, BitStringRef, GeneralizedTime, ObjectIdentifier, OctetStringRef, UtcTime};
use der::{Choice, Decode, Sequence, Tag, TagNumber, Tagged};

use crate::asn1::{AlgorithmIdentifier, Extension, IssuerAndSerialNumber, oid};

pub(crate) static TIME_STAMPING: ObjectIdentifier = oid("1.3.6.1.5.5.7.3.8");
const SUBJECT_KEY_ID: ObjectIdentifier = oid("2.5.29.14");
const KEY_USAGE: ObjectIdentifier = oid("2.5.29.15");
const BASIC_CONSTRAINTS: ObjectIdentifier = oid("2.5.29.19");
const EXTENDED_KEY_USAGE: ObjectIdentifier = oid("2.5.29.37");

/// Bits of the key usage extension.
const DIGITAL_SIGNATURE: usize = 0;
const NON_REPUDIATION: usize = 1;
const KEY_CERT_SIGN: usize = 5;

#[derive(Sequence)]
struct Signed<'a> {
    certificate: Certificate<'a>,
    signature_algorithm: AnyRef<'a>,
    signature: AnyRef<'a>,
}

#[derive(Sequence)]
pub(crate) struct Certificate<'a> {
    #[asn1(context_specific = "0", optional = "true")]
    version: Option<u8>,
    serial_number: AnyRef<'a>,
    signature: AnyRef<'a>,
    issuer: AnyRef<'a>,
    validity: Validity,
    subject: AnyRef<'a>,
    pub(crate) key: PublicKeyInfo<'a>,
    #[asn1(context_specific = "3", optional = "true")]
    extensions: Option<Vec<Extension<'a>>>,
}

#[derive(Sequence)]
pub(crate) struct PublicKeyInfo<'a> {
    pub(crate) algorithm: AlgorithmIdentifier<'a>,
    pub(crate) bits: BitStringRef<'a>,
}

#[derive(Sequence)]
struct Validity {
    not_before: Time,
    not_after: Time,
}

#[derive(Choice)]
enum Time {
    Short(UtcTime),
    Long(GeneralizedTime),
}

impl Time {
    fn seconds(&self) -> u64 {
        match self {
            Self::Short(time) => time.to_unix_duration().as_secs(),
            Self::Long(time) => time.to_unix_duration().as_secs(),
        }
    }
}

#[derive(Sequence)]
struct BasicConstraints {
    is_ca: Option<bool>,
    path_length: Option<u32>,
}

impl<'a> Certificate<'a> {
    pub(crate) fn parse(der: &'a [u8]) -> Option<Self> {
        Some(Signed::from_der(der).ok()?.certificate)
    }

    fn extension(&self, id: ObjectIdentifier) -> Option<&Extension<'a>> {
        self.extensions.iter().flatten().find(|extension| extension.id == AnyRef::from(&id))
    }

    /// Whether the key usages, where the certificate states any, meet `rule`.
    fn usages_meet(&self, rule: impl Fn(&[usize]) -> bool) -> bool {
        self.extension(KEY_USAGE).is_none_or(|extension| {
            BitStringRef::from_der(extension.value.as_bytes()).is_ok_and(|usages| {
                let set =
                    usages.bits().enumerate().filter_map(|(bit, is_set)| is_set.then_some(bit));
                rule(&set.collect::<Vec<_>>())
            })
        })
    }

    /// RFC 3161, section 2.3: time stamping is the one extended usage, and that is marked critical.
    pub(crate) fn is_for_time_stamping(&self) -> bool {
        let is_sole_purpose = |extension: &Extension<'_>| {
            let purposes = Vec::<ObjectIdentifier>::from_der(extension.value.as_bytes());
            extension.critical == Some(true) && purposes.is_ok_and(|it| it == [TIME_STAMPING])
        };
        let signs = |usage: &usize| [DIGITAL_SIGNATURE, NON_REPUDIATION].contains(usage);
        self.extension(EXTENDED_KEY_USAGE).is_some_and(is_sole_purpose)
            && self.usages_meet(|usages| !usages.is_empty() && usages.iter().all(signs))
    }

    /// How many issuers may stand between this one and a signer. `None` if it may issue nothing.
    pub(crate) fn issuers_below(&self) -> Option<u32> {
        // The first version of X.509 had no way to mark a root.
        if self.version.is_none() && self.is_self_issued() {
            return Some(u32::MAX);
        }
        let constraints = self.extension(BASIC_CONSTRAINTS)?.value.as_bytes();
        let BasicConstraints { is_ca, path_length } =
            BasicConstraints::from_der(constraints).ok()?;
        let may_issue = is_ca? && self.usages_meet(|usages| usages.contains(&KEY_CERT_SIGN));
        may_issue.then_some(path_length.unwrap_or(u32::MAX))
    }

    pub(crate) fn is_self_issued(&self) -> bool {
        self.issuer == self.subject
    }

    pub(crate) fn is_valid_at(&self, unix_seconds: u64) -> bool {
        let Validity { not_before, not_after } = &self.validity;
        (not_before.seconds()..=not_after.seconds()).contains(&unix_seconds)
    }

    /// Whether a `SignerIdentifier` means this certificate: by its key's id, or by issuer and number.
    pub(crate) fn is_named_by(&self, signer_id: AnyRef<'_>) -> bool {
        if signer_id.tag() == (Tag::ContextSpecific { constructed: false, number: TagNumber(0) }) {
            let own = self.extension(SUBJECT_KEY_ID).map(|it| it.value.as_bytes());
            let own = own.and_then(|der| <&OctetStringRef>::from_der(der).ok());
            return own.is_some_and(|id| id.as_bytes() == signer_id.value());
        }
        signer_id.decode_as().is_ok_and(|IssuerAndSerialNumber { issuer, serial_number }| {
            issuer == self.issuer && serial_number == self.serial_number
        })
    }
}
