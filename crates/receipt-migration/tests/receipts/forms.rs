//! Text forms and serde forms.

use receipt_migration::{Complexity, Record, Source, Status, assess};

use crate::scene::Task;

#[test]
fn what_prints_parses_back() {
    let record = assess(Task::new()).unwrap().record;
    assert_eq!(record.to_string().parse::<Record>().unwrap(), record);
    let promoted = record.to_string().replace("legacy_non_", "").parse::<Record>().unwrap_err();
    assert_eq!(promoted.field(), Some("receipt_authority"));

    assert_eq!(Source::ALL.map(|source| source.to_string().parse()), Source::ALL.map(Ok));
    assert_eq!("rolled back".parse(), Ok(Status::RolledBack));
    assert_eq!(
        "Low".parse::<Complexity>().unwrap_err().to_string(),
        r#"expected one of ["unknown", "low", "medium", "high", "critical"]"#
    );
}

#[test]
#[cfg(feature = "serde")]
fn a_record_has_the_form_of_its_file_in_serde_too() {
    let record = assess(Task::new()).unwrap().record;
    let json = serde_json::to_string_pretty(&record).unwrap();
    assert_eq!(json, record.to_json());
    assert_eq!(serde_json::from_str::<Record>(&json).unwrap(), record);
    assert!(serde_json::from_str::<Record>(&json.replace("legacy_non_", "")).is_err());
}

#[test]
#[cfg(feature = "serde")]
fn reports_serialise() {
    use receipt_migration::{BatchOptions, Operation, run_batch};
    use serde_json::json;

    let task = Task::migrated();
    assert_eq!(json!(assess(&task).unwrap())["receipt"]["task_id"], "kiln-1");
    task.write(Source::Outcome, "{}");
    let report = json!(run_batch(Operation::Assess, [&task], &BatchOptions::new()));
    let folder = &report["folders"][0];
    assert_eq!(folder["status"], "refused");
    assert_eq!(folder["error"]["kind"], "invalid_field");
    assert_eq!(folder["error"]["field"], "schema_version");
    assert_eq!(
        folder["verification"]["findings"],
        json!([{"kind": "changed", "detail": "outcome"}])
    );
}
