// Light and dark. A classic script, so that it runs before the first paint.
{
  const KEY = "synapse.theme";
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const system = () => (systemIsDark.matches ? "dark" : "light");
  const current = () => localStorage.getItem(KEY) ?? system();
  const other = () => (current() === "dark" ? "light" : "dark");

  const apply = () => {
    document.documentElement.dataset.theme = current();
    const button = document.getElementById("theme");
    button?.replaceChildren(other() === "dark" ? "☾" : "☀\uFE0E");
    button?.setAttribute("aria-label", `Switch to the ${other()} theme`);
  };

  // Choosing what the system has anyway goes back to following it.
  const toggle = () => {
    if (other() === system()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other());
    apply();
  };

  apply();
  systemIsDark.addEventListener("change", apply);
  addEventListener("storage", apply);
  addEventListener("DOMContentLoaded", () => {
    document.getElementById("theme")?.addEventListener("click", toggle);
    apply();
  });
}
