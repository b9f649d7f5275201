//! What happened while the person was away.

use serde_json::json;

use crate::claims::edit;
use crate::commits::{call, commits};
use crate::host::answer;
use crate::wakes::AT_ONCE;
use crate::world::*;

#[test]
fn the_digest_offers_to_approve_only_what_it_shows_whole() {
    let world = World::with("[gates]\nalways = true");
    let web = world.codex(&world.daemon(&[]), "web");
    web.before(&format!("echo {}; git push", "x".repeat(200)));
    web.before("echo done\ngit push");
    let digest = world.ok("digest");
    assert_eq!(digest.matches("web, gate push (see all of it: synapse approvals)").count(), 2, "{digest}");
}

#[test]
fn the_digest_puts_what_needs_the_person_first() {
    let world = World::with(&format!("{AT_ONCE}per_link = 1"));
    world.repository("shop");
    let (api, web, lone) = (world.claude("shop"), world.codex(&world.daemon(&[]), "shop"), world.claude("elsewhere"));
    has(&world.ok("digest"), "Nothing needs you.\nNo agent");
    world.ok("link shop shop-2 --wake");
    api.prompt("go");
    edit(&api, "README");
    call(&api, "git commit", "git commit --allow-empty -m 'Add limits'");
    api.ok("send shop-2 'please review' --intent request");
    answer(&web);
    edit(&web, "README");
    web.before("git push");
    web.replied("Found one bug.", 2_500);
    web.stop();
    api.ok("send shop-2 again --intent warn");
    lone.hook("PermissionRequest", json!({}));

    until("the commit is known", || commits(&world).len() == 1);
    let digest = world.ok("digest --since 2h");
    let mut rest = digest.as_str();
    for part in [
        "approval   shop-2, gate push (synapse approve a1) > git push",
        "waiting    elsewhere, in its terminal",
        "limit      shop-2: the limit of 1 wakes a link",
        "unanswered m1 shop → shop-2",
        "shop · last 2h · 2.5k tokens",
        "shop: edited 1 file (README) · 1 commit · sent 2 messages",
        "shop-2: 2.5k tokens · last said > Found one bug.",
        "shop woke shop-2 1 time (subscription to request)",
        "by shop on main, 0 files > Add limits",
        "shop-2 was stopped from editing README, which shop was editing",
    ] {
        has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
    assert!(digest.lines().count() <= 24);
    assert_eq!(world.json("digest --since 2999-01-01")["projects"], json!([]));
    lacks(&lone.ok("digest"), "shop");
}
