// The episode list and the controls.

const STEP_MS = 100;
const OUTCOME_STEPS = 12;
const OUTCOME_COLOURS = ["#7bd88f", "#ff8585", "#f9a03f", "#aab6c3"];
const outcomeNames = recording.outcomes.map(([name]) => name);
const words = (outcome) => outcome.replaceAll("_", " ");
const outcomeStyle = (outcome) =>
  `--colour: ${OUTCOME_COLOURS[Math.min(outcomeNames.indexOf(outcome), OUTCOME_COLOURS.length - 1)]}`;

let listed = episodes;
let episode, panels, step, timer, rested;
const lastStep = () => episode.action.length - 1;

function load(chosen) {
  episode = chosen;
  panels = [recording.pitch ? pitchPanel : featurePanel, actionPanel, beliefPanel, attentionPanel]
    .map((panel) => panel(episode));
  const beside = episode.teammate === null ? "" : ` beside ${episode.teammate}`;
  const cut = episode.action.length < episode.length ? ` (the first ${episode.action.length} steps)` : "";
  byId("title").textContent = `Episode ${episode.number}${beside}${cut}`;
  for (const id of ["outcome", "banner"]) {
    byId(id).textContent = words(episode.outcome);
    byId(id).style = outcomeStyle(episode.outcome);
  }
  byId("scrub").max = lastStep();
  entries.forEach((entry, other) => entry.setAttribute("aria-current", other === episode));
  byId("episodes").scrollTop += overshoot(entries.get(episode), byId("episodes"));
  seek(0);
}

// How far a list must scroll to show its entry. scrollIntoView would move the whole page as well.
function overshoot(entry, list) {
  const [inner, outer] = [entry.getBoundingClientRect(), list.getBoundingClientRect()];
  return Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0);
}

function seek(to) {
  step = Math.max(0, Math.min(to, lastStep()));
  rested = 0;
  byId("scrub").value = step;
  byId("step").textContent = `step ${step} / ${lastStep()}`;
  panels.forEach((showStep) => showStep(step));
}

function scrubTo(to) {
  setPlaying(false);
  seek(to);
}

function loadNeighbour(offset) {
  const neighbour = listed[listed.indexOf(episode) + offset];
  if (neighbour) load(neighbour);
  return neighbour;
}

function tick() {
  if (step < lastStep()) seek(step + 1);
  else if (++rested > OUTCOME_STEPS && !loadNeighbour(1)) setPlaying(false);
}

function setPlaying(playing) {
  const interval = STEP_MS / byId("speed").value;
  clearInterval(timer);
  timer = playing ? setInterval(tick, interval) : null;
  document.body.classList.toggle("playing", playing);
  document.body.style.setProperty("--step", `${interval}ms`);
  byId("play").textContent = playing ? "Pause" : "Play";
}

function togglePlaying() {
  if (!timer && step === lastStep()) seek(0);
  setPlaying(!timer);
}

function listEntry(item) {
  const entry = html("button", { style: outcomeStyle(item.outcome) },
    html("span", { class: "number" }, item.number),
    html("span", { class: "outcome name" }, words(item.outcome)),
    html("span", { class: "hint" }, `${item.length} ${item.length === 1 ? "step" : "steps"}`),
    html("span", { class: "hint name" }, item.teammate ?? ""));
  entry.onclick = () => load(item);
  return entry;
}

function filterButton(text, matching, style = "") {
  const button = html("button", { class: "name", style }, `${text} ${matching.length}`);
  button.onclick = () => {
    listed = matching;
    for (const other of byId("filters").children) other.setAttribute("aria-pressed", other === button);
    byId("episodes").replaceChildren(...listed.map((item) => entries.get(item)));
    if (!listed.includes(episode)) load(listed[0]);
  };
  return button;
}

const KEYS = {
  " ": togglePlaying,
  ArrowLeft: () => scrubTo(step - 1),
  ArrowRight: () => scrubTo(step + 1),
  ArrowUp: () => loadNeighbour(-1),
  ArrowDown: () => loadNeighbour(1),
};
document.onkeydown = (event) => {
  if (!KEYS[event.key] || event.target === byId("speed") || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
byId("play").onclick = togglePlaying;
byId("scrub").oninput = (event) => scrubTo(Number(event.target.value));
byId("speed").onchange = () => setPlaying(Boolean(timer));

const total = recording.outcomes.reduce((sum, [, count]) => sum + count, 0);
const shares = recording.outcomes.filter(([, count]) => count)
  .map(([name, count]) => `${words(name)} ${((100 * count) / total).toFixed(1)}%`);
document.title = `${recording.name} · aateam`;
byId("name").textContent = recording.name;
byId("summary").textContent = [`${total} ${total === 1 ? "episode" : "episodes"}`, ...shares].join(" · ");
byId("notice").textContent = recording.notice;
show(byId("stage"), recording.pitch);
show(byId("features"), !recording.pitch);

const entries = new Map(episodes.map((item) => [item, listEntry(item)]));
byId("filters").append(filterButton("all", episodes));
for (const name of outcomeNames) {
  const matching = episodes.filter((item) => item.outcome === name);
  if (matching.length) byId("filters").append(filterButton(words(name), matching, outcomeStyle(name)));
}
byId("filters").firstChild.click();
