// A slice of a field as a picture, with its colour bar and scale bar.

// Colours at even steps, each map rising or falling steadily in lightness.
const COLOURS = {
  grey: ["#000000", "#ffffff"],
  heat: ["#05041a", "#43146e", "#9a2a6b", "#e2583c", "#fba51f", "#fcf6b8"],
  sea: ["#0b1030", "#1d4280", "#1b8296", "#52c08f", "#eef5a8"],
  signed: ["#173f85", "#6aa3d2", "#f6f6f4", "#e78a68", "#8c1423"],
};
const MISSING = [120, 190, 120];
const RESIDUAL_LIMIT = 4;
const FAINT_GAIN = 60;

function palette(name) {
  const stops = COLOURS[name].map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  return Array.from({ length: 256 }, (_, level) => {
    const place = (level / 255) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((part, i) => part + (place - below) * (stops[below + 1][i] - part));
  });
}

// Between values and shares of the colour bar. `fields` share the scale.
function colourScale(field, fields, contrast) {
  const fixed = field.name === "residual" ? [-RESIDUAL_LIMIT, RESIDUAL_LIMIT] : styleOf(field).limits;
  const zero = styleOf(field).fromZero ? [0] : [];
  const [least, greatest] = extent(zero, ...fields.map((one) => one.range));
  const [bottom, top] = extent(zero, ...fields.map((one) => one.bulk));
  const [low, high] = fixed ?? { usual: [bottom, top], full: [least, greatest], faint: [bottom, greatest] }[contrast];
  const gain = contrast === "faint" && !fixed ? FAINT_GAIN : 0;
  return {
    clipped: [least < low, greatest > high],
    share(value) {
      const share = clamp((value - low) / (high - low), 0, 1);
      return gain ? Math.asinh(gain * share) / Math.asinh(gain) : share;
    },
    value: (share) => low + (high - low) * (gain ? Math.sinh(share * Math.asinh(gain)) / gain : share),
  };
}

function colourBar(scale, colours, unit) {
  const step = (scale.value(0.5) - scale.value(0)) / 20;
  const [low, middle, high] = [0, 0.5, 1].map((share) => numberTo(scale.value(share), step));
  const labels = [(scale.clipped[0] ? "≤ " : "") + low, middle, `${scale.clipped[1] ? "≥ " : ""}${high} ${unit}`];
  const ramp = html("div", { class: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${COLOURS[colours]})`;
  return html(
    "div",
    { class: "colour-bar" },
    ramp,
    labels.map((label) => html("span", {}, label)),
  );
}

// One layer is drawn through the palette, and three as red, green and blue.
function paint(layers, width, columns, rows, scale, colours) {
  const canvas = html("canvas", { width: columns.count, height: rows.count });
  const image = new ImageData(columns.count, rows.count);
  const table = palette(colours);
  const level = (layer, index) => Math.round(255 * scale.share(layer[index]));
  for (let y = 0, at = 0; y < rows.count; y++) {
    for (let x = 0; x < columns.count; x++, at += 4) {
      const index = (rows.first + y) * width + columns.first + x;
      const colour = table[level(layers[0], index)];
      for (let part = 0; part < 3; part++) {
        image.data[at + part] = !colour ? MISSING[part] : layers.length > 1 ? level(layers[part], index) : colour[part];
      }
      image.data[at + 3] = 255;
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function scaleBar(axis, pixels) {
  if (!axis.step || !axis.unit) return null;
  const length = roundStep((pixels * axis.step) / 4);
  const bar = html("div", { class: "scale-bar" }, html("span", {}, `${number(length)} ${axis.unit}`));
  bar.style.width = `${(100 * length) / (pixels * axis.step)}%`;
  return bar;
}

// `layers` is the field alone, or its three channels. `view` has the slice, the zoom and the chosen point.
function drawPicture(figure, layers, scale, view) {
  const [field] = layers;
  const { x, y, unit } = field.grid;
  const style = styleOf(field);
  const columns = zoomed(field.width, view.x, view.zoom);
  const rows = zoomed(field.height, view.y, view.zoom);
  const slices = layers.map((layer) => layer.slice(view.sliceOf(layer)));
  const canvas = fill(
    paint(slices, field.width, columns, rows, scale, style.colours),
    { "aria-label": style.title },
    [],
  );
  const frame = html("div", { class: "frame" }, canvas, scaleBar(x, columns.count * field.block));
  const pixelShape = x.step && y.step && x.unit === y.unit ? x.step / y.step : 1;
  frame.style.aspectRatio = clamp((pixelShape * columns.count) / rows.count, 0.4, 12);
  if (field.name === "estimate") {
    const line = frame.appendChild(html("div", { class: "profile-line" }));
    line.style.top = `${(100 * (indexAt(view.y, field.height) - rows.first + 0.5)) / rows.count}%`;
  }
  const readout = frame.appendChild(html("output"));
  figure.append(frame, colourBar(scale, style.colours, style.measured ? unit : ""));
  canvas.classList.toggle("enlarged", frame.clientWidth > 1.5 * columns.count);

  const pointed = (event) => [
    columns.first + indexAt(Math.max(event.offsetX, 0) / canvas.clientWidth, columns.count),
    rows.first + indexAt(Math.max(event.offsetY, 0) / canvas.clientHeight, rows.count),
  ];
  canvas.onpointermove = (event) => {
    const [column, row] = pointed(event);
    const values = slices.map((slice) => number(slice[row * field.width + column], 4));
    readout.value = `x ${column * field.block}, y ${row * field.block}: ${values.join(", ")}`;
  };
  canvas.onpointerleave = () => (readout.value = "");
  canvas.onclick = (event) => {
    const [column, row] = pointed(event);
    view.change({ x: (column + 0.5) / field.width, y: (row + 0.5) / field.height });
  };
}
