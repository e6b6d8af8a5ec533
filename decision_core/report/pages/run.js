// What the reader has chosen, and the events that change it.
const PAGE_ROWS = 100;
const byId = id => document.getElementById(id);
const stories = DATA.map(story => ({
  ...story,
  times: unpack(story.times, Int32Array),
  requested: unpack(story.requested, Int16Array),
  sent: unpack(story.sent, Int16Array),
  path: pairs(unpack(story.path, Int32Array)),
  span: [story.span[0], Math.max(story.span[1], story.span[0] + 0.1)],
  interventions: story.rows.filter(row => row.view),
}));
let story, span, chosen, opened, shownRows, timeline, marks;

function draw() {
  timeline = drawTimeline(byId("velocity"), story, span, opened ?? chosen);
  marks = drawPath(byId("path"), story, chosen);
  drawTop(byId("top"), story, chosen);
  byId("whole").disabled = span === story.span;
  const index = story.interventions.indexOf(chosen), count = story.interventions.length;
  byId("chosen").textContent = chosen
    ? `${chosen.id} at ${chosen.view.at.toFixed(2)} s (${index + 1} of ${count})` : "No interventions";
  byId("moment").replaceChildren(outline(chosen?.outline ?? [], follow));
  byId("previous").disabled = index <= 0;
  byId("next").disabled = index >= count - 1;
}

function list() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = story.rows.filter(row => matches(row, byId("verdict").value, words));
  byId("count").textContent = `${found.length} of ${story.rows.length}`;
  byId("more").hidden = found.length <= shownRows;
  byId("rows").replaceChildren(...found.slice(0, shownRows).flatMap(row => {
    const line = tableRow(row);
    line.onclick = () => expand(row === opened ? null : row);
    line.onkeydown = event => event.key === "Enter" && line.onclick();
    line.classList.toggle("chosen", row === opened);
    return row === opened ? [line, detailRow(row, follow)] : [line];
  }));
}

function expand(row) {
  const focused = document.activeElement.sectionRowIndex !== undefined;
  opened = row;
  if (row?.view) chosen = row;
  draw();
  list();
  if (focused) byId("rows").querySelector(".chosen")?.focus({preventScroll: true});
}

function choose(row) {
  if (!row?.view) return row && reveal(row);
  chosen = row;
  expand(null);
}

function reveal(row) {
  byId("search").value = byId("verdict").value = "";
  shownRows = Math.max(shownRows, story.rows.indexOf(row) + 1);
  expand(row);
  byId("rows").querySelector(".chosen").scrollIntoView({block: "center"});
}

function follow(id) {
  const row = story.rows.find(each => each.id === id);
  if (row) reveal(row);
}

function nearest(boxes, {offsetX, offsetY}) {
  const gap = (at, from, size) => Math.max(from - at, at - from - size, 0);
  const distance = ({box: [x, y, width, height]}) => Math.hypot(gap(offsetX, x, width), gap(offsetY, y, height));
  return boxes.filter(box => distance(box) < 12).sort((a, b) => distance(a) - distance(b) || a.box[2] - b.box[2])[0]?.row;
}

function show(index) {
  story = stories[index];
  [span, opened, shownRows] = [story.span, null, PAGE_ROWS];
  const stops = story.interventions.filter(row => row.verdict === "stopped");
  chosen = stops.find(row => row.view.blocking) ?? stops[0] ?? story.interventions[0];
  byId("about").textContent = story.about.join(" · ");
  byId("notes").hidden = !story.notes.length;
  byId("notes").replaceChildren(...story.notes.map(note => element("p", "", note)));
  byId("tiles").replaceChildren(...story.tiles.map(([name, figure]) => element("div", "tile", element("b", "", figure), name)));
  byId("motion").hidden = byId("curves").hidden = !story.times.length;
  byId("timeline").querySelector("h2").textContent = story.times.length ? "Requested and sent velocity" : "Timeline";
  for (const id of ["top", "moment"]) byId(id).parentElement.hidden = !chosen;
  byId("causes").hidden = !story.causes.length;
  byId("causes").lastChild.replaceChildren(...story.causes.flatMap(([cause, seconds]) =>
    bar(cause, "c0", 0, seconds / (story.causes[0][1] || 1), lasted(seconds))));
  const verdicts = [...new Set(story.rows.map(row => row.verdict))].sort();
  byId("verdict").replaceChildren(new Option("all verdicts", ""), ...verdicts.map(verdict => new Option(verdict)));
  draw();
  list();
}

byId("velocity").onpointerdown = down => {
  const canvas = down.target;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = move => {
    drawTimeline(canvas, story, span, opened ?? chosen);
    Object.assign(canvas.getContext("2d"), {fillStyle: "#2563c922"})
      .fillRect(down.offsetX, 0, move.offsetX - down.offsetX, canvas.clientHeight);
  };
  canvas.onpointerup = canvas.onpointercancel = up => {
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
    const [from, to] = [down.offsetX, up.offsetX].sort((a, b) => a - b).map(timeline.time);
    const zoomed = [Math.max(from, span[0]), Math.min(to, span[1])];
    if (up.type === "pointerup" && Math.abs(up.offsetX - down.offsetX) < 5) choose(nearest(timeline.boxes, up));
    else if (up.type === "pointerup" && zoomed[1] - zoomed[0] > 0.01) span = zoomed;
    draw();
  };
};
byId("whole").onclick = () => { span = story.span; draw(); };
byId("path").onclick = event => choose(nearest(marks, event));
byId("previous").onclick = () => choose(story.interventions[story.interventions.indexOf(chosen) - 1]);
byId("next").onclick = () => choose(story.interventions[story.interventions.indexOf(chosen) + 1]);
byId("search").oninput = byId("verdict").onchange = () => { shownRows = PAGE_ROWS; list(); };
byId("more").onclick = () => { shownRows += 5 * PAGE_ROWS; list(); };
byId("story").hidden = stories.length < 2;
byId("story").append(...stories.map((each, index) => new Option(each.name, index)));
byId("story").onchange = event => show(event.target.value);
addEventListener("resize", draw);
show(0);
