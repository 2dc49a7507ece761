//! The reader beside `serde_json::Value`, on seeded random input.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use receipt_migration::{ErrorKind, Source, assess, verify};
use serde_json::{Value, json};

use crate::extensions::assert_compact_len;
use crate::scene::{RECORD, Task, sample};

fn any_double() -> impl Strategy<Value = f64> {
    let near_one = (any::<i32>(), -20..20).prop_map(|(n, e)| f64::from(n) * 10_f64.powi(e));
    prop_oneof![any::<f64>(), near_one].prop_filter("finite", |number| number.is_finite())
}

fn any_extension() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any_double().prop_map(Value::from),
        "(?s)[\\x00-\\x7f]{0,6}.{0,4}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 5, |inner| {
        let members = prop::collection::btree_map(r#"[a-c"\\\]}é]{1,3}"#, inner.clone(), 0..5);
        prop_oneof![
            prop::collection::vec(inner, 0..5).prop_map(Value::from),
            members.prop_map(|members| json!(members)),
        ]
    })
}

/// Where to cut, how many bytes, and what to put there.
fn any_splices() -> impl Strategy<Value = Vec<(Index, usize, u8)>> {
    let byte = prop_oneof![4 => select(&br#"{}[]",:\ue.-+01 d8"#[..]), 1 => any::<u8>()];
    prop::collection::vec((any::<Index>(), 0..3_usize, byte), 1..3)
}

fn spliced(text: &str, splices: Vec<(Index, usize, u8)>) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, cut, byte) in splices {
        let at = at.index(bytes.len());
        bytes.splice(at..bytes.len().min(at + cut), [byte]);
    }
    bytes
}

fn escape_everything(text: &str) -> String {
    let escapes: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
    format!("\"{escapes}\"")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn syntax_is_judged_as_serde_json_judges_it(
        source in select(&Source::ALL[..]), extra in any_extension(), splices in any_splices()
    ) {
        let task = Task::new();
        let bytes = spliced(&task.set(source, "x", &format!("{extra:#}")).read(source), splices);
        let error = assess(task.write(source, &bytes)).err();
        let flaw = error.filter(|error| error.kind() == ErrorKind::Syntax);
        // What serde_json makes of a huge number depends on its features.
        prop_assume!(!flaw.as_ref().is_some_and(|flaw| flaw.to_string().contains("number out of range")));
        prop_assert_eq!(flaw.is_none(), serde_json::from_slice::<Value>(&bytes).is_ok(), "{:?}", flaw);
    }

    #[test]
    fn an_extension_is_measured_as_serde_json_writes_it(value in any_extension()) {
        let (task, pretty) = (Task::new(), format!("{value:#}"));
        assert_compact_len(&task, &pretty, value.to_string().len());
        let envelope = assess(task.set(Source::Envelope, "x", &pretty)).unwrap().envelope;
        prop_assert_eq!(&envelope.extensions["x"], &pretty);
    }

    #[test]
    fn a_double_is_measured_however_it_is_spelled(number in any_double(), digits in 17..900_usize) {
        let shortest = Value::from(number).to_string();
        assert_compact_len(&Task::new(), &format!("{number:.digits$E}"), shortest.len());
    }

    #[test]
    fn any_id_survives_the_record(id in r#"["\\/a]\PC{0,30}"#) {
        let task = Task::new();
        let record = assess(task.set(Source::Receipt, "plan_id", &escape_everything(&id))).unwrap().record;
        let json = record.to_json();
        prop_assert!(json.contains(&format!("\n  \"plan_id\": {},\n", Value::from(id))), "{}", json);
        let verification = verify(task.write(RECORD, json)).unwrap();
        prop_assert!(verification.is_verified());
        prop_assert_eq!(verification.record, Some(record));
    }

    #[test]
    fn a_damaged_record_verifies_only_if_it_says_the_same(splices in any_splices()) {
        let task = Task::new();
        let json = assess(&task).unwrap().record.to_json();
        let bytes = spliced(&json, splices);
        let meaning = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).ok();
        let verification = verify(task.write(RECORD, &bytes)).unwrap();
        prop_assert_eq!(verification.is_verified(), meaning(&bytes) == meaning(json.as_bytes()));
        if let Some(record) = verification.record {
            prop_assert_eq!(meaning(record.to_json().as_bytes()), meaning(&bytes));
        }
    }

    #[test]
    fn a_damaged_source_never_verifies(source in select(&Source::ALL[..]), splices in any_splices()) {
        let task = Task::new();
        task.write(RECORD, assess(&task).unwrap().record.to_json());
        let bytes = spliced(&sample(source), splices);
        let verification = verify(task.write(source, &bytes)).unwrap();
        prop_assert_eq!(verification.is_verified(), bytes == sample(source).as_bytes());
    }
}
