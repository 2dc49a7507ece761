//! What `timestamp` refuses, before and after it asks.

use super::authority::Authority;
use super::{bundled, fixture, run};

#[test]
fn a_bad_answer_is_named_and_nothing_is_kept() {
    let scene = bundled();
    let before = scene.files(".");
    for (status, answer, cause) in [
        ("503 Service Unavailable", Vec::new(), "HTTP status 503"),
        ("307 Temporary Redirect\r\nLocation: /elsewhere", Vec::new(), "HTTP status 307"),
        ("200 OK", b"<html>Sign in</html>".to_vec(), "not a time stamp"),
        ("200 OK", vec![0; 1 << 20], "larger than 64 KiB"),
        ("200 OK", fixture("refusal.tsr"), "refused: status 2, unsupported algorithm"),
        ("200 OK", fixture("hello.tsr"), "a stamp of other data"),
    ] {
        let authority = Authority::start(status, move |_| answer.clone());
        for target in ["run.evidence", "run --output run.tsr"] {
            run(&scene, &format!("timestamp {target} --tsa {}", authority.url()))
                .exits(2)
                .says(cause);
            let (head, body) = authority.heard.try_recv().unwrap();
            assert!(head.starts_with("post /tsa ") && head.contains("application/timestamp-query"));
            assert!(body.len() < 100, "only a digest and a nonce are sent");
        }
        assert!(authority.heard.try_recv().is_err(), "no redirect is followed");
    }
    assert!(scene.files(".") == before);
}

#[test]
fn the_authority_is_not_asked_about_what_cannot_be_stamped_or_kept() {
    let scene = bundled();
    scene.feed("record open --quiet", "{}\n").exits(0);
    scene.run("keygen other").exits(0);
    scene.copy("run", "edited");
    scene.append("edited/manifest.json", " ");
    let authority = Authority::start("200 OK", |_| Vec::new());
    for (arguments, status, cause) in [
        ("run", 2, "--output"),
        ("run --output run/derived/../run.tsr", 2, "inside"),
        ("run --output key", 2, "already exists"),
        ("run --output absent/run.tsr", 2, "cannot write"),
        ("open --output open.tsr", 2, "not sealed"),
        ("edited --output edited.tsr", 1, "manifest.json"),
        ("run.evidence --key other.pub", 1, "fails its check"),
        ("run.evidence --tsa-root key.pub", 2, "BEGIN CERTIFICATE"),
    ] {
        let command = format!("timestamp {arguments} --tsa {}", authority.url());
        run(&scene, &command).exits(status).says(cause);
    }
    assert!(authority.heard.try_recv().is_err());
    run(&scene, "timestamp run.evidence").exits(2).says("--tsa");
}

#[test]
fn a_password_in_the_url_is_sent_and_never_shown() {
    let (scene, password) = (bundled(), ["hun", "ter2"].concat());
    let authority = Authority::start("401 Unauthorized", |_| Vec::new());
    for (scheme, cause) in
        [("http://", "401"), ("ftp://", "must be an http"), ("", "must be an http")]
    {
        let url = format!("{scheme}me:{password}@{}/", authority.address);
        let ran = run(&scene, &format!("timestamp run.evidence --tsa {url}")).exits(2).says(cause);
        assert!(!ran.said().contains(&password));
    }
    assert!(authority.heard.try_recv().unwrap().0.contains("authorization: basic "));
}
