// The canvas. `sync` feeds `model` from the broker; the rest draws the model and calls the broker's verbs.

import { enter } from "./api.js";
import { startApprovals } from "./approvals.js";
import { startBar } from "./bar.js";
import { startKeys } from "./keys.js";
import { startPanel } from "./panels/panel.js";
import { startSearch } from "./search.js";
import { startPackets } from "./stage/packets.js";
import { startPointer } from "./stage/pointer.js";
import { startScene } from "./stage/scene.js";
import { startSync } from "./sync.js";

startBar();
startApprovals();
startScene();
startPackets();
startPointer();
startPanel();
startSearch();
startKeys();

// Labels are measured once, so the font comes first. Without it, the system's own serves.
await Promise.allSettled([enter(), document.fonts.load("1em Inter")]);
startSync();
