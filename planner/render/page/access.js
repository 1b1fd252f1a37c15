
// The drawing of who reaches what: sources on the left, and on the right the machines in the frames of their networks.

const accessBox = {row: 20, gap: 10, header: 24, character: 7.3, longest: 34, mostDrawn: 200, wire: 130};
const shorten = text => text.length > accessBox.longest ? `${text.slice(0, accessBox.longest - 1)}…` : text;
const widthOf = texts => Math.max(8, ...texts.map(text => shorten(text).length)) * accessBox.character + 20;
const flowClass = flow => flow.change + (flow.public ? " public" : "");
const isChanged = box => box.flows.some(flow => flow.change !== "kept");
const boxTitle = box => box.names.length > 1 ? `${box.names[0]} and ${box.names.length - 1} more` : box.names[0];

// placeBoxes gives each flow a row of its own, and returns the frames of the networks.
function placeBoxes(boxes) {
  const frames = [];
  let y = accessBox.gap;
  for (const box of boxes) {
    if (frames.at(-1)?.name !== box.networks) {
      y += frames.length > 0 ? accessBox.gap : 0;
      frames.push({name: box.networks, y});
      y += accessBox.header;
    }
    Object.assign(box, {y, height: Math.max(box.flows.length + (box.unknown.length > 0), 1) * accessBox.row + 8});
    y += box.height + accessBox.gap;
    frames.at(-1).height = y - frames.at(-1).y;
  }
  return frames;
}

// placeSources puts each near the middle of its rows, and below the one before it.
function placeSources(wires) {
  const sources = [...Map.groupBy(wires, wire => wire.from)].map(([name, own]) =>
    ({name, public: own.some(wire => wire.public), y: own.reduce((sum, wire) => sum + wire.y, 0) / own.length}));
  let free = accessBox.row;
  for (const source of sources.sort((a, b) => a.y - b.y)) {
    source.y = Math.max(source.y, free);
    free = source.y + accessBox.row + accessBox.gap;
  }
  return new Map(sources.map(source => [source.name, source]));
}

function drawAccess(words, onlyChanges) {
  const matches = box => words.every(word => [box.networks, ...box.names, ...box.flows.map(flow => flow.text)].join("\n").toLowerCase().includes(word));
  const found = plan.access.boxes.filter(box => matches(box) && (!onlyChanges || isChanged(box)));
  const drawn = new Set([...found.filter(isChanged), ...found.filter(box => !isChanged(box))].slice(0, accessBox.mostDrawn));
  const boxes = found.filter(box => drawn.has(box)).map(box => ({...box, flows: box.flows.filter(flow => !onlyChanges || flow.change !== "kept")}));
  const frames = placeBoxes(boxes), rowOf = (box, i) => box.y + 4 + (i + 0.5) * accessBox.row;
  const wires = boxes.flatMap(box => [
    ...box.flows.map((flow, i) => ({...flow, y: rowOf(box, i)})),
    ...box.unknown.length > 0 ? [{from: "not known", change: "unknown", label: "?", text: box.unknown.join("; "), y: rowOf(box, box.flows.length)}] : [],
  ]);
  const sources = placeSources(wires), marks = {opened: "+ ", closed: "− "};
  const left = accessBox.gap + widthOf([...sources.keys()]), bend = left + accessBox.wire, frameX = bend + widthOf(wires.map(wire => `+ ${wire.label}`));
  const boxWidth = widthOf([...boxes.map(boxTitle), ...frames.map(frame => frame.name)]), boxX = frameX + accessBox.gap;
  replace("access",
    svg("marker", {id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse"}, svg("path", {d: "M0,0 L8,4 L0,8"})),
    frames.map(({name, y, height}) => [
      svg("rect", {class: "stack", x: frameX, y, width: boxWidth + 2 * accessBox.gap, height, rx: 8}),
      svg("text", {class: "note", x: boxX, y: y + 16}, svg("title", {}, name), shorten(name || "no network that is known"))]),
    wires.map(wire => {
      const start = sources.get(wire.from).y, middle = (left + bend) / 2;
      return svg("g", {class: `flow ${flowClass(wire)}`}, svg("title", {}, wire.text),
        svg("path", {d: `M${left},${start} C${middle},${start} ${middle},${wire.y} ${bend},${wire.y} H${boxX}`}),
        svg("text", {x: bend + 4, y: wire.y - 4}, shorten((marks[wire.change] ?? "") + wire.label)));
    }),
    [...sources.values()].map(source => svg("g", {class: source.public ? "source public" : "source"}, svg("title", {}, source.name),
      svg("rect", {x: accessBox.gap, y: source.y - 12, width: left - accessBox.gap, height: 24, rx: 12}),
      svg("text", {x: 2 * accessBox.gap, y: source.y + 4}, shorten(source.name)))),
    boxes.map(box => svg("g", {class: "machine"}, svg("title", {}, box.names.slice(0, openNames).join(", ")),
      svg("rect", {x: boxX, y: box.y, width: boxWidth, height: box.height, rx: 6}),
      svg("text", {x: boxX + 10, y: box.y + box.height / 2 + 4}, shorten(boxTitle(box))))));
  const bottom = Math.max(0, ...frames.map(frame => frame.y + frame.height), ...[...sources.values()].map(source => source.y + 12));
  fill(byId("access"), {width: boxX + boxWidth + 2 * accessBox.gap, height: bottom + accessBox.gap}, []);
  byId("access-counts").textContent = plan.access.counts + (found.length > boxes.length ? "; filter to see the rest" : "");
}

function accessSection() {
  const {changes, usage} = plan.access, unknown = plan.access.boxes.filter(box => box.unknown.length > 0);
  const row = cell => cells => html("tr", {}, cells.map(text => html(cell, {}, text)));
  return [
    changes.length > 0 && [html("h2", {}, "Access"),
      collapsed(changes.length, openActions, "changes", changes.slice(0, mostDrawn).map(change => html("p", {class: `access ${flowClass(change)}`}, change.text)))],
    unknown.length > 0 && html("details", {}, html("summary", {}, "Access that is not known"),
      paragraphs(unknown.slice(0, mostDrawn).map(box => `${boxTitle(box)}: ${box.unknown.join("; ")}`))),
    usage.length > 0 && html("details", {}, html("summary", {}, "Usage"), html("table", {}, row("th")(usage[0]), usage.slice(1).map(row("td")))),
  ];
}
