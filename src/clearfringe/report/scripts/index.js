import { byId, create, data } from "./dom.js";
import { extent } from "./numbers.js";
import { Plot } from "./plot.js";
import { linear, linearOver } from "./scales.js";

const FIRST_CHECK = 3; // the table's column
const table = byId("parts");
const rows = [...table.tBodies[0].rows];
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare; // part 9 before part 10

/** By the number that a cell carries, or else by its text. Empty cells come last either way. */
function sortBy(heading) {
  const way = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = way > 0 ? "ascending" : "descending";
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, text: cell.textContent, value: Number(cell.dataset.value) };
  });
  const compare = (one, other) =>
    Number.isNaN(one.value) ? inNaturalOrder(one.text, other.text) : one.value - other.value;
  keyed.sort((one, other) => !one.text - !other.text || way * compare(one, other));
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
}

function filter() {
  const verdicts = [...byId("filters").querySelectorAll(":checked")].map(({ value }) => value);
  const wanted = byId("search").value.trim().toLowerCase();
  for (const row of rows) {
    row.hidden = !verdicts.includes(row.cells[1].textContent) || !row.textContent.toLowerCase().includes(wanted);
  }
  const count = rows.filter((row) => !row.hidden).length;
  byId("shown").value = count < rows.length ? `${count} of ${rows.length} are shown.` : "";
}

/** One check's values across the parts. The pointer names the nearest part. */
function drawChart(figure, { limit, parts }, column) {
  const name = (row) => row.cells[0].textContent;
  const points = rows
    .map((row, n) => ({ row, reading: parts[n] }))
    .sort((one, other) => inNaturalOrder(name(one.row), name(other.row)))
    .flatMap(({ row, reading }, n) =>
      reading ? [{ row, x: n + 1, value: reading[0], doubt: reading[1], verdict: reading[2] }] : [],
    );
  if (!points.length) return figure.remove();
  const limits = points.some(({ value }) => value < 0) ? [-limit, limit] : [limit];
  const ends = points.flatMap(({ value, doubt }) => [value - doubt, value + doubt]);
  const plot = new Plot(figure.querySelector(".plot"));
  plot.start(
    linear(0.5, rows.length + 0.5, { leastStep: 1 }),
    linearOver(extent([...ends, ...limits]), { mostTicks: 5 }),
    { rules: true },
  );
  limits.forEach((level) => plot.level(level, "limit"));
  plot.line(
    points.flatMap(({ x, value, doubt }) => [
      [x, value - doubt],
      [x, value + doubt],
      [x, NaN],
    ]),
    "uncertainty",
  );
  for (const verdict of ["pass", "inconclusive", "fail"]) {
    plot.dots(points.filter((point) => point.verdict === verdict).map(({ x, value }) => [x, value])).dataset.verdict =
      verdict;
  }
  plot.area.onpointerdown = plot.area.onpointermove = (event) => {
    const [x, y] = plot.pointAt(event);
    const distance = (point) =>
      Math.hypot(plot.x.share(point.x) - plot.x.share(x), (plot.y.share(point.value) - plot.y.share(y)) / 3);
    const { row } = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    const part = create("span", {}, row.cells[0].firstChild.cloneNode(true));
    figure.querySelector("output").replaceChildren(part, `: ${row.cells[column].textContent}`);
  };
}

for (const heading of table.tHead.rows[0].cells) heading.firstChild.onclick = () => sortBy(heading);
byId("filters").oninput = filter;
const figures = [...byId("charts").children];
data.forEach((chart, n) => drawChart(figures[n], chart, FIRST_CHECK + n));
document.body.dataset.drawn = "yes";
