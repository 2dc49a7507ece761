//! Every listed field against the good and bad values of its type, and the rules between fields.

use receipt_migration::Source::{Baseline, Envelope, Outcome, Plan, Receipt};
use receipt_migration::{
    Acceptance, Complexity, ErrorKind, EvidenceKind, SignalState, Source, Warning, assess,
};

use self::Presence::{Omissible, Optional, Required};
use self::Type::{Enum, Evidence, Hash, Label, Labels, Milli, Object, One, Text, U32, U64};
use crate::scene::{Task, entries, sample};

const EVIDENCE: &str =
    r#"{"kind":"SignedBatch","uri":"u","digest":"d","signature_status":"Verified"}"#;

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Required,
    Optional,
    Omissible,
}

#[derive(Clone, Copy)]
enum Type {
    Text,
    Label,
    U32,
    U64,
    Milli,
    One,
    Hash,
    Labels,
    Evidence,
    Object,
    Enum(&'static str),
}

impl Type {
    /// JSON texts that are of this type, and some that are not.
    fn samples(self) -> (Vec<String>, Vec<String>) {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let quoted = |text: &str| format!("\"{text}\"");
        let integers = |max: u128| {
            (words(&format!("0 {max}")), words(&format!(r#"{} -1 -0 1.0 1e0 "1" [1]"#, max + 1)))
        };
        let array = |count, entry: fn(usize) -> String| format!("[{}]", entries(count, entry));
        let hex = "aB3f".repeat(16);
        match self {
            Text => (words(r#""" "\u0000\n""#), words("1 [] {}")),
            Label => (
                [r"\u200b", r"\ufeff", " a ", r"\u00a1", &"é".repeat(128), &r"\u0061".repeat(256)]
                    .map(quoted)
                    .into(),
                ["", " ", r"\u00a0\u2028\u3000", r"a\u001f", r"a\u007f", r"a\u0085", r"a\u009f"]
                    .map(quoted)
                    .into_iter()
                    .chain([
                        quoted(&format!("a{}", "é".repeat(128))),
                        "1".into(),
                        r#"["a"]"#.into(),
                    ])
                    .collect(),
            ),
            U32 => integers(u32::MAX.into()),
            U64 => integers(u64::MAX.into()),
            Milli => integers(1000),
            One => {
                (words("1"), words(r#"0 2 10 1.0 1e0 "1" {"$serde_json::private::Number":"1"}"#))
            }
            Hash => (
                ["", "sha256:", "blake3:"].map(|prefix| quoted(&format!("{prefix}{hex}"))).into(),
                ["SHA256:", "sha256:sha256:", "sha256:blake3:", "md5:", "0", " "]
                    .map(|prefix| quoted(&format!("{prefix}{hex}")))
                    .into_iter()
                    .chain(["", "g", "+"].map(|first| quoted(&format!("{first}{}", &hex[1..]))))
                    .collect(),
            ),
            Labels => (
                vec!["[]".into(), r#"["a","A","a "]"#.into(), array(256, |n| format!("\"{n}\""))],
                words(r#"["a","\u0061"] [""] [1] [null] "a" {}"#)
                    .into_iter()
                    .chain([array(257, |n| format!("\"{n}\""))])
                    .collect(),
            ),
            Evidence => (
                vec![array(256, |_| EVIDENCE.into())],
                vec![
                    array(257, |_| EVIDENCE.into()),
                    EVIDENCE.into(),
                    "[null]".into(),
                    "[[]]".into(),
                ],
            ),
            Object => (Vec::new(), words(r#"[] [3,2,1,0] [null,null,null,null] "{}""#)),
            Enum(spellings) => {
                let first = spellings.split(' ').next().unwrap();
                let bad =
                    [quoted(&first.to_uppercase()), format!("{{\"{first}\":null}}"), "0".into()];
                (spellings.split(' ').map(quoted).collect(), bad.into())
            }
        }
    }
}

/// Tries each of `fields` in turn, after the edits in `setting`.
fn check(source: Source, setting: &[(&str, Option<&str>)], table: &[(Presence, Type, &str)]) {
    let task = Task::new();
    for &(presence, kind, fields) in table {
        let (good, mut bad) = kind.samples();
        bad.push("true".to_owned());
        let values = good.iter().map(|json| (Some(&**json), true));
        let values = values.chain(bad.iter().map(|json| (Some(&**json), false)));
        let values =
            values.chain([(None, presence != Required), (Some("null"), presence == Optional)]);
        for (json, is_valid) in values {
            for field in fields.split_whitespace() {
                task.edit(source, &[setting, &[(field, json)]].concat());
                // The fields that are joined may be valid and still disagree with another file.
                let error = assess(&task).err().filter(|e| e.kind() != ErrorKind::SourcesDisagree);
                let blamed = error.as_ref().map(|error| error.field().unwrap());
                let is_right = blamed.map_or(is_valid, |at| !is_valid && at.starts_with(field));
                assert!(is_right, "{source} {field} = {json:?}: {error:?}");
            }
        }
    }
}

#[test]
fn envelope_fields() {
    let optional_labels = "parent_task_id tenant_id intent task_class region_policy_ref \
                           model_policy_ref context_state_ref outcome_contract_ref";
    let table = [
        (Required, One, "schema_version"),
        (Required, Label, "task_id trace_id project_id session_id agent_id"),
        (Required, Enum("unknown low medium high critical"), "complexity"),
        (Required, Text, "created_at"),
        (Optional, Label, optional_labels),
        (Optional, Enum("low medium high critical"), "risk_class"),
        (Optional, Milli, "quality_requirement_milli"),
        (Optional, U64, "cost_budget_micros latency_budget_ms"),
        (Optional, Enum("Public Internal Confidential Restricted"), "data_classification"),
    ];
    check(Envelope, &[], &table);
}

#[test]
fn receipt_fields() {
    let labels = "receipt_id task_id plan_id requested_model selected_model provider outcome_ref";
    let counts = "fresh_input_tokens cached_input_tokens output_tokens reasoning_tokens latency_ms \
                  actual_cost_micros baseline_cost_micros etpao_milli \
                  context_balance.provider_billed_tokens";
    let table = [
        (Required, One, "schema_version"),
        (Required, Label, labels),
        (Required, Object, "context_balance"),
        (Required, U64, counts),
        (Required, U32, "model_calls retries"),
        (Required, Labels, "decision_refs"),
        (Omissible, Labels, "knowledge_refs"),
        (Required, Evidence, "evidence_refs"),
        (Required, Text, "signature"),
        (Optional, Label, "executor_agent_id attempt_id context_plan_id context_receipt_ref"),
        (Omissible, Object, "observations"),
    ];
    check(Receipt, &[("avoided_cost_micros", Some("0"))], &table);
}

#[test]
fn receipt_fields_that_bound_each_other() {
    let (max, zero) = (Some("18446744073709551615"), Some("0"));
    check(Receipt, &[("baseline_cost_micros", max)], &[(Required, U64, "avoided_cost_micros")]);
    let stages = ["original", "materialized", "delivered"]
        .map(|stage| format!("context_balance.{stage}_tokens"));
    for (tried, field) in stages.iter().enumerate() {
        let others = [0, 1, 2].map(|n| (&*stages[n], if n < tried { max } else { zero }));
        check(Receipt, &others, &[(Required, U64, field)]);
    }
    let task = Task::new();
    for (field, limit) in [("avoided_cost_micros", 100), (&stages[1], 300), (&stages[2], 200)] {
        task.set(Receipt, field, &limit.to_string()).accepted();
        task.set(Receipt, field, &(limit + 1).to_string()).refused_at(Receipt, field);
    }
}

#[test]
fn binding_fields() {
    let binding = |n| format!(r#"{{"capability_id":"{n}","version":"1"}}"#);
    let bindings = |count| format!("[{}]", entries(count, binding));
    let table = [
        (Required, Label, "capability_bindings[0].capability_id capability_bindings[0].version"),
        (Optional, Hash, "capability_bindings[0].manifest_digest"),
    ];
    check(Receipt, &[("capability_bindings", Some(&bindings(1)))], &table);

    let (task, field) = (Task::new(), "capability_bindings");
    task.set(Receipt, field, "[]").accepted();
    task.set(Receipt, field, &bindings(256)).accepted();
    task.set(Receipt, field, &bindings(257)).refused_at(Receipt, field);
    task.set(Receipt, field, "null").refused_at(Receipt, field);
    task.set(Receipt, field, r#"[["a","1",null]]"#).refused_at(Receipt, "capability_bindings[0]");
    task.set(Receipt, field, &format!("[{},{}]", binding(7), binding(7).replace('1', "2")))
        .refused_at(Receipt, "capability_bindings[1]");
}

#[test]
fn outcome_and_evidence_fields() {
    let signals = "build tests lint typecheck completion pr correction rollback retry";
    let signals = format!("signals.{}", signals.replace(' ', " signals."));
    let kinds = "ProviderReceipt RuntimeLog SignedBatch QualityMeasurement ExperimentOutcome";
    let table = [
        (Required, One, "schema_version"),
        (Required, Label, "outcome_id task_id evidence_refs[0].uri evidence_refs[0].digest"),
        (Required, Enum("accepted rejected unknown"), "accepted"),
        (Required, Object, "signals"),
        (Optional, Enum("passed failed unknown not_run"), &signals),
        (Required, Evidence, "evidence_refs"),
        (Required, Text, "observed_at"),
        (Optional, Milli, "quality_score_milli"),
        (Optional, Label, "contract_ref plan_id receipt_id evidence_refs[0].media_type"),
        (Omissible, Labels, "decision_refs"),
        (Required, Enum(kinds), "evidence_refs[0].kind"),
        (Required, Enum("Verified Unverified NotSigned"), "evidence_refs[0].signature_status"),
    ];
    check(Outcome, &[], &table);

    let (version, digest) = ("evidence_refs[0].schema_version", "evidence_refs[0].digest");
    check(Outcome, &[(version, Some("1"))], &[(Required, Hash, digest)]);
    check(Outcome, &[(version, Some("null"))], &[(Required, Label, digest)]);
    let hash = format!("\"{}\"", "0".repeat(64));
    check(Outcome, &[(digest, Some(&hash))], &[(Optional, One, version)]);
}

#[test]
fn baseline_and_plan_need_two_fields_and_the_last_one_counts() {
    for source in [Baseline, Plan] {
        check(source, &[], &[(Required, One, "schema_version"), (Required, Text, "task_id")]);
        let task = Task::new();
        task.set(source, "task_id", r#"null,"task_id":"kiln-1""#).accepted();
        task.set(source, "task_id", r#""kiln-1","task_id":null"#).refused_at(source, "task_id");
        task.set(source, "plan_id", r#"{"":[]},"\n":1,"canonical_receipt":2"#).accepted();
        task.set(source, "x", &format!("0,{}", entries(999, |n| format!("\"{n}\":0")))).accepted();
    }
}

#[test]
fn a_capability_has_both_id_and_version_or_neither() {
    let task = Task::new();
    let (id, version) = ("capability_id", "capability_version");
    for (this, other) in [(id, version), (version, id)] {
        for unset in [None, Some("null")] {
            task.edit(Receipt, &[(this, Some("null")), (other, unset)]).accepted();
            task.edit(Receipt, &[(this, Some("\"a\"")), (other, unset)]).refused_at(Receipt, other);
        }
        task.edit(Receipt, &[(this, Some("\"a\"")), (other, Some("\"b\""))]).accepted();
        task.edit(Receipt, &[(this, Some("\"\"")), (other, Some("\"b\""))])
            .refused_at(Receipt, this);
    }
}

#[test]
fn an_observation_equals_the_receipts_figure() {
    let task = Task::new();
    let figures =
        [("model_calls", 2), ("retries", 1), ("latency_ms", 700), ("actual_cost_micros", 40)];
    for (key, stated) in figures {
        let observe =
            |json: &str| task.set(Receipt, "observations", &format!("{{\"{key}\":{json}}}"));
        observe(&stated.to_string()).accepted();
        observe("null").accepted();
        for other in ["0".to_owned(), (stated + 1).to_string(), format!("{stated}.0")] {
            observe(&other).refused_at(Receipt, &format!("observations.{key}"));
        }
    }
}

#[test]
fn only_an_unknown_outcome_may_lack_evidence() {
    let task = Task::new();
    let judge =
        |json| task.edit(Outcome, &[("evidence_refs", Some("[]")), ("accepted", Some(json))]);
    judge("\"unknown\"").accepted();
    judge("\"accepted\"").refused_at(Outcome, "evidence_refs");
    judge("\"rejected\"").refused_at(Outcome, "evidence_refs");
}

#[test]
fn a_task_is_not_its_own_parent_and_a_receipt_is_not_canonical() {
    let own = r#""kiln\u002d1""#;
    Task::new().set(Envelope, "parent_task_id", own).refused_at(Envelope, "parent_task_id");
    let claim = "canonical_receipt";
    Task::new().set(Receipt, claim, "null").refused_at(Receipt, claim);
    let task = Task::new();
    task.set(Envelope, claim, "1").set(Outcome, "evidence_refs[0].canonical_receipt", "1");
    task.set(Receipt, "x", r#"{"canonical_receipt":1}"#).accepted();
}

#[test]
fn closed_objects_refuse_unlisted_keys_and_no_strict_object_repeats_one() {
    let binding = r#"[{"capability_id":"a","version":"1"}]"#;
    let setting = [("observations", Some("{}")), ("capability_bindings", Some(binding))];
    let task = Task::new();
    for (source, object, listed, is_closed) in [
        (Receipt, "context_balance.", "delivered_tokens", true),
        (Receipt, "observations.", "retries", true),
        (Receipt, "capability_bindings[0].", "manifest_digest", true),
        (Outcome, "signals.", "lint", true),
        (Envelope, "", "intent", false),
        (Receipt, "", "attempt_id", false),
        (Outcome, "", "plan_id", false),
        (Outcome, "evidence_refs[0].", "media_type", false),
    ] {
        for key in [listed, "x"] {
            let field = format!("{object}{key}");
            let twice = format!("null,\"{key}\":null");
            task.edit(source, &[setting[0], setting[1], (&field, Some(&twice))]);
            let error = task.refused(ErrorKind::InvalidField, source).to_string();
            assert!(error.ends_with(&format!("`{field}` appears more than once")), "{error}");
        }
        let field = format!("{object}x");
        task.edit(source, &[setting[0], setting[1], (&field, Some("null"))]);
        if is_closed {
            task.refused_at(source, &field)
        } else {
            task.accepted()
        }
        task.write(source, sample(source));
    }
}

#[test]
fn ids_are_joined_exactly_after_unescaping() {
    let joined = [Receipt, Baseline, Plan, Outcome].map(|source| (source, "task_id", "kiln"));
    for (source, field, stem) in joined.into_iter().chain([(Outcome, "outcome_id", "outcome")]) {
        let task = Task::new();
        task.set(source, field, &format!(r#""{stem}\u002D1""#)).accepted();
        for other in [format!("{stem}-1 "), format!("{stem}-2"), stem.to_uppercase() + "-1"] {
            task.set(source, field, &format!("\"{other}\""));
            assert_eq!(task.refused(ErrorKind::SourcesDisagree, source).field(), Some(field));
        }
    }
}

#[test]
fn another_plan_or_receipt_id_is_only_a_warning() {
    let task = Task::new();
    let warned = |plan: &str, receipt: &str| {
        let (plan, receipt) = (Some(plan), Some(receipt));
        task.set(Receipt, "context_plan_id", "\"plan-1\"");
        task.edit(Outcome, &[("plan_id", plan), ("receipt_id", receipt)]);
        task.edit(Plan, &[("plan_id", plan), ("context_plan_id", plan), ("receipt_id", receipt)]);
        let places = assess(&task).unwrap().warnings.into_iter().map(|warning| match warning {
            Warning::OtherId { source, field, .. } => (source, field),
            other => panic!("{other}"),
        });
        places.collect::<Vec<_>>()
    };
    assert_eq!(warned("\"plan-1\"", "\"receipt-1\""), []);
    assert_eq!(warned("null", "\"b\""), [(Plan, "receipt_id"), (Outcome, "receipt_id")]);
    let plans = [(Plan, "plan_id"), (Plan, "context_plan_id"), (Outcome, "plan_id")];
    assert_eq!(warned("\"a\"", "null"), plans);
}

#[test]
fn the_documents_come_back_typed() {
    let task = Task::new();
    let assessment = assess(task.set(Envelope, "x-heat", "[1, 2.50]")).unwrap();
    assert_eq!(assessment.envelope.complexity, Complexity::Low);
    assert_eq!(assessment.envelope.extensions["x-heat"], "[1, 2.50]");
    assert_eq!(assessment.outcome.accepted, Acceptance::Accepted);
    assert_eq!(assessment.outcome.signals.build, Some(SignalState::Passed));
    assert_eq!(assessment.outcome.evidence_refs[0].kind, EvidenceKind::RuntimeLog);
    let balance = assessment.receipt.context_balance;
    assert_eq!([balance.original_tokens, balance.materialized_tokens], [300, 200]);
    assert_eq!([balance.delivered_tokens, balance.provider_billed_tokens], [100, 110]);
}
