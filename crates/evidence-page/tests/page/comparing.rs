//! A page against a fresh rendering of its bundle.

use evidence_page::{Comparison, ErrorKind, Page, render};

use crate::{bundle_of, said};

#[test]
fn a_change_to_any_line_is_noticed() {
    let bundle = bundle_of([said("user", "Fix the build"), said("assistant", "It is fixed.")]);
    let html = render(&bundle).unwrap().into_bytes();
    let page = Page::from_bytes(&html);
    assert_eq!((page.bundle(), page.compare().unwrap()), (Some(&bundle[..]), Comparison::Same));

    let line_ends = html.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
    for (line, (at, _)) in (1..).zip(line_ends) {
        // A space is the least of changes: base64 and most of HTML overlook it.
        let changed = [&html[..at], b" ", &html[at..]].concat();
        assert_eq!(Page::from_bytes(&changed).compare().unwrap(), Comparison::Differs { line });
    }
}

#[test]
fn a_bundle_that_fails_or_is_too_large_has_no_page() {
    let bundle = bundle_of([said("user", "Fix the build")]);
    assert_eq!(render(&bundle[..bundle.len() - 1]).unwrap_err().kind(), ErrorKind::Unverified);
    assert_eq!(render(&vec![0; (64 << 20) + 1]).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(Page::from_bytes(b"<p>").compare().unwrap_err().kind(), ErrorKind::Unverified);
}
