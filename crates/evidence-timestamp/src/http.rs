//! Sends a request as RFC 3161, section 3.4, says.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Cause, Error};
use crate::request::Request;
use crate::stamp::Stamp;

const TIMEOUT: Duration = Duration::from_secs(30);

impl Request {
    /// Posts the request to the authority at `url`, and [accepts](Self::accept) its answer.
    ///
    /// It waits at most 30 seconds, follows no redirect, and uses the proxy that the environment
    /// names. HTTPS is checked against the system's roots. Plain HTTP is usual, as the answer is signed.
    ///
    /// # Errors
    /// If there is no answer, or it is no good. In that case `source()` is the [`Fault`](crate::Fault).
    pub fn send(&self, url: &str) -> Result<Stamp, Error> {
        let response = post(url, self.as_der()).map_err(Error)?;
        self.accept(response).map_err(|fault| Error(Cause::Answer(fault)))
    }
}

fn post(url: &str, body: &[u8]) -> Result<Vec<u8>, Cause> {
    let url: Uri = url.parse().map_err(|_| Cause::NotUrl)?;
    let config = ureq::config::Config::builder()
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .http_status_as_error(false)
        .tls_config(tls());
    if !matches!(url.scheme_str(), Some("http" | "https")) {
        return Err(Cause::NotUrl);
    }
    let request = config.build().new_agent().post(url).content_type("application/timestamp-query");
    let response = request.send(body).map_err(|error| match error {
        // These would repeat the URL.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => Cause::NotUrl,
        error => Cause::Connection(error.into_io()),
    })?;
    if response.status() != StatusCode::OK {
        return Err(Cause::Status(response.status()));
    }
    let mut answer = Vec::new();
    let mut body = response.into_body().into_reader().take(Stamp::MAX_BYTES as u64 + 1);
    body.read_to_end(&mut answer).map_err(Cause::Connection)?;
    Ok(answer)
}

fn tls() -> TlsConfig {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    #[allow(deprecated, reason = "the one provider that builds with only a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&roots))
        .build()
}
