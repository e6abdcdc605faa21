// Goes ahead of the page's own script. Works the controls named in STEPS, and notes what is shown after each step.
const errors = [];
addEventListener("error", (event) => errors.push(event.message));

function figureState(figure) {
  const canvas = figure.querySelector("canvas");
  const paths = [...figure.querySelectorAll("path:not(.grid, .axis)")];
  const state = { text: figure.textContent, paths: paths.map((path) => path.getAttribute("class")) };
  if (paths.some((path) => !/^M[-\d., MZ]+$/.test(path.getAttribute("d")))) errors.push(`bad path in ${state.text}`);
  if (!canvas) return state;
  const { width, height } = canvas;
  const pixels = canvas.getContext("2d").getImageData(0, 0, width, Math.min(height, 64)).data;
  return { ...state, width, height, pixels: btoa(Array.from(pixels, (byte) => String.fromCharCode(byte)).join("")) };
}

function pageState() {
  const byName = (selector, describe) =>
    Object.fromEntries([...document.querySelectorAll(selector)].map((node) => [node.dataset.name, describe(node)]));
  return {
    text: document.body.innerText,
    title: document.title,
    cards: byName(".card", (card) => card.firstChild.textContent),
    figures: byName("figure", figureState),
    controls: [...document.forms.controls.elements].map((control) => control.name).filter(Boolean),
    foreign: document.querySelectorAll("img, marquee, iframe, a").length,
    overflows: document.body.scrollWidth > document.body.clientWidth,
  };
}

addEventListener("load", () => {
  const states = [pageState()];
  for (const [name, value] of STEPS) {
    const control = document.forms.controls.elements[name];
    control[control.type === "checkbox" ? "checked" : "value"] = value;
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
    states.push(pageState());
  }
  document.documentElement.textContent = `PROBE${encodeURIComponent(JSON.stringify({ errors, states }))}`;
});
