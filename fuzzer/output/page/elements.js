// The page's data, and the one way in which elements are made. The scripts of this folder are
// joined into one. Strings only ever become text nodes, so no name can turn into markup.

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...shown(children));
  return node;
}

// Lets callers write `condition && child`.
function shown(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null);
}

function withAttributes(rest) {
  return rest[0]?.constructor === Object ? [rest[0], rest.slice(1)] : [{}, rest];
}

// html("p.note.small", {title: "optional attributes"}, "text", child, [children])
function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...withAttributes(rest));
}

function svg(tag, ...rest) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...withAttributes(rest));
}

// A name keeps to itself, also if it holds characters that turn the direction of writing.
const named = (text) => html("bdi", { title: text.length > 24 && text }, text);

const modelColour = (model) => `var(--model-${model % 6})`;

function modelName(model) {
  const swatch = html("i.swatch", { style: { background: modelColour(model) } });
  return html("span.model", swatch, named(data.models[model] ?? ""));
}

function bar(share, colour) {
  const style = { width: `${100 * Math.min(1, Math.max(0, share || 0))}%` };
  if (colour) style.background = colour;
  return html("span.bar", html("i", { style }));
}

function table(headings, rows) {
  return html(
    "table",
    html(
      "thead",
      html(
        "tr",
        headings.map((heading) => html("th", heading)),
      ),
    ),
    html(
      "tbody",
      rows.map((row) =>
        html(
          "tr",
          row.map((cell) => html("td", cell)),
        ),
      ),
    ),
  );
}

function section(id, title, lead, ...children) {
  return html("section", { id }, html("h2", title), lead && html("p.lead", lead), children);
}
