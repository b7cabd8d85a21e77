// Keeps a tab true to the server. It is set up once, and outlives the page's elements.
if (!document.getElementById("server-gone")) {
  let stale = false;
  const refresh = () => {
    if (!stale || document.hidden) return;
    stale = false;
    document.querySelector(".st-key-shell-refresh button")?.click();
  };

  // Another tab may have changed the analysis, so one that the user comes back to is drawn again.
  const tabs = new BroadcastChannel("covary");
  tabs.onmessage = () => (stale = true);
  for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => tabs.postMessage(0), true);
  addEventListener("focus", refresh);
  document.addEventListener("visibilitychange", refresh);
  document.documentElement.addEventListener("pointerenter", refresh);

  // When the server has gone, say so in Covary's words. Once it is back, it may hold other work or none.
  const app = document.querySelector('[data-testid="stApp"]');
  const banner = Object.assign(document.createElement("div"), { id: "server-gone", role: "alert", hidden: true });
  banner.textContent = MESSAGE;
  document.body.prepend(banner);
  let pending;
  new MutationObserver(() => {
    if (app.dataset.testConnectionState !== "CONNECTED") {
      pending ??= setTimeout(() => (banner.hidden = false), 1000);
    } else {
      pending = clearTimeout(pending);
      banner.hidden = stale = true;
      setTimeout(refresh, 100);
    }
  }).observe(app, { attributeFilter: ["data-test-connection-state"] });
}
