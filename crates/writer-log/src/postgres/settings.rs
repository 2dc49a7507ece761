//! Everything that a connection needs, checked once.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use super::PostgresOptions;
use super::tls::{Tls, Trust};
use super::url::{Key, Parameters, invalid};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Host {
    Name(String),
    /// The folder that holds the server's Unix socket.
    Folder(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ChannelBinding {
    Disable,
    Prefer,
    Require,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SslMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// It holds the password, so it has no `Debug`. It displays as a URL without one.
pub(super) struct Settings {
    pub(super) host: Host,
    pub(super) port: u16,
    pub(super) database: String,
    pub(super) user: String,
    pub(super) password: Option<String>,
    pub(super) application_name: String,
    pub(super) server_options: Option<String>,
    pub(super) tls: Option<Tls>,
    pub(super) channel_binding: ChannelBinding,
    pub(super) connect_timeout: Duration,
    pub(super) options: PostgresOptions,
}

impl Settings {
    pub(super) fn new(parameters: &Parameters, options: &PostgresOptions) -> Result<Self> {
        let text = |key| parameters.get(key).filter(|text| !text.is_empty()).map(str::to_owned);
        let port = parameters.number(Key::Port)?.unwrap_or(5432);
        let host = host(parameters)?;
        let user = text(Key::User).or_else(|| parameters.account.clone());
        let user = user.ok_or_else(|| invalid("it names no user"))?;
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let channel_binding = parameters.choice(Key::ChannelBinding, &bindings)?;
        let seconds = parameters.number::<u32>(Key::ConnectTimeout)?.filter(|&seconds| seconds > 0);
        let tls = match (trust(parameters, &host)?, &host) {
            (Some(trust), Host::Name(name)) => Some(Tls::new(name, &trust, parameters)?),
            (None | Some(Trust::Optional), _) => None,
            (Some(_), Host::Folder(_)) => {
                return Err(invalid("it asks for TLS, which a Unix socket does not offer"));
            }
        };
        Ok(Self {
            host,
            port,
            database: text(Key::Database).unwrap_or_else(|| user.clone()),
            user,
            password: text(Key::Password),
            application_name: text(Key::ApplicationName).unwrap_or_else(|| "writer-log".to_owned()),
            server_options: text(Key::Options),
            tls,
            channel_binding: channel_binding.unwrap_or(ChannelBinding::Prefer),
            connect_timeout: seconds.map_or(options.timeout, |s| Duration::from_secs(s.into())),
            options: options.clone(),
        })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "postgres://{}@", self.user)?;
        match &self.host {
            Host::Name(name) if name.contains(':') => write!(f, "[{name}]")?,
            Host::Name(name) => f.write_str(name)?,
            Host::Folder(folder) => f.write_str(&folder.to_string_lossy().replace('/', "%2F"))?,
        }
        write!(f, ":{}/{}", self.port, self.database)
    }
}

fn host(parameters: &Parameters) -> Result<Host> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    match parameters.get(Key::Host) {
        None | Some("") => Err(invalid(
            "it names no host; for a Unix socket add ?host=FOLDER, such as /var/run/postgresql",
        )),
        Some(folder) if folder.starts_with('/') => Ok(Host::Folder(folder.into())),
        Some(name) if name.chars().all(is_plain) || name.parse::<IpAddr>().is_ok() => {
            Ok(Host::Name(name.to_owned()))
        }
        Some(_) => Err(invalid("its host is not a name, an address or an absolute folder")),
    }
}

/// What the server must show, or `None` for no TLS. Naming root certificates asks for them to be used.
fn trust(parameters: &Parameters, host: &Host) -> Result<Option<Trust>> {
    let modes = [
        ("disable", SslMode::Disable),
        ("allow", SslMode::Prefer),
        ("prefer", SslMode::Prefer),
        ("require", SslMode::Require),
        ("verify-ca", SslMode::VerifyCa),
        ("verify-full", SslMode::VerifyFull),
    ];
    let is_local = match host {
        Host::Name(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        Host::Folder(_) => true,
    };
    let named = parameters.get(Key::SslRootCert);
    let file = match named {
        Some("system") => None,
        Some(file) => Some(PathBuf::from(file)),
        None => parameters.default_roots.clone(),
    };
    Ok(Some(match (parameters.choice(Key::SslMode, &modes)?, file) {
        (Some(SslMode::Disable), _) => return Ok(None),
        (None, _) if is_local && named.is_none() => Trust::Optional,
        (None | Some(SslMode::VerifyFull), file) => Trust::Full(file),
        (Some(SslMode::Prefer), _) if named.is_none() => Trust::Optional,
        (Some(SslMode::Require), None) if named.is_none() => Trust::Any,
        (Some(_), Some(file)) => Trust::Issuer(file),
        // Anyone can get some certificate from a public authority, so only the name would prove anything.
        (Some(_), None) => {
            return Err(invalid("this sslmode needs sslrootcert=FILE; or use sslmode=verify-full"));
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trust_of(rest: &str) -> Result<Option<Trust>> {
        let parameters = Parameters::parse(&format!("postgres://ann@{rest}"))?;
        trust(&parameters, &host(&parameters)?)
    }

    #[test]
    fn another_machine_is_verified_unless_the_url_says_otherwise() {
        let file = || PathBuf::from("ca");
        for (rest, expected) in [
            ("db.invalid", Some(Trust::Full(None))),
            ("localhost.invalid", Some(Trust::Full(None))),
            ("db.invalid?sslrootcert=system", Some(Trust::Full(None))),
            ("db.invalid?sslmode=disable", None),
            ("db.invalid?sslmode=prefer", Some(Trust::Optional)),
            ("db.invalid?sslmode=require", Some(Trust::Any)),
            ("db.invalid?sslmode=prefer&sslrootcert=ca", Some(Trust::Issuer(file()))),
            ("db.invalid?sslmode=require&sslrootcert=ca", Some(Trust::Issuer(file()))),
            ("localhost", Some(Trust::Optional)),
            ("[::1]", Some(Trust::Optional)),
            ("localhost?sslrootcert=ca", Some(Trust::Full(Some(file())))),
        ] {
            assert_eq!(trust_of(rest).unwrap(), expected, "{rest}");
        }
        assert!(trust_of("db.invalid?sslmode=verify-ca").is_err());
        assert!(trust_of("db.invalid?sslmode=require&sslrootcert=system").is_err());
    }
}
