//! The MCP server as hosts meet it. The official client's test is in `tests/mcp`.

use serde_json::json;

use crate::host::Mcp;
use crate::world::*;

fn serve(command: &mut std::process::Command) -> (std::process::Child, Mcp) {
    let mut child = start(command);
    let mcp = Mcp::new(child.stdin.take().unwrap(), Lines::of(child.stdout.take().unwrap()), child.id(), json!({}));
    (child, mcp)
}

#[test]
fn it_greets_without_a_broker_or_a_session_and_exits_with_its_input() {
    let world = World::with("this keeps the broker from starting");
    let (mut child, mcp) = serve(&mut world.command(&["mcp"]));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    assert!(mcp.request("server/discover", json!({"_meta": meta}))["capabilities"]["tools"].is_object());
    let hello = mcp.initialize();
    assert!(hello["capabilities"]["experimental"]["claude/channel"].is_object());
    assert!(hello["instructions"].as_str().unwrap().len() < 700);
    let tools = mcp.request("tools/list", json!({}))["tools"].take();
    assert!(tools.to_string().len() < 8_000, "{}", tools.to_string().len());
    assert!(
        tools
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["annotations"]["readOnlyHint"] == true
                || tool["annotations"]["destructiveHint"].is_boolean())
    );
    has(&mcp.call("inbox", json!({})), "error: the Synapse broker is unavailable");

    world.configure("");
    has(&mcp.call("status", json!({})), "set SYNAPSE_AGENT");
    has(&mcp.call("inbox", json!({})), "error: Synapse can't tell who is calling");
    drop(mcp);
    assert!(child.wait().unwrap().success());
    assert_eq!(world.run("mcp").code, 0);
}

#[test]
fn it_carries_on_through_a_restart_a_new_token_and_a_rename() {
    let world = World::new();
    let (mut child, mcp) = serve(&mut world.script("bot").command(&["mcp"]));
    mcp.initialize();
    world.ok("send bot one");
    world.kill_broker();
    has(&mcp.call("inbox", json!({})), "> one");
    has(&mcp.call("inbox", json!({})), "No unread mail for bot.\nbroker: healthy");
    world.ok("token rotate");
    has(&mcp.call("rename", json!({"name": "robot"})), "bot is now robot");
    has(
        &mcp.call("reply", json!({"message": 1, "text": "two", "ref": "a.rs:1", "intent": null})),
        "Sent m2 in thread t1",
    );
    has(&mcp.call("send", json!({"to": "operator", "message": "x"})), "error: there is no parameter \"message\"");
    has(&world.ok("inbox"), "[m2 from robot");
    drop(mcp);
    child.wait().unwrap();
}
