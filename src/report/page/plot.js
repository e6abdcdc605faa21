// Plots in SVG. A series is {kind, values, x(index), style, label}, where kind is "line", "dots" or "bars", or "band"
// with `values` below and `upper` above.

// Runs of neighbouring points, broken at missing values. Points in one column of the screen are merged into their
// least and greatest, so a long signal keeps its peaks and costs no more than a short one.
function columnsOf(series, toX) {
  const runs = [[]];
  series.values.forEach((low, i) => {
    const high = series.upper?.[i] ?? low;
    const x = toX(series.x(i));
    const last = runs.at(-1).at(-1);
    const merges = last && Math.abs(x - last.x) < 0.7;
    if (Number.isNaN(low)) {
      if (last && !merges) runs.push([]);
    } else if (merges) {
      last.low = Math.min(last.low, low);
      last.high = Math.max(last.high, high);
    } else {
      runs.at(-1).push({ x, low, high });
    }
  });
  return runs.filter((run) => run.length);
}

function pathOf(series, toX, toY) {
  const at = (x, value) => `${x.toFixed(1)},${toY(value).toFixed(1)}`;
  const half = (toX(series.x(1)) - toX(series.x(0))) / 2;
  const outline = {
    line: (run) => `M${run.map(({ x, low, high }) => `${at(x, low)} ${at(x, high)}`).join(" ")}`,
    dots: (run) => run.map(({ x, low, high }) => `M${at(x, low)} ${at(x, high)}`).join(""),
    band: (run) => `M${run.map(({ x, high }) => at(x, high))} ${run.map(({ x, low }) => at(x, low)).reverse()}Z`,
    bars: (run) =>
      run.map(({ x, high }) => `M${at(x - half, 0)} ${at(x - half, high)} ${at(x + half, high)} ${at(x + half, 0)}Z`),
  }[series.kind];
  const d = columnsOf(series, toX).flatMap(outline).join("");
  return svg("path", { class: `${series.kind} ${series.style}`, d });
}

// Ticks of an axis that holds log10 of its values.
function logTicks(low, high, count) {
  const even = ticks(low, high, count);
  const whole = even.filter(({ value }) => Number.isInteger(value));
  return (whole.length > 1 ? whole : even).map(({ value }) => ({ value, label: number(10 ** value) }));
}

// Keeps every second tick until the labels have room.
function thinned(marks, width) {
  const room = 7 * Math.max(...marks.map(({ label }) => label.length)) + 14;
  return marks.length > 1 && marks.length * room > width
    ? thinned(
        marks.filter((_, i) => i % 2 === 0),
        width,
      )
    : marks;
}

// `onClick` gets the share of the x axis. A plot of bars has no y axis.
function drawPlot(figure, series, { height = 220, xLabel, logX, limits = [], onClick }) {
  const bars = series[0].kind === "bars";
  const reach = bars ? 0.5 : 0;
  const [x0, x1] = extent(series.flatMap((one) => [one.x(-reach), one.x(one.values.length - 1 + reach)]));
  const [low, high] = extent(limits, ...series.flatMap((one) => [one.values, one.upper ?? []]));
  const [y0, y1] = [bars ? 0 : low - (high - low) / 25, high + (high - low) / 25];
  const yTicks = bars ? [] : ticks(y0, y1, height / 70);
  const width = figure.clientWidth;
  const left = bars ? 14 : Math.max(46, 12 + 7 * Math.max(...yTicks.map(({ label }) => label.length)));
  const [right, top, bottom] = [width - 14, 6, height - 38];
  const toX = (x) => left + ((right - left) * (x - x0)) / (x1 - x0);
  const toY = (y) => bottom - ((bottom - top) * (y - y0)) / (y1 - y0);
  const xTicks = thinned((logX ? logTicks : ticks)(x0, x1, Math.max(width / 150, 2)), right - left);
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": figure.firstChild.textContent },
    yTicks.flatMap(({ value, label }) => [
      svg("path", { class: "grid", d: `M${left},${toY(value)}H${right}` }),
      svg("text", { x: left - 6, y: toY(value) + 4, "text-anchor": "end" }, label),
    ]),
    xTicks.flatMap(({ value, label }) => [
      svg("path", { class: "axis", d: `M${toX(value)},${bottom}v4` }),
      svg("text", { x: toX(value), y: bottom + 17 }, label),
    ]),
    series.map((one) => pathOf(one, toX, toY)),
    svg("path", { class: "axis", d: `M${left},${bottom}H${right}` }),
    svg("text", { x: (left + right) / 2, y: height - 4 }, xLabel),
  );
  if (onClick) {
    plot.classList.add("pointable");
    plot.onclick = (event) =>
      onClick(clamp((event.clientX - plot.getBoundingClientRect().x - left) / (right - left), 0, 1));
  }
  const keys = series.filter(({ label }) => label);
  for (const { kind, style, label } of keys.length > 1 ? keys : []) {
    figure.firstChild.append(html("span", { class: "key" }, html("i", { class: `${kind} ${style}` }), label));
  }
  figure.append(plot);
}
