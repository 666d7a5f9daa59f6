import { byId, create } from "./dom.js";
import { extent } from "./numbers.js";
import { Plot } from "./plot.js";
import { linear, logarithmicOver } from "./scales.js";

const PAUSE_MS = 250;
const PATIENCE_MS = 5000;
const SILENCE_MS = 2000; // a shorter one is a lost request, and not worth a word

const plots = { error: new Plot(byId("error")), gamma: new Plot(byId("gamma")) };

/** The points are [frames used, value], and the goal is drawn if it is above zero. */
function drawCurve(plot, allPoints, goal) {
  const points = allPoints.filter(([, value]) => value > 0);
  const goals = goal > 0 ? [goal] : [];
  if (!points.length) return;
  const frames = [allPoints[0][0] - 1, allPoints.at(-1)[0] + 1];
  const values = extent([...points.map(([, value]) => value), ...goals]);
  plot.start(linear(...frames, { leastStep: 1 }), logarithmicOver(values), { rules: true });
  goals.forEach((level) => plot.level(level, "limit"));
  plot.line(points, "curve");
  plot.dots(points.slice(-1));
}

function showOutcome({ verdict, text, figures }) {
  Object.assign(byId("verdict"), { hidden: false, textContent: verdict[0].toUpperCase() + verdict.slice(1) });
  byId("verdict").dataset.verdict = verdict;
  byId("outcome").textContent = text;
  byId("figures").append(
    ...Object.entries(figures).flatMap(([name, value]) => [create("dt", {}, name), create("dd", {}, value)]),
  );
}

function show({ status, leftOut, curves, goals, ending, outcome, ...pictures }) {
  byId("status").textContent = status;
  byId("left-out").textContent = leftOut.length ? `Frames left out: ${leftOut.join(", ")}.` : "";
  for (const [id, picture] of Object.entries(pictures)) if (picture) byId(id).src = picture;
  drawCurve(
    plots.error,
    curves.map(([frames, error]) => [frames, error]),
    goals.error,
  );
  drawCurve(
    plots.gamma,
    curves.map(([frames, , gamma]) => [frames, 100 * gamma]),
    "stops" in byId("gamma").dataset ? 100 * goals.gamma : 0,
  );
  byId("ending").textContent = ending;
  byId("outcome").textContent = ending ? "The result is being written." : "";
  if (outcome) showOutcome(outcome);
}

async function askForState() {
  try {
    return await (await fetch("state", { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
  } catch {
    return null;
  }
}

for (let heard = new Date(), state; !state?.outcome;) {
  state = await askForState();
  const silence = new Date() - heard;
  if (state) {
    heard = new Date();
    show(state);
  } else if (silence > SILENCE_MS) {
    byId("outcome").textContent =
      `Nothing has been heard from the watch since ${heard.toLocaleTimeString("en-GB")}. See the terminal.`;
  }
  await new Promise((resume) => setTimeout(resume, state || silence < SILENCE_MS ? PAUSE_MS : PATIENCE_MS));
}
