//! Names that announce a credential.

use std::ops::Range;

use super::value::{self, is_any_of};

/// A label holds one of these. A first letter is left off where that covers both of its cases.
pub(super) const WORDS: &[&str] = &[
    "pass",
    "Pass",
    "PASS",
    "pwd",
    "Pwd",
    "PWD",
    "ecret",
    "SECRET",
    "oken",
    "TOKEN",
    "key",
    "Key",
    "KEY",
    "uthorization",
    "AUTHORIZATION",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// A person may have chosen the value, so it can be anything.
    Password,
    /// A machine made the value.
    Token,
    /// The name is used for other things too, so only a long random value counts.
    Doubtful,
    Authorization,
}

pub(super) struct Label<'a> {
    pub(super) name: &'a [u8],
    pub(super) class: Class,
    pub(super) kind: &'static str,
}

/// The start of the name that has come as far as `from`.
fn start(text: &[u8], from: usize) -> usize {
    let mut start = from;
    while start > from.saturating_sub(64)
        && (b"_-".contains(&text[start - 1]) || !value::ends_at_word_boundary(&text[..start]))
    {
        start -= 1;
    }
    start
}

/// The end of the name that goes on at `from`.
pub(super) fn end(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take(40).take_while(|&&it| value::is_name_byte(it)).count()
}

impl<'a> Label<'a> {
    /// The label that ends with `word`.
    pub(super) fn ending_with(text: &'a [u8], word: Range<usize>) -> Option<Self> {
        let start = start(text, word.start);
        let (before, name) = (&text[..start], &text[start..word.end]);
        // `${PASSWORD:?unset}` uses a variable, and does not set it.
        if before.ends_with(b"${") || before.ends_with(b"/") && name == b"passwd" {
            return None;
        }
        // Prose has `API key`.
        let with_word_before = || {
            let before = before.strip_suffix(b" ").filter(|_| name.eq_ignore_ascii_case(b"key"))?;
            classify(&text[self::start(text, before.len())..word.end])
        };
        let (class, kind) = classify(name).or_else(with_word_before)?;
        Some(Self { name, class, kind })
    }

    /// Like `DB_PASSWORD`.
    pub(super) fn is_upper_case(&self) -> bool {
        !self.name.iter().any(u8::is_ascii_lowercase)
    }

    pub(super) fn is_flag(&self) -> bool {
        self.name.starts_with(b"--")
    }
}

fn classify(name: &[u8]) -> Option<(Class, &'static str)> {
    let words = name.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    let words = words.flat_map(|words| words.split(|it| b"_- ".contains(it)));
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let qualifiers = "prod production staging dev test live old new base value";
    words.pop_if(|word| is_any_of(word, qualifiers) || word.iter().all(u8::is_ascii_digit));
    let last = words.pop()?.to_ascii_lowercase();
    let before = words.last().copied().unwrap_or_default();
    let is_upper_case = !name.iter().any(u8::is_ascii_lowercase);
    let ends_with = |word: &str| last.ends_with(word.as_bytes());

    let of_accounts =
        "db database mysql pg postgres redis mongo smtp mail admin root user auth ssh";
    let of_keys = "api secret access private auth signing encryption master license account app \
                   client service subscription role";
    let not_secret = "page next continuation pagination cursor progress cancel cancellation sync \
                      resume public publishable pub cache gpg idempotency partition forgot \
                      change has show hide require";
    let of_other_facts = "id ids hash digest sha sha256 name arn path file dir url uri ref version";
    let is_short_password =
        is_any_of(&last, "pass pwd") && is_any_of(before, of_accounts) || name == b"Pwd";
    Some(if is_any_of(before, not_secret) {
        return None;
    } else if ["password", "passwd", "passphrase"].into_iter().any(ends_with) || is_short_password {
        (Class::Password, "password")
    } else if is_any_of(&last, "pass pwd") && is_upper_case && !before.is_empty() {
        (Class::Token, "password")
    } else if ends_with("secret") {
        (Class::Token, "secret")
    } else if ends_with("token") {
        let is_qualified = is_upper_case || !before.is_empty() || name.starts_with(b"--");
        (if is_qualified { Class::Token } else { Class::Doubtful }, "token")
    } else if ends_with("apikey")
        || ends_with("secretkey")
        || last == b"key" && is_any_of(before, of_keys)
    {
        (Class::Token, "api-key")
    } else if last == b"key" && is_upper_case {
        (Class::Doubtful, "api-key")
    } else if last == b"authorization" {
        (Class::Authorization, "authorization")
    } else if is_upper_case && !is_any_of(&last, of_other_facts) {
        // Like `DB_PASSWORD_READER`.
        let kinds = [("PASSWORD_", "password"), ("SECRET_", "secret"), ("API_KEY", "api-key")];
        (Class::Doubtful, kinds.into_iter().find(|(word, _)| value::contains(name, word))?.1)
    } else {
        return None;
    })
}
