//! Any transcript renders to a page that checks, with no script or request of the transcript's making. Only
//! that page checks.
#![no_main]

use std::sync::LazyLock;

use evidence_bundle::SigningKey;
use evidence_fuzz::{bundle_of, from_windows};
use evidence_page::{Comparison, Page, render};

/// Text has its `<` escaped, so each of these is the start of a tag.
const ACTIVE: [&str; 12] = [
    "<script", "<style", "<img", "<iframe", "<link", "<meta", "<object", "<embed", "<form",
    "<base", "<video", "<!--",
];

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate("").unwrap());
static PLAIN: LazyLock<String> = LazyLock::new(|| render(&bundle_of(b"plain\n", &KEY)).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.is_empty() {
        return;
    }
    let bundle = bundle_of(input, &KEY);
    let html = render(&bundle).unwrap();
    assert_eq!(active_tags(&html), active_tags(&PLAIN));
    let saved = Page::from_bytes(&from_windows(html.as_bytes()).expect("no CR and no mark"));
    assert_eq!(saved.bundle(), Some(&*bundle));
    assert_eq!(saved.compare().unwrap(), Comparison::Same);

    // The same bytes as an edit, at a place that they pick.
    let at = input.iter().fold(0, |at, byte| (at * 31 + usize::from(*byte)) % PLAIN.len());
    let (before, after) = PLAIN.as_bytes().split_at(at);
    let edited = Page::from_bytes(&[before, input, after].concat());
    if matches!(edited.compare(), Ok(Comparison::Same)) {
        assert!(input == b"\r" || input == "\u{feff}".as_bytes());
    }
});

fn active_tags(html: &str) -> [usize; ACTIVE.len()] {
    let html = html.to_ascii_lowercase();
    ACTIVE.map(|tag| html.matches(tag).count())
}
