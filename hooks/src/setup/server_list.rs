//! The layout of MCP servers that several hosts share: `{KEY: {NAME: {"command", "args"}}}`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Document, Fault, Json, Plan};

const WHAT: &str = "MCP server";

pub struct ServerList {
    pub path: PathBuf,
    pub key: &'static str,
}

impl ServerList {
    /// `defaults` are set only where the entry lacks them, and keys that the user added stay.
    /// False if another product has the name.
    pub fn install(&self, plan: &mut Plan, defaults: &[(&str, Value)]) -> bool {
        let (old, program) = (self.entry(plan), plan.program);
        if !old.is_null() && program.server(&old).is_none() {
            plan.fault(Fault::clash(&self.path, WHAT));
            return false;
        }
        let fixed = [("command", json!(program.path)), ("args", json!(["mcp"]))];
        plan.edit(&self.path, WHAT, |json: &mut Json| {
            let mut wanted = fixed.iter().chain(defaults.iter().filter(|(key, _)| old[key].is_null()));
            wanted.try_for_each(|(key, value)| json.set(&[self.key, "synapse", key], value))
        });
        true
    }

    pub fn remove(&self, plan: &mut Plan) {
        let program = plan.program;
        plan.strip(&self.path, WHAT, |json: &mut Json| {
            if program.server(&json.value()[self.key]["synapse"]).is_some() {
                json.remove(&[self.key, "synapse"])?;
                json.prune(&[self.key])?;
            }
            Ok(())
        });
    }

    pub fn argv(&self, plan: &mut Plan) -> Option<Vec<String>> {
        plan.program.server(&self.entry(plan))
    }

    fn entry(&self, plan: &mut Plan) -> Value {
        plan.read::<Json>(&self.path)[self.key]["synapse"].clone()
    }
}
