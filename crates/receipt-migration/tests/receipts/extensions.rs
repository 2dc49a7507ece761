//! The limits on unlisted keys, just at and just past each.

use receipt_migration::ErrorKind;
use receipt_migration::Source::{Envelope, Outcome, Receipt};

use crate::scene::{Task, entries, nested};

/// Requires that `json` takes `len` bytes as compact JSON, by padding it to the limit and past it.
#[track_caller]
pub(crate) fn assert_compact_len(task: &Task, json: &str, len: usize) {
    let padded = |total: usize| format!("[{json}, \"{}\"]", "a".repeat(total - len - 5));
    task.set(Envelope, "x", &padded(65_536)).accepted();
    task.set(Envelope, "x", &padded(65_537)).refused_at(Envelope, "x");
}

#[test]
fn size_is_that_of_the_compact_rewriting() {
    let task = Task::new();
    for (written, compact) in [
        ("{ \"a\" : [ true , false , null , { } , [ ] ] }", r#"{"a":[true,false,null,{},[]]}"#),
        (r#"{"\u0061":"dropped","a":1,"\"":2}"#, r#"{"a":1,"\"":2}"#),
        (r#""\u00e9\/\ud83c\udffa\u007f\u2028""#, "\"é/🏺\u{7f}\u{2028}\""),
        (r#""\u000a\u0008\u000c\u000d\u0009\u0022\u005c""#, r#""\n\b\f\r\t\"\\""#),
        (r#""\u0000\u000b\u001f\b\f\n\r\t""#, r#""\u0000\u000b\u001f\b\f\n\r\t""#),
        ("0", "0"),
        ("-0", "-0.0"),
        ("0e99", "0.0"),
        ("-1e-999", "-0.0"),
        ("1e2", "100.0"),
        ("1.50000", "1.5"),
        ("1e15", "1000000000000000.0"),
        ("1e16", "1e+16"),
        ("12.5E+99", "1.25e+100"),
        ("1e-5", "0.00001"),
        ("0.0000012", "1.2e-6"),
        ("4.9e-324", "5e-324"),
        ("18446744073709551615", "18446744073709551615"),
        ("18446744073709551616", "1.8446744073709552e+19"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("-9223372036854775809", "-9.223372036854776e+18"),
        (&format!("-0.{}25e901", "0".repeat(900)), "-2.5"),
        // Half way between 1 and the next double, so only the far digit says which way to round.
        (
            &format!("1.00000000000000011102230246251565404236316680908203125{}1", "0".repeat(900)),
            "1.0000000000000002",
        ),
    ] {
        assert_compact_len(&task, written, compact.len());
    }
}

#[test]
fn each_open_object_holds_256_extensions() {
    for (source, first) in
        [(Envelope, "x"), (Receipt, "x"), (Outcome, "x"), (Outcome, "evidence_refs[0].x")]
    {
        let task = Task::new();
        let more = |count| format!("0,{}", entries(count, |n| format!("\"x{n}\":0")));
        task.set(source, first, &more(255)).accepted();
        task.set(source, first, &more(256)).refused(ErrorKind::InvalidField, source);
        task.set(source, first, &more(9999)).refused(ErrorKind::InvalidField, source);
    }
}

#[test]
fn containers_hold_256_entries_and_a_repeated_key_counts_once() {
    let task = Task::new();
    let array = |count| format!("[{}]", entries(count, |_| "0".into()));
    let object = |count, keys| format!("{{{}}}", entries(count, |n| format!("\"{}\":0", n % keys)));
    for fits in [array(256), object(256, 256), object(999, 256)] {
        task.set(Receipt, "x", &nested(1, &fits)).accepted();
    }
    for too_many in [array(257), object(257, 257)] {
        task.set(Receipt, "x", &nested(1, &too_many)).refused_at(Receipt, "x[0]");
    }
}

#[test]
fn a_ninth_container_must_be_empty() {
    let task = Task::new();
    for fits in ["0", "[]", "{}"] {
        task.set(Outcome, "evidence_refs[0].x", &nested(8, fits)).accepted();
    }
    for too_deep in ["[0]", "[[]]", r#"{"a":null}"#] {
        task.set(Outcome, "x", &nested(8, too_deep)).refused(ErrorKind::InvalidField, Outcome);
    }
}

#[test]
fn keys_are_labels_at_every_level() {
    let task = Task::new();
    let longest = "k".repeat(256);
    for (key, fits) in
        [(&*longest, true), (&format!("{longest}k"), false), (" ", false), (r"\t.", false)]
    {
        for json in [format!("0,\"{key}\":0"), format!("[{{\"{key}\":0}}]")] {
            task.set(Envelope, "x", &json);
            if fits {
                task.accepted()
            } else {
                drop(task.refused(ErrorKind::InvalidField, Envelope))
            }
        }
    }
}

#[test]
fn a_replaced_value_escapes_the_limits_but_not_the_syntax() {
    let task = Task::new();
    task.set(Envelope, "x", r#"{"a":{"":0},"a":0}"#).accepted();
    task.set(Envelope, "x", r#"{"a":0,"a":{"":0}}"#).refused_at(Envelope, r#"x.a."""#);
    task.set(Envelope, "x", r#"{"a":1e999,"a":0}"#).refused(ErrorKind::Syntax, Envelope);
}
