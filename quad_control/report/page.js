// Draws each figure, and keeps the time axes together.
"use strict";

function unpack(key, value) {
  if (value?.float32 === undefined) return value;
  return new Float32Array(Uint8Array.from(atob(value.float32), (c) => c.charCodeAt(0)).buffer);
}

function follow(source, linked) {
  const range = source.layout.xaxis.range;
  for (const other of linked) {
    if (String(other.layout.xaxis.range) !== String(range)) Plotly.relayout(other, { "xaxis.range": [...range] });
  }
}

async function draw() {
  const figures = JSON.parse(document.getElementById("figures").textContent, unpack);
  const linked = [];
  for (const [index, div] of document.querySelectorAll(".plot").entries()) {
    const { data, layout } = figures[index];
    layout.modebar = { bgcolor: "transparent", color: "#bbb", activecolor: "#444" }; // a long legend runs under it
    await Plotly.newPlot(div, data, layout, {
      responsive: true,
      displaylogo: false,
      showSendToCloud: false,
      modeBarButtonsToRemove: ["select2d", "lasso2d", "sendChartToCloud"],
      toImageButtonOptions: { format: layout.scene ? "png" : "svg", filename: div.id },
    });
    if (figures[index].linked) linked.push(div);
  }
  for (const div of linked) div.on("plotly_relayout", () => follow(div, linked));
  document.body.dataset.drawn = figures.length;
}

window.drawn = draw();
