// Rows, outlines and waterfalls. Text only ever enters the page as text nodes.
const STAGE_NAMES = {s0: "S0", s1: "S1", s2: "S2"};
const MAIN_STAGES = ["s0", "s1", "s2", "operator", "evidence", "recheck", "running", "cancelling"];

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), className ? {className} : {});
  node.append(...children);
  return node;
}

function lasted(seconds) {
  return seconds < 1 ? `${+(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`;
}

function outline(lines, follow, className = "outline") {
  return element("ul", className, ...lines.map(([text, below, link]) => {
    const item = element("li", "", element("span", "", text));
    if (link) item.append(" ", Object.assign(element("button", "", "Open"), {onclick: () => follow(link)}));
    if (below.length) item.append(outline(below, follow, ""));
    return item;
  }));
}

function bar(name, className, from, share, figure) {
  const mark = element("i", className);
  Object.assign(mark.style, {marginLeft: `${99 * from}%`, width: `${99 * share}%`});
  return [element("span", "", name), element("div", "", mark), element("b", "", figure)];
}

function waterfall(row) {
  const total = Math.max(row.stages.at(-1)[1], 1e-9);
  return element("div", "bars waterfall", ...row.stages.flatMap(([phase, from], i) => {
    const took = (row.stages[i + 1]?.[1] ?? from) - from;
    return phase === "done" ? [] : bar(STAGE_NAMES[phase] ?? phase, `stage-${phase}`, from / total, took / total, lasted(took));
  }));
}

function tableRow(row) {
  const stages = [...new Set(row.stages.map(([phase]) => phase))].filter(phase => MAIN_STAGES.includes(phase));
  const strip = stages.map(phase => element("span", `stage-${phase}`, STAGE_NAMES[phase] ?? phase));
  return Object.assign(element("tr", "pick",
    element("td", "number", `${row.start.toFixed(2)} s`),
    element("td", "number", row.end > row.start ? lasted(row.end - row.start) : ""),
    element("td", "tight muted", row.id),
    element("td", "", element("span", `badge ${row.verdict}`, row.verdict)),
    element("td", "", row.title),
    element("td", "", row.causes),
    element("td", "", element("div", "strip", ...strip)),
  ), {tabIndex: 0});
}

function detailRow(row, follow) {
  const cell = element("td", "", ...(row.stages.length ? [waterfall(row)] : []), outline(row.outline, follow));
  return element("tr", "detail", Object.assign(cell, {colSpan: 7}));
}

function matches(row, verdict, words) {
  if (verdict && row.verdict !== verdict) return false;
  if (!words.length) return true;
  row.text ??= [row.id, row.verdict, row.title, row.causes, row.outline].flat(Infinity).join(" ").toLowerCase();
  return words.every(word => row.text.includes(word));
}
