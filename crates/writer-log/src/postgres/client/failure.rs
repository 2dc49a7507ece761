//! The server's and the network's errors as ours.

use std::io;

use fallible_iterator::FallibleIterator as _;
use postgres_protocol::message::backend::ErrorResponseBody;
use rustls::{AlertDescription as Alert, CertificateError as Certificate};

use crate::{Error, ErrorKind};

pub(super) fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot use the PostgreSQL URL: {problem}"))
}

pub(super) fn lost(cause: io::Error) -> Error {
    // In TLS 1.3 the server's verdict on our certificate comes after the handshake.
    if let Some(cause) =
        cause.get_ref().and_then(|inner| inner.downcast_ref()).filter(|cause| refuses_us(cause))
    {
        return tls_failed(cause);
    }
    let words = match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the server closed it".to_owned(),
        _ => cause.to_string(),
    };
    Error::new(ErrorKind::ConnectionLost, format!("the connection was lost: {words}"))
        .caused_by(cause)
}

fn refuses_us(cause: &rustls::Error) -> bool {
    const OF_OUR_CERTIFICATE: [Alert; 5] = [
        Alert::BadCertificate,
        Alert::CertificateExpired,
        Alert::CertificateRequired,
        Alert::CertificateRevoked,
        Alert::UnknownCA,
    ];
    matches!(cause, rustls::Error::AlertReceived(alert) if OF_OUR_CERTIFICATE.contains(alert))
}

/// Says what is wrong and what to do about it, and then what rustls calls it.
pub(super) fn tls_failed(cause: &rustls::Error) -> Error {
    let advice = match cause {
        rustls::Error::InvalidCertificate(problem) => format!("the server's certificate {}", remedy(problem)),
        _ if refuses_us(cause) => "the server refuses our certificate; give sslcert and sslkey from an authority that it trusts".to_owned(),
        rustls::Error::AlertReceived(Alert::ProtocolVersion | Alert::HandshakeFailure) => {
            "the server shares no TLS version or cipher with us; check ssl_min_protocol_version, and that its key is RSA, P-256, P-384 or Ed25519".to_owned()
        }
        _ => "the other end does not speak TLS as PostgreSQL does; check the host and port".to_owned(),
    };
    untrusted(format!("TLS failed: {advice} ({cause})"))
}

fn remedy(problem: &Certificate) -> &'static str {
    // rustls has no variant of its own for some of webpki's errors.
    let is = |name| format!("{problem:?}").contains(name);
    match problem {
        Certificate::UnknownIssuer | Certificate::BadSignature => {
            "is not from a trusted authority; give that authority's certificate as sslrootcert=FILE"
        }
        Certificate::NotValidForName | Certificate::NotValidForNameContext { .. } => {
            "is for another host; connect by one of its subject alternative names, or use sslmode=verify-ca"
        }
        Certificate::Expired | Certificate::ExpiredContext { .. } => {
            "has expired; renew it, or correct this machine's clock"
        }
        Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => {
            "is not valid yet; correct this machine's clock"
        }
        Certificate::Revoked => "has been revoked; the server needs a new one",
        _ if is("Revocation") => {
            "is covered by no current revocation list; update sslcrl or ~/.postgresql/root.crl"
        }
        _ if is("CaUsedAsEndEntity") => {
            "is an authority's own; make one with basicConstraints=CA:FALSE for the server"
        }
        _ if is("UnsupportedCertVersion") => {
            "is of X.509 version 1; make a new one with a subjectAltName, which is version 3"
        }
        _ => {
            "cannot be used; make a new one for a TLS server, with an RSA or ECDSA key and SHA-256"
        }
    }
}

pub(super) fn unsendable() -> Error {
    Error::new(ErrorKind::Limit, "a value does not fit in PostgreSQL's protocol")
}

pub(super) fn untrusted(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::PermissionDenied, message)
}

pub(crate) fn unexpected() -> Error {
    Error::new(ErrorKind::Io, "the server's answer does not follow PostgreSQL's protocol")
}

/// An `ErrorResponse`.
pub(super) struct Refusal {
    code: String,
    message: String,
    /// Whether the server ends the session with it.
    pub(super) is_fatal: bool,
}

impl Refusal {
    /// The detail is left out, since it can quote a row.
    pub(super) fn new(body: &ErrorResponseBody) -> Self {
        let field = |tag| {
            let field = body.fields().find(|field| Ok(field.type_() == tag)).ok()??;
            Some(String::from_utf8_lossy(field.value_bytes()).into_owned())
        };
        Self {
            code: field(b'C').unwrap_or_default(),
            message: field(b'M').unwrap_or_default(),
            is_fatal: field(b'V').or_else(|| field(b'S')).as_deref() != Some("ERROR"),
        }
    }

    /// As the answer to a statement.
    pub(super) fn into_error(self) -> Error {
        let ended = (ErrorKind::ConnectionLost, "the connection was lost");
        let meaning = if self.is_fatal { ended } else { self.meaning() };
        self.described(meaning)
    }

    /// As the answer to a login.
    pub(super) fn into_login_error(self) -> Error {
        // PgBouncer has one code for all that it refuses, whether or not another try could help.
        let pooler_says = |words| self.code == "08P01" && self.message.contains(words);
        let kind = match self.meaning().0 {
            _ if ["authentication failed", "no such user", "login rejected", "SSL required"]
                .into_iter()
                .any(pooler_says) =>
            {
                ErrorKind::PermissionDenied
            }
            _ if pooler_says("no such database") || pooler_says("does not exist") => {
                ErrorKind::NotFound
            }
            _ if pooler_says("unsupported startup parameter") => ErrorKind::InvalidInput,
            ErrorKind::Busy => ErrorKind::ConnectionLost,
            kind => kind,
        };
        self.described((kind, "cannot connect"))
    }

    fn meaning(&self) -> (ErrorKind, &'static str) {
        match (self.code.get(..2).unwrap_or_default(), self.code.as_str()) {
            ("08", _) | (_, "53300" | "57P01" | "57P02" | "57P03") => {
                (ErrorKind::ConnectionLost, "the server is not available")
            }
            ("28", _) | (_, "42501" | "25006") => (ErrorKind::PermissionDenied, "not allowed"),
            (_, "3D000" | "3F000" | "42P01") => (ErrorKind::NotFound, "the log is not set up"),
            (_, "55P03") => (ErrorKind::Busy, "another connection holds the log"),
            ("40", _) | (_, "57014") => (ErrorKind::Busy, "the server cancelled the transaction"),
            ("54", _) => (ErrorKind::Limit, "a value is past the server's limit"),
            (_, "23505" | "42703" | "XX001" | "XX002") => {
                (ErrorKind::Damaged, "the log is damaged")
            }
            _ => (ErrorKind::Io, "cannot read or write the log"),
        }
    }

    fn described(self, (kind, what): (ErrorKind, &str)) -> Error {
        Error::new(kind, format!("{what}: {} (SQLSTATE {})", self.message, self.code))
    }
}
