
// Text from the plan reaches the page only as text nodes.

const plan = JSON.parse(document.getElementById("data").textContent);
const impacts = ["destructive", "disruptive", "safe"];
const marks = {"+": "added", "-": "removed", "~": "changed"};
const mostDrawn = 2000, mostLinked = 100, openLines = 24, openActions = 12, openNames = 60;
const byId = id => document.getElementById(id);
const view = {actions: plan.actions, selected: null, scale: 1, layout: null, rows: new Map(), edges: [], hidden: new Set()};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const replace = (id, ...children) => { byId(id).replaceChildren(); fill(byId(id), {}, children); };
const isSync = index => view.actions[index].verb === "sync";

// reach follows one kind of edge from an action, and goes on from those that pass.
function reach(start, edge, passes = () => true) {
  const found = new Set(view.actions[start][edge]);
  for (const index of found) if (passes(index)) view.actions[index][edge].forEach(next => found.add(next));
  return found;
}
const chainOf = index => new Set([index, ...reach(index, "needs"), ...reach(index, "neededBy")]);

const filterWords = () => byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);

function matching() {
  const words = filterWords();
  const chain = byId("related").checked ? chainOf(view.selected) : null;
  return impacts.filter(impact => !view.hidden.has(impact)).flatMap(impact => [...view.actions.keys()].filter(index => {
    const action = view.actions[index];
    return action.impact === impact && !isSync(index) && (!chain || chain.has(index)) && words.every(word => action.text.includes(word));
  }));
}

function row(index) {
  const action = view.actions[index];
  return html("button", {class: `row ${action.impact}`, title: action.id, onclick: () => select(index)}, html("b", {}, action.verb), " ", action.subject);
}

// outline lists the items that have a matching action. Only actions that are drawn get a button.
function outline(found, drawn, filtered) {
  const inUndo = view.actions === plan.undo;
  const sections = (inUndo ? [plan.undoSection] : plan.sections).map(section => {
    const ofGraph = section.inUndo === inUndo;
    const items = section.items.filter(item => ofGraph ? item.actions.some(index => found.has(index)) : !filtered);
    return items.length > 0 && [
      html("h2", {class: section.impact}, section.title),
      items.slice(0, mostDrawn).map(item => itemBlock(item, item.actions.filter(index => ofGraph && drawn.has(index)))),
    ];
  });
  const outputs = plan.outputs.length > 0 && !inUndo && [html("h2", {}, "Outputs"), diffBlock(plan.outputs)];
  const notes = plan.notes.length > 0 && [html("h2", {}, "Notes"), codeBlock(plan.notes)];
  return [!inUndo && accessSection(), sections, outputs, notes];
}

function itemBlock(item, indexes) {
  const rows = indexes.map(index => view.rows.set(index, row(index)).get(index));
  return html("div", {class: `item ${item.impact}`},
    html("p", {}, html("b", {class: "verb"}, item.verb), " ", html("b", {}, [item.subject, item.pace].filter(Boolean).join(", ")), " ",
      html("span", {class: "muted"}, item.where), item.tags.map(tag => [" ", html("span", {class: "tag"}, tag)])),
    paragraphs([item.reason].filter(Boolean)),
    item.names.length > 0 && collapsed(item.names.length, openNames, "names", html("p", {}, html("code", {}, item.names.join(", ")))),
    item.remarks.length > 0 && collapsed(item.remarks.length, openLines, "remarks", paragraphs(item.remarks)),
    item.diff.length > 0 && collapsed(item.diff.length, openLines, "lines of changes", diffBlock(item.diff)),
    collapsed(rows.length, openActions, "actions", rows));
}

function refresh() {
  const found = matching(), shown = found.slice(0, mostDrawn);
  const total = view.actions.filter(action => action.verb !== "sync").length;
  byId("matches").textContent = shown.length === total ? "" :
    `${shown.length} of ${total} actions shown` + (found.length > shown.length ? ": filter to see the rest" : "");
  view.rows = new Map();
  replace("list", outline(new Set(found), new Set(shown), found.length < total));
  const showsAccess = byId("show-access").checked;
  byId("reach").hidden = !showsAccess;
  byId("canvas").hidden = byId("pane").hidden = showsAccess;
  if (showsAccess) drawAccess(filterWords(), byId("only-changes").checked);
  drawGraph(shown);
  showSelection();
}

function drawGraph(shown) {
  const {spots, bands, width, height} = view.layout = layOut(view.actions, shown);
  view.edges = [...spots.values()].flatMap(to => to.needs.map(from =>
    ({from: from.index, to: to.index, element: svg("path", {class: to.sync ? "edge" : "edge arrow", d: route(from, to)})})));
  replace("graph",
    svg("marker", {id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse"}, svg("path", {d: "M0,0 L8,4 L0,8"})),
    bands.map(({name, ...frame}) => svg("rect", {class: "stack", rx: 8, ...frame})),
    svg("g", {id: "edges"}, view.edges.map(edge => edge.element)),
    bands.map(band => svg("text", {class: "note", x: band.x + box.inset, y: band.y + 16}, band.name)),
    [...spots.values()].map(spot => spot.element = drawSpot(spot)));
  byId("graph").setAttribute("viewBox", `0 0 ${width} ${height}`);
  // Text stays readable: what does not fit at that size scrolls.
  zoom(Math.min(Math.max((byId("scroller").clientWidth - 20) / width, 0.75), 1));
  byId("scroller").scrollTo(0, 0);
}

function drawSpot({index, action, sync, x, y, width, lines}) {
  if (sync) return svg("circle", {class: "sync", cx: x, cy: y, r: 4});
  const dashed = action.flags.includes("conditional") ? " conditional" : "";
  return svg("g", {class: `node ${action.impact}${dashed}`, transform: `translate(${x},${y - box.height / 2})`, onclick: () => select(index)},
    svg("title", {}, `${action.id}: ${action.reason}`), svg("rect", {width, height: box.height, rx: 6}),
    svg("text", {x: 10, y: 16}, lines[0]), svg("text", {class: "note", x: 10, y: 30}, lines[1]));
}

function zoom(scale) {
  const scroller = byId("scroller"), ratio = scale / view.scale;
  const left = (scroller.scrollLeft + scroller.clientWidth / 2) * ratio - scroller.clientWidth / 2;
  const top = (scroller.scrollTop + scroller.clientHeight / 2) * ratio - scroller.clientHeight / 2;
  view.scale = scale;
  fill(byId("graph"), {width: view.layout.width * scale, height: view.layout.height * scale}, []);
  scroller.scrollTo(left, top);
}

// reveal centres a spot that is near the edge of the view or beyond it.
function reveal({x, y, width}) {
  const scroller = byId("scroller");
  const centred = (at, scrolled, size) => Math.abs(at - scrolled - size / 2) < size * 0.4 ? scrolled : at - size / 2;
  scroller.scrollTo(centred((x + width / 2) * view.scale, scroller.scrollLeft, scroller.clientWidth),
    centred(y * view.scale, scroller.scrollTop, scroller.clientHeight));
}

function select(index) {
  view.selected = index;
  const related = byId("related"), narrowed = related.checked;
  related.disabled = index === null;
  related.checked = narrowed && index !== null;
  const wasHidden = byId("show-access").checked && index !== null;
  if (wasHidden) byId("show-access").checked = false;
  if (narrowed || wasHidden) refresh();
  else showSelection();
}

function showSelection() {
  const {selected, layout, rows} = view, chain = selected === null ? new Set() : chainOf(selected);
  // Edges share trunks, so those of the chain are drawn last.
  for (const {from, to, element} of view.edges) {
    if (element.classList.toggle("chain", chain.has(from) && chain.has(to))) byId("edges").append(element);
  }
  byId("graph").classList.toggle("focused", layout.spots.has(selected));
  for (const {index, element} of layout.spots.values()) {
    element.classList.toggle("chain", chain.has(index));
    element.classList.toggle("selected", index === selected);
  }
  for (const [index, element] of rows) element.ariaCurrent = index === selected ? "true" : null;
  rows.get(selected)?.closest("details")?.setAttribute("open", "");
  rows.get(selected)?.scrollIntoView({block: "nearest"});
  if (layout.spots.has(selected)) reveal(layout.spots.get(selected));
  replace("pane", selected === null ? overview() : actionDetails(selected));
}

const paragraphs = lines => lines.map(line => html("p", {}, line));
const codeBlock = lines => lines.length > 0 ? [html("div", {class: "code"}, lines.map(line => html("div", {}, line)))] : [];
const diffBlock = lines => html("div", {class: "code"}, lines.map(line => html("div", {class: marks[line.mark] ?? ""}, `${line.mark} ${line.text}`)));
const collapsed = (count, most, noun, content) => count <= most ? content : html("details", {}, html("summary", {}, `${count} ${noun}`), content);
const part = (title, content) => content.length > 0 && [html("h3", {}, title), content];

function overview() {
  return [
    html("h2", {}, "About this plan"),
    paragraphs([plan.live ? "Compiled with a look at the real systems." : "Compiled from the recorded state alone."]),
    plan.actions.length > 0 && html("p", {class: "muted"}, "Select an action to see its changes. Arrows point from an action to those that wait for it."),
    plan.selection !== null && part("This plan is partial", codeBlock([plan.selection])),
    part("Left out", codeBlock(plan.leftOut)), part("Secrets in use", codeBlock(plan.secrets)),
    part("Digest", codeBlock([plan.digest])),
  ];
}

function actionDetails(index) {
  const action = view.actions[index];
  const links = edge => {
    const found = [...reach(index, edge, isSync)].filter(other => !isSync(other));
    const rest = found.length > mostLinked ? paragraphs([`and ${found.length - mostLinked} more`]) : [];
    return [...found.slice(0, mostLinked).map(row), ...rest];
  };
  return [
    html("button", {class: "close", "aria-label": "Close", onclick: () => select(null)}, "×"),
    html("h2", {}, `${action.verb} ${action.subject}`),
    html("p", {}, html("span", {class: `tag ${action.impact}`}, action.impact), action.flags.map(flag => [" ", html("span", {class: "tag"}, flag)])),
    html("p", {class: "muted"}, [action.place, action.source].filter(Boolean).join(", ")),
    part(action.cause ? `Why (cause: ${action.cause})` : "Why", paragraphs([action.reason, action.flags.includes("conditional") && plan.legend].filter(Boolean))),
    part("Details", paragraphs(action.details)),
    action.diff.length > 0 && part("Changes", [diffBlock(action.diff)]),
    part("Assumes", paragraphs(action.assumes)),
    part("Waits for", links("needs")), part("Needed by", links("neededBy")),
  ];
}

function showImpacts() {
  replace("impacts", impacts.map(impact => {
    const count = view.actions.filter(action => action.impact === impact && action.verb !== "sync").length;
    const toggle = html("input", {type: "checkbox", onchange: () => {
      if (toggle.checked) view.hidden.delete(impact);
      else view.hidden.add(impact);
      refresh();
    }});
    toggle.checked = !view.hidden.has(impact);
    return html("label", {class: `tag ${impact}`}, toggle, ` ${count} ${impact}`);
  }));
}

function onKey(event) {
  const order = [...view.rows.keys()], step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.key === "/" && event.target !== byId("filter")) byId("filter").focus();
  else if (event.key === "Escape" && view.selected !== null) select(null);
  else if (step && order.length > 0) select(order[Math.min(Math.max(order.indexOf(view.selected) + step, 0), order.length - 1)]);
  else return;
  event.preventDefault();
}

for (const actions of [plan.actions, plan.undo]) {
  actions.forEach((action, index) => {
    action.neededBy = [];
    action.needs.forEach(need => actions[need].neededBy.push(index));
    action.text = [action.id, action.subject, action.place, action.impact, action.cause, action.reason, action.source,
      ...action.flags, ...action.details, ...action.diff.map(line => line.text)].join("\n").toLowerCase();
  });
}
byId("counts").textContent = plan.counts;
replace("summary", plan.assurance && html("p", {class: "safe"}, html("b", {}, plan.assurance)),
  plan.points.map(point => html("p", {class: point.impact}, html("b", {}, `${point.label}: `), point.names)));
byId("partial").hidden = plan.selection === null;
byId("undo-switch").hidden = plan.undo.length === 0;
byId("access-switch").hidden = plan.access.boxes.length === 0;
byId("filter").addEventListener("input", refresh);
for (const id of ["related", "show-access", "only-changes"]) byId(id).addEventListener("change", refresh);
byId("undo").addEventListener("change", () => {
  select(null);
  view.actions = byId("undo").checked ? plan.undo : plan.actions;
  showImpacts();
  refresh();
});
byId("zoom-in").addEventListener("click", () => zoom(Math.min(view.scale * 1.3, 3)));
byId("zoom-out").addEventListener("click", () => zoom(view.scale / 1.3));
byId("zoom-fit").addEventListener("click", () => {
  const {clientWidth, clientHeight} = byId("scroller");
  zoom(Math.min(clientWidth / view.layout.width, clientHeight / view.layout.height, 1));
});
document.addEventListener("keydown", onKey);
showImpacts();
refresh();
