// Keeps what the hands do from going astray. It is set up once, and outlives the page's elements.
if (!window.steadyInput) {
  window.steadyInput = true;

  // When these buttons go, the next of their kind moves under the pointer. A double click is one click.
  const replaced = ["-remove-", "st-key-remove-", "st-key-answer-", "st-key-fix-", "st-key-earlier-"];
  const selector = replaced.map((part) => `[class*="${part}"] button`).join();
  addEventListener("click", (event) => event.detail > 1 && event.target.closest(selector) && event.stopPropagation(), true);

  // A box is replaced when Covary respells its text. The keyboard's focus passes to the new one.
  let box;
  addEventListener("focusin", ({ target }) => (box = target.matches("input:not([role]), textarea") ? target : null));
  addEventListener("pointerdown", ({ target }) => target === box || (box = null), true);
  new MutationObserver(() => {
    if (!box || box.isConnected || document.activeElement !== document.body) return;
    const heir = [...document.querySelectorAll(box.tagName)].find((each) => each.ariaLabel === box.ariaLabel);
    heir?.focus();
    if (heir?.type !== "number") heir?.setSelectionRange(heir.value.length, heir.value.length);
  }).observe(document.body, { childList: true, subtree: true });

  // Streamlit sends text only when its box is left, so a reload would lose it. The report's is sent at each pause.
  let pause;
  addEventListener("input", ({ target }) => {
    if (!target.closest(".st-key-report-text")) return;
    clearTimeout(pause);
    const enter = { key: "Enter", keyCode: 13, ctrlKey: true, metaKey: true, bubbles: true };
    pause = setTimeout(() => target.dispatchEvent(new KeyboardEvent("keydown", enter)), 1000);
  });
}
