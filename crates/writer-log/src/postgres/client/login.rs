//! Logging in.

use fallible_iterator::FallibleIterator as _;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    self, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::binding::end_point_hash;
use super::failure::{Refusal, unexpected, untrusted};
use super::settings::{ChannelBinding, Server, Settings};
use super::socket::Transport;
use super::wire::Wire;
use crate::error::Result;

/// Gives a connection that is ready for a statement, and the process id that the other end claims.
pub(super) fn log_in(
    server: &Server,
    settings: &Settings,
    options: Option<&str>,
) -> Result<(Wire, i32)> {
    let mut wire = Wire::new(Transport::open(server, settings)?);
    let parameters = [
        ("user", settings.user.as_str()),
        ("database", &settings.database),
        ("application_name", &settings.application_name),
        ("client_encoding", "UTF8"),
    ];
    let parameters = parameters.into_iter().chain(options.map(|options| ("options", options)));
    wire.queue(|out| frontend::startup_message(parameters, out))?;
    authenticate(&mut wire, settings)?;
    let mut process_id = 0;
    loop {
        match receive(&mut wire)? {
            Message::BackendKeyData(key) => process_id = key.process_id(),
            Message::ReadyForQuery(_) => break,
            _ => {}
        }
    }
    wire.transport.set_timeout(settings.timeout)?;
    Ok((wire, process_id))
}

fn authenticate(wire: &mut Wire, settings: &Settings) -> Result<()> {
    let password = || {
        let missing = "the server wants a password; set PGPASSWORD, or put it in the URL";
        settings.password.as_deref().map(str::as_bytes).ok_or_else(|| untrusted(missing))
    };
    let request = receive(wire)?;
    let offered: Vec<_> = match &request {
        Message::AuthenticationSasl(sasl) => {
            sasl.mechanisms().collect().map_err(|_| unexpected())?
        }
        _ => Vec::new(),
    };
    let certificate = wire
        .transport
        .certificate()
        .filter(|_| settings.channel_binding != ChannelBinding::Disable);
    let (mechanism, binding) = match certificate {
        Some(certificate) if offered.contains(&SCRAM_SHA_256_PLUS) => {
            let unbound = "the login cannot be bound to a certificate with this kind of signature; give the \
                server one signed with RSA or ECDSA and SHA-256, or do without by channel_binding=disable";
            let hash = end_point_hash(certificate).ok_or_else(|| untrusted(unbound))?;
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
    let mut send_password = |bytes: &[u8]| wire.queue(|out| frontend::password_message(bytes, out));
    match &request {
        Message::AuthenticationOk => return Ok(()),
        Message::AuthenticationCleartextPassword => send_password(password()?)?,
        Message::AuthenticationMd5Password(md5) => {
            send_password(md5_hash(settings.user.as_bytes(), password()?, md5.salt()).as_bytes())?;
        }
        _ if offered.contains(&mechanism) => {
            scram(wire, mechanism, ScramSha256::new(password()?, binding))?
        }
        Message::AuthenticationSasl(_)
        | Message::AuthenticationGss
        | Message::AuthenticationSspi => {
            return Err(untrusted(
                "the server asks for a kind of login other than a password or a certificate",
            ));
        }
        _ => return Err(unexpected()),
    }
    if matches!(receive(wire)?, Message::AuthenticationOk) { Ok(()) } else { Err(unexpected()) }
}

fn scram(wire: &mut Wire, mechanism: &str, mut exchange: ScramSha256) -> Result<()> {
    let failed = |cause| untrusted(format!("the server failed its part of the login: {cause}"));
    wire.queue(|out| frontend::sasl_initial_response(mechanism, exchange.message(), out))?;
    let Message::AuthenticationSaslContinue(challenge) = receive(wire)? else {
        return Err(unexpected());
    };
    exchange.update(challenge.data()).map_err(failed)?;
    wire.queue(|out| frontend::sasl_response(exchange.message(), out))?;
    let Message::AuthenticationSaslFinal(proof) = receive(wire)? else { return Err(unexpected()) };
    exchange.finish(proof.data()).map_err(failed)
}

fn receive(wire: &mut Wire) -> Result<Message> {
    match wire.receive()? {
        Message::ErrorResponse(body) => Err(Refusal::new(&body).into_login_error()),
        message => Ok(message),
    }
}
