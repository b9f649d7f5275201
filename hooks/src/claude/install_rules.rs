//! Claude Code's permission rules for Synapse's verbs.

use anyhow::Result;
use serde_json::Value;

use crate::setup::{APPROVED, Document, Json, PROMPTED, Program, tool};

/// Leaving a verb out of `allow` is not enough: in auto mode, the default, a classifier would decide on it.
const LISTS: [(&str, &[&str]); 2] = [("allow", APPROVED), ("ask", PROMPTED)];

/// `wired` is whether an earlier setup's hooks are in the file, and `tools` whether the MCP server is Synapse's.
pub fn install(json: &mut Json, program: &Program, wired: bool, tools: bool) -> Result<()> {
    let settings = json.value();
    for (list, verbs) in LISTS {
        let tools = verbs.iter().filter(|_| tools).map(|verb| tool_rule(verb));
        let commands = ["synapse", &program.quoted].into_iter().flat_map(|p| verbs.iter().map(|v| command_rule(p, v)));
        // `ask` beats `allow`, and would undo the user's own choice to allow that verb.
        let overruled = |rule: &String| list == "ask" && has(&settings, "allow", rule);
        let wanted: Vec<_> = tools.chain(commands).filter(|rule| !overruled(rule)).collect();
        for rule in wanted.iter().filter(|rule| !has(&settings, list, rule)) {
            json.push(&["permissions", list], &rule.as_str().into())?;
        }
        withdraw(json, list, wired, |rule| is_ours(rule, verbs, program) && !wanted.iter().any(|kept| kept == rule))?;
    }
    Ok(())
}

pub fn remove(json: &mut Json, program: &Program, wired: bool) -> Result<()> {
    LISTS.iter().try_for_each(|(list, verbs)| withdraw(json, list, wired, |rule| is_ours(rule, verbs, program)))
}

/// Removes the `unwanted` rules that setup added. With no record of the file, its hooks tell whether setup added any.
fn withdraw(json: &mut Json, list: &str, wired: bool, unwanted: impl Fn(&str) -> bool) -> Result<()> {
    let settings = json.value();
    for (index, rule) in rules(&settings, list).iter().enumerate().rev() {
        let Some(rule) = rule.as_str() else { continue };
        if unwanted(rule) && json.original().map_or(wired, |original| !has(original, list, rule)) {
            json.remove(&["permissions", list, &index.to_string()])?;
            json.prune(&["permissions", list])?;
        }
    }
    Ok(())
}

fn rules<'a>(settings: &'a Value, list: &str) -> &'a [Value] {
    settings["permissions"][list].as_array().map_or(&[], Vec::as_slice)
}

fn has(settings: &Value, list: &str, rule: &str) -> bool {
    rules(settings, list).iter().any(|item| item == rule)
}

fn tool_rule(verb: &str) -> String {
    format!("mcp__synapse__{}", tool(verb))
}

fn command_rule(program: &str, verb: &str) -> String {
    format!("Bash({program} {verb} *)")
}

fn is_ours(rule: &str, verbs: &[&str], program: &Program) -> bool {
    let words = rule.strip_circumfix("Bash(", " *)").and_then(shlex::split);
    match words.as_deref() {
        Some([path, verb]) => (path == "synapse" || program.is(path)) && verbs.contains(&verb.as_str()),
        _ => verbs.iter().any(|verb| rule == tool_rule(verb)),
    }
}
