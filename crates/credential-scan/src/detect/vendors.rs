//! Tokens that their issuers mark with a prefix.

use std::sync::OnceLock;

use regex::bytes::Regex;

use super::value;
use crate::Secret;
use crate::escapes::Hit;
use crate::secret::looks_random;

pub(super) struct Vendor {
    pub(super) prefix: &'static str,
    kind: &'static str,
    /// What follows the prefix. If it has a group, that alone is the secret.
    tail: &'static str,
}

const fn vendor(prefix: &'static str, kind: &'static str, tail: &'static str) -> Vendor {
    Vendor { prefix, kind, tail }
}

/// With the other rules' words, at most 64: past that the search for them is no longer vectorised.
pub(super) const VENDORS: &[Vendor] = &[
    vendor("sk-ant-", "anthropic-key", r"[\w-]{20,}"),
    vendor("sk-or-", "openrouter-key", r"v1-\w{32,}"),
    vendor("sk-", "openai-key", r"(?:proj|svcacct|admin|None)-[\w-]{20,}|[[:alnum:]]{20,}"),
    vendor("ghp_", "github-token", r"[[:alnum:]]{30,}"),
    vendor("gho_", "github-token", r"[[:alnum:]]{30,}"),
    vendor("ghu_", "github-token", r"[[:alnum:]]{30,}"),
    vendor("ghs_", "github-token", r"[[:alnum:]]{30,}"),
    vendor("ghr_", "github-token", r"[[:alnum:]]{30,}"),
    vendor("github_pat_", "github-token", r"\w{36,}"),
    vendor("glpat-", "gitlab-token", r"[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    vendor("glrt-", "gitlab-token", r"[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    vendor("AKIA", "aws-access-key", r"[A-Z0-9]{16}\b"),
    vendor("ASIA", "aws-access-key", r"[A-Z0-9]{16}\b"),
    vendor("AIza", "google-api-key", r"[\w-]{35,}"),
    vendor("ya29.", "google-oauth-token", r"(?:\w\.)?[\w-]{30,}"),
    vendor("GOCSPX-", "google-oauth-secret", r"[\w-]{24,}"),
    vendor("xox", "slack-token", r"[abeprs]-\d[[:alnum:]-]{16,}"),
    vendor("xapp-", "slack-token", r"\d-[[:alnum:]-]{16,}"),
    vendor("hooks.slack.com/", "slack-webhook", r"[a-z]+/(?:[A-Z0-9]+/){2,3}([[:alnum:]]{20,})"),
    vendor("/api/webhooks/", "discord-webhook", r"\d{17,}/([\w-]{60,})"),
    vendor("sk_live_", "stripe-key", r"[[:alnum:]]{16,}"),
    vendor("sk_test_", "stripe-key", r"[[:alnum:]]{16,}"),
    vendor("rk_live_", "stripe-key", r"[[:alnum:]]{16,}"),
    vendor("whsec_", "webhook-secret", r"[[:alnum:]+/]{24,}=*"),
    vendor("npm_", "npm-token", r"[[:alnum:]]{36,}"),
    vendor("pypi-", "pypi-token", r"AgE[\w-]{40,}"),
    vendor("hf_", "hugging-face-token", r"[[:alnum:]]{30,}"),
    vendor("gsk_", "groq-key", r"[[:alnum:]]{40,}"),
    vendor("xai-", "xai-key", r"[[:alnum:]]{40,}"),
    vendor("pplx-", "perplexity-key", r"[[:alnum:]]{40,}"),
    vendor("SG.", "sendgrid-key", r"[\w-]{20,}\.[\w-]{40,}"),
    vendor("dop_v1_", "digitalocean-token", r"[[:xdigit:]]{64,}"),
    vendor("dckr_pat_", "docker-token", r"[\w-]{24,}"),
    vendor("shpat_", "shopify-token", r"[[:xdigit:]]{32,}"),
    vendor("hvs.", "vault-token", r"[\w-]{24,}"),
    vendor("lin_api_", "linear-key", r"[[:alnum:]]{40,}"),
    vendor("AGE-SECRET-KEY-", "age-key", r"1[A-Z0-9]{58}"),
    vendor("eyJ", "jwt", r"[\w-]{8,}\.ey[\w-]{8,}\.[\w-]{16,}"),
];

/// No token is longer. It also bounds the work for each prefix that leads to nothing.
const MAX_TOKEN_BYTES: usize = 16 << 10;

impl Vendor {
    /// The token whose prefix is at `start`, if it is one.
    pub(super) fn token(&self, text: &[u8], start: usize, tail: &OnceLock<Regex>) -> Option<Hit> {
        let is_address = self.prefix.ends_with('/');
        if !is_address && !self.starts_here(&text[..start]) {
            return None;
        }
        let after = start + self.prefix.len();
        let rest = &text[after..text.len().min(after + MAX_TOKEN_BYTES)];
        let tail = tail.get_or_init(|| crate::pattern(&format!("^(?:{})", self.tail)));
        let (range, prefix) = if is_address {
            let secret = tail.captures(rest)?.get(1)?;
            (after + secret.start()..after + secret.end(), "")
        } else {
            (start..after + tail.find(rest)?.end(), self.prefix)
        };
        let token = &text[range.clone()];
        // These few letters also start words and names.
        let is_name = matches!(self.prefix, "sk-" | "hvs.") && !looks_random(token);
        (!is_name && !value::is_blanked(token))
            .then(|| (Secret::detected(self.kind, prefix, token), range))
    }

    fn starts_here(&self, before: &[u8]) -> bool {
        // A prefix of letters alone turns up by chance in images and signatures.
        let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
        let run = before.iter().rev().take(64).take_while(is_base64).count();
        let is_distinct = self.prefix.len() > 5;
        is_distinct || (run < 64 && value::ends_at_word_boundary(before))
    }
}
