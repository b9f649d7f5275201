//! The layout of hooks that several hosts share: `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Document, Json};

/// Where a handler stands in the table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    pub event: String,
    pub group: usize,
    pub handler: usize,
}

impl Slot {
    /// The command line that the host runs: exec form if the handler has `args`, and through a shell otherwise.
    pub fn argv(&self, config: &Value) -> Option<Vec<String>> {
        let handler = &self.handlers(config)[self.handler];
        match handler.get("args") {
            Some(_) => words(handler),
            None => super::in_shell(&handler["command"]),
        }
    }

    fn handlers<'a>(&self, config: &'a Value) -> &'a [Value] {
        items(&config["hooks"][&self.event][self.group]["hooks"])
    }
}

pub struct HookTable {
    /// The word after `synapse hook`.
    pub host: &'static str,
    /// The host ties trust to a handler's position, so other groups must not move.
    pub positional: bool,
}

/// What taking Synapse's handlers out did.
#[derive(Default)]
pub struct Removal {
    pub slots: Vec<Slot>,
    /// Events where an empty group stays, to hold later ones in place.
    pub padded: Vec<String>,
    /// Events where somebody's handler shared Synapse's group, and has moved up.
    pub shifted: Vec<String>,
}

impl HookTable {
    /// Synapse's handlers in file order, whichever home they point at.
    pub fn find(&self, config: &Value) -> Vec<Slot> {
        let ours = |words: Vec<String>| match words.as_slice() {
            [program, verb, host] => program.ends_with("/bin/synapse") && verb == "hook" && host == self.host,
            _ => false,
        };
        let mut slots = Vec::new();
        for (event, groups) in config["hooks"].as_object().into_iter().flatten() {
            for (group, entry) in items(groups).iter().enumerate() {
                let found = items(&entry["hooks"]).iter().enumerate().filter(|(_, h)| words(h).is_some_and(ours));
                slots.extend(found.map(|(handler, _)| Slot { event: event.clone(), group, handler }));
            }
        }
        slots
    }

    pub fn argv(&self, config: &Value, event: &str) -> Option<Vec<String>> {
        self.find(config).iter().find(|slot| slot.event == event)?.argv(config)
    }

    /// Leaves one handler for each wanted event, and returns those that are new or changed.
    /// A new one goes last, and an existing one keeps its place and any keys that the user added.
    pub fn install(&self, json: &mut Json, wanted: &[(&str, Value)]) -> Result<Vec<Slot>> {
        let mut unfilled: Vec<_> = wanted.iter().map(|(event, _)| *event).collect();
        let mut surplus = self.find(&json.value());
        surplus.retain(|slot| unfilled.extract_if(.., |event| *event == slot.event).count() == 0);
        self.take(json, surplus)?;

        let config = json.value();
        let slots = self.find(&config);
        let mut changed = Vec::new();
        for (event, handler) in wanted {
            let Some(slot) = slots.iter().find(|slot| slot.event == *event) else {
                let group = json.push(&["hooks", event], &json!({ "hooks": [handler] }))?;
                changed.push(Slot { event: (*event).to_owned(), group, handler: 0 });
                continue;
            };
            let (group, index) = (slot.group.to_string(), slot.handler.to_string());
            let old = &slot.handlers(&config)[slot.handler];
            let stale: Vec<_> =
                handler.as_object().into_iter().flatten().filter(|(key, new)| old[key] != **new).collect();
            for (key, value) in &stale {
                json.set(&["hooks", event, &group, "hooks", &index, key], value)?;
            }
            changed.extend((!stale.is_empty()).then(|| slot.clone()));
        }
        Ok(changed)
    }

    pub fn remove(&self, json: &mut Json) -> Result<Removal> {
        self.take(json, self.find(&json.value()))
    }

    fn take(&self, json: &mut Json, slots: Vec<Slot>) -> Result<Removal> {
        let mut removal = Removal::default();
        // From the end, so that the slots still to go keep their indexes.
        for slot in slots.iter().rev() {
            let config = json.value();
            let (event, group, handler) = (slot.event.as_str(), slot.group.to_string(), slot.handler.to_string());
            let siblings = slot.handlers(&config).len();
            let followed = slot.group + 1 < items(&config["hooks"][event]).len();
            if siblings == 1 && !(self.positional && followed) {
                json.remove(&["hooks", event, &group])?;
                json.prune(&["hooks", event])?;
                continue;
            }
            json.remove(&["hooks", event, &group, "hooks", &handler])?;
            if siblings == 1 {
                removal.padded.push(slot.event.clone());
            } else if slot.handler + 1 < siblings {
                removal.shifted.push(slot.event.clone());
            }
        }
        Ok(Removal { slots, ..removal })
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn words(handler: &Value) -> Option<Vec<String>> {
    let command = &handler["command"];
    match handler.get("args") {
        Some(args) => [command].into_iter().chain(items(args)).map(|word| word.as_str().map(str::to_owned)).collect(),
        None => shlex::split(command.as_str()?),
    }
}
