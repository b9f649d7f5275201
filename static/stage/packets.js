// A message, seen travelling from its sender to each recipient.

import { byId, h } from "../dom.js";
import { model, onEvent } from "../model.js";
import { mayMove } from "../pace.js";
import { curveBetween } from "./arrows.js";
import { places } from "./places.js";

const FLIGHT = 1100;
/** A burst of mail is a blur anyway. */
const MOST_AT_ONCE = 40;
/** The operator has no node, so its mail drops in from above and leaves the same way. */
const DROP = 90;

/**
 * @param {string} sender
 * @param {string} recipient
 */
function route(sender, recipient) {
  const [from, to] = [sender, recipient].map((name) => model.named.get(name)?.id);
  if (from && to) return curveBetween(from, to)?.line;
  const place = places.get(from ?? to ?? "");
  return place && (from ? `M${place.x} ${place.y}v${-DROP}` : `M${place.x} ${place.y - DROP}v${DROP}`);
}

export function startPackets() {
  const layer = byId("packets");
  onEvent((event) => {
    if (event.event !== "message" || !mayMove()) return;
    for (const recipient of event.to) {
      const path = route(event.from, recipient);
      if (!path || layer.childElementCount >= MOST_AT_ONCE) continue;
      const packet = layer.appendChild(h("span.packet"));
      packet.style.offsetPath = `path("${path}")`;
      const journey = { offsetDistance: ["0%", "100%"], opacity: [0, 1, 1, 1, 1, 1, 0] };
      packet.animate(journey, { duration: FLIGHT, easing: "ease-in-out" }).onfinish = () => packet.remove();
    }
  });
}
