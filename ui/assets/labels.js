// Only the browser knows a chart's width, so here the labels that Plotly lets collide are parted.
if (!window.partLabels) {
  const boxIn = (frame, element, trim = 2) => {
    const { x, y, width, height } = element.getBBox();
    const turn = frame.getScreenCTM().inverse().multiply(element.getScreenCTM());
    const corners = [[x, y + trim], [x + width, y + height - trim]].map((at) => new DOMPoint(...at).matrixTransform(turn));
    const [[left, right], [top, bottom]] = ["x", "y"].map((way) => corners.map((at) => at[way]).sort((a, b) => a - b));
    return { left, right, top, bottom };
  };
  const meet = (a, b) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom && b.top < a.bottom;
  const moved = (box, x, y) => ({ left: box.left + x, right: box.right + x, top: box.top + y, bottom: box.bottom + y });

  // Shows every label of a row or every second, third and so on, whichever first leaves them clear.
  const thinned = (row) => {
    const boxes = row.map((label) => boxIn(row[0], label));
    let step = 1;
    while (boxes.some((box, at) => at && at % step === 0 && meet(box, boxes[at - step]))) step++;
    return row.map((label, at) => [label.style, "visibility", at % step ? "hidden" : ""]);
  };

  // Moves each note into the chart, then up or down to the nearest place clear of the other labels.
  const parted = (notes, fixed) => {
    const frame = notes[0].ownerSVGElement;
    const taken = fixed.map((label) => boxIn(frame, label));
    return notes.map((note) => {
      const box = boxIn(frame, note, 0.5);
      const across = Math.max(-box.left, Math.min(frame.width.baseVal.value - box.right, 0));
      const down = [0, ...taken.flatMap((other) => [other.bottom - box.top + 0.1, other.top - box.bottom - 0.1])]
        .filter((y) => box.top + y >= 0 && box.bottom + y <= frame.height.baseVal.value)
        .sort((a, b) => Math.abs(a) - Math.abs(b))
        .find((y) => !taken.some((other) => meet(moved(box, across, y), other))) ?? 0;
      taken.push(moved(box, across, down));
      return [note.style, "translate", `${across}px ${down}px`];
    });
  };

  // Where a forest plot's names and numbers leave its intervals no room, they stand above them instead.
  const stack = (plot) => {
    const { meta, yaxis } = plot.layout;
    if (!meta?.sides) return;
    const narrow = plot.clientWidth - meta.sides.l - meta.sides.r < 130;
    plot.toggleAttribute("data-stacked", narrow);
    // A line that showed through a minus sign would make it a plus.
    if (narrow) plot.style.setProperty("--paper", getComputedStyle(plot.closest(".stApp")).backgroundColor);
    for (const label of plot.querySelectorAll(".ytick text, .y2tick text")) {
      const [lines, heading] = [label.querySelectorAll(".line").length || 1, !meta.rows.includes(label.__data__.x)];
      label.style.setProperty("--raised", `${heading ? -4 : -6 - 8 * lines}px`);
      label.style.fontSize = `${narrow && heading && lines > 1 ? 10.5 : yaxis.tickfont.size}px`;
    }
    if (narrow !== yaxis.automargin) return;
    const { l, r } = narrow ? { l: 6, r: 6 } : meta.sides;
    const changes = { "margin.l": l, "margin.r": r };
    for (const axis of ["yaxis", "yaxis2"])
      Object.assign(changes, { [`${axis}.automargin`]: !narrow, [`${axis}.ticklabeloverflow`]: "allow" });
    window.Plotly.relayout(plot, changes);
  };

  window.partLabels = (plot) => {
    stack(plot);
    const all = (selector) => [...plot.querySelectorAll(selector)].filter((each) => each.textContent.trim());
    const rows = new Map([["x", all(".xtick text")], ["y", all(".ytick text")]]);
    const notes = [];
    for (const note of all(".annotation")) {
      note.style.translate = "";
      // A cell of the table under a chart is named after its line, which it must not leave.
      const line = plot.layout.annotations[note.dataset.index]?.name;
      line ? rows.set(line, [...(rows.get(line) ?? []), note]) : notes.push(note);
    }
    const fixed = all(".xtick text, .ytick text, .y2tick text, .g-xtitle text, .g-ytitle text, .legendtext");
    // All is measured before anything is changed, so that the page is laid out once.
    const changes = [...[...rows.values()].flatMap(thinned), ...(notes.length ? parted(notes, fixed) : [])];
    for (const [style, property, value] of changes) style[property] = value;
  };

  const drawn = new Set();
  new MutationObserver((records) => {
    for (const { target } of records) {
      const plot = target.closest?.(".xaxislayer-above, .yaxislayer-above, .infolayer")?.closest(".js-plotly-plot");
      if (!plot || drawn.has(plot)) continue;
      drawn.add(plot);
      requestAnimationFrame(() => drawn.delete(plot) && plot.layout?.width && plot.checkVisibility() && partLabels(plot));
    }
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["transform"] });
}
