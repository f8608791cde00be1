"use strict";
// Each panel takes an episode, draws what is fixed, and returns the function that shows a step.
// Weights arrive in thousandths. Users' text reaches the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const recording = JSON.parse(byId("recording-data").textContent);
const episodes = JSON.parse(byId("episode-data").textContent);
const TRAIL_STEPS = 12;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("pitch").namespaceURI, tag), attributes, children);
const show = (node, visible) => node.toggleAttribute("hidden", !visible);
const label = (text) => html("span", { class: "name", title: text }, text);
const percent = (weight) => `${Math.round(weight / 10)}%`;
const expertColour = (expert) => recording.colours[expert % recording.colours.length];

function bar(name, style = "") {
  const [level, value] = [html("div", {}), html("output", {})];
  const row = html("div", { class: "row", style }, label(name), html("div", { class: "track" }, level), value);
  const set = (weight, text = percent(weight)) => {
    level.style.width = `${weight / 10}%`;
    value.textContent = text;
  };
  return { row, set };
}

// Draws [values from 0 to 1, colour] series over the episode. Dragging on the chart scrubs.
function timeChart(chart, series, steps) {
  const x = (step) => (100 * step) / Math.max(steps - 1, 1);
  const cursor = svg("line", { y1: 0, y2: 100 });
  const lines = series.map(([values, stroke]) =>
    svg("polyline", { stroke, points: values.map((value, step) => [x(step), 100 - 100 * value]).join(" ") }));
  chart.replaceChildren(...lines, cursor);
  chart.onpointerdown = chart.onpointermove = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    if (event.buttons) scrubTo(Math.round(((event.clientX - left) / width) * (steps - 1)));
  };
  return (step) => fill(cursor, { x1: x(step), x2: x(step) }, []);
}

function pitchPanel(episode) {
  const { view, grass, markings, bodies } = recording.pitch;
  const nose = svg("path", { d: "M-.7 -.8L0 -2.1L.7 -.8Z" });
  const trails = bodies.map(([, , stroke]) => svg("polyline", { class: "trail", stroke }));
  const markers = bodies.map(([name, text, color, r]) =>
    svg("g", { id: name, class: "body", color, fill: color }, name === "self" ? nose : "", svg("circle", { r }),
      name === "ball" ? "" : svg("text", { y: 2.9 }, text)));
  const lines = markings.map((line) => svg("polyline", { class: "marking", points: line.join(" ") }));
  fill(byId("pitch"), { viewBox: view.join(" "), style: `background: ${grass}` }, []);
  byId("pitch").replaceChildren(...lines, ...trails, ...markers);
  const seen = ([x]) => x !== null;
  return (step) => {
    episode.tracks.forEach((track, body) => {
      const past = track.slice(0, step + 1);
      const place = past.findLast(seen);
      show(markers[body], place);
      markers[body].classList.toggle("unseen", !seen(track[step]));
      if (place) markers[body].style.transform = `translate(${place[0]}px, ${place[1]}px)`;
      trails[body].setAttribute("points", past.slice(-TRAIL_STEPS).filter(seen).join(" "));
    });
    show(nose, episode.headings[step] !== null);
    nose.setAttribute("transform", `rotate(${episode.headings[step] ?? 0})`);
    const unseen = bodies.filter((_, body) => !seen(episode.tracks[body][step])).map(([, text]) => text);
    byId("unseen").textContent = unseen.length ? `· Unseen: ${unseen.join(", ")}` : "";
    show(byId("banner"), step === episode.length - 1);
  };
}

// For a domain with no pitch: each feature over the episode, on a scale of its own.
function featurePanel(episode) {
  const rows = recording.features.map((name, feature) => {
    const values = episode.state.map((state) => state[feature]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const chart = svg("svg", { class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none" });
    const scaled = values.map((value) => (high > low ? (value - low) / (high - low) : 0.5));
    const moveCursor = timeChart(chart, [[scaled, expertColour(0)]], values.length);
    const value = html("output", {});
    const set = (step) => {
      moveCursor(step);
      value.textContent = values[step];
    };
    return { row: html("div", { class: "row" }, label(name), chart, value), set };
  });
  byId("features").replaceChildren(...rows.map(({ row }) => row));
  return (step) => rows.forEach(({ set }) => set(step));
}

function actionPanel({ action, legal, probabilities }) {
  const matters = (index) => action.includes(index) || probabilities?.some((weights) => weights[index] > 0);
  const bars = recording.actions.flatMap((name, index) => (matters(index) ? [{ index, ...bar(name) }] : []));
  byId("actions").replaceChildren(...bars.map(({ row }) => row));
  byId("actions-hint").textContent = probabilities
    ? `Yellow was taken.${legal ? " Only legal actions are shown." : ""}`
    : "No probabilities were recorded, only the action taken.";
  return (step) => {
    for (const { index, row, set } of bars) {
      const taken = index === action[step];
      row.classList.toggle("taken", taken);
      show(row, legal?.[step][index] !== 0);
      if (probabilities) set(probabilities[step][index]);
      else set(1000 * taken, "");
    }
  };
}

function beliefPanel({ belief }) {
  show(byId("belief"), belief);
  byId("belief-hint").textContent = belief ? "" : "No belief was recorded.";
  const bars = belief ? recording.experts.map((name, expert) => bar(name, `--colour: ${expertColour(expert)}`)) : [];
  byId("experts").replaceChildren(...bars.map(({ row }) => row));
  if (!belief) return () => {};
  const series = bars.map((_, expert) => [belief.map((weights) => weights[expert] / 1000), expertColour(expert)]);
  const moveCursor = timeChart(byId("belief"), series, belief.length);
  return (step) => {
    moveCursor(step);
    bars.forEach(({ set }, expert) => set(belief[step][expert]));
  };
}

function attentionPanel({ attention }) {
  const [chart, hint] = [byId("attention"), byId("attention-hint")];
  show(chart, attention);
  show(byId("ages"), attention);
  hint.textContent = "No attention was recorded.";
  if (!attention) return () => {};
  const width = attention[0].length;
  const columns = attention[0].map((_, age) => svg("rect", { x: width - age - 0.9, width: 0.8 }));
  chart.setAttribute("viewBox", `0 0 ${width} 1`);
  chart.replaceChildren(...columns);
  byId("oldest").textContent = `${width - 1} states earlier`;
  return (step) => {
    // Some bundles attend only when they decide. Between decisions, the last one stays in view.
    const decision = attention.slice(0, step + 1).findLastIndex((weights) => weights.some(Boolean));
    const weights = attention[decision] ?? attention[step];
    const peak = Math.max(...weights, 1);
    columns.forEach((column, age) => fill(column, { y: 1 - weights[age] / peak, height: weights[age] / peak }, []));
    chart.classList.toggle("held", decision < step);
    hint.textContent = decision < 0 ? "None yet in this episode."
      : decision < step ? `None on this step. This is step ${decision}'s.`
      : `The tallest bar is ${(peak / 10).toFixed(1)}%.`;
  };
}
