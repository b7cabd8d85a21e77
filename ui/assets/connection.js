// Says in Covary's words when the server has gone. It is set up once, and outlives the page's elements.
if (!document.getElementById("server-gone")) {
  const app = document.querySelector('[data-testid="stApp"]');
  const banner = Object.assign(document.createElement("div"), { id: "server-gone", role: "alert", hidden: true });
  banner.textContent = MESSAGE;
  document.body.append(banner);
  let pending;
  new MutationObserver(() => {
    if (app.dataset.testConnectionState === "CONNECTED") {
      pending = clearTimeout(pending);
      banner.hidden = true;
    } else pending ??= setTimeout(() => (banner.hidden = false), 1000);
  }).observe(app, { attributeFilter: ["data-test-connection-state"] });
}
