// The seed, the finding and their difference, side by side.

const CURVES = data.kind === "tensor" && data.seeds[0]?.height === 1;
const STEERS = data.oracle === "steering" && data.kind === "image";

// Angles are taken for radians, unless some are too large for that. Then the largest is 80°.
const RADIANS_PER_UNIT = (() => {
  let largest = 0;
  for (const one of STEERS ? data.cases : []) {
    for (const reply of [...one.replies, ...(one.before ?? [])]) {
      largest = Math.max(largest, Math.abs(reply.outputs?.[0] ?? 0));
    }
  }
  return largest > Math.PI ? 1.4 / largest : 1;
})();

// An arrow for each model from the foot of the frame. A positive angle turns left.
function arrows(replies) {
  const ahead = svg("path", { class: "ahead", d: "M0 0V-78" });
  const each = replies.map((reply, model) => {
    const angle = reply.outputs?.[0];
    if (angle == null) return null;
    // Each is shorter than the last, so that equal angles do not hide one another.
    const tip = -70 + (28 * model) / replies.length;
    const d = `M0 0V${tip}m-4.5 8l4.5 -8l4.5 8`;
    const degrees = (angle * RADIANS_PER_UNIT * 180) / Math.PI;
    return svg(
      "g",
      { class: "arrow", transform: `rotate(${(-degrees).toFixed(2)})` },
      svg("path", { class: "halo", d }),
      svg("path", { d, style: { stroke: modelColour(model) } }),
    );
  });
  const frame = { viewBox: "-50 -96 100 100", preserveAspectRatio: "xMidYMax meet" };
  return svg("svg", { class: "arrows", ...frame }, ahead, each);
}

function scaleOf(part, plane, change) {
  if (part === "change") return { low: -change.largest, high: change.largest, colours: SIGNED };
  if (data.kind === "image") return { low: 0, high: 255, colours: GREYS };
  const room = change?.largest ?? 0;
  return { low: plane.low - room, high: plane.low + 255 * plane.unit + room, colours: HEAT };
}

function captionOf(part, plane, change) {
  if (part === "seed") return plane.step > 1 ? `Seed, 1:${plane.step}` : "Seed";
  return part === "finding" ? "Finding" : `Difference ±${number(change.largest)}`;
}

function picture(part, one, loading) {
  const plane = data.seeds[one.detail.seed];
  const scale = scaleOf(part, plane, one.detail.change);
  const caption = captionOf(part, plane, one.detail.change);
  const frame = html("div.frame", { role: "img", "aria-label": caption });
  const limit = data.kind === "image" ? 4 : 2;
  const shape = Math.min(limit, Math.max(1 / limit, plane.width / plane.height));
  frame.style.aspectRatio = CURVES ? 9 : shape;
  loading.then((values) => {
    if (CURVES) {
      const colour = part === "change" ? "var(--bad)" : "var(--accent)";
      frame.prepend(drawing("plot", curve(values[part], scale, colour)));
    } else {
      const canvas = html("canvas", { width: plane.width, height: plane.height });
      canvas.classList.toggle("coarse", Math.max(plane.width, plane.height) <= 64);
      paint(canvas, values[part], plane.channels, scale);
      frame.prepend(canvas);
    }
  });
  const isFinding = part === "finding" || one.kind === "seed";
  const replies = isFinding ? one.replies : part === "seed" && one.before;
  if (STEERS && replies) frame.append(arrows(replies));
  if (one.detail.boxes && replies) frame.append(boxes(one.detail.boxes[isFinding ? "finding" : "seed"]));
  return html(`figure.${part}`, frame, html("figcaption", caption));
}

function pictures(one) {
  const loading = valuesOf(one.detail);
  const parts = one.detail.change ? ["seed", "finding", "change"] : ["seed"];
  return html(
    CURVES ? "div.pictures.curves" : "div.pictures",
    parts.map((part) => picture(part, one, loading)),
  );
}

function changedFeatures(one, most) {
  if (!one.cells) return html("p.absent", "No feature differs from the seed.");
  const cells = one.detail.cells.slice(0, one.cells > most ? most - 1 : most);
  const headings = data.kind === "set" ? ["Added feature"] : ["Feature", "Seed", "Finding"];
  const rows = cells.map((cell) => cell.slice(0, headings.length).map(named));
  return html(
    "div.features",
    table(headings, rows),
    one.cells > cells.length && html("p.more", `and ${grouped(one.cells - cells.length)} more`),
  );
}

// The text, with what each edit took out and put in.
function editedText(passages) {
  const marked = ([before, after]) =>
    before === after ? before : [html("del", before), after !== "" && html("ins", after)];
  return html("p.text", { dir: "auto" }, passages.map(marked));
}

// What a finding changes, in the form that suits its kind of input.
function evidence(one, mostFeatures) {
  if (!one.detail) return html("p.absent", "Left out to keep the page small. Replay it to see it.");
  if (one.detail.error) return html("p.absent", one.detail.error);
  if (data.kind === "table" || data.kind === "set") return changedFeatures(one, mostFeatures);
  if (one.detail.passages) return editedText(one.detail.passages);
  if (!("seed" in one.detail)) return html("p.absent", one.change || "No picture.");
  if (data.kind === "sound") return sounds(one.detail);
  return one.detail.masks ? html("div", pictures(one), masks(one.detail.masks)) : pictures(one);
}
