//! The server's and the network's errors as ours.

use std::io;

use crate::{Error, ErrorKind};

pub(super) fn lost(cause: io::Error) -> Error {
    let cause = match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the server closed it".to_owned(),
        _ => cause.to_string(),
    };
    Error::new(ErrorKind::ConnectionLost, format!("the connection was lost: {cause}"))
}

pub(super) fn untrusted(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::PermissionDenied, message)
}

pub(super) fn unexpected() -> Error {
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
    pub(super) fn parse(body: &[u8]) -> Self {
        let field = |tag: u8| {
            let text = body.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(&[tag]));
            text.map(|text| String::from_utf8_lossy(text).into_owned())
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
        let kind = match self.meaning().0 {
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
