//! Reading a plan. It comes from a model, so nothing in it is taken on trust, and each objection is worded for the
//! model to act on.

use daylily_core::{
    config::{Config, TaskGrants, ToolSet},
    delegated::{Check, Declaration, Fallback, PlanStep},
    files::UserPath,
    id::TaskId,
    procedure::ProcedureName,
    units::Period,
    words::list,
};
use daylily_signal_schema::Fingerprint;
use serde::Deserialize;
use serde_json::Value;

pub const MAX_STEPS: usize = 40;
/// A plan with more steps is shown to the user first.
pub const LONG_PLAN: usize = 5;
/// For a step of a sort that has not run yet.
pub const USUAL_TOKENS: u64 = 6_000;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Objection(pub String);

macro_rules! object {
    ($($message:tt)*) => {
        return Err(Objection(format!($($message)*)))
    };
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub continues: Option<TaskId>,
    pub replaces: Option<TaskId>,
    steps: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Offered {
    id: String,
    specialist: String,
    instruction: String,
    grants: TaskGrants,
    seconds: Option<u64>,
    after: Vec<String>,
    check: String,
    fallback: String,
    procedure: Option<ProcedureName>,
    file: Option<UserPath>,
}

/// Equal for instructions that differ only in case, spacing and punctuation.
pub fn fingerprint(instruction: &str) -> Fingerprint {
    let lower = instruction.to_lowercase();
    Fingerprint::of(lower.split_whitespace().map(|word| word.trim_end_matches(['.', ',', '!', '?', '。'])))
}

/// Whether a plan is the same work as the last steps of a delegated task. A model never words it the same twice.
pub fn is_alike(steps: &[PlanStep], plan: &[Declaration]) -> bool {
    let is_same = |(step, other): (&PlanStep, &Declaration)| {
        (&step.declared.specialist, &step.declared.grants, &step.declared.run)
            == (&other.specialist, &other.grants, &other.run)
    };
    steps.len() >= plan.len() && steps.iter().rev().zip(plan.iter().rev()).all(is_same)
}

/// The tools of a specialist that is built in or defined by the user. One for an MCP server has none of these.
pub fn tool_sets(specialist: &str, config: &Config) -> Option<Vec<ToolSet>> {
    Some(match specialist {
        "files" => vec![ToolSet::Files],
        "shell" => vec![ToolSet::Files, ToolSet::Shell],
        "calendar" => vec![ToolSet::Calendar],
        "web" => vec![ToolSet::Web],
        _ if specialist == "procedure" || config.mcp.contains_key(specialist) => Vec::new(),
        _ => config.specialists.get(specialist)?.tools.clone(),
    })
}

impl Plan {
    pub fn read(arguments: &Value) -> Result<Self, Objection> {
        let mut arguments = arguments.clone();
        drop_empty(&mut arguments, |name| name != "steps");
        let steps = arguments.get_mut("steps").and_then(Value::as_array_mut);
        steps.into_iter().flatten().for_each(|step| drop_empty(step, |name| ["procedure", "file"].contains(&name)));
        Self::deserialize(arguments).map_err(|error| Objection(format!("the plan cannot be read: {error}")))
    }

    /// Its steps, each after those that it depends on. `earlier` are those of the task that it continues.
    pub fn steps(
        &self,
        earlier: &[PlanStep],
        config: &Config,
        procedures: &[&ProcedureName],
    ) -> Result<Vec<Declaration>, Objection> {
        if self.steps.is_empty() || earlier.len() + self.steps.len() > MAX_STEPS {
            object!("a task has 1 to {MAX_STEPS} steps");
        }
        let mut unsorted = Vec::new();
        for (step, number) in self.steps.iter().zip(1..) {
            let declared = Offered::deserialize(step)
                .map_err(|error| Objection(error.to_string()))
                .and_then(|it| it.declare(config, procedures));
            let declared =
                declared.map_err(|Objection(why)| Objection(format!("step {number} is not scheduled: {why}")))?;
            if earlier
                .iter()
                .map(|step| &step.declared)
                .chain(&unsorted)
                .any(|other: &Declaration| other.id == declared.id)
            {
                object!("two steps have the id `{}`", declared.id);
            }
            unsorted.push(declared);
        }
        let is_earlier = |id: &String| earlier.iter().any(|step| step.declared.id == *id);
        if let Some(id) = unsorted
            .iter()
            .flat_map(|step| &step.after)
            .find(|id| !is_earlier(id) && unsorted.iter().all(|it| it.id != **id))
        {
            object!("there is no step `{id}` to come after");
        }
        let mut sorted: Vec<Declaration> = Vec::new();
        while let Some(place) = unsorted
            .iter()
            .position(|step| step.after.iter().all(|id| is_earlier(id) || sorted.iter().any(|it| it.id == *id)))
        {
            sorted.push(unsorted.remove(place));
        }
        if !unsorted.is_empty() {
            object!("these steps wait for each other in a cycle: {}", list(unsorted.iter().map(|step| &step.id)));
        }
        Ok(sorted)
    }
}

/// Models fill in what they should leave out.
fn drop_empty(object: &mut Value, is_optional: fn(&str) -> bool) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|name, value| *value != "" || !is_optional(name));
    }
}

impl Offered {
    fn declare(self, config: &Config, procedures: &[&ProcedureName]) -> Result<Declaration, Objection> {
        let Self { id, specialist, instruction, mut grants, seconds, after, check, fallback, procedure, file } = self;
        let Some(tools) = tool_sets(&specialist, config) else { object!("there is no specialist `{specialist}`") };
        if !(1..=32).contains(&id.len()) || !id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            object!("an id is a short word");
        }
        if instruction.trim().is_empty() || seconds == Some(0) || fallback.trim().is_empty() {
            object!("instruction, seconds and fallback cannot be empty");
        }
        let has_files = tools.iter().any(|set| matches!(set, ToolSet::Files | ToolSet::Shell));
        let check = match (check.as_str(), check.strip_prefix("sh:")) {
            ("reported", _) => Check::Reported,
            (_, _) if specialist == "procedure" => Check::Reported,
            ("changed", _) if has_files => Check::Changed,
            (_, Some(command)) if tools.contains(&ToolSet::Shell) => Check::Command(command.trim().to_owned()),
            _ => object!("check is \"reported\"; or, with files, \"changed\"; or, with a shell, \"sh: COMMAND\""),
        };
        let run = match procedure.filter(|name| procedures.contains(&name)) {
            _ if specialist != "procedure" => None,
            Some(name) => Some((name, file)),
            None => object!("set `procedure` to one of: {}", list(procedures)),
        };
        // Each gets the least that it needs, whatever was asked for.
        if !has_files {
            (grants.read, grants.write) = (run.iter().filter_map(|(_, file)| file.clone()).collect(), Vec::new());
        }
        grants.hosts.retain(|_| tools.contains(&ToolSet::Web));
        grants.servers.clear();
        if grants.read.iter().chain(&grants.write).any(|path| path.as_str().contains('*')) {
            object!("a grant names a file or a folder, not a pattern");
        }
        config.specialists.get(&specialist).into_iter().for_each(|own| grants.extend(&own.grants));
        let lifetime = config.model.as_ref().map_or(Period::seconds(30), |model| model.for_specialists().lifetime);
        let fallback = match fallback.as_str() {
            "stop" => Fallback::Stop,
            "skip" => Fallback::Skip,
            "retry" => Fallback::Retry,
            _ => Fallback::Instead(fallback),
        };
        Ok(Declaration {
            id,
            specialist,
            instruction,
            grants,
            timeout: seconds.map_or(lifetime, Period::seconds).min(lifetime),
            after,
            check,
            fallback,
            run,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn step(id: &str, after: &[&str]) -> Value {
        json!({"id": id, "specialist": "web", "instruction": "look", "grants": {"read": ["~"]}, "seconds": 900, "after": after, "check": "reported", "fallback": "stop", "procedure": "", "file": ""})
    }

    fn read(steps: Vec<Value>) -> Result<Vec<Declaration>, String> {
        Plan::read(&json!({ "steps": steps }))
            .and_then(|plan| plan.steps(&[], &Config::default(), &[]))
            .map_err(|it| it.0)
    }

    #[test]
    fn steps_are_ordered_and_get_no_more_than_they_can_use() {
        let steps = read(vec![step("b", &["a"]), step("a", &[])]).unwrap();
        assert_eq!(
            (&*steps[0].id, steps[0].timeout, &steps[0].grants),
            ("a", Period::seconds(30), &TaskGrants::default())
        );
    }

    #[test]
    fn a_cycle_or_an_incomplete_contract_is_refused() {
        assert!(read(vec![step("a", &["b"]), step("b", &["a"]), step("c", &[])]).unwrap_err().ends_with("cycle: a, b"));
        for field in ["grants", "after", "check", "fallback"] {
            let mut incomplete = step("a", &[]);
            incomplete.as_object_mut().unwrap().remove(field);
            assert_eq!(
                read(vec![incomplete]).unwrap_err(),
                format!("step 1 is not scheduled: missing field `{field}`")
            );
        }
    }
}
