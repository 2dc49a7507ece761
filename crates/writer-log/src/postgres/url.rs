//! Connection URLs, and the environment variables that complete them.
//!
//! A slip in a URL can leave a piece of the password in any part of it, so no error here quotes the URL.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::Result;
use crate::{Error, ErrorKind};

const MAX_URL_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Host,
    Port,
    Database,
    User,
    Password,
    SslMode,
    SslRootCert,
    SslCert,
    SslSecret,
    ChannelBinding,
    ConnectTimeout,
    ApplicationName,
    Options,
}

/// Each key's name in a URL and in the environment.
const KEYS: [(Key, &str, &str); 13] = [
    (Key::Host, "host", "PGHOST"),
    (Key::Port, "port", "PGPORT"),
    (Key::Database, "dbname", "PGDATABASE"),
    (Key::User, "user", "PGUSER"),
    (Key::Password, "password", "PGPASSWORD"),
    (Key::SslMode, "sslmode", "PGSSLMODE"),
    (Key::SslRootCert, "sslrootcert", "PGSSLROOTCERT"),
    (Key::SslCert, "sslcert", "PGSSLCERT"),
    (Key::SslSecret, "sslkey", "PGSSLKEY"),
    (Key::ChannelBinding, "channel_binding", "PGCHANNELBINDING"),
    (Key::ConnectTimeout, "connect_timeout", "PGCONNECT_TIMEOUT"),
    (Key::ApplicationName, "application_name", "PGAPPNAME"),
    (Key::Options, "options", "PGOPTIONS"),
];

/// These may ask for checks that are not made here, so passing over them would be a silent downgrade.
const UNSUPPORTED: [&str; 5] =
    ["PGSERVICE", "PGSSLCRL", "PGSSLCRLDIR", "PGREQUIRESSL", "PGREQUIREAUTH"];

/// What the user asked for. It holds the password, so it has no `Debug`.
#[derive(Default)]
pub(super) struct Parameters {
    values: BTreeMap<Key, String>,
    /// libpq's default place for root certificates, if there is a file there.
    pub(super) default_roots: Option<PathBuf>,
    /// The account's name, which stands in for a missing user.
    pub(super) account: Option<String>,
}

pub(super) fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot use the PostgreSQL URL: {problem}"))
}

impl Parameters {
    pub(super) fn parse(url: &str) -> Result<Self> {
        if url.len() > MAX_URL_BYTES {
            return Err(invalid(format_args!("it is longer than {MAX_URL_BYTES} bytes")));
        }
        let is_ours = |scheme: &str| {
            scheme.eq_ignore_ascii_case("postgres") || scheme.eq_ignore_ascii_case("postgresql")
        };
        let url = url.trim_start_matches('\u{feff}').trim_ascii();
        let Some((_, rest)) = url.split_once("://").filter(|(scheme, _)| is_ours(scheme)) else {
            return Err(invalid(
                "it does not start with postgres:// or postgresql://; write postgres://USER@HOST/DATABASE",
            ));
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if rest.contains('@') {
            return Err(invalid(
                "it has an `@` after a `/` or `?`; in a name or password write `@` as %40, `/` as %2F \
                 and `?` as %3F",
            ));
        }
        let mut parameters = Self::default();
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if decode(user)?.contains(':') {
            return Err(invalid("the `:` before the password must not be percent-encoded"));
        }
        let (host, port) = split_address(address)?;
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let database = path.strip_prefix('/').unwrap_or(path);
        for (key, value) in [
            (Key::User, user),
            (Key::Password, password),
            (Key::Host, host),
            (Key::Port, port),
            (Key::Database, database),
        ] {
            if !value.is_empty() {
                parameters.set(key, value)?;
            }
        }
        for (pair, number) in query.split('&').filter(|pair| !pair.is_empty()).zip(1..) {
            let known = pair.split_once('=').and_then(|(name, value)| {
                Some((KEYS.iter().find(|(_, known, _)| *known == name)?.0, value))
            });
            let Some((key, value)) = known else {
                let names = KEYS.map(|(_, name, _)| name).join(", ");
                return Err(invalid(format_args!(
                    "parameter {number} is not NAME=VALUE with one of the names {names}"
                )));
            };
            parameters.set(key, value)?;
        }
        Ok(parameters)
    }

    fn set(&mut self, key: Key, encoded: &str) -> Result<()> {
        let value = decode(encoded)?;
        // The server quotes names and options in its errors, and a swallowed `sslmode` would go unheeded.
        let lower = value.to_ascii_lowercase();
        let swallows_password = key != Key::Password && lower.contains("password=");
        if swallows_password || lower.contains("sslmode=") || lower.contains("sslrootcert=") {
            return Err(invalid("parameters must start with `?` and be separated by `&`"));
        }
        match self.values.insert(key, value) {
            Some(_) => Err(invalid(format_args!("it gives {} twice", key.name()))),
            None => Ok(()),
        }
    }

    /// Takes what the URL leaves out from the environment.
    pub(super) fn fill(
        &mut self,
        variable: impl Fn(&str) -> Option<OsString>,
        home: Option<PathBuf>,
    ) -> Result<()> {
        let text = |name: &str| {
            let value = variable(name).filter(|value| !value.is_empty());
            let value = value.map(OsString::into_string).transpose();
            value.map_err(|_| invalid(format_args!("{name} is not UTF-8")))
        };
        if let Some(name) = UNSUPPORTED.iter().find(|name| !matches!(text(name), Ok(None))) {
            return Err(invalid(format_args!("{name} is set, and is not supported; unset it")));
        }
        for (key, _, name) in KEYS {
            if !self.values.contains_key(&key) {
                self.values.extend(text(name)?.map(|value| (key, value)));
            }
        }
        self.account = ["USER", "USERNAME"].iter().find_map(|name| text(name).ok()?);
        self.default_roots =
            home.map(|home| home.join(".postgresql/root.crt")).filter(|file| file.exists());
        Ok(())
    }

    pub(super) fn get(&self, key: Key) -> Option<&str> {
        self.values.get(&key).map(String::as_str)
    }

    /// The meaning of a key that takes one of a few words.
    pub(super) fn choice<T: Copy>(&self, key: Key, words: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let meaning = words.iter().find(|(word, _)| *word == value).map(|&(_, meaning)| meaning);
        meaning.map(Some).ok_or_else(|| {
            let words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            invalid(format_args!("{} must be one of {}", key.both_names(), words.join(", ")))
        })
    }

    pub(super) fn number<T: std::str::FromStr>(&self, key: Key) -> Result<Option<T>> {
        let number = self.get(key).map(str::parse).transpose();
        number.map_err(|_| invalid(format_args!("{} is not a valid number", key.both_names())))
    }
}

impl Key {
    fn names(self) -> (&'static str, &'static str) {
        let (_, in_url, in_environment) = KEYS[self as usize];
        (in_url, in_environment)
    }

    pub(super) fn name(self) -> &'static str {
        self.names().0
    }

    fn both_names(self) -> String {
        format!("{} (or {})", self.names().0, self.names().1)
    }
}

fn split_address(address: &str) -> Result<(&str, &str)> {
    if address.contains(',') {
        return Err(invalid("it names several hosts, and only one is supported"));
    }
    let Some(bracketed) = address.strip_prefix('[') else {
        return Ok(address.split_once(':').unwrap_or((address, "")));
    };
    let halves = bracketed.split_once("]:").or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    halves.ok_or_else(|| invalid("an IPv6 address must be written as [ADDRESS] or [ADDRESS]:PORT"))
}

fn decode(text: &str) -> Result<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digit = |at: usize| char::from(*piece.as_bytes().get(at)?).to_digit(16);
        let (Some(high), Some(low)) = (digit(0), digit(1)) else {
            return Err(invalid("a `%` is not followed by two hex digits; write `%` as %25"));
        };
        bytes.push((high * 16 + low) as u8);
        bytes.extend_from_slice(&piece.as_bytes()[2..]);
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| invalid("a part of it is not UTF-8, or holds NUL"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn encode(text: &str) -> String {
        text.bytes().map(|byte| format!("%{byte:02x}")).collect()
    }

    #[test]
    fn keys_are_listed_in_their_order() {
        assert!(KEYS.iter().enumerate().all(|(index, (key, ..))| *key as usize == index));
    }

    #[test]
    fn the_url_wins_over_the_environment() {
        let mut parameters = Parameters::parse("postgresql://ann:p@ss@[::1]:7/db\r\n").unwrap();
        let set = ["PGPASSWORD", "PGSSLMODE"];
        parameters.fill(|name| set.contains(&name).then(|| name.into()), None).unwrap();
        let keys = [Key::User, Key::Password, Key::Host, Key::Port, Key::Database, Key::SslMode];
        let expected = ["ann", "p@ss", "::1", "7", "db", "PGSSLMODE"];
        assert_eq!(keys.map(|key| parameters.get(key)), expected.map(Some));
    }

    #[test]
    fn a_check_that_the_environment_asks_for_is_not_passed_over() {
        let asked = |name: &str| (name == "PGSSLCRL").then(|| "revoked.pem".into());
        let error = Parameters::default().fill(asked, None).unwrap_err();
        assert!(error.to_string().contains("PGSSLCRL"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_encoded_parses_back(user in "[^\0:]{1,9}", password in "[^\0]{1,9}", database in "[^\0]{1,9}") {
            let url = format!("postgres://{}:{}@h/{}", encode(&user), encode(&password), encode(&database));
            let parameters = Parameters::parse(&url).unwrap();
            prop_assert_eq!(parameters.get(Key::User), Some(&*user));
            prop_assert_eq!(parameters.get(Key::Password), Some(&*password));
            prop_assert_eq!(parameters.get(Key::Database), Some(&*database));
        }

        #[test]
        fn an_unencoded_password_stays_out_of_every_other_part(
            before in "[0-9/?#@:&=%é\\[\\], ]{0,4}", after in "[0-9/?#@:&=%é\\[\\], ]{0,4}", in_query: bool,
        ) {
            let url = match in_query {
                true => format!("postgres://ann@h/db?password={before}SECRET{after}"),
                false => format!("postgres://ann:{before}SECRET{after}@h/db"),
            };
            let shown = match Parameters::parse(&url) {
                Ok(parameters) => {
                    let mut values = parameters.values;
                    values.remove(&Key::Password);
                    format!("{values:?}")
                }
                Err(error) => format!("{error} {error:?}"),
            };
            prop_assert!(!shown.contains("SECRET"), "{url} gave {shown}");
        }
    }
}
