// The broker's replies, as `client/src/wire` defines them. Only the type checker reads this.

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{wakes: number, tokens: number}} Spend
 * @typedef {"working" | "idle" | "waiting" | "offline"} State
 */

/**
 * @typedef {object} Agent
 * @property {string} id
 * @property {string} name
 * @property {string | null} host
 * @property {string | null} label
 * @property {State} state
 * @property {string | null} folder
 * @property {string | null} branch
 * @property {string | null} doing
 * @property {"wake" | "hooks" | "inbox" | "later"} reach
 * @property {number} unread
 * @property {string | null} description
 * @property {string} frame
 * @property {Point | null} place
 * @property {number} claims
 * @property {Spend} spent
 */

/**
 * @typedef {{from: string, to: string, on: string[], paths: string[], spent: Spend, live: boolean}} Link
 * @typedef {{key: string, label: string, shading: number}} Frame
 * @typedef {Spend & {from: string}} Hour
 */

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} at
 * @property {string} agent
 * @property {string | null} host
 * @property {string} gate
 * @property {string} action
 * @property {string} folder
 * @property {boolean} dialog
 */

/**
 * @typedef {object} Snapshot
 * @property {Agent[]} agents
 * @property {Link[]} links
 * @property {Frame[]} frames
 * @property {Approval[]} approvals
 * @property {Collision[]} contested
 * @property {boolean} paused
 * @property {string | null} held
 * @property {Record<string, number | string | null>} limits
 * @property {Hour[]} hours
 * @property {number} unread
 * @property {string[]} kinds
 * @property {Record<string, string>} hosts
 * @property {string} user_home
 * @property {string[]} problems
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} from
 * @property {{name: string, state: string, transit: string | null}[]} to
 * @property {string} intent
 * @property {string} text
 * @property {{path: string, lines: string | null}[]} refs
 * @property {string} sent_at
 */

/**
 * @typedef {object} Thread
 * @property {string} id
 * @property {string} subject
 * @property {string[]} members
 * @property {number} count
 * @property {string} last_at
 * @property {string} state
 * @property {{from: string, to: string}[]} open
 * @property {Message[]} messages
 */

/**
 * @typedef {object} Wake
 * @property {string} id
 * @property {string} at
 * @property {string} agent
 * @property {string} from
 * @property {string} intent
 * @property {string} excerpt
 * @property {string} chain
 * @property {number} depth
 * @property {string | null} parent
 * @property {string} rule
 * @property {string | null} route
 * @property {string} outcome
 * @property {string | null} detail
 * @property {string | null} shown
 * @property {string[]} tools
 * @property {string[]} files
 * @property {string[]} gated
 * @property {{from: string, excerpt: string}[]} merged
 * @property {number} tokens
 */

/**
 * @typedef {{kind: "prompt" | "reply" | "edit" | "command" | "failure", text: string, at: string | null}} Entry
 * @typedef {{done: string}} Done
 * @typedef {{receipts: {to: string, outlook: string}[], notes: string[]}} Sent
 */

/**
 * @typedef {{agent: string, path: string, reason: string | null, expires_at: string}} Claim
 * @typedef {"stopped" | "overridden" | "noted"} CollisionOutcome
 * @typedef {{agent: string, other: string, path: string, claimed: boolean, outcome: CollisionOutcome}} Collision
 */

/**
 * @typedef {object} Story
 * @property {Approval[]} approvals
 * @property {string[]} waiting
 * @property {boolean} paused
 * @property {{agent: string, why: string}[]} stranded
 * @property {{agent: string, limit: string, times: number}[]} limits
 * @property {{from: string, to: string, excerpt: string}[]} unanswered
 * @property {number} unanswered_count
 * @property {number} unread
 * @property {ProjectStory[]} projects
 */

/**
 * @typedef {object} ProjectStory
 * @property {string} project
 * @property {AgentStory[]} agents
 * @property {{from: string, to: string, rule: string, times: number}[]} wakes
 * @property {{at: string, agent: string, hash: string, subject: string}[]} commits
 * @property {Collision[]} collisions
 * @property {number} tokens
 */

/**
 * @typedef {object} AgentStory
 * @property {string} name
 * @property {string | null} host
 * @property {number} messages
 * @property {number} commits
 * @property {string[]} files
 * @property {number} file_count
 * @property {number} tokens
 * @property {string | null} last_said
 */

/**
 * What each verb answers.
 * @typedef {{
 *   "canvas/snapshot": Snapshot,
 *   "canvas/markdown": {html: string[]},
 *   "canvas/place": Done,
 *   "canvas/limits": Done,
 *   approve: Done,
 *   claim: {claims: Claim[]},
 *   confirm: Done,
 *   deny: Done,
 *   digest: Story,
 *   handoff: Sent,
 *   inbox: {messages: Message[], notices: string[], lease: string | null},
 *   link: Done,
 *   log: {wakes: Wake[], more: boolean},
 *   pause: Done,
 *   read: {entries: Entry[], earlier: string | null, note: string | null, changes: string | null},
 *   release: Done,
 *   rename: {was: string, name: string, adopted: boolean},
 *   resume: Done,
 *   send: Sent,
 *   subscribe: Done,
 *   threads: {threads: Thread[]},
 *   unlink: Done,
 *   unsubscribe: Done,
 * }} Replies
 */

/**
 * The events that the page looks into. Any other means only that something has changed.
 * @typedef {{event: "state", agent: string, state: State, doing: string | null}} StateEvent
 * @typedef {StateEvent
 *   | {event: "message", from: string, to: string[]}
 *   | {event: "claims", agent: string}
 *   | {event: "moved", places: Record<string, Point>, by: string | null}
 *   | {event: "connected" | "delivered" | "notice" | "renamed" | "wake"}} BrokerEvent
 */

export {};
