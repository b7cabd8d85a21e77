// Another tab may have changed the analysis, so a tab that the user comes back to is drawn again.
if (!window.otherTabs) {
  let stale = false;
  window.otherTabs = new BroadcastChannel("covary");
  window.otherTabs.onmessage = () => (stale = true);
  for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => window.otherTabs.postMessage(0), true);
  const refresh = () => {
    if (!stale || document.hidden) return;
    stale = false;
    document.querySelector(".st-key-shell-refresh button")?.click();
  };
  addEventListener("focus", refresh);
  document.addEventListener("visibilitychange", refresh);
  document.documentElement.addEventListener("pointerenter", refresh);
}
