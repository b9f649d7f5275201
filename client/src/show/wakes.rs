use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Show;
use crate::frame::{inline, quote};
use crate::text::{ago, amount, count};
use crate::wire::{ApprovalList, ChainId, Outcome, Wake, WakeId, WakeLog};

/// Past this a chain's lines would be mostly margin.
const DEEPEST_INDENT: usize = 16;

impl Show for WakeLog {
    fn show(&self, _: Timestamp) -> String {
        let mut chains: BTreeMap<ChainId, Vec<&Wake>> = BTreeMap::new();
        for wake in &self.wakes {
            chains.entry(wake.chain).or_default().push(wake);
        }
        if chains.is_empty() && self.filtered {
            return "No wake matches. `synapse log` alone shows the latest.\n".into();
        }
        if chains.is_empty() {
            return "No wakes. Agents wake each other over a subscribed link: synapse link A B --wake\n".into();
        }
        let zone = TimeZone::system();
        let mut trees: Vec<String> = chains.iter().map(|(id, wakes)| tree(*id, wakes, &zone)).collect();
        trees.extend(self.more.then(|| "Older chains match too; narrow with --agent, --since or --until.\n".into()));
        trees.join("\n")
    }
}

fn tree(id: ChainId, wakes: &[&Wake], zone: &TimeZone) -> String {
    let charged = wakes.iter().filter(|wake| !matches!(wake.outcome, Outcome::Held | Outcome::Refused)).count();
    let tokens = amount(wakes.iter().map(|wake| wake.tokens).sum());
    let began = wakes[0].at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M");
    let origin = wakes[0].origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
    let mut text = format!("chain {id}{origin} · {began} · {} · {tokens} tokens\n", count(charged, "wake"));

    let known: HashSet<WakeId> = wakes.iter().map(|wake| wake.id).collect();
    let mut children: HashMap<Option<WakeId>, Vec<&Wake>> = HashMap::new();
    for wake in wakes {
        children.entry(wake.parent.filter(|parent| known.contains(parent))).or_default().push(wake);
    }
    let below = |parent, margin: &str| -> Vec<_> {
        let wakes = children.get(&parent).into_iter().flatten().rev();
        wakes.enumerate().map(|(from_end, wake)| (*wake, margin.to_owned(), from_end == 0)).collect()
    };
    let mut pending = below(None, "");
    while let Some((wake, margin, last)) = pending.pop() {
        let inner = format!("{margin}{}", if last { "  " } else { "│ " });
        let time = wake.at.to_zoned_datetime(zone.clone()).strftime("%H:%M:%S");
        let (branch, outcome) = (if last { '└' } else { '├' }, wake.outcome.word().replace('_', " "));
        text += &format!(
            "{margin}{branch} {} {time} {} → {} · {outcome} · depth {}",
            wake.id, wake.from, wake.agent, wake.depth
        );
        text += &if wake.tokens > 0 { format!(" · {} tokens\n", amount(wake.tokens)) } else { "\n".into() };
        text.extend(details(wake).iter().map(|detail| format!("{inner}  {}\n", inline(detail, 240))));
        pending.extend(below(Some(wake.id), if inner.chars().count() > 2 * DEEPEST_INDENT { &margin } else { &inner }));
    }
    text
}

fn details(wake: &Wake) -> Vec<String> {
    let list = |label, items: &[String]| {
        (!items.is_empty()).then(|| format!("{label} ({}): {}", items.len(), items.join("; ")))
    };
    let mut details = vec![format!("{} {} > {}", wake.intent, wake.message, wake.excerpt)];
    details.extend(
        wake.merged
            .iter()
            .map(|also| format!("{} {} from {} > {}", also.intent, also.message, also.from, also.excerpt)),
    );
    details.push(format!("rule: {}", wake.rule));
    details.extend(wake.detail.clone().into_iter().chain(list("ran", &wake.tools)).chain(list("changed", &wake.files)));
    details.extend(wake.gated.iter().map(|action| format!("held by gate {action}")));
    details
}

impl Show for ApprovalList {
    fn show(&self, now: Timestamp) -> String {
        if self.approvals.is_empty() {
            return "Nothing waits for approval.\n".into();
        }
        let each = self.approvals.iter().map(|approval| {
            let (id, agent) = (approval.id, &approval.agent);
            let answer = match approval.dialog {
                true => format!("Answer the dialog in {agent}'s terminal."),
                false => format!("synapse approve {id}   or   synapse deny {id}"),
            };
            let (folder, when) = (inline(&approval.folder, 300), ago(approval.at, now));
            // The action is shown whole: a person must not approve what they can't see.
            format!(
                "{id} · {agent} · gate {} · {when} · in {folder}\n{}{answer}\n",
                approval.gate,
                quote(&approval.action)
            )
        });
        each.collect::<Vec<_>>().join("\n")
    }
}
