//! The byte stream to the server, on which no wait is endless.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use rustls::{ClientConnection, StreamOwned};
use socket2::{SockRef, TcpKeepalive};

use super::failure::{lost, untrusted};
use super::settings::{Host, Settings};
use super::tls::{Tls, end_point_hash};
use crate::error::Result;
use crate::{Error, ErrorKind};

/// Probes keep an idle connection alive in firewalls, and find out when its other end is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

pub(super) struct Socket {
    inner: Box<dyn Stream>,
    timeout: Duration,
}

/// A TCP or Unix stream.
trait Stream: Read + Write + Send {
    fn options(&self) -> SockRef<'_>;
}

impl Stream for TcpStream {
    fn options(&self) -> SockRef<'_> {
        self.into()
    }
}

#[cfg(unix)]
impl Stream for std::os::unix::net::UnixStream {
    fn options(&self) -> SockRef<'_> {
        self.into()
    }
}

fn connect_tcp(name: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut outcome = Err(io::Error::other("the host has no address"));
    for address in (name, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = outcome?;
    stream.set_nodelay(true)?;
    stream.options().set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    Ok(stream)
}

impl Socket {
    fn connect(settings: &Settings) -> io::Result<Self> {
        let (port, timeout) = (settings.port, settings.connect_timeout);
        let inner: Box<dyn Stream> = match &settings.host {
            Host::Name(name) => Box::new(connect_tcp(name, port, timeout)?),
            #[cfg(unix)]
            Host::Folder(folder) => {
                let path = folder.join(format!(".s.PGSQL.{port}"));
                Box::new(std::os::unix::net::UnixStream::connect(path)?)
            }
            #[cfg(not(unix))]
            Host::Folder(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        let mut socket = Self { inner, timeout: Duration::ZERO };
        socket.set_timeout(timeout)?;
        Ok(socket)
    }

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        if self.timeout != timeout {
            self.inner.options().set_read_timeout(Some(timeout))?;
            self.inner.options().set_write_timeout(Some(timeout))?;
            self.timeout = timeout;
        }
        Ok(())
    }

    /// A socket with a timeout is not restarted after a signal, and reports the timeout as `WouldBlock`.
    fn blocking<T>(
        &mut self,
        mut call: impl FnMut(&mut dyn Stream) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match call(&mut *self.inner) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    let message = format!("no answer within {:?}", self.timeout);
                    return Err(io::Error::new(io::ErrorKind::TimedOut, message));
                }
                outcome => return outcome,
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.blocking(|socket| socket.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.blocking(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) enum Transport {
    Plain(Socket),
    Tls(Box<StreamOwned<ClientConnection, Socket>>),
}

impl Transport {
    pub(super) fn open(settings: &Settings) -> Result<Self> {
        let socket = Socket::connect(settings).map_err(|cause| {
            Error::new(ErrorKind::ConnectionLost, format!("cannot connect: {cause}"))
        })?;
        match &settings.tls {
            Some(tls) => Self::negotiate(socket, tls),
            None => Ok(Self::Plain(socket)),
        }
    }

    fn negotiate(mut socket: Socket, tls: &Tls) -> Result<Self> {
        // Exactly one byte is read, so nothing sent in plain text can pass for a part of the session.
        let mut answer = [0];
        socket
            .write_all(&SSL_REQUEST)
            .and_then(|()| socket.read_exact(&mut answer))
            .map_err(lost)?;
        match &answer {
            b"S" => {}
            b"N" if tls.is_optional => return Ok(Self::Plain(socket)),
            b"N" => {
                return Err(untrusted(
                    "the server does not offer TLS; sslmode=disable would allow plain text",
                ));
            }
            _ => return Err(lost(io::Error::other("the answer is not that of a ready server"))),
        }
        let mut session = ClientConnection::new(tls.config.clone(), tls.name.clone())
            .map_err(|cause| untrusted(format!("TLS failed: {cause}")))?;
        while session.is_handshaking() {
            session.complete_io(&mut socket).map_err(|cause| match cause.kind() {
                io::ErrorKind::InvalidData => {
                    untrusted(format!("TLS failed: {cause}; check sslrootcert and the host's name"))
                }
                _ => lost(cause),
            })?;
        }
        Ok(Self::Tls(Box::new(StreamOwned::new(session, socket))))
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.set_timeout(timeout),
            Self::Tls(stream) => stream.sock.set_timeout(timeout),
        }
    }

    /// What binds a login to this very TLS session's certificate.
    pub(super) fn channel(&self) -> Option<Vec<u8>> {
        let Self::Tls(stream) = self else { return None };
        end_point_hash(stream.conn.peer_certificates()?.first()?)
    }

    pub(super) fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.write_all(bytes),
            Self::Tls(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Tls(stream) => stream.read(buffer),
        }
    }
}
