// Usage: tests/sandbox node tests/browser/screenshots.js FOLDER
//
// Pictures to look at after a change of design. `demo-light.png` is the one in the docs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { crowd, heldPush, trio } from "./scenes.js";
import { World, binary, launch, node, still } from "./world.js";

const SCREENS = { laptop: { width: 1440, height: 860 }, narrow: { width: 390, height: 800 } };

const [folder] = process.argv.slice(2);
const browser = await launch();

async function shoot(page, name) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await still(page);
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
  }
}

async function few(world) {
  const cast = await trio(world);
  cast.api.say("I added a **token bucket**:\n\n- 100 requests a minute\n- `429` once it is empty");
  await cast.api.prompt();
  await heldPush(world, cast);
  await world.link("web", "api");
}

for (const [name, populate] of Object.entries({ 3: few, 40: (world) => crowd(world, 40, 36) })) {
  for (const [screen, viewport] of Object.entries(SCREENS)) {
    const world = await World.start();
    await populate(world);
    const page = await world.open(browser, { viewport });
    await shoot(page, `${name}-${screen}`);
    await page.locator(".disc").first().click();
    await page.locator(".threads > *").first().waitFor();
    await page.mouse.move(0, 0);
    await shoot(page, `${name}-${screen}-panel`);
    await world.end();
  }
}

const demo = spawn(binary, ["demo", "--no-open", "--json"], { stdio: ["ignore", "pipe", "inherit"] });
const [line] = await once(createInterface(demo.stdout), "line");
const page = await browser.newPage({ viewport: SCREENS.laptop });
await page.goto(JSON.parse(line).url);
await page.locator(".approval").waitFor({ timeout: 90_000 });
await page.keyboard.press("t");
await page.locator(".chain").first().waitFor();
await page.locator(".arrow[data-live]").first().waitFor({ state: "attached", timeout: 90_000 });
await shoot(page, "demo");
for (const view of ["Digest", "Limits", "Controls"]) {
  await page.getByRole("button", { name: view }).click();
  await page.locator(".project, .budgets, #help[open]").first().waitFor();
  await shoot(page, `demo-${view.toLowerCase()}`);
}
await page.keyboard.press("Escape");
await node(page, "api").locator(".disc").click({ force: true });
await page.locator(".markdown").first().waitFor();
await shoot(page, "demo-agent");
await page.locator(".chip").first().click();
await shoot(page, "demo-link");
demo.kill();
await browser.close();
