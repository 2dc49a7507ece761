//! A value goes everywhere, or nothing does.

use evidence_bundle::{Contents, ErrorKind, Scanner, Sha256Digest, Withholding};

use crate::*;

fn after(mut contents: Contents, what: &Withholding) -> Vec<String> {
    contents.withhold(what).unwrap();
    shown(&handed_over(&contents))
}

#[test]
fn a_credential_alone_goes_from_every_writer_also_after_it_was_handed_over() {
    let entries = [
        ("a", "earlier s3cr3t/valu3 bare\n"),
        ("a", "{\"delta\":\"so s3cr\"}\n"),
        ("a", "{\"delta\":\"3t\\/valu3.\"}\n"),
        ("b", "DB_PASSWORD=s3cr3t/valu3 PASSWORD=postgres postgres\n"),
    ];
    let expected = [
        "a:1 earlier [withheld] bare\n",
        "a:2 {\"delta\":\"so [withheld]\"}\n",
        "a:3 {\"delta\":\"[withheld].\"}\n",
        "b:1 DB_PASSWORD=[withheld] PASSWORD=[withheld] postgres\n",
    ];
    let what = Withholding::new().credentials(Scanner::new());
    assert_eq!(after(signed(&entries), &what), expected);
    assert_eq!(after(handed_over(&signed(&entries)), &what), expected);
}

#[test]
fn a_text_that_was_not_cut_for_takes_its_pieces_with_it() {
    let entries = [("a", "pin 314159 PASSWORD=hunter2 ok\n"), ("a", "rest\n")];
    let what = Withholding::new().text(" 314159\r\n\nnowhere\n");
    assert_eq!(after(signed(&entries), &what), ["a:1 [withheld]hunter2 ok\n", "a:2 rest\n"]);
    let mut cut = draft(&entries).cut_for(&what).sign("s", &KEY).unwrap();
    let withheld = cut.withhold(&what).unwrap();
    assert_eq!(shown(&cut)[0], "a:1 pin [withheld] PASSWORD=hunter2 ok\n");
    assert_eq!(
        withheld.gaps.iter().map(|it| (it.seq, it.offset, it.bytes)).collect::<Vec<_>>(),
        [(1, 4, 6)]
    );
    assert_eq!(withheld.texts_not_found, [1]);
    assert_eq!(cut.withhold(&what).unwrap().gaps, []);
}

#[test]
fn neither_the_salt_nor_a_digest_of_what_is_withheld_stays() {
    let digest = Sha256Digest::of(b"314159\n").to_string();
    let account = format!("{{\"input_sha256\":\"{digest}\",\"run\":1}}\n");
    let mut contents = signed(&[("agent", "314159\n"), ("recorder", &account)]);
    assert_eq!(
        after(contents.clone(), &Withholding::new().credentials(Scanner::new()))[1],
        format!("recorder:1 {account}")
    );

    let salt =
        String::from_utf8(members(&contents)[3].1["agent end 7 salt ".len()..][..32].to_vec())
            .unwrap();
    contents.withhold(&Withholding::new().entries(writer("agent"), 1..=1)).unwrap();
    assert_eq!(
        shown(&handed_over(&contents))[1],
        "recorder:1 {\"input_sha256\":\"[withheld]\",\"run\":1}\n"
    );
    let everything = String::from_utf8(archive(&members(&contents))).unwrap();
    assert!(!everything.contains(&digest) && !everything.contains(&salt));
}

#[test]
fn all_but_a_few_entries() {
    let contents = signed(&[("a", "1\n"), ("a", "2\n"), ("a", "3\n"), ("b", "4\n")]);
    let shown = after(contents, &Withholding::new().all_but(writer("a"), 2..=u64::MAX));
    assert_eq!(shown, ["a:1 [withheld]\n", "a:2 2\n", "a:3 3\n", "b:1 [withheld]\n"]);
}

#[test]
fn what_cannot_be_withheld_is_an_error_and_changes_nothing() {
    let mut contents = signed(&[("acme", "acme session-1\n"), ("acme", "two\n")]);
    for what in [
        Withholding::new().text("acme"),
        Withholding::new().text("session-1"),
        Withholding::new().entries(writer("acme"), 2..=3),
        Withholding::new().entries(writer("acme"), 3..=u64::MAX),
        Withholding::new().all_but(writer("other"), 1..=1),
    ] {
        assert_eq!(contents.withhold(&what).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(contents.gaps().count(), 0);
}
