// Each model's verdict, with its causes, its figures, and each layer's error beside its allowance.

const MOODS = { healthy: "good", agrees: "good", unknown: "calm" };
const moodOf = (verdict) => MOODS[verdict.verdict] ?? "bad";

// The allowance is the mark in the middle of a scale from a hundredth of it to a hundred times it.
function layerRow(layer) {
  const times = layer.error / layer.allowance;
  const share = Math.min(1, Math.max(0.01, 0.5 + Math.log10(times) / 4));
  return [
    named(layer.name),
    html("span.gauge", bar(share, times > 1 ? "var(--bad)" : "var(--good)")),
    layer.error >= 1e30 ? "NaN or Inf" : number(layer.error),
    number(layer.allowance),
    percent(layer.lost),
  ];
}

function layerTable(verdict) {
  const headings = ["Layer", "Error against its allowance", "Error", "Allowed", "Lost on seeds"];
  return html(
    "details.errors",
    { open: verdict.layers.length <= 12 || verdict.causes.length > 0 },
    html("summary", count(verdict.layers.length, "layer")),
    table(headings, verdict.layers.map(layerRow)),
  );
}

function verdictFigures(verdict) {
  const { seeds, changed, labelled } = verdict;
  const [low, high] = verdict.agreement_interval.map(percent);
  return shown([
    seeds > 0 &&
      `${grouped(seeds - changed)} of ${count(seeds, "untouched seed")} keep their answer ` +
        `(${low} to ${high} with 95% confidence)`,
    verdict.too_few_seeds && "the seeds are too few to be sure",
    labelled > 0 &&
      `accuracy ${percent(verdict.right / labelled)}, ` +
        `and ${percent(verdict.reference_right / labelled)} for the reference`,
  ]).join(" · ");
}

function verdictCause(cause) {
  const place = shown([
    cause.model,
    cause.layer ? `layer ${cause.layer}` : null,
    cause.neuron !== null && `neuron ${cause.neuron}`,
    cause.node ? `node ${cause.node}` : null,
  ]);
  return html("li", html("b", html("bdi", place.join(", "))), ". ", cause.words);
}

function makeVerdicts() {
  const cards = data.verdicts.map((verdict, twin) =>
    html(
      `article.card.ruling.${moodOf(verdict)}`,
      html("h3", modelName(twin + 1), html("span.word", verdict.verdict)),
      html("p", verdict.sentence),
      verdict.causes.length > 0 && html("ul", verdict.causes.map(verdictCause)),
      html("p.figures", verdictFigures(verdict)),
      verdict.layers.length > 0 && layerTable(verdict),
    ),
  );
  return section("verdicts", "Verdicts", null, html("div.rulings", cards));
}
