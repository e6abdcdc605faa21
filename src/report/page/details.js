// What was learned in one plane: values, traces, regions and the tuning curve.

const CHAIN_STYLES = 4;

function table(headings, rows) {
  const line = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  const kept = headings.map((_, i) => i).filter((i) => rows.some((row) => row[i]));
  const pick = (row) => kept.map((i) => row[i]);
  return html(
    "table",
    {},
    html("thead", {}, line("th", pick(headings))),
    html(
      "tbody",
      {},
      rows.map((row) => line("td", pick(row))),
    ),
  );
}

const ESTIMATE_HEADINGS = ["Value", "95% interval", "R-hat", "Effective draws"];

function estimateCells({ mean, std, lower, upper, rhat, ess }) {
  const shown = (value) => (std > 0 ? fixedTo(value, std / 10) : number(value, 4));
  return [
    std > 0 ? `${shown(mean)} ± ${shown(std)}` : shown(mean),
    Number.isFinite(lower) && `${shown(lower)} to ${shown(upper)}`,
    rhat?.toFixed(2),
    ess?.toFixed(0),
  ];
}

// The noise and the priors, under the names that their traces have.
function termsOf({ noise, priors = [] }) {
  const named = priors.map((term, i) => ({
    id: `prior${i}`,
    role: priors.length > 1 ? `Prior ${i + 1}` : "Prior",
    term,
  }));
  return [{ id: "noise", role: "Noise", term: noise }, ...named].filter(({ term }) => term?.law);
}

const lawOf = (term) => [term.law, term.transform].filter(Boolean).join(":");

function drawValues(parent, summary) {
  const rows = termsOf(summary).flatMap(({ role, term }) => {
    const keys = Object.entries(term).filter(([, value]) => value?.mean !== undefined);
    const label = `${role}, ${lawOf(term)}`;
    return keys.length ? keys.map(([key, value], i) => [i ? "" : label, key, ...estimateCells(value)]) : [[label]];
  });
  if (rows.every((row) => row.length === 1)) return;
  addSection(parent, "Noise and priors", "", "scrolls values").append(
    table(["Term", "Key", ...ESTIMATE_HEADINGS], rows),
  );
}

function histogram(values) {
  const [low, high] = extent(values);
  const counts = new Array(clamp(Math.round(Math.sqrt(values.length)), 5, 40)).fill(0);
  for (const value of values) counts[indexAt((value - low) / (high - low), counts.length)]++;
  return { kind: "bars", style: "main", values: counts, x: (i) => low + ((i + 0.5) * (high - low)) / counts.length };
}

function drawTraces(parent, { summary, traces }) {
  if (!traces.length) return;
  const remark = "Each chain has its own colour. Chains that agree overlap, and none drifts.";
  const grid = addSection(parent, "Traces of the learned values", remark, "traces");
  for (const trace of traces) {
    const [id, key] = trace.name.split(".");
    const title = `${termsOf(summary).find((term) => term.id === id)?.role ?? id} ${key}`;
    const stride = Math.max((summary.draws ?? 0) / trace.values.length, 1);
    const chains = Array.from({ length: trace.height }, (_, chain) => ({
      kind: "line",
      style: `chain chain${chain % CHAIN_STYLES}`,
      values: trace.row(0, chain),
      x: (draw) => draw * stride,
    }));
    drawPlot(addFigure(grid, trace.name, title, stride > 1 && "thinned"), chains, { height: 160, xLabel: "draw" });
    drawPlot(addFigure(grid, `${trace.name} histogram`, "Histogram"), [histogram(trace.values)], {
      height: 160,
      xLabel: key,
    });
  }
}

function drawRegions(parent, { regions, region_count: count }) {
  if (!count) return;
  const remark = regions.length < count ? `The first ${regions.length} of ${count}; regions.csv has them all.` : "";
  const rows = regions.map(({ label, pixels, total }) => [label, pixels, ...estimateCells(total)]);
  const headings = ["Label", "Pixels", "Total", ...ESTIMATE_HEADINGS.slice(1)];
  addSection(parent, "Regions", remark, "scrolls regions").append(table(headings, rows));
}

// Scores along x with the chosen place marked. `makeFigure` is called only if there is something to draw.
function drawScores(makeFigure, all, chosen, options) {
  const points = all.filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y)).sort((a, b) => a.x - b.x);
  if (!points.length) return;
  const curve = { style: "main", values: points.map(({ y }) => y), x: (i) => points[i]?.x };
  const series = [
    { kind: "line", ...curve },
    { kind: "dots", ...curve },
  ];
  if (Number.isFinite(chosen)) series.push({ kind: "line", style: "marker", values: extent(curve.values), x: () => chosen });
  drawPlot(makeFigure(), series, options);
}

function drawTuning(parent, { tuning }) {
  const points = (tuning?.scales ?? []).map((scale, i) => ({ x: Math.log10(scale), y: tuning.scores[i] }));
  const figure = () =>
    addFigure(addSection(parent, "Tuning", "", ""), "tuning", `Score by ${tuning.rule}`, `chosen: ${number(tuning.chosen)}`);
  drawScores(figure, points, Math.log10(tuning?.chosen), { xLabel: "scale", logX: true });
}

// Any JSON value, in words.
function inWords(value, nested = false) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : number(value, 4);
  if (value === null || typeof value !== "object") return String(value ?? "–");
  const parts = Object.entries(value).map(
    ([key, part]) => (Array.isArray(value) ? "" : `${key} `) + inWords(part, true),
  );
  return nested ? `(${parts.join(", ")})` : parts.join(", ");
}

function definitions(entries) {
  return html(
    "dl",
    {},
    entries.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}

const definitionsOf = (object) =>
  definitions(Object.entries(object).map(([key, value]) => [key.replaceAll("_", " "), inWords(value)]));

function drawDetails(parent, plane, run) {
  drawIllumination(parent, plane, run.summary);
  drawAxisSearch(parent, run.summary.geometry);
  drawValues(parent, plane.summary);
  if (run.plane_count > 1 && plane.summary.chosen) {
    addSection(parent, "Chosen for this plane", "", "").append(definitionsOf(plane.summary.chosen));
  }
  drawTraces(parent, plane);
  drawRegions(parent, plane.summary);
  drawTuning(parent, plane.summary);
}
