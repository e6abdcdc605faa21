// Elements and numbers. Text only ever enters the page as text nodes, so nothing in a file can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const decade = (value) => Math.floor(Math.log10(Math.abs(value)));
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sentence = (text) => capital(text) + (text.endsWith(".") ? "" : ".");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);

function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return (plain ? String(rounded) : rounded.toExponential().replace("e+", "e")).replaceAll("-", "−");
}

// With the digits that tell apart values `step` from each other.
function numberTo(value, step) {
  return number(value, value && step > 0 ? clamp(decade(value) - decade(step) + 1, 1, 12) : 4);
}

// The same, with trailing zeros kept so that a column lines up.
function fixedTo(value, step) {
  const plain = step >= 1e-6 && step < 1 && Math.abs(value) < 1e6;
  return plain ? value.toFixed(-decade(step)).replace("-", "−") : numberTo(value, step);
}

// The greatest of 1, 2 or 5 times a power of ten that is at most `limit`.
function roundStep(limit) {
  const power = 10 ** decade(limit);
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

// At least `count` round values, or thereabouts, between `low` and `high`.
function ticks(low, high, count) {
  const step = roundStep((high - low) / count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return { value, label: numberTo(value, step) };
  });
}

// The least and greatest finite value in some arrays, never equal.
function extent(...arrays) {
  let low = Infinity;
  let high = -Infinity;
  for (const values of arrays) {
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) return [0, 1];
  const margin = high - low > 1e-9 * Math.abs(high) ? 0 : Math.abs(high) / 20 || 1;
  return [low - margin, high + margin];
}

// A figure that is already in `parent`, so that its width is known.
function addFigure(parent, name, title, remark) {
  const caption = html("figcaption", {}, html("b", {}, title), remark && html("span", {}, remark));
  return parent.appendChild(html("figure", { "data-name": name }, caption));
}

function addSection(parent, title, remark, layout) {
  const body = html("div", { class: layout });
  parent.append(html("section", {}, html("h2", {}, title), remark && html("p", { class: "remark" }, remark), body));
  return body;
}
