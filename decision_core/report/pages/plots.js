// The three drawings. Each returns what is needed to tell which row a click means.
const COLOURS = Object.fromEntries(["ink", "muted", "line", "blue", "amber", "green", "red", "violet", "grey"]
  .map(name => [name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`)]));
const VERDICT_COLOURS = {
  allow: COLOURS.green, hold: COLOURS.amber, limited: COLOURS.amber, deny: COLOURS.red, stopped: COLOURS.red,
  goal: COLOURS.violet, event: COLOURS.grey,
};

function unpack(text, Kind) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return Float64Array.from(new Kind(bytes.buffer), thousandths => thousandths / 1000);
}

function pairs(values) {
  return Array.from({length: values.length / 2}, (_, i) => [values[2 * i], values[2 * i + 1]]);
}

function surface(canvas) {
  const {clientWidth: width, clientHeight: height} = canvas, pen = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.lineJoin = "round";
  return {pen, width, height};
}

function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find(factor => factor * power >= rough) * power, first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => +((first + i) * step).toPrecision(10));
}

function stroke(pen, points, colour, width = 1, fill = 0) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  if (fill) {
    pen.closePath();
    Object.assign(pen, {fillStyle: colour, globalAlpha: fill}).fill();
  }
  Object.assign(pen, {strokeStyle: colour, lineWidth: width, globalAlpha: 1}).stroke();
}

function dot(pen, [x, y], radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, {fillStyle: colour}).fill();
}

function label(pen, text, x, y, textAlign = "left") {
  Object.assign(pen, {fillStyle: COLOURS.muted, textAlign}).fillText(text, x, y);
}

// Steps, with all that falls on one pixel reduced to its range, so that an hour draws as fast as a minute.
function steps(times, values, axis, [from, to], x, y) {
  const points = [];
  let column = null, low, high, last;
  const flush = () => column === null || points.push([column, y(low)], [column, y(high)], [column, y(last)]);
  for (let i = 0; i < times.length && times[i] <= to; i++) {
    if (times[i + 1] < from) continue;
    const here = Math.round(x(Math.max(times[i], from))), value = values[3 * i + axis];
    if (here !== column) {
      flush();
      if (column !== null) points.push([here, y(last)]);
      column = here;
      low = high = value;
    }
    [low, high, last] = [Math.min(low, value), Math.max(high, value), value];
  }
  flush();
  if (points.length) points.push([x(to), y(last)]);
  return points;
}

function drawTimeline(canvas, story, span, chosen) {
  const left = 96, laneHeight = 16, axisHeight = 18;
  const axes = !story.times.length ? [] : [[0, "forward", "m/s"], [1, "sideways", "m/s"], [2, "turn", "rad/s"]]
    .filter(([axis]) => axis !== 1 || story.requested.some((value, i) => i % 3 === 1 && value));
  const laneOf = row => ["stopped", "limited"].includes(row.verdict) ? null
    : {goal: "goals", event: "events"}[row.verdict] ?? "proposals";
  const lanes = ["goals", "proposals", "events"].filter(name => story.rows.some(row => laneOf(row) === name));
  const panel = 92, panels = axes.length * panel;
  canvas.style.height = `${panels + lanes.length * laneHeight + axisHeight + 4}px`;
  const {pen, width, height} = surface(canvas), right = width - 12;
  const x = time => left + (time - span[0]) / (span[1] - span[0]) * (right - left);
  for (const time of ticks(...span, Math.max(2, width / 110))) {
    stroke(pen, [[x(time), 0], [x(time), height - axisHeight]], COLOURS.line);
    label(pen, `${time} s`, x(time), height - 4, "center");
  }
  lanes.forEach((name, i) => label(pen, name, 0, panels + i * laneHeight + 12));
  const boxes = story.rows.filter(row => row.end >= span[0] && row.start <= span[1]).map(row => {
    const from = Math.max(left, x(row.start)), lane = lanes.indexOf(laneOf(row));
    const [top, tall] = lane < 0 ? [0, panels] : [panels + lane * laneHeight + 3, laneHeight - 5];
    const box = [from, top, Math.max(lane < 0 ? 1 : 3, Math.min(right, x(row.end)) - from - 1), tall];
    pen.globalAlpha = lane < 0 ? (row === chosen ? 0.3 : 0.13) : 0.85;
    Object.assign(pen, {fillStyle: VERDICT_COLOURS[row.verdict]}).fillRect(...box);
    pen.globalAlpha = 1;
    if (row === chosen) Object.assign(pen, {strokeStyle: COLOURS.ink, lineWidth: 1}).strokeRect(...box);
    return {row, box};
  });
  axes.forEach(([axis, name, unit], i) => {
    let sentMost = 0.1, low = 0, high = 0.1;
    for (let k = axis; k < story.sent.length; k += 3) {
      sentMost = Math.max(sentMost, Math.abs(story.sent[k]));
      low = Math.min(low, story.sent[k], story.requested[k]);
      high = Math.max(high, story.sent[k], story.requested[k]);
    }
    // One absurd request must not flatten everything else.
    const most = Math.max(4 * sentMost, 2);
    [low, high] = [Math.max(low, -most), Math.min(high, most)];
    const y = value => i * panel + 10 + (high - Math.min(high, Math.max(low, value))) / (high - low) * (panel - 22);
    label(pen, name, 0, i * panel + panel / 2 - 4);
    label(pen, unit, 0, i * panel + panel / 2 + 10);
    for (const value of ticks(low, high, 4)) {
      stroke(pen, [[left, y(value)], [right, y(value)]], COLOURS.line);
      label(pen, value, left - 6, y(value) + 4, "right");
    }
    stroke(pen, steps(story.times, story.requested, axis, span, x, y), COLOURS.grey, 2.5);
    stroke(pen, steps(story.times, story.sent, axis, span, x, y), COLOURS.blue, 1.5);
  });
  return {boxes, time: pixel => span[0] + (pixel - left) / (right - left) * (span[1] - span[0])};
}

function scaleBar(pen, height, pixelsPerMetre) {
  const metres = ticks(0, 200 / pixelsPerMetre, 4)[1];
  stroke(pen, [[8, height - 8], [8 + metres * pixelsPerMetre, height - 8]], COLOURS.muted, 2);
  label(pen, `${metres} m`, 8, height - 14);
}

function drawPath(canvas, story, chosen) {
  const {pen, width, height} = surface(canvas);
  if (!story.path.length) {
    label(pen, "There is no odometry.", width / 2, height / 2, "center");
    return [];
  }
  const [[x0, x1], [y0, y1]] = [0, 1].map(axis => story.path.map(point => point[axis]))
    .map(values => [Math.min(...values), Math.max(...values)]);
  const scale = Math.min((width - 40) / Math.max(x1 - x0, 1), (height - 56) / Math.max(y1 - y0, 1));
  const place = ([x, y]) => [width / 2 + (x - (x0 + x1) / 2) * scale, height / 2 - (y - (y0 + y1) / 2) * scale];
  stroke(pen, story.path.map(place), COLOURS.blue, 1.5);
  dot(pen, place(story.path[0]), 5, COLOURS.green);
  const marks = story.interventions.filter(row => row.view.pose).map(row => ({row, box: [...place(row.view.pose), 0, 0]}));
  for (const verdict of ["limited", "hold", "allow", "deny", "stopped"]) {
    for (const {row, box} of marks) if (row.verdict === verdict) dot(pen, box, 4, VERDICT_COLOURS[verdict]);
  }
  if (chosen?.view.pose) {
    [[9, COLOURS.ink], [7.5, "#fff"], [5, VERDICT_COLOURS[chosen.verdict]]]
      .forEach(([radius, colour]) => dot(pen, place(chosen.view.pose), radius, colour));
  }
  scaleBar(pen, height, scale);
  return marks;
}

// The robot faces up.
function drawTop(canvas, story, chosen) {
  const {pen, width, height} = surface(canvas);
  if (!chosen) return label(pen, "The gate changed no velocity.", width / 2, height / 2, "center");
  const view = chosen.view, read = text => pairs(unpack(text ?? "", Int16Array));
  const [requested, sent, footprint] = [view.requested, view.sent, view.footprint].map(i => read(story.outlines[i]));
  const reach = Math.max(0.5, ...requested.map(point => Math.hypot(...point)));
  const scale = Math.min(width, height) / 2 / (2 * reach);
  const place = ([x, y]) => [width / 2 - y * scale, height / 2 - x * scale];
  for (const metres of ticks(0, 3 * reach, 4).slice(1)) {
    const ring = Array.from({length: 73}, (_, i) => [Math.cos(i * Math.PI / 36), Math.sin(i * Math.PI / 36)]);
    stroke(pen, ring.map(([x, y]) => place([metres * x, metres * y])), COLOURS.line);
  }
  stroke(pen, requested.map(place), COLOURS.amber, 1.5, 0.14);
  stroke(pen, sent.map(place), COLOURS.blue, 1.5, 0.14);
  stroke(pen, footprint.map(place), COLOURS.ink, 1.5, 0.12);
  stroke(pen, [[-5, 4], [0, -7], [5, 4]].map(([x, y]) => [width / 2 + x, height / 2 + y]), COLOURS.ink, 1, 1);
  for (const point of read(view.points)) dot(pen, place(point), 1.6, COLOURS.ink);
  for (const point of read(view.blocking)) dot(pen, place(point), 2.8, COLOURS.red);
  scaleBar(pen, height, scale);
}
