// The map page. The server draws the layers, with the code that draws its folium maps.
const ends = { start: "", goal: "" }, names = {}, groups = {}, shown = {};
const aboveNames = L.svg({ pane: "tooltipPane" });
let corners = null, sketch, asked = 0, routeBounds;

function isNews(name, data) {
  const before = shown[name];
  return (shown[name] = JSON.stringify(data)) !== before;
}

function paint(name, layers) {
  const shapes = layers.flatMap(layer => routeq.painters[layer.kind](layer, map));
  for (const { options } of shapes) if (options.radius > 4) options.renderer = aboveNames;
  groups[name]?.remove();
  groups[name] = L.featureGroup(shapes).addTo(map);
  groups.route?.bringToFront();
}

async function refresh() {
  const turn = ++asked;
  const [view, { features }] = await Promise.all([ask("view/route", { ...ends, ...names }), ask("closures")]);
  if (turn !== asked || !isNews("route", [view, features])) return;
  paint("route", view.layers);
  routeBounds = view.bounds && L.latLngBounds(onMap(view.bounds), onMap(view.bounds.slice(2)));
  byId("words").textContent = view.words;
  byId("words").className = view.steps.length ? "" : "bad";
  byId("steps").replaceChildren(...view.steps.map(([words, length]) => row(words, element("small", "", length))));
  byId("closures").replaceChildren(...features.map(closureRow));
}

function closureRow({ id, geometry, properties: { until, level, removable } }) {
  const name = removable ? `Hazard ${id.slice(0, 4)}` : "The map's or scenario's hazard";
  const show = Object.assign(element("a", "", name), { href: "#", onclick: event => {
    event.preventDefault();
    map.fitBounds(L.geoJSON(geometry, { coordsToLatLng: xy => onMap(xy, level) }).getBounds().pad(2));
  } });
  const about = (level == null ? "" : `, level ${level}`) + (until ? `, until ${new Date(until).toLocaleString()}` : "");
  return row(element("span", "", show, about), removable ? button(() => change("DELETE", `closures/${id}`), "Remove") : "");
}

async function change(method, path, query, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token = byId("token").value.trim()}` };
  await ask(path, query, { method, headers, body: JSON.stringify(body) }).catch(error => {
    throw error.code === "Unauthorized" ? new Error("Enter the server's token to make changes.") : error;
  });
  say("");
  await refresh();
}

async function setEnd(name, text, fit, label = "") {
  ends[name] = text;
  names[`${name}_name`] = label;
  byId("escape").search = new URLSearchParams({ at: ends.start });
  await refresh();
  if (fit && routeBounds?.isValid()) map.fitBounds(routeBounds.pad(0.15), { animate: false });
}

function setDrawing(on) {
  corners = on ? [] : null;
  sketch.setLatLngs([]);
  byId("draw").ariaPressed = on;
  byId("draw").textContent = on ? "Cancel" : "Draw a hazard";
  byId("finish").hidden = !on;
  byId("map").classList.toggle("drawing", on);
}

function clicked({ latlng }) {
  if (corners) {
    corners.push(latlng);
    sketch.setLatLngs([corners.length > 1 ? corners : [latlng, latlng]]).bringToFront();
    return;
  }
  if (ends.start && ends.goal) ends.start = ends.goal = byId("goal").value = "";
  const name = ends.start ? "goal" : "start";
  setEnd(name, byId(name).value = placeText(placeAt(latlng)));
}

async function finishHazard() {
  if (corners.length < 3) return say("Click at least three corners on the map.");
  const { level } = placeAt(corners[0]), minutes = byId("minutes").value;
  const ring = [...corners, corners[0]].map(corner => placeAt(corner, level).location);
  const query = { ...(level == null ? {} : { level }), ...(minutes ? { duration_s: 60 * minutes } : {}) };
  await change("POST", "closures", query, { type: "Polygon", coordinates: [ring] });
  setDrawing(false);
}

async function showSpeeds() {
  const found = byId("speeds").checked && await ask("view/speeds");
  const { layers, words, events } = (byId("speeds").checked && found) || { layers: [], words: "", events: [] };
  if (!isNews("speeds", [layers, words])) return;
  paint("speeds", layers);
  const key = layers.flatMap(layer => layer.key ?? []).map(([color, share]) => {
    const swatch = element("i", "rq-swatch");
    swatch.style.color = color;
    return element("div", "rq-band", swatch, share);
  });
  byId("learned").replaceChildren(element("p", "quiet", words), ...key, element("ul", "", ...events.map(event => row(event, ""))));
}

function exportView() {
  const [west, south, east, north] = map.getBounds().toBBoxString().split(",");
  byId("export").search = new URLSearchParams({ ...ends, ...names, speeds: byId("speeds").checked, west, south, east, north });
}

openMap().then(async () => {
  byId("token").value = sessionStorage.token = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.token ?? "";
  history.replaceState(null, "", location.pathname);
  byId("mode").textContent = base.mode;
  sketch = L.polygon([], { color: "#d92d20", weight: 4, dashArray: "1 7", interactive: false }).addTo(map);
  for (const name in ends) {
    searchFrom(byId(name), (text, label) => setEnd(name, text, true, label));
  }
  map.on("click", clicked);
  byId("draw").onclick = () => setDrawing(!corners);
  byId("finish").onclick = finishHazard;
  byId("speeds").onchange = showSpeeds;
  byId("export").onclick = exportView;
  byId("escape").href = "phone";
  keep(refresh, 2);
  keep(showSpeeds, 15);
  byId("escape").hidden = !base.hasExits && !(await ask("plan")).plan;
});
