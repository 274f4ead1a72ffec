// The list of findings. All are filtered and sorted, but only a page of them is ever drawn.

const PAGE_ROWS = 20;

// Each gives a key; the smaller comes first. Ties go to the larger margin.
const ORDERS = {
  cause: [`By ${GROUP}`, (one) => one.cause],
  largest: ["Largest margin", (one) => -marginOf(one)],
  smallest: ["Smallest margin", marginOf],
  nearest: ["Nearest to the seed", (one) => one.distance ?? Infinity],
  seed: ["By seed", (one) => one.seed.replace(/\d+/g, (digits) => digits.padStart(12, "0"))],
};

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function searchText(one) {
  const labels = data.hasClasses ? [one.seedLabel, ...one.replies.map((reply) => reply.label)] : [];
  const features = (one.detail?.cells ?? []).map(([name]) => name);
  const names = labels.filter((label) => label !== null).map(className);
  return [one.file, one.seed, one.bucket, one.change, ...names, ...features]
    .join("\n")
    .toLowerCase();
}

// A menu of the values that `read` gives among the findings, with how many have each.
function menu(name, all, read, spell) {
  const counts = new Map();
  for (const one of data.cases) counts.set(read(one), (counts.get(read(one)) ?? 0) + 1);
  const values = [...counts.keys()].sort(compare);
  const label = (value) => `${spell(value).slice(0, 90)} (${grouped(counts.get(value))})`;
  const node = html("select", { name, "aria-label": all, hidden: values.length < 2 && "" });
  node.append(new Option(all, ""));
  for (const value of values) node.append(new Option(label(value), value));
  return { node, keeps: (one) => node.value === "" || node.value === String(read(one)) };
}

function makeFindings() {
  const menus = shown([
    menu(
      "cause",
      `All ${GROUP}s`,
      (one) => one.cause,
      (i) => `#${i + 1} ${data.causes[i].title}`,
    ),
    menu("kind", "All kinds", (one) => one.kind, kindName),
    data.hasClasses && menu("class", "All seed classes", (one) => one.seedLabel, className),
    menu("constraint", "All constraints", (one) => one.constraint, String),
  ]);
  const input = (name, type, placeholder) =>
    html("input", { name, type, placeholder, "aria-label": placeholder });
  const search = input("search", "search", "Search seeds, classes, features, files");
  const least = fill(input("margin", "number", "Least margin"), { min: 0, step: "any" }, []);
  const orders = Object.entries(ORDERS).map(([value, [label]]) => new Option(label, value));
  const order = html("select", { name: "order", "aria-label": "Order" }, orders);
  const tools = html(
    "form.tools",
    search,
    menus.map(({ node }) => node),
    least,
    order,
  );
  const rows = html("div.rows");
  const pagers = [html("div.pager", { "aria-live": "polite" }), html("div.pager")];
  const node = section("findings", "Findings", null, tools, pagers[0], rows, pagers[1]);

  function draw(list, first) {
    const places = list.slice(first, first + PAGE_ROWS).map((_, i) => first + i);
    rows.replaceChildren(...places.map((place) => findingRow(list, place)));
    const turn = (label, to) => {
      const onclick = () => {
        draw(list, to);
        node.scrollIntoView();
      };
      return html("button", { onclick, disabled: to < 0 || to >= list.length }, label);
    };
    const range = `${grouped(first + 1)}–${grouped(first + places.length)} of `;
    for (const pager of pagers) {
      const turns = [turn("← Previous", first - PAGE_ROWS), turn("Next →", first + PAGE_ROWS)];
      pager.replaceChildren(
        html("span", (list.length ? range : "") + count(list.length, "finding")),
        ...(list.length > PAGE_ROWS ? turns : []),
      );
    }
    pagers[1].hidden = list.length <= PAGE_ROWS;
  }

  function update() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const margin = Number(least.value);
    const active = menus.filter((one) => one.node.value !== "");
    const kept = data.cases.filter(
      (one) =>
        marginOf(one) >= margin &&
        active.every(({ keeps }) => keeps(one)) &&
        words.every((word) => (one.text ??= searchText(one)).includes(word)),
    );
    const key = ORDERS[order.value][1];
    const keyed = kept.map((one) => [key(one), one]);
    keyed.sort(([a, x], [b, y]) => compare(a, b) || compare(marginOf(y), marginOf(x)));
    draw(
      keyed.map(([, one]) => one),
      0,
    );
  }

  function showCause(cause) {
    tools.reset();
    menus[0].node.value = cause;
    update();
    node.scrollIntoView();
  }

  // Menus tell of a choice by `change`, and fields of each key by `input`.
  for (const field of [search, least]) field.addEventListener("input", update);
  for (const select of tools.querySelectorAll("select")) select.addEventListener("change", update);
  tools.addEventListener("submit", (event) => event.preventDefault());
  update();
  return { node, showCause };
}
