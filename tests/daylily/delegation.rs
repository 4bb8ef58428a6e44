//! Delegated work.

mod approvals;
mod steering;
mod steps;

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

fn shell(id: &str, command: &str, more: Value) -> Value {
    let mut step =
        step(id, "shell", json!([["shell", {"command": command}]]), json!({"grants": {"write": ["~/work"]}}));
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

/// With `~/work` granted.
fn working(world: &World, wire: Wire, steps: Value) -> Model {
    world.write("work/old", "old\n");
    world.configure("[ask]\nwrite = ['~/work']");
    Model::planning(world, wire, move |_| steps.clone())
}

fn state_of(world: &World, task: &str) -> String {
    text(&world.json(&["trace", task])["state"])
}
