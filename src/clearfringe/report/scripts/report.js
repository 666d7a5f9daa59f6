// Draws the maps, the profile and the surface from the data in the page.
const data = JSON.parse(document.getElementById("data").textContent);
const CLASS_COLOURS = ["#dcebd5", "#6b7280", "#27496d", "#e8871e", "#b23a8a", "#c81e1e", "#4fb3bf"];
const INK = "#1d2430", FAINT = "#d5d9e0", SHARPNESS = 2;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const short = (value, digits = 5) => String(Number(value.toPrecision(digits)));

async function unpack(map) {
  const bytes = Uint8Array.from(atob(map.codes), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const codes = new Uint8Array(await new Response(stream).arrayBuffer()), count = codes.length / 2;
  [map.rows, map.columns] = map.shape;
  map.values = Float64Array.from({ length: count }, (_, n) => {
    const code = 256 * codes[n] + codes[count + n];
    return code === 65535 ? NaN : map.low + code * map.step;
  });
}

function palette(map) {
  const [low, high] = map.limits, table = data.colours[map.kind], dropped = rgb(data.dropped);
  const colours = map.classes.length ? CLASS_COLOURS.map(rgb) : Array.from({ length: 256 }, (_, n) => table.slice(3 * n, 3 * n + 3));
  const index = map.classes.length ? Math.round : (value) => clamp(Math.round((255 * (value - low)) / (high - low)), 0, 255);
  return (value) => (Number.isNaN(value) ? dropped : colours[index(value)]);
}

function ticks(low, high, most = 6) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 || 0 }, (_, n) => (first + n) * step);
}

/** A captioned canvas with a line for readings. `point` gives an event's place in the canvas's own units. */
function figure(section, title, width, height) {
  const [holder, caption, canvas, output] = ["figure", "figcaption", "canvas", "output"].map((tag) => document.createElement(tag));
  caption.textContent = canvas.ariaLabel = title;
  [canvas.width, canvas.height] = [SHARPNESS * width, SHARPNESS * height];
  holder.append(caption, canvas, output);
  document.getElementById(section).append(holder);
  const pen = canvas.getContext("2d");
  pen.scale(SHARPNESS, SHARPNESS);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const point = (event) => [event.offsetX, event.offsetY].map((offset) => (offset * width) / canvas.clientWidth);
  return { canvas, pen, output, point, clear: () => pen.clearRect(0, 0, width, height) };
}

function write(pen, text, x, y, align = "center") {
  [pen.fillStyle, pen.textAlign] = [INK, align];
  pen.fillText(text, x, y);
}

function stroke(pen, colour, width, ...points) {
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  pen.stroke();
}

function bitmap(width, height, colourAt) {
  const image = new ImageData(width, height), canvas = new OffscreenCanvas(width, height);
  for (let n = 0; n < width * height; n++) {
    const colour = colourAt(n);
    if (colour) for (let channel = 0; channel < 4; channel++) image.data[4 * n + channel] = colour[channel] ?? 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function colourBar(pen, map, left, top, height) {
  const [low, high] = map.limits, colour = palette(map);
  map.classes.forEach((name, n) => {
    pen.fillStyle = CLASS_COLOURS[n];
    pen.fillRect(left, top + 22 * n, 14, 14);
    write(pen, name, left + 20, top + 22 * n + 8, "left");
  });
  if (map.classes.length) return;
  pen.drawImage(bitmap(1, 256, (n) => colour(high - ((high - low) * n) / 255)), left, top + 16, 12, height - 16);
  write(pen, map.unit, left, top + 6, "left");
  for (const tick of ticks(low, high)) write(pen, short(tick, 7), left + 16, top + height - ((height - 16) * (tick - low)) / (high - low), "left");
}

/** A map with axes and a colour bar, which reads out the value under the pointer. */
function showMap(map, section = map.section) {
  const width = ["denoising", "spectra"].includes(section) ? 420 : 620, left = 42, top = 6;
  const room = width - left - (map.classes.length ? 165 : 75), zoom = Math.min(room / map.columns, 480 / map.rows);
  const wide = Math.max(zoom * map.columns, 60), tall = Math.max(zoom * map.rows, 60), colour = palette(map);
  const view = figure(section, map.title, width, Math.max(tall, 160) + 28);
  const image = bitmap(map.columns, map.rows, (n) => colour(map.values[n]));
  view.place = ([column, row]) => [left + ((column + 0.5) * wide) / map.columns, top + ((row + 0.5) * tall) / map.rows];
  view.cell = (event) => {
    const [x, y] = view.point(event);
    return [Math.floor(((x - left) * map.columns) / wide), Math.floor(((y - top) * map.rows) / tall)];
  };
  view.draw = () => {
    const { pen } = view;
    view.clear();
    pen.imageSmoothingEnabled = zoom * SHARPNESS < 3;
    pen.drawImage(image, left, top, wide, tall);
    for (const [axis, [first, step], count, length] of [[0, map.x, map.columns, wide], [1, map.y, map.rows, tall]]) {
      for (const tick of ticks(first, first + step * (count - 1), Math.max(2, length / 55))) {
        const [x, y] = view.place([(tick - first) / step, (tick - first) / step]);
        axis ? write(pen, short(tick), left - 5, y, "right") : write(pen, short(tick), x, top + tall + 12);
      }
    }
    colourBar(pen, map, left + wide + 10, top, Math.max(tall, 160));
  };
  view.canvas.addEventListener("pointermove", (event) => {
    const [column, row] = view.cell(event), value = map.values[row * map.columns + column];
    const text = Number.isNaN(value) ? "not measured" : map.classes[Math.round(value)] ?? `${short(value ?? 0, map.kind === "plain" ? 6 : 3)} ${map.unit}`;
    const inside = column >= 0 && column < map.columns && row >= 0 && row < map.rows;
    view.output.value = inside ? `x ${short(map.x[0] + column * map.x[1])}, y ${short(map.y[0] + row * map.y[1])} ${map.axes}: ${text}` : "";
  });
  view.draw();
  return view;
}

function onDrag(canvas, start, move) {
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    start(event);
  });
  canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && move(event));
}

function showProfile(map, sigma, pixelSize, pixelUnit) {
  const view = showMap(map, "profile"), plot = figure("profile", "Along the line", 620, 400);
  const [left, right, top, bottom] = [62, 610, 22, 360], last = [map.columns - 1, map.rows - 1];
  let ends = [0.04, 0.96].map((share) => [Math.round(share * last[0]), Math.round(last[1] / 2)]), held, grabbed, samples, length;
  function draw() {
    view.draw();
    for (const [colour, width] of [[INK, 4], ["#fff", 2]]) {
      stroke(view.pen, colour, width, ...ends.map(view.place));
      ends.map(view.place).forEach(([x, y]) => view.pen.strokeRect(x - 5, y - 5, 10, 10));
    }
    const span = [0, 1].map((axis) => ends[1][axis] - ends[0][axis]), count = Math.max(...span.map(Math.abs), 1);
    length = Math.max(Math.hypot(...span), 1) * map.x[1] * pixelSize;
    samples = Array.from({ length: count + 1 }, (_, n) => {
      const [column, row] = [0, 1].map((axis) => Math.round(ends[0][axis] + (span[axis] * n) / count));
      return [map, sigma].map(({ values }) => values[row * map.columns + column]);
    });
    const known = samples.map(([value]) => value).filter(Number.isFinite), { pen } = plot;
    const margin = 0.1 * (Math.max(...known) - Math.min(...known)) + map.step, low = Math.min(...known) - margin, high = Math.max(...known) + margin;
    const x = (n) => left + ((right - left) * n) / count, y = (value) => bottom - ((bottom - top) * (clamp(value, low, high) - low)) / (high - low);
    plot.clear();
    for (const tick of known.length ? ticks(low, high) : []) {
      stroke(pen, FAINT, 1, [left, y(tick)], [right, y(tick)]);
      write(pen, short(tick, 7), left - 6, y(tick), "right");
    }
    for (const tick of ticks(0, length)) write(pen, short(tick), x((count * tick) / length), bottom + 12);
    write(pen, map.unit, left - 6, 8, "right");
    write(pen, pixelUnit, (left + right) / 2, bottom + 30);
    samples.forEach(([value, spread], n) => stroke(pen, "#bcd3ea", x(1) - x(0) + 0.5, [x(n), y(value - 2 * spread)], [x(n), y(value + 2 * spread)]));
    samples.forEach(([value], n) => n && stroke(pen, "#27496d", 1.3, [x(n - 1), y(samples[n - 1][0])], [x(n), y(value)]));
    const [from, to] = ends.map(([column, row]) => `(${map.x[0] + column * map.x[1]}, ${map.y[0] + row * map.y[1]})`);
    plot.output.value = `From ${from} to ${to}: ` + (known.length ? `peak to valley ${short(high - low - 2 * margin, 4)} ${map.unit}` : "not measured");
  }
  const grab = (event) => {
    const [x, y] = view.point(event), near = ends.map(view.place).findIndex((end) => Math.hypot(end[0] - x, end[1] - y) < 20);
    [held, grabbed] = [near < 0 ? [0, 1] : [near], { cell: view.cell(event), ends }];
  };
  onDrag(view.canvas, grab, (event) => {
    const shift = view.cell(event).map((at, axis) => at - grabbed.cell[axis]);
    ends = grabbed.ends.map((end, n) => (held.includes(n) ? end.map((at, axis) => clamp(at + shift[axis], 0, last[axis])) : end));
    draw();
  });
  plot.canvas.addEventListener("pointermove", (event) => {
    const share = (plot.point(event)[0] - left) / (right - left), [value, spread] = samples[Math.round(share * (samples.length - 1))] ?? [NaN];
    if (Number.isFinite(value)) plot.output.value = `${short(share * length, 4)} ${pixelUnit}: ${short(value)} ± ${short(2 * spread, 2)} ${map.unit}`;
  });
  draw();
}

/** Shaded triangles with a depth buffer, on a plain canvas, so that it also works where WebGL is off. */
function showSurface(xs, ys, zs) {
  const [width, height] = [900, 560], view = figure("mesh", zs.title, width, height), colour = palette(zs), slider = document.getElementById("relief");
  const [left, right] = xs.limits, [near, far] = ys.limits, [low, high] = zs.limits, size = Math.max(right - left, far - near);
  const cliff = 0.2 * (high - low), count = zs.values.length, [across, up, toward] = [0, 1, 2].map(() => new Float32Array(count));
  let turn = -0.35, tilt = 0.95, lastPoint;
  function draw() {
    const lift = Math.max((0.15 * size) / (high - low), zs.unit === "mm") * 10 ** Number(slider.value);
    const zoom = (0.95 * height) / Math.max(size, lift * (high - low));
    const [cosTurn, sinTurn, cosTilt, sinTilt] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
    for (let n = 0; n < count; n++) {
      const x = xs.values[n] - (left + right) / 2, y = ys.values[n] - (near + far) / 2, z = lift * (zs.values[n] - (low + high) / 2);
      const back = x * sinTurn + y * cosTurn;
      across[n] = width / 2 - 40 + zoom * (x * cosTurn - y * sinTurn);
      up[n] = height / 2 - zoom * (back * cosTilt + z * sinTilt);
      toward[n] = zoom * (z * cosTilt - back * sinTilt);
    }
    const depths = new Float32Array(width * height).fill(-Infinity), shades = new Array(width * height);
    function triangle(a, b, c) {
      if (!(Math.max(Math.abs(zs.values[a] - zs.values[b]), Math.abs(zs.values[a] - zs.values[c])) < cliff)) return;
      const ux = across[b] - across[a], uy = up[b] - up[a], uz = toward[b] - toward[a];
      const vx = across[c] - across[a], vy = up[c] - up[a], vz = toward[c] - toward[a];
      const nx = uy * vz - uz * vy, ny = uz * vx - ux * vz, area = ux * vy - uy * vx;
      const light = 0.35 + (0.75 * Math.abs(-0.45 * nx - 0.5 * ny + 0.74 * area)) / Math.hypot(nx, ny, area);
      const shade = colour(zs.values[a]).map((level) => level * light);
      for (let y = Math.max(Math.ceil(Math.min(up[a], up[b], up[c])), 0); y <= Math.min(Math.max(up[a], up[b], up[c]), height - 1); y++) {
        for (let x = Math.max(Math.ceil(Math.min(across[a], across[b], across[c])), 0); x <= Math.min(Math.max(across[a], across[b], across[c]), width - 1); x++) {
          const s = ((x - across[a]) * vy - vx * (y - up[a])) / area, t = (ux * (y - up[a]) - (x - across[a]) * uy) / area;
          const depth = toward[a] + s * uz + t * vz, pixel = y * width + x;
          if (s > -1e-3 && t > -1e-3 && s + t < 1.001 && depth > depths[pixel]) [depths[pixel], shades[pixel]] = [depth, shade];
        }
      }
    }
    for (let n = 0; n < count - zs.columns; n++) {
      if ((n + 1) % zs.columns === 0) continue;
      triangle(n, n + 1, n + zs.columns);
      triangle(n + zs.columns + 1, n + zs.columns, n + 1);
    }
    view.clear();
    view.pen.drawImage(bitmap(width, height, (n) => shades[n]), 0, 0);
    colourBar(view.pen, zs, width - 75, 100, height - 200);
    const stretch = { mm: 1, nm: 1e6 }[zs.unit] * lift;
    view.output.value = `About ${short(right - left, 3)} by ${short(far - near, 3)} ${xs.unit}` + (stretch ? `, with heights stretched ${short(stretch, 2)} times` : "");
  }
  onDrag(view.canvas, (event) => (lastPoint = view.point(event)), (event) => {
    const point = view.point(event);
    [turn, tilt, lastPoint] = [turn + (point[0] - lastPoint[0]) / 150, clamp(tilt - (point[1] - lastPoint[1]) / 150, 0, Math.PI / 2), point];
    draw();
  });
  slider.addEventListener("input", draw);
  draw();
}

await Promise.all(data.pictures.map(unpack));
const inSection = (name) => data.pictures.filter(({ section }) => section === name), mesh = inSection("mesh");
data.pictures.filter((map) => !mesh.includes(map)).forEach((map) => showMap(map));
const relief = inSection("maps").find(({ title }) => title === mesh[2].title);
showProfile(relief, inSection("sigma")[0], data.pixel_mm ?? 1, data.pixel_mm ? "mm, at the typical pixel size" : "px");
showSurface(...mesh);
document.body.dataset.drawn = "yes";
