//! The tools: each is one of the broker's calls, with the same parameters and text as in the CLI.

use jiff::Timestamp;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::show::Show;
use crate::wire::{self, Call, Lease};
use crate::{Client, Error};

/// What a tool does to the world, from which hosts decide whether to ask the person.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Adds,
    Removes,
    /// Shares a conversation with another vendor's model, allows spending, or writes to the project.
    Widens,
}

/// What the model is told, and the lease to confirm once it has been.
type Outcome = Result<(String, Option<Lease>), Error>;

macro_rules! tools {
    ($($name:literal: $call:ty, $effect:ident, $description:literal;)*) => {
        pub fn list() -> Vec<Tool> {
            vec![$(describe::<$call>($name, Effect::$effect, $description)),*]
        }

        /// `None` for a tool that doesn't exist.
        pub async fn call(client: &mut Client, name: &str, arguments: JsonObject) -> Option<Outcome> {
            Some(match name {
                $($name => run::<$call>(client, arguments).await,)*
                _ => return None,
            })
        }
    };
}

tools! {
    "synapse_peers": wire::Peers, Reads, "List the other agents: name, state, folder and what each is doing.";
    "synapse_status": wire::Status, Reads, "Your name, links, unread mail and budgets, and whether Synapse is healthy.";
    "synapse_send": wire::Send, Adds, "Message other agents. Says when it will be seen. An answer arrives by itself; don't wait for it.";
    "synapse_reply": wire::Reply, Adds, "Answer a message, in its thread.";
    "synapse_inbox": wire::Inbox, Adds, "Read unread mail from all threads, or read one message in full.";
    "synapse_threads": wire::Threads, Reads, "List your threads with their state (queued, delivered, answered), or show one.";
    "synapse_search": wire::Search, Reads, "Find messages that you sent or received.";
    "synapse_rename": wire::Rename, Adds, "Change your name; mail and links follow. An offline agent's name adopts that agent.";
    "synapse_unregister": wire::Unregister, Removes, "Stop receiving mail until you take a name again.";
    "synapse_create_agent": wire::CreateAgent, Widens, "Write agents/NAME/ with instructions for a new agent, and let mail wait for it.";
    "synapse_link": wire::Link, Widens, "Get an agent's conversation with each prompt and share yours with it.";
    "synapse_unlink": wire::Unlink, Removes, "Remove your link with an agent.";
    "synapse_read": wire::Read, Reads, "Read the latest conversation, or the diff, of an agent that is linked into you.";
    "synapse_subscribe": wire::Subscribe, Widens, "Let messages from an agent that is linked into you start a turn of yours.";
    "synapse_unsubscribe": wire::Unsubscribe, Removes, "Stop an agent's messages starting turns of yours.";
    "synapse_claim": wire::Claim, Adds, "Say that you are working on some paths. Another agent's edit there is stopped once.";
    "synapse_release": wire::Release, Adds, "End your claims.";
    "synapse_handoff": wire::Handoff, Adds, "Send an agent that reads you your task, conversation, diff, open questions and claims, to carry on.";
    "synapse_digest": wire::Digest, Reads, "Who did what in your project lately: edits, commits, wakes and collisions.";
}

fn describe<C: JsonSchema>(name: &'static str, effect: Effect, description: &'static str) -> Tool {
    let annotations = match effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        _ => ToolAnnotations::new().destructive(effect == Effect::Removes).open_world(effect == Effect::Widens),
    };
    Tool::new(name, description, schema::<C>()).with_annotations(annotations)
}

/// Every session pays for the tool list, so a schema holds nothing that a model doesn't need.
fn schema<C: JsonSchema>() -> JsonObject {
    let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<C>().as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    let properties = schema.entry("properties").or_insert_with(|| JsonObject::new().into());
    for property in
        properties.as_object_mut().into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut)
    {
        property.retain(|key, _| !matches!(key.as_str(), "default" | "format" | "minimum"));
        // An optional parameter is one that can be left out; not every model's API takes a list of types.
        if let Some(first) = property.get("type").and_then(|types| types.get(0)).cloned() {
            property.insert("type".into(), first);
        }
    }
    schema
}

async fn run<C: Call<Reply: Show> + JsonSchema>(client: &mut Client, mut arguments: JsonObject) -> Outcome {
    arguments.retain(|_, value| !value.is_null());
    let schema = schema::<C>();
    let known = schema["properties"].as_object().cloned().unwrap_or_default();
    if let Some(unknown) = arguments.keys().find(|key| !known.contains_key(*key)) {
        let known: Vec<&str> = known.keys().map(String::as_str).collect();
        return Err(Error::Refused(format!(
            "there is no parameter {unknown:?}; this tool takes {{{}}}",
            known.join(", ")
        )));
    }
    if known.contains_key("text") || known.contains_key("to") {
        arguments.insert("request_id".into(), wire::request_id().into());
    }
    let call: C =
        serde_json::from_value(arguments.into()).map_err(|error| Error::Refused(format!("bad parameters: {error}")))?;
    let reply = client.call(&call).await?;
    // Outside a host the name is all that identifies this server, so it must follow a rename.
    if let (Some(agent), Some(renamed)) =
        (&mut client.caller.agent, (&reply as &dyn std::any::Any).downcast_ref::<wire::Renamed>())
    {
        agent.clone_from(&renamed.name);
    }
    Ok((reply.show(Timestamp::now()), C::lease(&reply)))
}
