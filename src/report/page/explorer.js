// The fields of one plane, as pictures or as plots.

const MOST_DOTS = 1500;

// The chosen row of a field, within the zoom.
function seriesOf(field, view, properties) {
  const { first, count } = zoomed(field.width, view.x, view.zoom);
  return {
    values: field.row(view.sliceOf(field), indexAt(view.y, field.height)).subarray(first, first + count),
    x: (index) => position(field.grid.x, field.source(first + index)),
    kind: field.grid === view.run.grids.data && count <= MOST_DOTS ? "dots" : "line",
    ...properties,
  };
}

function plotAlong(figure, field, series, view, options) {
  const { run } = view;
  const { x, isLine } = field.grid;
  const named = x.step && run.columns.length > 1 && run.columns[0];
  const name = x.kind === "time" ? "time" : "x";
  const xLabel = named || (x.step ? withUnit(name, x.unit) : isLine ? "index" : "x (pixels)");
  const { first, count } = zoomed(field.width, view.x, view.zoom);
  const onClick = (share) => view.change({ x: (first + share * count) / field.width });
  drawPlot(figure, series, { xLabel, onClick, ...options });
}

// Only a blur leaves each datum in the place of an unknown.
function overlaysData(plane, view) {
  return view.run.summary.command === "deconv" && comparable(plane);
}

function plotEstimate(figure, plane, view) {
  const [data, estimate, lower, upper] = ["data", "estimate", "lower", "upper"].map((name) => plane.fields.get(name));
  const band = upper && { kind: "band", upper: seriesOf(upper, view).values, style: "main", label: "95% interval" };
  const series = [
    overlaysData(plane, view) && seriesOf(data, view, { style: "faint", label: "data" }),
    lower && band && seriesOf(lower, view, band),
    seriesOf(estimate, view, { style: "main", label: "estimate" }),
  ];
  plotAlong(figure, estimate, series.filter(Boolean), view, { height: 300 });
}

function addLine(parent, field, plane, view) {
  const { title, remark, measured, limits } = styleOf(field);
  const figure = addFigure(parent, field.name, withUnit(title, measured && field.grid.unit), remark);
  figure.classList.add("wide");
  if (field.name === "estimate") return plotEstimate(figure, plane, view);
  const series = seriesOf(field, view, { style: field.grid === view.run.grids.data ? "faint" : "main" });
  plotAlong(figure, field, [series], view, {
    height: 170,
    limits: { std: [0], residual: [-3, 3] }[field.name] ?? limits,
  });
}

function addPicture(parent, field, plane, view) {
  const { title, remark } = styleOf(field);
  const scene = ["data", "widefield", "estimate"].includes(field.name);
  const planes = scene && view.colour ? view.run.planes.slice(0, 3) : [plane];
  const names = scene && comparable(plane) ? ["data", "estimate", field.name] : [field.name];
  const sharing = planes.flatMap((one) => names.map((name) => one.fields.get(name)));
  const layers = planes.map((one) => one.fields.get(field.name));
  const figure = addFigure(parent, field.name, title, view.colour && !scene ? planeName(view.run, plane.index) : "");
  drawPicture(figure, layers, colourScale(field, sharing, view.contrast), view);
  if (remark) figure.append(html("p", { class: "remark" }, remark));
}

function addProfile(parent, plane, view, span) {
  const { height, block, grid } = plane.fields.get("estimate");
  const channel = view.colour ? `, ${planeName(view.run, plane.index)}` : "";
  const figure = addFigure(
    parent,
    "profile",
    withUnit("Profile", grid.unit),
    `along row ${indexAt(view.y, height) * block}${channel}`,
  );
  figure.className = span;
  plotEstimate(figure, plane, view);
}

// The outer bars also hold what lies beyond them.
function addHistogram(parent, residual, view, span) {
  const [bins, reach] = [41, 5];
  const step = (2 * reach) / (bins - 1);
  const x = (index) => index * step - reach;
  const values = residual.slice(view.sliceOf(residual)).filter((value) => !Number.isNaN(value));
  const density = new Array(bins).fill(0);
  for (const value of values)
    density[clamp(Math.round((value + reach) / step), 0, bins - 1)] += 1 / (values.length * step);
  const normal = density.map((_, i) => Math.exp(-(x(i) ** 2) / 2) / Math.sqrt(2 * Math.PI));
  const figure = addFigure(parent, "residual histogram", "Histogram");
  figure.className = span;
  const series = [
    { kind: "bars", style: "faint", label: "residual", values: density, x },
    { kind: "line", style: "main", label: "pure noise", values: normal, x },
  ];
  drawPlot(figure, series, { height: Math.min(figure.clientWidth, 300), xLabel: "standard deviations" });
}

function describeReduction(plane, run) {
  const parts = ["data", "estimate"].map((name) => {
    const { grid, block, slices } = plane.fields.get(name);
    const cuts = [
      slices.length < grid.slices && `${slices.length} of ${counted(grid.slices, "slice")}`,
      block > 1 && `means of ${grid.isLine ? block : `${block} × ${block}`} values`,
    ];
    return cuts.filter(Boolean).join(", as ");
  });
  const shown = [
    run.planes.length < run.plane_count && `${run.planes.length} of ${counted(run.plane_count, "plane")}`,
    ...(parts[0] === parts[1] ? [parts[0]] : parts.map((part, i) => part && `${part} of the ${i ? "result" : "data"}`)),
  ].filter(Boolean);
  return shown.length ? `To stay small, this page shows ${shown.join("; ")}. The files beside it hold everything.` : "";
}

function drawFields(parent, plane, view) {
  const estimate = plane.fields.get("estimate");
  const hint = estimate.grid.isLine
    ? "Click a plot to centre the zoom."
    : "Click a picture to move the profile and the zoom.";
  const gaps = !view.run.grids.data.isLine && plane.fields.get("residual").values.includes(NaN);
  const remarks = [describeReduction(plane, view.run), gaps && "Green marks data that are missing or saturated.", hint];
  const panels = addSection(parent, "Result", remarks.filter(Boolean).join(" "), "panels");
  const fields = fieldsToShow(plane).filter(
    ({ name, grid }) => !(name === "data" && grid.isLine && overlaysData(plane, view)),
  );
  const pictures = fields.filter(({ grid }) => !grid.isLine);
  for (const field of pictures) addPicture(panels, field, plane, view);
  // Rows hold three pictures. The histogram fills the last one, or shares a new one with the profile.
  const spare = view.run.grids.data.isLine ? null : pictures.length % 3;
  if (spare !== null) addHistogram(panels, plane.fields.get("residual"), view, spare === 1 ? "beside" : "");
  if (!estimate.grid.isLine) addProfile(panels, plane, view, spare === 0 ? "beside" : "wide");
  for (const field of fields.filter(({ grid }) => grid.isLine)) addLine(panels, field, plane, view);
}
