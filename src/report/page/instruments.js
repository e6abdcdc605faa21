// What one instrument has to show: the spectra and patterns of SIM, and the search for the axis of CT.

// Frequencies are in cycles per data pixel, so a spectrum spans `zoom` of them.
function drawSpectrum(figure, spectrum, scale, { zoom, carriers = [], cutoff }) {
  const whole = (count) => ({ first: 0, count });
  const canvas = paint([spectrum.values], spectrum.width, whole(spectrum.width), whole(spectrum.height), scale, "heat");
  const marks = svg(
    "svg",
    { class: "marks", viewBox: `${-zoom / 2} ${-zoom / 2} ${zoom} ${zoom}` },
    cutoff && svg("circle", { class: "cutoff", r: cutoff }),
    carriers.flatMap(([x, y]) =>
      [1, -1].map((sign) => svg("circle", { class: "carrier", cx: sign * x, cy: sign * y, r: zoom / 70 })),
    ),
  );
  const frame = html("div", { class: "frame" }, canvas, marks);
  frame.style.aspectRatio = 1;
  figure.append(frame, colourBar(scale, "heat", ""));
}

function patternTable({ carriers, periods_nm: periods, depths, cutoff }) {
  const rows = carriers.map(([x, y], i) => [
    String(i + 1),
    `${number((Math.atan2(y, x) * 180) / Math.PI)}°`,
    periods[i] && `${number(periods[i], 4)} nm`,
    `${number(Math.hypot(x, y), 4)} per pixel`,
    `${Math.round((100 * Math.hypot(x, y)) / cutoff)}%`,
    depths[i].toFixed(2),
  ]);
  return table(["Orientation", "Angle", "Period", "Frequency", "Of the cut-off", "Modulation depth"], rows);
}

function resolutionInWords({ frequency, period_nm: period }, { cutoff }) {
  if (!frequency) return "No detail stands above the noise.";
  const size = period ? `${number(period)} nm` : `${number(1 / frequency)} data pixels`;
  const gain = cutoff ? `, which is ${number(frequency / cutoff, 2)} times the lens's cut-off in frequency` : "";
  return `Detail stands above the noise down to a period of ${size}${gain}.`;
}

function drawIllumination(parent, { spectra, summary }, { geometry }) {
  if (!spectra.length) return;
  const remark = summary.resolution && resolutionInWords(summary.resolution, geometry);
  const grid = addSection(parent, "Structured illumination", remark, "spectra");
  const scale = colourScale(spectra[0], spectra, "usual");
  const key = geometry.carriers ? "log10 amplitude; rings mark the carriers and the cut-off" : "log10 amplitude";
  for (const spectrum of spectra) {
    const figure = addFigure(grid, `${spectrum.name} spectrum`, `Spectrum of the ${spectrum.name}`, key);
    drawSpectrum(figure, spectrum, scale, geometry);
  }
  if (geometry.carriers) grid.after(html("div", { class: "scrolls patterns" }, patternTable(geometry)));
}

function drawAxisSearch(parent, { axis_score: search, centre }) {
  const points = (search?.centres ?? []).map((x, i) => ({ x, y: search.scores[i] }));
  const figure = () =>
    addFigure(addSection(parent, "Rotation axis", "", ""), "axis", "Score of each centre", `chosen: ${number(centre, 5)}`);
  drawScores(figure, points, centre, { xLabel: "detector index" });
}
