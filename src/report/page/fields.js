// The run's arrays, as report/digest.h describes them, and the grids that they lie on.

const TOP_CODE = 65534;

class Grid {
  constructor({ unit, axes }) {
    const spanned = axes.filter((axis) => axis.spanned);
    for (const axis of axes) axis.unit = axis.unit.replace(/^(um|microns?)$/, "µm");
    this.unit = unit;
    this.shape = axes.map((axis) => axis.length).join(" × ");
    this.planeShape = spanned.map((axis) => axis.length).join(" × ");
    this.outer = axes.filter((axis) => !axis.spanned);
    this.colourLast = axes.at(-1).kind === "channel";
    this.x = spanned.at(-1);
    this.y = spanned.at(-2) ?? { length: 1 };
    this.stack = spanned.slice(0, -2);
    this.slices = this.stack.reduce((count, axis) => count * axis.length, 1);
    this.isLine = this.y.length === 1;
  }
}

const position = (axis, index) => (axis.step ? axis.origin + index * axis.step : index);

// The index along each of `axes` of the index-th element.
function unravel(axes, index) {
  const indices = [];
  for (const axis of [...axes].reverse()) {
    indices.unshift(index % axis.length);
    index = Math.floor(index / axis.length);
  }
  return indices;
}

class Field {
  constructor(description, grids) {
    Object.assign(this, description, { grid: grids[description.grid] });
  }

  // Decoded at first use.
  get values() {
    if (this.decoded) return this.decoded;
    const bytes = atob(document.getElementsByClassName("samples")[this.samples].textContent);
    const size = this.width * this.height;
    this.decoded = new Float32Array(size * this.slices.length);
    this.ranges.forEach(([low, high], slice) => {
      for (let i = slice * size; i < (slice + 1) * size; i++) {
        const code = bytes.charCodeAt(2 * i) | (bytes.charCodeAt(2 * i + 1) << 8);
        this.decoded[i] = code > TOP_CODE ? NaN : low + ((high - low) * code) / TOP_CODE;
      }
    });
    return this.decoded;
  }

  slice(index) {
    const size = this.width * this.height;
    return this.values.subarray(index * size, (index + 1) * size);
  }

  row(slice, index) {
    return this.slice(slice).subarray(index * this.width, (index + 1) * this.width);
  }

  // Over all slices, so that the slider does not change what a colour means.
  get range() {
    return (this.knownRange ??= extent(this.values));
  }

  // Without the extreme thousandths, so that one hot pixel does not darken the rest.
  get bulk() {
    if (this.knownBulk) return this.knownBulk;
    const stride = 1 + 2 * Math.floor(this.values.length / 1e5);
    const sorted = this.values.filter((value, i) => i % stride === 0 && !Number.isNaN(value)).sort();
    const cut = Math.floor(sorted.length / 1000);
    const bulk = [sorted[cut], sorted.at(-1 - cut)];
    return (this.knownBulk = bulk[1] > bulk[0] ? bulk : this.range);
  }

  // The index in the whole array of the middle of a block.
  source(index) {
    return index * this.block + (this.block - 1) / 2;
  }
}

// How the fields that the page knows are shown, in their order. `measured` ones are in the array's own unit.
const STYLES = new Map([
  ["data", { title: "Data", colours: "grey", measured: true }],
  ["widefield", { title: "Widefield", remark: "the mean of the frames", colours: "grey", measured: true }],
  ["estimate", { title: "Estimate", colours: "grey", measured: true }],
  ["std", { title: "Standard deviation", colours: "heat", measured: true, fromZero: true }],
  ["residual", { title: "Residual", remark: "data − prediction, in units of the noise", colours: "signed" }],
  ["edges", { title: "Edges", remark: "1 where the prior gives way", colours: "sea", limits: [0, 1] }],
  ["outliers", { title: "Outliers", remark: "1 where a datum is discounted", colours: "sea", limits: [0, 1] }],
]);

function styleOf(field) {
  return STYLES.get(field.name) ?? { title: capital(field.name.replaceAll("_", " ")), colours: "sea" };
}

// The interval's ends appear only as bands.
function fieldsToShow(plane) {
  const names = new Set([...STYLES.keys(), ...plane.fields.keys()]);
  return [...names]
    .filter((name) => name !== "lower" && name !== "upper")
    .flatMap((name) => plane.fields.get(name) ?? []);
}

// Whether the data and the estimate are near enough in size to share a scale.
function comparable(plane) {
  const [data, estimate] = ["data", "estimate"].map((name) => plane.fields.get(name));
  const [low, high] = extent(data.bulk, estimate.bulk);
  return [data, estimate].every(({ bulk }) => 2.5 * (bulk[1] - bulk[0]) > high - low);
}

// The zoomed part of an axis of `length` values, about the fraction `centre`.
function zoomed(length, centre, zoom) {
  const count = Math.ceil(length / zoom);
  return { first: clamp(Math.round(centre * length - count / 2), 0, length - count), count };
}

const indexAt = (fraction, length) => Math.min(Math.floor(fraction * length), length - 1);
