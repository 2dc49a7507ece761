//! Starting a session.

use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    self, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};

use super::failure::{Refusal, unexpected, untrusted};
use super::settings::{ChannelBinding, Settings};
use super::socket::Transport;
use super::wire::Wire;
use crate::error::Result;

const PROTOCOL_3: [u8; 4] = [0, 3, 0, 0];

/// The server's authentication requests.
const ACCEPTED: u32 = 0;
const CLEAR_TEXT: u32 = 3;
const MD5: u32 = 5;
const SASL: u32 = 10;
const SASL_CONTINUE: u32 = 11;
const SASL_FINAL: u32 = 12;

pub(super) fn connect(settings: &Settings) -> Result<Wire> {
    let transport = Transport::open(settings)?;
    let channel =
        transport.channel().filter(|_| settings.channel_binding != ChannelBinding::Disable);
    let mut wire = Wire::new(transport);
    let mut pairs = format!(
        "user\0{}\0database\0{}\0application_name\0{}\0client_encoding\0UTF8\0",
        settings.user, settings.database, settings.application_name
    );
    pairs.extend(settings.server_options.iter().map(|options| format!("options\0{options}\0")));
    wire.queue(b"", &[&PROTOCOL_3, pairs.as_bytes(), b"\0"]);
    authenticate(&mut wire, settings, channel)?;
    while receive(&mut wire)?.0 != b'Z' {}
    wire.set_timeout(settings.options.timeout)?;
    Ok(wire)
}

fn authenticate(wire: &mut Wire, settings: &Settings, channel: Option<Vec<u8>>) -> Result<()> {
    let password = || {
        let missing = "the server wants a password; set PGPASSWORD, or put it in the URL";
        settings.password.as_deref().map(str::as_bytes).ok_or_else(|| untrusted(missing))
    };
    let (request, data) = next_request(wire)?;
    let offers = |name: &str| {
        request == SASL && data.split(|&byte| byte == 0).any(|offer| offer == name.as_bytes())
    };
    let (mechanism, binding) = match channel {
        Some(hash) if offers(SCRAM_SHA_256_PLUS) => {
            (SCRAM_SHA_256_PLUS, sasl::ChannelBinding::tls_server_end_point(hash))
        }
        _ if settings.channel_binding == ChannelBinding::Require => {
            return Err(untrusted(
                "channel_binding=require needs TLS and a SCRAM login, which the server did not offer",
            ));
        }
        // This tells a server that did offer binding that its offer was removed on the way.
        Some(_) => (SCRAM_SHA_256, sasl::ChannelBinding::unrequested()),
        None => (SCRAM_SHA_256, sasl::ChannelBinding::unsupported()),
    };
    match request {
        ACCEPTED => return Ok(()),
        CLEAR_TEXT => wire.queue(b"p", &[password()?, b"\0"]),
        MD5 => {
            let salt = data.try_into().map_err(|_| unexpected())?;
            let hash = md5_hash(settings.user.as_bytes(), password()?, salt);
            wire.queue(b"p", &[hash.as_bytes(), b"\0"]);
        }
        SASL if offers(mechanism) => {
            scram(wire, mechanism, ScramSha256::new(password()?, binding))?
        }
        _ => {
            return Err(untrusted(
                "the server asks for a kind of login other than a password or a certificate",
            ));
        }
    }
    expect(wire, ACCEPTED).map(drop)
}

fn scram(wire: &mut Wire, mechanism: &str, mut exchange: ScramSha256) -> Result<()> {
    let failed = |cause| untrusted(format!("the server failed its part of the login: {cause}"));
    let length = (exchange.message().len() as u32).to_be_bytes();
    wire.queue(b"p", &[mechanism.as_bytes(), b"\0", &length, exchange.message()]);
    exchange.update(&expect(wire, SASL_CONTINUE)?).map_err(failed)?;
    wire.queue(b"p", &[exchange.message()]);
    exchange.finish(&expect(wire, SASL_FINAL)?).map_err(failed)
}

fn expect(wire: &mut Wire, expected: u32) -> Result<Vec<u8>> {
    let (request, data) = next_request(wire)?;
    if request == expected { Ok(data) } else { Err(unexpected()) }
}

fn next_request(wire: &mut Wire) -> Result<(u32, Vec<u8>)> {
    let (tag, body) = receive(wire)?;
    let (request, data) =
        body.split_first_chunk().filter(|_| tag == b'R').ok_or_else(unexpected)?;
    Ok((u32::from_be_bytes(*request), data.to_vec()))
}

fn receive(wire: &mut Wire) -> Result<(u8, &[u8])> {
    match wire.receive()? {
        (b'E', body) => Err(Refusal::parse(body).into_login_error()),
        (b'D', _) => Err(unexpected()),
        message => Ok(message),
    }
}
