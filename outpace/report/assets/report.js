"use strict";

const SOFT = "#566173";
const LINE = "#e9ecf1";
const font = { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: SOFT };

function axis(own, house) {
  return {
    automargin: true, fixedrange: true, gridcolor: LINE, zerolinecolor: "#c5cbd5", ...house, ...own,
    title: { ...own.title, font, standoff: 8 },
  };
}

function sizeOf(plot) {
  return { width: Math.floor(plot.getBoundingClientRect().width), height: plot.clientHeight };
}

function draw(plot) {
  const { traces, x, layout } = JSON.parse(plot.nextElementSibling.textContent);
  const spike = { spikecolor: "#aab2bf", spikethickness: -1, spikedash: "solid" };
  Plotly.newPlot(plot, traces.map((trace) => ({ x, ...trace })), {
    font, showlegend: false, hovermode: "x unified", dragmode: false, bargap: 0.25,
    margin: { l: 4, r: 10, t: 8, b: 4 },
    hoverlabel: { bgcolor: "#fff", bordercolor: "#c5cbd5", font: { ...font, color: "#1a2230" }, namelength: -1 },
    ...layout, ...sizeOf(plot),
    xaxis: axis(layout.xaxis, { showgrid: false, zeroline: false, ticks: "outside", ticklen: 4, tickcolor: "#c5cbd5", showline: true, linecolor: "#c5cbd5", ...spike }),
    yaxis: axis(layout.yaxis, { ticklabelstandoff: 4 }),
  }, { displayModeBar: false, typesetMath: false });
}

// A chart is drawn when it first has a size, so those in a closed fold cost nothing.
function fit(plot) {
  const size = sizeOf(plot);
  if (!size.width || plot.closest("details:not([open])")) return;
  if (!plot.data) draw(plot);
  else if (size.width !== plot.layout.width || size.height !== plot.layout.height) Plotly.relayout(plot, size);
}

const plots = [...document.querySelectorAll(".plot")];
const fitAll = () => plots.forEach(fit);
const resized = new ResizeObserver((entries) => entries.forEach((entry) => fit(entry.target)));
plots.forEach((plot) => resized.observe(plot));
document.addEventListener("toggle", fitAll, true);
addEventListener("beforeprint", () => document.querySelectorAll(".blocks details").forEach((each) => (each.open = true)));
matchMedia("print").addEventListener("change", fitAll);

for (const key of document.querySelectorAll(".legend button")) {
  key.addEventListener("click", () => {
    const plot = key.closest("figure").querySelector(".plot");
    const visible = key.ariaPressed === "false";
    const own = plot.data.flatMap((trace, at) => (trace.meta === Number(key.value) ? [at] : []));
    key.ariaPressed = String(visible);
    if (own.length) Plotly.restyle(plot, { visible }, own);
  });
}

// Inside the web page, the report gives up its own margins and tells the page how tall it is.
if (window.name === "outpace-report") {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => parent.postMessage({ height: document.body.offsetHeight }, "*")).observe(document.body);
}
