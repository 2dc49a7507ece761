//! OpenSSH's pattern lists, as PATTERNS in ssh_config(5) describes them.

/// Whether some pattern in the comma-separated `list` matches, and none that starts with `!` does.
pub(super) fn list_matches(list: &str, text: &str) -> bool {
    let any = |negated: bool| {
        list.split(',').any(|pattern| {
            let bare = pattern.strip_prefix('!');
            bare.is_some() == negated
                && matches(bare.unwrap_or(pattern).as_bytes(), text.as_bytes())
        })
    };
    any(false) && !any(true)
}

/// `*` stands for any bytes, and `?` for one.
fn matches(pattern: &[u8], text: &[u8]) -> bool {
    // `fits[n]` says whether the pattern so far matches the first `n` bytes.
    let mut fits: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for &wanted in pattern {
        if wanted == b'*' {
            (1..fits.len()).for_each(|n| fits[n] |= fits[n - 1]);
        } else {
            for n in (0..fits.len()).rev() {
                fits[n] = n > 0 && fits[n - 1] && (wanted == b'?' || wanted == text[n - 1]);
            }
        }
    }
    fits[text.len()]
}
