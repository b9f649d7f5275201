//! The demo's story. A feature is written, reviewed, tested and held at a gate, while a storefront catches up.
//!
//! No agent's woken turn leads back to itself, so each chain ends.

use std::time::Duration;

use synapse_client::wire::Intent::{self, Ask, Inform, Request};
use synapse_client::wire::Kind;

use self::Step::{AskThePerson, Claim, Edit, Hear, Quit, Run, Say, Tell, Think};
use super::transcript::Imitated::{self, Claude, Codex};

/// How often the made-up person types each prompt again.
pub const ROUND: Duration = Duration::from_secs(45);

pub struct Part {
    pub name: &'static str,
    pub host: Imitated,
    pub project: &'static str,
    /// Seconds until its first typed turn.
    pub begins_after: u64,
    pub typed: &'static [Step],
    pub woken: &'static [Step],
}

pub enum Step {
    /// The person's prompt.
    Hear(&'static str),
    Say(&'static str),
    Run(&'static str),
    Edit(&'static str),
    /// A path, and why.
    Claim(&'static str, &'static str),
    Tell(&'static str, Intent, &'static str),
    /// For so many seconds.
    Think(u64),
    AskThePerson(u64),
    Quit,
}

const EXTRA: Part = Part {
    name: "",
    host: Claude,
    project: "",
    begins_after: 0,
    typed: &[],
    woken: &[Think(2), Say("Noted. Nothing on my side needs to change.")],
};

pub const PARTS: &[Part] = &[
    Part {
        name: "api",
        project: "acme-api",
        typed: &[
            Hear("Add rate limiting to the public endpoints, and get it reviewed."),
            Claim("src/limiter.rs", "adding rate limits"),
            Edit("src/limiter.rs"),
            Say(
                "I added a **token bucket** for each API key:\n\n- 100 requests a minute, in bursts of up to 20\n- `429` with `Retry-After` once it is empty\n\n```rust\nlet limiter = Limiter::per_minute(100).burst(20);\n```",
            ),
            Tell("reviewer", Request, "Please review the rate limiter in `src/limiter.rs`."),
            Tell("web", Request, "`/orders` can now answer **429**. Honour `Retry-After`."),
            Tell("docs", Inform, "The public endpoints now allow 100 requests a minute."),
        ],
        woken: &[
            Edit("src/limiter.rs"),
            Run("cargo test limiter"),
            Say("Fixed: the bucket now uses a monotonic clock."),
        ],
        ..EXTRA
    },
    Part {
        name: "reviewer",
        host: Codex,
        project: "acme-api",
        woken: &[
            Run("git diff main -- src/limiter.rs"),
            Say(
                "One finding, and it is small.\n\n| Line | Finding |\n|---|---|\n| 42 | The wall clock can step back |",
            ),
            Tell("api", Inform, "Sound, with one fix: line 42 reads the wall clock. Use a monotonic one."),
            Tell("tester", Request, "Load-test the limiter at twice its rate."),
        ],
        ..EXTRA
    },
    Part {
        name: "tester",
        project: "acme-api",
        woken: &[
            Edit("tests/limiter_load.rs"),
            Edit("src/limiter.rs"),
            Run("cargo test --release limiter_load"),
            Say("At 200 requests a minute, exactly half are refused. The p99 is **4 ms**."),
            Tell("reviewer", Inform, "The load test passes."),
            Tell("release", Request, "The limiter is reviewed and tested. Ship it."),
        ],
        ..EXTRA
    },
    Part {
        name: "web",
        project: "storefront",
        begins_after: 26,
        typed: &[
            Hear("Make the checkout survive a flaky network."),
            Edit("src/checkout/submit.ts"),
            Run("npm test -- checkout"),
            Think(10),
            Say("Orders now carry an idempotency key, so a retry can't charge twice."),
        ],
        woken: &[
            Edit("src/api/client.ts"),
            Tell("design-system", Ask, "Is there a banner for \"try again in a moment\"?"),
            Think(14),
            Say("The client now waits for `Retry-After`, then tries once more."),
            Tell("api", Inform, "The storefront backs off on a 429."),
        ],
        ..EXTRA
    },
    Part {
        name: "design-system",
        host: Codex,
        project: "storefront",
        woken: &[
            Run("rg Banner src/components"),
            Think(3),
            Say("`<Banner tone=\"patient\">` does this already, countdown included."),
            Tell("web", Inform, "Yes: `<Banner tone=\"patient\">`. It counts down by itself."),
        ],
        ..EXTRA
    },
    Part {
        name: "accessibility",
        project: "storefront",
        begins_after: 2,
        typed: &[
            Hear("Check the checkout with a screen reader's eyes."),
            Run("npx playwright test a11y"),
            Say("Two fields have no label. May I change the shared form component?"),
            AskThePerson(24),
            Edit("src/components/Field.tsx"),
            Tell("web", Inform, "`Field` now requires a label."),
        ],
        ..EXTRA
    },
    Part {
        name: "release",
        host: Codex,
        project: "infra",
        woken: &[
            Edit("deploy/api.yaml"),
            Run("git push origin main"),
            Say("Pushed. The rollout is at 10%."),
            Tell("tester", Inform, "The limiter is rolling out."),
        ],
        ..EXTRA
    },
    Part {
        name: "migrations",
        project: "infra",
        typed: &[Hear("Index orders by customer."), Edit("db/042_orders.sql"), Say("The index is in place."), Quit],
        ..EXTRA
    },
    Part {
        name: "docs",
        host: Codex,
        project: "handbook",
        begins_after: 30,
        typed: &[
            Hear("Bring the API guide up to date."),
            Edit("guides/limits.md"),
            Think(8),
            Say("The guide has a new section on rate limits."),
        ],
        ..EXTRA
    },
];

/// Source, reader, and the kinds that wake the reader.
pub const LINKS: &[(&str, &str, &[Kind])] = &[
    ("api", "reviewer", &[Kind::Request]),
    ("reviewer", "api", &[Kind::Reply]),
    ("reviewer", "tester", &[Kind::Request]),
    ("tester", "release", &[Kind::Request]),
    ("api", "web", &[Kind::Request]),
    ("api", "docs", &[]),
    ("web", "design-system", &[Kind::Ask]),
    ("design-system", "web", &[]),
    ("accessibility", "web", &[]),
    ("migrations", "release", &[]),
];
