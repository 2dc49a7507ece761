use crate::fault::Checked;
use crate::fields::Fields;
use crate::json::Value;
use crate::values::{one, text};

/// What matters in `baseline.json` and `context_plan.json`.
pub(crate) struct LooseDocument {
    pub(crate) task_id: String,
    pub(crate) plan_id: Option<String>,
    pub(crate) context_plan_id: Option<String>,
    pub(crate) receipt_id: Option<String>,
}

impl LooseDocument {
    pub(crate) fn read(value: Value<'_>) -> Checked<Self> {
        let wanted = ["schema_version", "task_id", "plan_id", "context_plan_id", "receipt_id"];
        let mut fields = Fields::loose(value, &wanted)?;
        fields.required("schema_version", one)?;
        let task_id = fields.required("task_id", text)?;
        // These only feed warnings, so one of another type is ignored like any other key.
        let mut id = |key| fields.required(key, text).ok();
        Ok(Self {
            task_id,
            plan_id: id("plan_id"),
            context_plan_id: id("context_plan_id"),
            receipt_id: id("receipt_id"),
        })
    }
}
