// Users' names reach the page only through textContent and Option, never through the plot, which reads HTML.
async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The inverse of _pack_values in viewer.py.
async function unpack(text, width) {
  const bytes = await inflate(text), count = bytes.length / 3, bits = new Uint32Array(count);
  for (let cell = 0, total = 0; cell < count; cell++) {
    total = (total + (bytes[cell] | (bytes[count + cell] << 8) | (bytes[2 * count + cell] << 16))) & 0xffffff;
    bits[cell] = total << 8;
  }
  const values = new Float32Array(bits.buffer);
  return Array.from({ length: count / width }, (_, row) => Array.from(values.subarray(row * width, (row + 1) * width)));
}

function cellAt(centres, place) {
  const cell = centres.length > 1 ? Math.round((place - centres[0]) / (centres[1] - centres[0])) : 0;
  return cell >= 0 && cell < centres.length ? cell : null;
}

function heatmap(map, layer) {
  const trace = { type: "heatmap", x: map.x, y: map.y, hoverinfo: "none", colorbar: { thickness: 12 } };
  if (!layer.classes) return { ...trace, z: layer.z, colorscale: layer.colours, ...(layer.centred && { zmid: 0 }) };
  const count = layer.classes.length, rank = new Map(layer.classes.map(([number], n) => [number, n]));
  const colorscale = layer.classes.flatMap(([, , colour], n) => [[n / count, colour], [(n + 1) / count, colour]]);
  const z = layer.z.map((row) => row.map((value) => rank.get(value) ?? NaN));
  return { ...trace, z, colorscale, zmin: -0.5, zmax: count - 0.5, showscale: false };
}

async function setUp(viewer) {
  const part = (name) => viewer.querySelector(name), map = JSON.parse(part("script").textContent), { stations } = map;
  for (const [n, layer] of map.layers.entries()) {
    layer.z = await unpack(layer.values, map.x.length);
    part(".layer").add(new Option(layer.title, n));
  }
  stations.name.forEach((name, n) => part(".station").add(new Option(name, n)));
  const middle = ((map.y[0] + map.y.at(-1)) / 2) * (Math.PI / 180);
  let marked = { x: [], y: [] };

  function draw() {
    const layer = map.layers[part(".layer").value], points = { type: "scatter", mode: "markers", hoverinfo: "none" };
    part(".key").replaceChildren(...(layer.classes ?? []).map(([, name, colour]) => {
      const swatch = Object.assign(document.createElement("span"), { textContent: name });
      swatch.style.borderColor = colour;
      return swatch;
    }));
    const axis = (title) => ({ title: { text: title }, constrain: "domain", zeroline: false, automargin: true });
    const layout = {
      uirevision: true, showlegend: false, hoverdistance: 5, margin: { t: 28, r: 5, b: 40, l: 50 },
      xaxis: axis(map.degrees ? "Longitude" : "Easting"),
      yaxis: { ...axis(map.degrees ? "Latitude" : "Northing"), scaleanchor: "x", scaleratio: map.degrees ? 1 / Math.cos(middle) : 1 },
    };
    const traces = [
      heatmap(map, layer),
      { ...points, x: stations.x, y: stations.y, marker: { size: stations.x.length > 400 ? 3 : 6, color: "black", line: { color: "white", width: 0.6 } } },
      { ...points, ...marked, hoverinfo: "skip", marker: { size: 15, symbol: "circle-open", color: "red", line: { width: 2 } } },
    ];
    const buttons = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]];
    return Plotly.react(part(".plot"), traces, layout, { responsive: true, displaylogo: false, modeBarButtons: buttons });
  }

  function read(x, y, station) {
    const column = cellAt(map.x, x), row = cellAt(map.y, y);
    const lines = [["Position", `${+x.toPrecision(8)}, ${+y.toPrecision(8)}`]];
    if (station !== undefined) lines.push(["Station", stations.name[station]], ["Observed", stations.observed[station]]);
    for (const layer of map.layers) {
      const value = row === null || column === null ? NaN : layer.z[row][column];
      const name = layer.classes?.find(([number]) => number === value)?.[1];
      lines.push([layer.title, Number.isNaN(value) ? "no value" : name ?? +value.toPrecision(4)]);
    }
    part(".readout").replaceChildren();
    for (const line of lines) {
      const tableRow = part(".readout").insertRow();
      for (const text of line) tableRow.insertCell().textContent = text;
    }
    marked = { x: [x], y: [y] };
    part(".station").value = station ?? "";
    draw();
  }

  await draw();
  part(".layer").onchange = draw;
  part(".station").onchange = ({ target: { value } }) => value && read(stations.x[value], stations.y[value], value);
  part(".plot").on("plotly_click", ({ points: [point] }) => read(point.x, point.y, point.curveNumber === 1 ? point.pointIndex : undefined));
  viewer.classList.add("ready");
}

inflate(document.getElementById("library").textContent).then(async (code) => {
  document.head.append(Object.assign(document.createElement("script"), { textContent: new TextDecoder().decode(code) }));
  for (const viewer of document.querySelectorAll(".viewer")) await setUp(viewer);
});
