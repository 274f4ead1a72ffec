// What the campaign recorded about itself: its progress, its coverage and its mutators.

const FIRST_LAYERS = 12;

function makeProgress({ history }) {
  const [first, second] = ["var(--accent)", "var(--faint)"];
  const charts = html(
    "div.charts",
    chart("Findings", history, [
      ["findings", "findings", first],
      ["buckets", "buckets", second],
    ]),
    chart("Seeds split", history, [["split", "seeds", first]]),
    chart("Coverage", history, [["coverage", "items covered", first]]),
  );
  const lead = "A curve that still rises at its end says that a longer run would find more.";
  return section("progress", "Progress", lead, charts);
}

function covered(item, colour) {
  if (!item || item.total === 0) return "";
  const share = item.covered / item.total;
  const title = `${grouped(item.covered)} of ${grouped(item.total)}`;
  return html("span.share", { title }, bar(share, colour), percent(share));
}

// A row for each layer of one model, and a column for each criterion.
function coverageCard(name, criteria) {
  const model = data.models.indexOf(name);
  const colour = model >= 0 && modelColour(model);
  const layers = (criteria[0].layers ?? []).map((layer, i) => [
    named(layer.name),
    ...criteria.map((criterion) => covered(criterion.layers[i], colour)),
  ]);
  const headings = ["Layer", ...criteria.map(({ criterion }) => criterion)];
  const whole = ["All", ...criteria.map((criterion) => covered(criterion, colour))];
  const holder = html("div", table(headings, [whole, ...layers.slice(0, FIRST_LAYERS)]));
  const onclick = () => holder.replaceChildren(table(headings, [whole, ...layers]));
  if (layers.length > FIRST_LAYERS) {
    holder.append(html("button", { onclick }, `Show all ${count(layers.length, "layer")}`));
  }
  return html("div.card.layers", html("h3", model >= 0 ? modelName(model) : named(name)), holder);
}

function makeCoverage({ coverage }) {
  const byModel = new Map();
  for (const item of coverage) byModel.set(item.model, [...(byModel.get(item.model) ?? []), item]);
  const cards = [...byModel].map(([name, criteria]) => coverageCard(name, criteria));
  const lead = "The share of each layer's items that the seeds and the search have reached.";
  return section("coverage", "Coverage by layer", lead, html("div.charts", cards));
}

function makeMutators({ mutators }) {
  const columns = [
    ["runs", "Runs"],
    ["seeds", "Seeds split"],
    ["buckets", "New buckets"],
    ["findings", "Findings"],
    ["discoveries", "New coverage"],
  ];
  const cell = (mutator, key) => {
    const sum = mutators.reduce((total, other) => total + other[key], 0);
    const colour = key === "runs" && "var(--faint)";
    return html("span.share", bar(mutator[key] / sum, colour), grouped(mutator[key]));
  };
  const rows = [...mutators]
    .sort((a, b) => b.seeds - a.seeds || b.findings - a.findings)
    .map((mutator) => [mutator.name, ...columns.map(([key]) => cell(mutator, key))]);
  const earnings = table(["Mutator", ...columns.map(([, heading]) => heading)], rows);
  const lead = "What each one cost, in runs, and what it earned.";
  return section("mutators", "Mutators", lead, html("div.card", earnings));
}

function makeCampaign(campaign) {
  if (!campaign) return [];
  return shown([
    campaign.history.length > 0 && makeProgress(campaign),
    campaign.coverage.length > 0 && makeCoverage(campaign),
    campaign.mutators.length > 0 && makeMutators(campaign),
  ]);
}
